//! Attributes and calling conventions.

use super::Parser;
use super::constants::integer_words;
use super::lexer::Kind;
use crate::error::Fallible;
use crate::ir::{
    Align, AttributeList, CallingConvention, FunctionAttributes, FunctionFlags, IntRange, List,
    MemoryEffects, ParamAttributes, ParamFlags, StringAttribute,
};

/// The attributes of parameters that are only hints to an optimizer.
const PARAM_HINTS: &str = "allocalign allocptr dead_on_return dead_on_unwind \
    dereferenceable_or_null initializes noext nofree writable";

/// The same for functions.
const FUNCTION_HINTS: &str = "allocsize coro_elide_safe coro_only_destroy_when_complete \
    disable_sanitizer_instrumentation hybrid_patchable jumptable mustprogress nocallback \
    nocreateundeforpoison nodivergencesource nofree noipa nooutline noprofile norecurse \
    nosanitize_bounds nosanitize_coverage nosync optdebug optforfuzzing preallocated \
    presplitcoroutine sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory \
    sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking \
    sanitize_thread sanitize_type skipprofile vscale_range";

/// The attributes of a function or a call as they are written: groups, and others beside them.
#[derive(Default)]
pub(super) struct WrittenAttributes {
    pub groups: smallvec::SmallVec<[u32; 2]>,
    pub own: FunctionAttributes,
}

impl Parser<'_, '_> {
    pub fn convention(&mut self) -> Fallible<CallingConvention> {
        let word = self.lexer.word();
        if self.lexer.eat_word("cc") {
            return self.lexer.number().map(CallingConvention);
        }
        let known = match word.strip_prefix(b"cc").and_then(super::lexer::decimal) {
            Some(number) => u16::try_from(number).ok().map(CallingConvention),
            None if word.ends_with(b"cc") || word.ends_with(b"pcs") => {
                CallingConvention::from_keyword(word)
            }
            None => None,
        };
        Ok(self.lexer.eat_known(|_| known).unwrap_or_default())
    }

    /// The number after `align`, with or without parentheses.
    pub fn alignment(&mut self) -> Fallible<Align> {
        let start = self.lexer.token.start;
        self.lexer.eat(b'=');
        let bytes = if self.lexer.is(b'(') {
            self.lexer.enclosed_number()?
        } else {
            self.lexer.number()?
        };
        Align::from_bytes(bytes).map_err(|error| error.at(start))
    }

    /// Takes the current word and its arguments, if it is one of `hints`.
    fn skip_hint(&mut self, hints: &str) -> Fallible<bool> {
        let word = self.lexer.word();
        // Types and numbers have digits, and no hint has.
        let is_hint = word.len() > 4
            && !word.iter().any(u8::is_ascii_digit)
            && hints.split(' ').any(|hint| hint.as_bytes() == word);
        if is_hint {
            self.lexer.advance();
            self.skip_arguments()?;
        }
        Ok(is_hint)
    }

    fn skip_arguments(&mut self) -> Fallible<()> {
        if self.lexer.is(b'(') { self.lexer.skip_group() } else { Ok(()) }
    }

    fn string_attribute(&mut self) -> Fallible<StringAttribute> {
        let key = self.lexer.string()?.into();
        let value = if self.lexer.eat(b'=') { self.lexer.string()?.into() } else { Box::default() };
        Ok(StringAttribute { key, value })
    }

