//! The targets on `sedge_codegen::risc`: their tables as terms, and what their rules must do.

mod immediates;
mod selection;
mod upper;

use std::path::Path;

use immediates::Encoder;
use sedge_codegen::risc::{Isa, Upper};
use sedge_dag::{Op, TargetInfo, Type};
use sedge_rules::table::{Form, Row, Table};
pub(crate) use selection::claim;

pub use crate::meaning::State;
use crate::term::Term;

/// What a Rust method that rules call is taken to do. Any other may give any answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    /// Sets the flags, and gives a condition that then holds exactly if its `i1` does. The lowest
    /// bit of the code negates it.
    SetsFlags,
    /// Gives a register that holds its number.
    MakesNumber,
    /// Says whether a number fits the field whose name is this and then a number of bits.
    FitsField(&'static str),
}

/// Whether an operation with these types of result and operand is legal, given a list of features.
type Legality = Box<dyn Fn(&str, Op, Type, Type) -> bool + Sync>;

/// One target.
pub struct Target {
    pub table: Table,
    encoder: Encoder,
    sign_extends_words: bool,
    upper: fn(Op, Type, [Upper; 2]) -> Upper,
    is_legal: Legality,
    natural_bits: fn(u32) -> u32,
    helpers: &'static [(&'static str, Helper)],
}

impl Target {
    /// The target that `new` makes from a processor and features, with the tables in `folder`.
    /// `natural_bits` gives the width at which it computes an integer of so many bits.
    pub(crate) fn new<T: Isa + TargetInfo>(
        folder: &Path,
        new: fn(&str, &str) -> T,
        natural_bits: fn(u32) -> u32,
        helpers: &'static [(&'static str, Helper)],
    ) -> sedge_rules::Result<Self> {
        Ok(Self {
            table: Table::read(folder)?,
            encoder: Encoder::new::<T>(),
            sign_extends_words: T::SIGN_EXTENDS_WORDS,
            upper: T::upper,
            is_legal: Box::new(move |features, op, result, operand| {
                new("", features).is_legal(op, result, operand)
            }),
            natural_bits,
            helpers,
        })
    }

    /// The register that `row` writes if it runs at `width` bits. In `before`, registers and
    /// immediates have 64 bits, and `cond` has one.
    pub fn run(&self, row: &Row, width: u32, mut before: State) -> Result<Term, String> {
        let form = general_form(row, width)
            .ok_or_else(|| format!("`{}` has no form of {width} bits", row.name))?;
        let width = if form.width == 0 { 64 } else { width };
        for value in before.0.values_mut().filter(|value| value.width() != 1) {
            *value = value.resize(width);
        }
        let effect = before
            .evaluate(&row.meaning, width)
            .map_err(|problem| format!("in the meaning of `{}`: {problem}", row.name))?;
        let result = effect.written.0.get("r").ok_or(format!("`{}` has no result", row.name))?;
        Ok(if self.sign_extends_words { result.resize_signed(64) } else { result.resize(64) })
    }

    fn helper(&self, name: &str) -> Option<Helper> {
        self.helpers.iter().find(|(known, _)| *known == name).map(|&(_, helper)| helper)
    }

    /// Whether the operation reaches selection on a processor that lacks only `feature`.
    fn is_legal_without(&self, feature: &str, op: Op, result: Type, operand: Type) -> bool {
        let needs = self.table.rows.iter().flat_map(|row| &row.forms).flat_map(|form| &form.needs);
        let all: String = needs.map(|name| format!("+{name},")).collect();
        (self.is_legal)(&format!("{all}-{feature}").to_lowercase(), op, result, operand)
    }
}

/// The form of `row` at `width` bits that is written if no other fits.
pub fn general_form(row: &Row, width: u32) -> Option<&Form> {
    row.forms.iter().rfind(|form| form.width == 0 || 8 * u32::from(form.width) == width)
}
