//! Reading the lines of tables.

use std::collections::HashMap;

use super::{FIELD_MARK, Field, FieldKind, Form, MAX_FIELDS, Role, Row, Table};
use crate::ast::Place;
use crate::{Error, Outcome, Result, Source};

/// A line's number and its text.
type Line = (u32, String);

#[derive(Default)]
struct Parser {
    table: Table,
    /// For each name in `<…>`, its text at each width.
    maps: HashMap<String, Vec<(u8, String)>>,
    /// The common rows that no line of the target's has replaced yet.
    replaceable: Vec<String>,
}

/// The table that `sources` describe, in order.
pub fn parse(sources: &[Source]) -> Result<Table> {
    let mut parser = Parser::default();
    parser
        .file(&Source { name: "common.table".into(), text: include_str!("common.table").into() })?;
    parser.table.common = parser.table.rows.iter().map(|row| row.name.clone()).collect();
    parser.replaceable = parser.table.common.clone();
    sources.iter().try_for_each(|source| parser.file(source))?;
    Ok(parser.table)
}

impl Parser {
    fn file(&mut self, source: &Source) -> Result<()> {
        let uncommented = |line: &str| match line.trim_start().starts_with('#') {
            true => String::new(),
            false => line.split(" # ").next().unwrap_or_default().trim().to_owned(),
        };
        let text = source.text.trim_start_matches('\u{feff}');
        let lines: Vec<Line> = (1..).zip(text.lines().map(uncommented)).collect();
        self.lines(&lines).map_err(|(line, message)| {
            Error::Rule(Place { file: source.name.clone(), line }, message)
        })
    }

    fn lines(&mut self, mut lines: &[Line]) -> std::result::Result<(), (u32, String)> {
        while let Some((number, text)) = lines.split_off_first() {
            let Some(head) = text.strip_prefix("for ") else {
                self.line(text).map_err(|message| (*number, message))?;
                continue;
            };
            let repeated = repeat(head, &mut lines).map_err(|message| (*number, message))?;
            self.lines(&repeated)?;
        }
        Ok(())
    }

    fn line(&mut self, text: &str) -> Outcome<()> {
        let (keyword, rest) = text.split_once(' ').unwrap_or((text, ""));
        let kind = match keyword {
            "" => return Ok(()),
            "register" => Some(FieldKind::Register),
            "pointer" => Some(FieldKind::Pointer),
            "vector" => Some(FieldKind::Vector),
            "field" => Some(FieldKind::Other),
            "map" => None,
            _ => return self.row(text),
        };
        let (name, value) = rest.split_once('=').ok_or("expected `=`")?;
        let (name, value) = (name.trim().to_owned(), value.trim());
        if let Some(kind) = kind {
            self.table.fields.push(Field { name, kind, rust: value.into() });
        } else {
            let entry = |entry: &str| {
                let (width, text) = entry.split_once(':')?;
                Some((width.parse().ok()?, text.to_owned()))
            };
            let entries = value.split_whitespace().map(entry).collect::<Option<_>>();
            self.maps.insert(name, entries.ok_or("expected entries like `8:text`")?);
        }
        Ok(())
    }

    fn row(&mut self, text: &str) -> Outcome<()> {
        let mut columns = text.splitn(6, '|').map(str::trim);
        let [name, widths, syntax, bits, properties, meaning] =
            [(); 6].map(|()| columns.next().unwrap_or_default());
        let widths = widths.split_whitespace().map(|it| if it == "-" { Ok(0) } else { it.parse() });
        let widths: Vec<u8> =
            widths.collect::<std::result::Result<_, _>>().or(Err("a bad width"))?;
        if widths.is_empty() || syntax.is_empty() || bits.is_empty() {
            return Err("expected a name, widths, syntax and bits".into());
        }
        let mut row = Row::default();
        for (index, &width) in widths.iter().enumerate() {
            let at_width = |text| self.choose(text, index, width);
            let forms = std::mem::take(&mut row.forms);
            row = Row { name: name.into(), meaning: meaning.into(), forms, ..Row::default() };
            let mut form = Form { width, size: 4, ..Form::default() };
            self.syntax(&at_width(syntax)?, &mut form, &mut row)?;
            for property in at_width(properties)?.split_whitespace() {
                let list = |list: &str| list.split(',').map(str::to_uppercase).collect();
                match property.split_once('=') {
                    Some(("uses", registers)) => row.uses = list(registers),
                    Some(("defs", registers)) => row.defs = list(registers),
                    Some(("needs", features)) => form.needs = list(features),
                    _ if property == "short" => form.size = 2,
                    _ => row.traits.push(property.to_uppercase()),
                }
            }
            match at_width(bits)?.as_str() {
                "pseudo" => form.size = 0,
                terms => form.bits = word(terms).ok_or(format!("`{terms}` are no bits"))?,
            }
            row.forms.push(form);
        }
        self.add(row);
        Ok(())
    }

    fn add(&mut self, mut row: Row) {
        if row.name == "-" {
            return self.table.unnamed.extend(row.forms);
        }
        let Some(known) = self.table.rows.iter_mut().find(|known| known.name == row.name) else {
            return self.table.rows.push(row);
        };
        match self.replaceable.iter().position(|name| *name == row.name) {
            Some(position) => _ = self.replaceable.swap_remove(position),
            None => {
                known.forms.append(&mut row.forms);
                row.forms = std::mem::take(&mut known.forms);
            }
        }
        *known = row;
    }

