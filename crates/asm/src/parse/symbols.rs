//! Labels, and the directives that define and describe names.

use hashbrown::HashMap;

use super::cursor::is_name_byte;
use super::{Cursor, Parser, fail, show};
use crate::{
    Binding, Buffer, Expression, Label, Name, NameData, NameKind, NameValue, Output, Result,
    Target, Visibility,
};

/// The labels such as `1:`, which may be defined again and again, and others still to come.
#[derive(Debug, Default)]
pub(super) struct Labels {
    /// What `1b` means.
    latest: HashMap<u64, Label>,
    /// What `1f` means, if it has been used.
    awaited: HashMap<u64, Label>,
    /// The names that were needed as labels before their definitions.
    awaited_names: HashMap<Name, Label>,
}

impl Labels {
    pub fn check_complete(&self) -> Result<()> {
        match self.awaited.keys().min() {
            Some(number) => fail!("the assembly refers to `{number}f`, but no `{number}:` follows"),
            None if self.awaited_names.is_empty() => Ok(()),
            None => fail!("a LEB128 distance refers to a label that is never defined"),
        }
    }
}

pub(super) fn label_number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The next label with this number, or the last.
pub(super) fn numbered_label(number: u64, is_forward: bool, out: &mut Buffer) -> Result<Label> {
    if is_forward {
        let fresh = out.new_label();
        return Ok(*out.parser_state().labels.awaited.entry(number).or_insert(fresh));
    }
    match out.parser_state().labels.latest.get(&number) {
        Some(&label) => Ok(label),
        None => fail!("no `{number}:` comes before `{number}b`"),
    }
}

/// Defines a name, or a number, to be here.
pub(super) fn define_label(text: &[u8], out: &mut Buffer) -> Result<()> {
    let Some(number) = label_number(text) else {
        let name = out.name(text);
        let awaited = out.parser_state().labels.awaited_names.remove(&name);
        let here = Expression::new(Target::Label(bind(awaited, out)), 0);
        return define(text, NameValue::Equal(here), out).map(drop);
    };
    let awaited = out.parser_state().labels.awaited.remove(&number);
    let label = bind(awaited, out);
    out.parser_state().labels.latest.insert(number, label);
    Ok(())
}

fn bind(awaited: Option<Label>, out: &mut Buffer) -> Label {
    let label = awaited.unwrap_or_else(|| out.new_label());
    out.bind(label);
    label
}

/// The label that `name` stands for, or will once it is defined as one.
pub(super) fn named_label(name: Name, out: &mut Buffer) -> Label {
    if let Some(NameValue::Equal(value)) = out.name_data(name).value
        && let Expression { target: Target::Label(label), base: Target::None, addend: 0 } = value
    {
        return label;
    }
    let fresh = out.new_label();
    *out.parser_state().labels.awaited_names.entry(name).or_insert(fresh)
}

/// Gives a name its one definition.
fn define<'a>(text: &[u8], value: NameValue, out: &'a mut Buffer) -> Result<&'a mut NameData> {
    let name = out.name(text);
    let data = out.name_data(name);
    if data.value.replace(value).is_some() {
        fail!("`{}` is already defined", show(text));
    }
    Ok(data)
}

