//! The instruction tables of `docs/instruction-tables.md`: reading them, and writing them as Rust.

mod generate;
mod parse;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use generate::generate;
pub use parse::parse;

use crate::Result;

/// The most fields that a form may have.
const MAX_FIELDS: usize = 6;

/// A target's instructions.
#[derive(Debug, Default)]
pub struct Table {
    pub fields: Vec<Field>,
    /// In the order of their opcodes.
    pub rows: Vec<Row>,
    /// What only the assembler knows.
    pub unnamed: Vec<Form>,
    /// The names of the rows that shared code selects.
    pub common: Vec<String>,
}

/// One kind of operand.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    /// A value of the target's `Field` type.
    pub rust: String,
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// An integer register, which may be the one that is always zero.
    Register,
    /// One that may not.
    Pointer,
    Vector,
    Other,
}

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Use,
    Def,
    EarlyDef,
    TiedDef,
}

/// One opcode.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub name: String,
    pub forms: Vec<Form>,
    /// The role and the kind of each position of `Inst::regs` that is used.
    pub operands: [Option<(Role, FieldKind)>; 6],
    pub traits: Vec<String>,
    pub uses: Vec<String>,
    pub defs: Vec<String>,
    pub meaning: String,
}

/// One way to write an instruction, at one width.
#[derive(Clone, Debug, Default)]
pub struct Form {
    /// Zero if any will do.
    pub width: u8,
    pub mnemonic: String,
    /// The operands, with [`FIELD_MARK`] in place of each field.
    pub syntax: String,
    /// For each field, its index in [`Table::fields`] and the position of its register.
    pub fields: Vec<(usize, usize)>,
    pub bits: u32,
    /// Zero for a pseudo-instruction.
    pub size: u8,
    pub needs: Vec<String>,
}

/// Stands for a field in [`Form::syntax`].
pub const FIELD_MARK: char = '\u{1}';

impl Table {
    /// Reads the `.table` files of `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        parse(&crate::read_files(folder, "table")?)
    }
}

/// A build script's job: compiles the tables of `folder` to `table.rs` in Cargo's output folder, or
/// ends the build with a message.
pub fn build(folder: &str) {
    crate::write_output(folder, "table.rs", || Ok(generate(&Table::read(folder.as_ref())?)));
}