    /// `text` with each `<…>` replaced by its entry for a width, which is number `index` of its line.
    fn choose(&self, mut text: &str, index: usize, width: u8) -> Outcome<String> {
        let mut chosen = String::new();
        while let Some((before, after)) = text.split_once('<') {
            let (list, rest) = after.split_once('>').ok_or("a `<` is not closed")?;
            let entry = match self.maps.get(list) {
                Some(map) => map.iter().find(|entry| entry.0 == width).map(|entry| &*entry.1),
                None => list.split(',').nth(index).filter(|_| list.contains(',')),
            };
            chosen += before;
            chosen += entry.ok_or(format!("`<{list}>` has nothing for the width {width}"))?;
            text = rest;
        }
        Ok(chosen + text)
    }

    fn syntax(&self, text: &str, form: &mut Form, row: &mut Row) -> Outcome<()> {
        let (mnemonic, mut rest) = text.split_at(text.find([' ', '{']).unwrap_or(text.len()));
        (form.mnemonic, rest) = (mnemonic.into(), rest.trim_start());
        let mut next_position = 0;
        while let Some(first) = rest.chars().next() {
            if first != '{' || rest.starts_with("{{") {
                form.syntax.push(first);
                // A brace that stands for itself is written twice.
                let length = if matches!(first, '{' | '}') { 2 } else { first.len_utf8() };
                rest = &rest[length.min(rest.len())..];
                continue;
            }
            let (field, after) = rest[1..].split_once('}').ok_or("a `{` is not closed")?;
            let name = field.trim_start_matches(['=', '&', '+']);
            let role = match &field[..field.len() - name.len()] {
                "" => Role::Use,
                "=" => Role::Def,
                "=&" => Role::EarlyDef,
                "+" => Role::TiedDef,
                _ => return Err(format!("`{field}` has no role")),
            };
            let (name, stated) =
                name.split_once(':').map_or((name, None), |(name, at)| (name, Some(at)));
            let index = self.table.fields.iter().rposition(|field| field.name == name);
            let kind = match index {
                Some(index) => self.table.fields[index].kind,
                None if name == "_" => FieldKind::Pointer,
                None => return Err(format!("there is no field `{name}`")),
            };
            let position =
                stated.map_or(Ok(next_position), str::parse).or(Err("a bad position"))?;
            if kind != FieldKind::Other {
                let count = 1 + usize::from(role == Role::TiedDef);
                let operands = row.operands.get_mut(position..position + count);
                let operands = operands.ok_or("there are too many registers")?;
                operands.fill(Some((
                    Role::Use,
                    if kind == FieldKind::Vector || count == 1 { kind } else { FieldKind::Pointer },
                )));
                operands[0] = Some((role, kind));
                next_position += if stated.is_none() { count } else { 0 };
            }
            if let Some(index) = index {
                form.fields.push((index, position));
                form.syntax.push(FIELD_MARK);
            }
            rest = after;
        }
        if form.fields.len() > MAX_FIELDS {
            Err("there are too many fields".into())
        } else {
            Ok(())
        }
    }
}

/// The lines of the `for` with this `head`, repeated. They are taken from the front of `lines`.
fn repeat(head: &str, lines: &mut &[Line]) -> Outcome<Vec<Line>> {
    let mut head = head.to_owned();
    while !head.ends_with('{') {
        head = head + " " + &lines.split_off_first().ok_or("expected `{`")?.1;
    }
    let (names, rows) = head.trim_end_matches('{').split_once(" in ").ok_or("expected `in`")?;
    let mut depth = 1;
    let end = lines.iter().position(|(_, text)| {
        depth += i32::from(text.starts_with("for ")) - i32::from(text == "}");
        depth == 0
    });
    let (body, rest) = lines.split_at(end.ok_or("a `for` is not closed")?);
    *lines = &rest[1..];
    let mut repeated = Vec::new();
    for row in rows.split(',') {
        if row.split_whitespace().count() != names.split_whitespace().count() {
            return Err(format!("`{}` does not match `{names}`", row.trim()));
        }
        // A lone `_` stands for nothing, and a longer name may start with a shorter one.
        let words = row.split_whitespace().map(|word| if word == "_" { "" } else { word });
        let mut pairs: Vec<(&str, &str)> = names.split_whitespace().zip(words).collect();
        pairs.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        repeated.extend(body.iter().map(|(number, text)| {
            (
                *number,
                pairs.iter().fold(text.clone(), |text, (name, word)| text.replace(name, word)),
            )
        }));
    }
    Ok(repeated)
}

/// The sum of terms such as `1F`, `3@12` and `0b10@4`.
fn word(terms: &str) -> Option<u32> {
    terms.split_whitespace().try_fold(0, |word, term| {
        let bits = match term.split_once('@') {
            None => u32::from_str_radix(term, 16).ok()?,
            Some((value, at)) => {
                let value = value
                    .strip_prefix("0b")
                    .map_or(value.parse(), |digits| u32::from_str_radix(digits, 2));
                value.ok()?.checked_shl(at.parse().ok()?)?
            }
        };
        Some(word | bits)
    })
}
