//! The directives that choose a section.
//!
//! `.text` means the code around the assembly, whatever its section is called. A subsection
//! becomes a section of its own, named so that linkers put it with its parent.

use hashbrown::HashMap;

use super::{Cursor, Parser, fail, show};
use crate::{NamedSection, Output, Result, Section};

/// The letters of ELF's section flags.
const FLAGS: &[(u8, u64)] = &[
    (b'w', 1),
    (b'a', 2),
    (b'x', 4),
    (b'M', MERGE),
    (b'S', 0x20),
    (b'o', LINK_ORDER),
    (b'G', GROUP),
    (b'T', 0x400),
    (b'R', 0x20_0000),
    (b'l', 0x1000_0000),
    (b'e', 0x8000_0000),
    (b'?', 0),
];
const MERGE: u64 = 0x10;
const LINK_ORDER: u64 = 0x80;
const GROUP: u64 = 0x200;

/// The names of ELF's section types.
const TYPES: &[(&str, u32)] = &[
    ("progbits", 1),
    ("note", 7),
    ("nobits", 8),
    ("init_array", 14),
    ("fini_array", 15),
    ("preinit_array", 16),
    ("unwind", 0x7000_0001),
];

/// A section's name, and its group.
type Identity = (Box<[u8]>, Option<(Box<[u8]>, bool)>);

/// Where the assembly has been.
#[derive(Debug, Default)]
pub(super) struct Sections {
    /// The first description of each section, which later ones need not repeat.
    described: HashMap<Identity, NamedSection>,
    /// The section of which each subsection is one.
    parents: HashMap<Section, Section>,
    previous: Section,
    /// The current and previous sections at each `.pushsection`.
    stack: Vec<(Section, Section)>,
}

impl Parser<'_> {
    /// Obeys a directive about sections, and says whether `name` is one.
    pub(super) fn section_directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<bool> {
        let current = self.out.section().clone();
        let sections = &mut self.out.parser_state().sections;
        let mut previous = current.clone();
        let next = match name {
            ".text" | ".data" | ".bss" | ".rodata" | ".tdata" | ".tbss" => {
                let named = NamedSection { name: name.as_bytes().into(), ..Default::default() };
                let section = sections.find(named);
                self.subsection(section, cursor)?
            }
            ".subsection" => {
                let parent = sections.parents.get(&current).unwrap_or(&current).clone();
                self.subsection(parent, cursor)?
            }
            ".section" => self.described_section(cursor)?,
            ".pushsection" => {
                sections.stack.push((current, sections.previous.clone()));
                self.described_section(cursor)?
            }
            ".popsection" => {
                let Some(saved) = sections.stack.pop() else { fail!("no section was pushed") };
                previous = saved.1;
                saved.0
            }
            ".previous" => sections.previous.clone(),
            _ => return Ok(false),
        };
        // Each switch copies these names, which its own text need not hold.
        for section in [&previous, &next] {
            if let Section::Named(named) = section {
                self.spend(
                    4 * (named.name.len() + named.group.as_ref().map_or(0, |it| it.0.len())),
                )?;
            }
        }
        self.out.parser_state().sections.previous = previous;
        self.out.switch_to(next);
        Ok(true)
    }

    /// The subsection of `parent` whose number comes next, if one does.
    fn subsection(&mut self, parent: Section, cursor: &mut Cursor) -> Result<Section> {
        let number = if cursor.is_at_end() { 0 } else { self.count(cursor)? };
        let mut named = match &parent {
            _ if number == 0 => return Ok(parent),
            Section::Named(named) => named.clone(),
            _ => Box::new(NamedSection { name: b".text"[..].into(), ..Default::default() }),
        };
        named.name = [&named.name, format!(".subsection{number}").as_bytes()].concat().into();
        let section = Section::Named(named);
        self.out.parser_state().sections.parents.insert(section.clone(), parent);
        Ok(section)
    }

    /// Reads `name, "flags", @type` and whatever the flags call for.
    fn described_section(&mut self, cursor: &mut Cursor) -> Result<Section> {
        let mut named = NamedSection { name: loose_name(cursor)?, ..Default::default() };
        let mut flags = 0;
        if cursor.eat(b',') {
            for letter in cursor.string()? {
                match FLAGS.iter().find(|(known, _)| *known == letter) {
                    Some((_, bit)) => flags |= bit,
                    None => fail!("unknown section flag `{}`", show(&[letter])),
                }
            }
            named.elf_flags = Some(flags);
        }
        if cursor.eat(b',') {
            named.elf_type = Some(self.section_type(cursor)?);
        }
        if flags & MERGE != 0 {
            cursor.expect(b',')?;
            named.entry_size = self.count(cursor)? as u64;
        }
        if flags & LINK_ORDER != 0 {
            cursor.expect(b',')?;
            named.associated = if cursor.eat(b'0') { None } else { Some(self.name(cursor)?) };
        }
        if flags & GROUP != 0 {
            cursor.expect(b',')?;
            named.group = Some((loose_name(cursor)?, eat_option(cursor, "comdat")));
        }
        // Sections that differ only in their number are joined here, as a linker would join them.
        if eat_option(cursor, "unique") {
            self.further_constant(cursor)?;
        }
        Ok(self.out.parser_state().sections.find(named))
    }

    fn section_type(&mut self, cursor: &mut Cursor) -> Result<u32> {
        let _ = cursor.eat(b'@') || cursor.eat(b'%');
        let Some(name) = cursor.name() else { return Ok(cursor.constant(self.out)? as u32) };
        match TYPES.iter().find(|(known, _)| known.as_bytes() == &*name) {
            Some(&(_, code)) => Ok(code),
            None => fail!("unknown type of section `{}`", show(&name)),
        }
    }
}

impl Sections {
    /// The section that a description means.
    fn find(&mut self, named: NamedSection) -> Section {
        if &*named.name == b".text" && named.group.is_none() {
            return Section::Main;
        }
        let identity = (named.name.clone(), named.group.clone());
        let first = self.described.entry(identity).or_insert_with(|| named.clone());
        let is_same = named.associated.is_none_or(|name| first.associated == Some(name));
        Section::Named(Box::new(if is_same { first.clone() } else { named }))
    }
}

/// Reads the name of a section or a group, in which dashes and the like need no quotes.
fn loose_name(cursor: &mut Cursor) -> Result<Box<[u8]>> {
    match cursor.peek() {
        Some(b'"') => Ok(cursor.string()?.into()),
        None | Some(b',') => Err(cursor.expected("a name")),
        _ => Ok(cursor.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace()).into()),
    }
}

/// Reads `, word` if that is next.
fn eat_option(cursor: &mut Cursor, word: &str) -> bool {
    cursor.attempt(|ahead| (ahead.eat(b',') && ahead.eat_word(word)).then_some(())).is_some()
}
