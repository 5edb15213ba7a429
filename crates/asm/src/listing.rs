//! One function as text for the GNU assembler.

use std::fmt;
use std::io::Write;
use std::mem;

use cranelift_entity::EntityRef;

use crate::{
    Error, Expression, Label, Line, Literals, Name, Output, Result, Section, Target, Unwind,
};

/// The text of a function, by section. Whoever places it supplies the directives around it.
#[derive(Debug, Default)]
pub struct Text {
    pub main: Vec<u8>,
    pub jump_tables: Vec<u8>,
    pub exceptions: Vec<u8>,
    pub patch_sites: Vec<u8>,
    pub safepoints: Vec<u8>,
    pub stack_map_records: Vec<u8>,
    pub stack_map: Option<crate::StackMapSummary>,
    /// Each is referred to as `.L$literal`, the function's number, `_` and its own number.
    pub literals: Literals,
    /// The symbols that are referred to by name.
    pub symbols: Vec<u32>,
    /// The symbols that are referred to as `.L$pointer` and their number.
    pub pointers: Vec<u32>,
    /// The symbols that are referred to by their [`personality_pointer`].
    pub personalities: Vec<u32>,
}

/// Collects the text of one function. Use `write!` for instructions, each as a line with a tab
/// before it.
#[derive(Debug)]
pub struct Listing<'a> {
    /// Whether instructions are written in the target's other syntax.
    pub is_alternate: bool,
    symbols: &'a [Box<[u8]>],
    function: u32,
    section: Section,
    text: Text,
    label_count: usize,
    names: Vec<Box<[u8]>>,
}

impl<'a> Listing<'a> {
    /// Starts the function with this number, given each symbol's name from [`quote_name`].
    pub fn new(symbols: &'a [Box<[u8]>], function: u32) -> Self {
        let (section, text) = (Section::Main, Text::default());
        Self {
            is_alternate: false,
            symbols,
            function,
            section,
            text,
            label_count: 0,
            names: Vec::new(),
        }
    }

    pub fn finish(self) -> Text {
        self.text
    }

    /// Appends text as it is.
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        self.out().extend_from_slice(text.as_ref());
    }

    /// Takes back the text that `write` appends.
    pub fn capture<E>(
        &mut self,
        write: impl FnOnce(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<u8>, E> {
        let start = self.out().len();
        write(self)?;
        Ok(self.out().split_off(start))
    }

    /// What `write!` calls.
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        self.out().write_fmt(text).expect("a vector takes any text");
    }

    /// Appends the name of `target`.
    pub fn target(&mut self, target: Target) {
        let (function, symbols) = (self.function, self.symbols);
        match target {
            Target::None => self.text("0"),
            Target::Label(label) => write!(self, ".LBB{function}_{}", label.index()),
            Target::Symbol(symbol) => {
                self.text.symbols.push(symbol);
                self.text(&symbols[symbol as usize]);
            }
            Target::Name(name) => {
                let names = mem::take(&mut self.names);
                self.text(&names[name.index()]);
                self.names = names;
            }
            Target::Literal(number) => write!(self, ".L$literal{function}_{number}"),
            Target::PointerTo(symbol) => {
                self.text.pointers.push(symbol);
                write!(self, ".L$pointer{symbol}");
            }
        }
    }

    /// Appends `value`.
    pub fn expression(&mut self, value: Expression) {
        if value == Expression::new(Target::None, value.addend) {
            return write!(self, "{}", value.addend);
        }
        self.target(value.target);
        if value.base != Target::None {
            self.text("-");
            self.target(value.base);
        }
        if value.addend != 0 {
            write!(self, "{:+}", value.addend);
        }
    }

    fn out(&mut self) -> &mut Vec<u8> {
        match self.section {
            Section::JumpTables => &mut self.text.jump_tables,
            Section::PatchSites => &mut self.text.patch_sites,
            Section::Safepoints => &mut self.text.safepoints,
            Section::StackMaps => &mut self.text.stack_map_records,
            Section::Exceptions => &mut self.text.exceptions,
            Section::Main | Section::Named(_) => &mut self.text.main,
        }
    }

    fn define(&mut self, target: Target) {
        self.target(target);
        self.text(":\n");
    }

    fn handler(&mut self, personality: u32, table: Label, is_far: bool) {
        // DWARF's codes for a signed distance of 8 or 4 bytes, and for one more indirection.
        let encoding = if is_far { 0x1c } else { 0x1b };
        self.text.personalities.push(personality);
        write!(self, "\t.cfi_personality {:#x}, ", encoding | 0x80);
        self.text(personality_pointer(&self.symbols[personality as usize]));
        write!(self, "\n\t.cfi_lsda {encoding:#x}, ");
        self.target(Target::Label(table));
    }
}