    pub fn param_attributes(&mut self) -> Fallible<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            if self.lexer.token.kind == Kind::String {
                self.string_attribute()?;
            } else if self.lexer.token.kind != Kind::Word {
                return Ok(attributes);
            } else if let Some(flag) = self.lexer.eat_known(ParamFlags::from_keyword) {
                attributes.flags |= flag;
                if self.lexer.eat(b'(') {
                    attributes.pointee = Some(self.ty()?);
                    self.lexer.expect(b')')?;
                }
            } else if self.lexer.eat_word("align") {
                attributes.align = Some(self.alignment()?);
            } else if self.lexer.eat_word("alignstack") {
                attributes.stack_align = Some(self.alignment()?);
            } else if self.lexer.eat_word("dereferenceable") {
                attributes.dereferenceable = self.lexer.enclosed_number()?;
            } else if self.lexer.eat_word("captures") {
                attributes.flags.set(ParamFlags::NO_CAPTURE, !self.captures_provenance()?);
            } else if self.lexer.eat_word("range") {
                attributes.range = self.range()?;
            } else if self.lexer.eat_word("nofpclass") {
                self.lexer.expect(b'(')?;
                while !self.lexer.eat(b')') {
                    attributes.no_fp_class |= self.lexer.expect_known("a class", float_classes)?;
                }
            } else if !self.skip_hint(PARAM_HINTS)? {
                return Ok(attributes);
            }
        }
    }

    /// Takes the arguments of `captures`.
    fn captures_provenance(&mut self) -> Fallible<bool> {
        self.lexer.expect(b'(')?;
        let (mut captures, mut is_first) = (false, true);
        while self.lexer.has_item(&mut is_first, b')')? {
            if self.lexer.token.kind == Kind::Label {
                self.lexer.advance();
            }
            let part = self.lexer.expect_kind(Kind::Word, "what is captured")?;
            captures |= !matches!(part.text, b"none" | b"address" | b"address_is_null");
        }
        Ok(captures)
    }

    fn range(&mut self) -> Fallible<Option<IntRange>> {
        self.lexer.expect(b'(')?;
        let ty = self.ty()?;
        let bound = |word: &[u8]| Some(integer_words(word, 64)?[0]);
        let low = self.lexer.expect_known("an integer", bound)?;
        self.lexer.expect(b',')?;
        let high = self.lexer.expect_known("an integer", bound)?;
        self.lexer.expect(b')')?;
        Ok(IntRange::new(self.types.layout(ty).bits, low, high))
    }

    /// A whole item that defines a group of attributes.
    pub fn attribute_group(&mut self) -> Fallible<()> {
        self.lexer.advance();
        self.lexer.expect_kind(Kind::Named(b'#'), "a group's number")?;
        self.lexer.expect(b'=')?;
        self.lexer.expect(b'{')?;
        let mut written = WrittenAttributes::default();
        while !self.lexer.eat(b'}') {
            if self.lexer.eat_word("align") {
                self.alignment()?;
            } else if !self.function_attribute(&mut written)? {
                return Err(self.lexer.expected("an attribute"));
            }
        }
        self.body.attributes.functions.push(written.own);
        Ok(())
    }

    /// Takes one attribute of a function, if that comes next.
    pub fn function_attribute(&mut self, written: &mut WrittenAttributes) -> Fallible<bool> {
        let own = &mut written.own;
        match self.lexer.token.kind {
            Kind::String => own.strings.push(self.string_attribute()?),
            // LLVM takes a group that is not defined for an empty one.
            Kind::Named(b'#') if self.lexer.token.text[0].is_ascii_digit() => {
                written.groups.extend(self.text.groups.get(&self.lexer.advance().name()).copied());
            }
            Kind::Word => {
                if let Some(flag) = self.lexer.eat_known(FunctionFlags::from_keyword) {
                    own.flags |= flag;
                    self.skip_arguments()?;
                } else if let Some(effects) = self.lexer.eat_known(older_memory_effects) {
                    own.memory &= effects;
                } else if self.lexer.eat_word("memory") {
                    own.memory &= self.memory_effects()?;
                } else if self.lexer.eat_word("allockind") {
                    self.lexer.expect(b'(')?;
                    let is_zeroed =
                        self.lexer.string()?.split(|&it| it == b',').any(|it| it == b"zeroed");
                    own.flags.set(FunctionFlags::ALLOCATES_ZEROS, is_zeroed);
                    self.lexer.expect(b')')?;
                } else if self.lexer.eat_word("alignstack") {
                    own.stack_align = Some(self.alignment()?);
                } else {
                    return self.skip_hint(FUNCTION_HINTS);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn memory_effects(&mut self) -> Fallible<MemoryEffects> {
        self.lexer.expect(b'(')?;
        let (mut effects, mut is_first) = (MemoryEffects::empty(), true);
        while self.lexer.has_item(&mut is_first, b')')? {
            let label = (self.lexer.token.kind == Kind::Label).then(|| self.lexer.advance().text);
            let access =
                self.lexer.expect_known("`none`, `read`, `write` or `readwrite`", access)?;
            let location = match label {
                None => MemoryEffects::all(),
                Some(b"argmem") => MemoryEffects::ARGUMENTS,
                Some(b"errnomem") => MemoryEffects::READ_ERRNO | MemoryEffects::WRITE_ERRNO,
                Some(b"inaccessiblemem") => MemoryEffects::INACCESSIBLE,
                // A target's own state counts as more inaccessible memory.
                Some(_) => {
                    effects |= access & MemoryEffects::INACCESSIBLE;
                    continue;
                }
            };
            effects = (effects - location) | (access & location);
        }
        Ok(effects)
    }

    /// Stores the attributes of a function or call. `slots` are the result's and the parameters',
    /// and `groups` the module's function attributes, unless those are the pool being filled.
    pub fn store_attributes(
        &mut self,
        mut written: WrittenAttributes,
        slots: &[ParamAttributes],
        groups: Option<&[FunctionAttributes]>,
    ) -> AttributeList {
        let pool = &mut self.body.attributes;
        let used = slots.iter().rposition(|slot| *slot != ParamAttributes::default());
        let slots =
            List::append(&mut pool.slots, slots[..used.map_or(0, |last| last + 1)].iter().copied());
        let mut list = AttributeList { slots, local_slots: groups.is_some(), ..Default::default() };
        if written.groups.len() <= 1 && written.own == FunctionAttributes::default() {
            list.function = written.groups.first().copied().unwrap_or(0);
            return list;
        }
        for group in written.groups {
            written.own.merge(&groups.unwrap_or(&pool.functions)[group as usize]);
        }
        pool.functions.push(written.own);
        (list.function, list.local_function) = (pool.functions.len() as u32 - 1, groups.is_some());
        list
    }
}

fn access(word: &[u8]) -> Option<MemoryEffects> {
    Some(match word {
        b"none" => MemoryEffects::empty(),
        b"read" => MemoryEffects::READ,
        b"write" => MemoryEffects::WRITE,
        b"readwrite" => MemoryEffects::all(),
        _ => return None,
    })
}

fn older_memory_effects(word: &[u8]) -> Option<MemoryEffects> {
    MemoryEffects::OLDER.iter().find(|older| older.0 == word).map(|older| older.2)
}

/// The mask of `llvm.is.fpclass` for a word of `nofpclass`.
fn float_classes(word: &[u8]) -> Option<u16> {
    const SINGLE: [&str; 10] =
        ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];
    let named = |name: &str| [name.as_bytes(), &name.as_bytes()[1..], b"all"].contains(&word);
    let mask = (0..).zip(SINGLE).filter(|(_, name)| named(name)).map(|(bit, _)| 1 << bit).sum();
    super::lexer::decimal(word).map(|number| number as u16).or((mask != 0).then_some(mask))
}