impl Parser<'_> {
    /// Obeys a directive about names, and says whether `directive` is one.
    pub(super) fn symbol_directive(
        &mut self,
        directive: &str,
        cursor: &mut Cursor,
    ) -> Result<bool> {
        let describe: fn(&mut NameData) = match directive {
            // A name that is both weak and global is weak.
            ".globl" | ".global" => |data| {
                data.binding =
                    data.binding.filter(|&old| old == Binding::Weak).or(Some(Binding::Global));
            },
            ".weak" => |data| data.binding = Some(Binding::Weak),
            ".local" => |data| data.binding = Some(Binding::Local),
            ".hidden" => |data| data.visibility = Some(Visibility::Hidden),
            ".internal" => |data| data.visibility = Some(Visibility::Internal),
            ".protected" => |data| data.visibility = Some(Visibility::Protected),
            ".set" | ".equ" | ".equiv" | ".eqv" | ".type" | ".size" | ".comm" | ".lcomm"
            | ".weakref" | ".symver" => return self.definition(directive, cursor).map(|()| true),
            _ => return Ok(false),
        };
        cursor.each(|cursor| {
            let name = self.name(cursor)?;
            describe(self.out.name_data(name));
            Ok(())
        })?;
        Ok(true)
    }

    /// A directive that takes a name and something more.
    fn definition(&mut self, directive: &str, cursor: &mut Cursor) -> Result<()> {
        let text = cursor.expect_name()?;
        let name = self.out.name(&text);
        if !cursor.eat(b',') && directive != ".type" {
            return Err(cursor.expected("`,`"));
        }
        match directive {
            ".set" | ".equ" => self.assign(&text, cursor)?,
            ".type" => self.kind(name, cursor)?,
            ".size" => self.out.name_data(name).size = Some(self.plain_expression(cursor)?),
            ".comm" | ".lcomm" => {
                let size = self.count(cursor)? as u64;
                let natural = size.clamp(1, 16).next_power_of_two();
                let align = self.further_constant(cursor)?.map_or(natural, |n| n.max(1) as u64);
                if !align.is_power_of_two() {
                    fail!("the alignment {align} is no power of two");
                }
                let data = define(&text, NameValue::Common { size, align }, self.out)?;
                data.binding =
                    if directive == ".lcomm" { Some(Binding::Local) } else { data.binding };
            }
            ".weakref" => {
                let target = self.name(cursor)?;
                define(&text, NameValue::WeakReferenceTo(target), self.out)?;
            }
            ".symver" => {
                let versioned = match cursor.peek() {
                    Some(b'"') => cursor.string()?,
                    _ => cursor.take_while(|byte| is_name_byte(byte) || byte == b'@').to_vec(),
                };
                if !versioned.contains(&b'@') {
                    fail!("a version's name needs an `@`");
                }
                // Keeping the unversioned name, which `remove` would drop, changes no reference.
                if cursor.eat(b',') && !cursor.eat_word("remove") {
                    return Err(cursor.expected("`remove`"));
                }
                let versioned = self.out.name(&versioned);
                self.out.name_data(versioned).value = Some(NameValue::VersionOf(name));
            }
            _ => {
                let value = self.plain_expression(cursor)?;
                define(&text, NameValue::Equal(value), self.out)?;
            }
        }
        Ok(())
    }

    /// `name = value`, which may replace an earlier value.
    pub(super) fn assign(&mut self, text: &[u8], cursor: &mut Cursor) -> Result<()> {
        if text == b"." {
            return self.advance_to(cursor);
        }
        let (value, name) = (self.plain_expression(cursor)?, self.out.name(text));
        if [value.target, value.base].contains(&Target::Name(name)) {
            fail!("`{}` is defined by itself", show(text));
        }
        // What has used an address refers to the name, and would change with it.
        match self.out.name_data(name).value.replace(NameValue::Equal(value)) {
            None => Ok(()),
            Some(NameValue::Equal(old))
                if old == value || old.target == Target::None || old.base != Target::None =>
            {
                Ok(())
            }
            Some(_) => fail!("`{}` is already defined as an address", show(text)),
        }
    }

    fn kind(&mut self, name: Name, cursor: &mut Cursor) -> Result<()> {
        let _ = cursor.eat(b'@') || cursor.eat(b'%');
        let data = self.out.name_data(name);
        data.kind = match &*cursor.expect_name()? {
            b"function" | b"STT_FUNC" => Some(NameKind::Function),
            b"gnu_indirect_function" | b"STT_GNU_IFUNC" => Some(NameKind::IndirectFunction),
            b"object" | b"STT_OBJECT" | b"common" | b"STT_COMMON" => Some(NameKind::Object),
            b"tls_object" | b"STT_TLS" => Some(NameKind::ThreadLocal),
            b"notype" | b"STT_NOTYPE" => None,
            b"gnu_unique_object" => {
                data.binding = Some(Binding::Weak);
                Some(NameKind::Object)
            }
            other => fail!("unknown type of symbol `{}`", show(other)),
        };
        Ok(())
    }

    pub(super) fn name(&mut self, cursor: &mut Cursor) -> Result<Name> {
        Ok(self.out.name(&cursor.expect_name()?))
    }

    /// Reads an expression that asks for no special relocation.
    pub(super) fn plain_expression(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        let value = cursor.expression(self.out)?;
        match value.suffix {
            Some(suffix) => fail!("`@{suffix}` has no meaning here"),
            None => Ok(value.expression),
        }
    }
}