impl Output for Listing<'_> {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::new(self.label_count - 1)
    }

    fn bind(&mut self, label: Label) {
        self.define(Target::Label(label));
    }

    fn bind_symbol(&mut self, symbol: u32) {
        self.define(Target::Symbol(symbol));
    }

    fn named(&mut self, name: &[u8]) -> Target {
        self.names.push(name.into());
        Target::Name(Name::new(self.names.len() - 1))
    }

    fn literal(&mut self, bytes: &[u8]) -> Target {
        Target::Literal(self.text.literals.push(bytes))
    }

    fn switch_to(&mut self, section: Section) {
        debug_assert!(!matches!(section, Section::Named(_)), "only directives name sections");
        self.section = section;
    }

    fn align(&mut self, log2: u8) {
        writeln!(self, "\t.p2align {log2}");
    }

    fn bytes(&mut self, bytes: &[u8]) {
        write_bytes(self.out(), bytes);
    }

    fn value(&mut self, size: u8, value: Expression) {
        self.text(["\t.byte ", "\t.short ", "\t.long ", "\t.quad "][size.ilog2() as usize]);
        self.expression(value);
        self.text("\n");
    }

    fn leb128_distance(&mut self, from: Label, to: Label) {
        self.text("\t.uleb128 ");
        self.expression(Expression::difference(Target::Label(to), Target::Label(from)));
        self.text("\n");
    }

    fn unwind(&mut self, change: Unwind) {
        match change {
            Unwind::Start => self.text("\t.cfi_startproc"),
            Unwind::End => self.text("\t.cfi_endproc"),
            Unwind::Handler { personality, table, is_far } => {
                self.handler(personality, table, is_far);
            }
            Unwind::SignalFrame => self.text("\t.cfi_signal_frame"),
            Unwind::Cfa(register, offset) => write!(self, "\t.cfi_def_cfa {register}, {offset}"),
            Unwind::CfaRegister(register) => write!(self, "\t.cfi_def_cfa_register {register}"),
            Unwind::CfaOffset(offset) => write!(self, "\t.cfi_def_cfa_offset {offset}"),
            Unwind::AdjustCfaOffset(growth) => write!(self, "\t.cfi_adjust_cfa_offset {growth}"),
            Unwind::Saved(register, offset) => write!(self, "\t.cfi_offset {register}, {offset}"),
            Unwind::SavedFromRegister(register, offset) => {
                write!(self, "\t.cfi_rel_offset {register}, {offset}");
            }
            Unwind::InRegister(register, home) => {
                write!(self, "\t.cfi_register {register}, {home}");
            }
            Unwind::Restored(register) => write!(self, "\t.cfi_restore {register}"),
            Unwind::SameValue(register) => write!(self, "\t.cfi_same_value {register}"),
            Unwind::Undefined(register) => write!(self, "\t.cfi_undefined {register}"),
            Unwind::ToggleSigned => self.text("\t.cfi_negate_ra_state"),
            Unwind::RememberState => self.text("\t.cfi_remember_state"),
            Unwind::Escape(byte) => write!(self, "\t.cfi_escape {byte}"),
            Unwind::RestoreState => self.text("\t.cfi_restore_state"),
        }
        self.text("\n");
    }

    fn line(&mut self, Line { file, line, column, ends_prologue }: Line) {
        let flag = if ends_prologue { " prologue_end" } else { "" };
        writeln!(self, "\t.loc {} {line} {column}{flag}", file + 1);
    }
}

/// A symbol's name as the GNU assembler reads it.
pub fn quote_name(name: &[u8]) -> Result<Box<[u8]>> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    if name.iter().all(is_plain) && !matches!(name, [] | [b'.'] | [b'0'..=b'9' | b'$', ..]) {
        return Ok(name.into());
    }
    // The assembler knows its registers as symbols, so not even quotes tell those names apart.
    let is_like_register =
        name.starts_with(b"%") && name[1..].iter().all(u8::is_ascii_alphanumeric);
    if name.contains(&b'\n') || name.contains(&0) || is_like_register {
        let name = String::from_utf8_lossy(name);
        return Err(Error(format!("assembly cannot express the name {name:?}; write an object")));
    }
    let mut quoted = vec![b'"'];
    for &byte in name {
        quoted.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        quoted.push(byte);
    }
    quoted.push(b'"');
    Ok(quoted.into())
}

/// The quoted name of the word that holds the address of the personality with this quoted name.
pub fn personality_pointer(name: &[u8]) -> Vec<u8> {
    let (quote, rest) = name.split_at(usize::from(name.starts_with(b"\"")));
    [quote, b"DW.ref.", rest].concat()
}

/// Appends any bytes as a string in quotes.
pub fn write_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b'\t' => out.extend(b"\\t"),
            b' '..=b'~' => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}

/// Appends directives that store `bytes`: strings if they read as text, and else numbers.
pub fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    let body = bytes.strip_suffix(&[0]).unwrap_or(bytes);
    let as_text = body.len() > 1 && body.iter().all(is_text);
    for line in bytes.chunks(if as_text { 80 } else { 16 }) {
        if as_text {
            let ended = line.strip_suffix(&[0]);
            out.extend(if ended.is_some() { b"\t.asciz " } else { b"\t.ascii " });
            write_string(out, ended.unwrap_or(line));
        } else {
            for (index, byte) in line.iter().enumerate() {
                let before = if index == 0 { "\t.byte " } else { ", " };
                write!(out, "{before}{byte}").expect("a vector takes any text");
            }
        }
        out.push(b'\n');
    }
}
