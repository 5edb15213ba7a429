//! Runs a row by its meaning, on operands of the sizes that the row gives them.

use std::collections::BTreeMap;

use super::table::{Kind, Role, Row, Size};
use super::{bits, lane_width};
use crate::meaning::{Effect, State};
use crate::term::Term;

/// The flags that meanings speak of, each with its bit in the flags register.
pub const FLAGS: [(&str, u32); 4] = [("cf", 0), ("zf", 6), ("sf", 7), ("of", 11)];

impl State {
    /// What `row` writes if it runs at `width` bits, or on one lane of that width. Bits
    /// that it leaves undefined are variables.
    ///
    /// Registers, memory, `i` and `address` have 64 bits, of which an instruction reads the lowest;
    /// flags and `cond` have one.
    pub fn run(&self, row: &Row, width: u32) -> Result<Self, String> {
        let for_a_lane = lane_width(row).and(row.meaning.split_once(':'));
        let meaning = for_a_lane.map_or(&*row.meaning, |(_, text)| text);
        let mut known = Self::default();
        let mut sizes = BTreeMap::new();
        let (mut sources, mut results) = (["a", "b", "c"].into_iter(), ["r", "r2"].into_iter());
        for operand in &row.operands {
            let size = match (&operand.kind, &operand.memory) {
                (Kind::Int(size), _) | (Kind::Memory, Some(size)) => bits(*size, width),
                (Kind::Immediate(size), _) if let Some(value) = self.0.get("i") => {
                    known.set("i", immediate(row, *size, width, value));
                    continue;
                }
                _ => continue,
            };
            if operand.role != Role::Use {
                sizes.extend(results.next().map(|name| (name, size)));
            }
            if matches!(operand.role, Role::Use | Role::Tied) {
                sizes.extend(sources.next().map(|name| (name, size)));
            }
        }
        let size_of = |name: &str| sizes.get(name).copied().unwrap_or(width);
        for (name, value) in self.0.iter().filter(|(name, _)| *name != "i") {
            let is_whole = value.width() == 1 || name == "address";
            known.set(name, if is_whole { value.clone() } else { value.resize(size_of(name)) });
        }
        let Effect { written, is_unwritten } = known
            .evaluate(meaning, width)
            .map_err(|problem| format!("in the meaning of `{}`: {problem}", row.name))?;
        let mut after = Self::default();
        for (name, value) in &written.0 {
            after.set(
                name,
                match value.width() {
                    1 | 64.. => value.clone(),
                    32 => is_unwritten.choose(&Term::variable(64), &value.resize(64)),
                    _ if row.name == "set_low" => self.0["a"].with_low(value),
                    _ => Term::variable(64).with_low(value),
                },
            );
        }
        Ok(after)
    }
}

/// What is left of `value` once it is encoded as an immediate and extended to `width`.
fn immediate(row: &Row, size: Size, width: u32, value: &Term) -> Term {
    let longest = if row.name == "mov_imm" { 64 } else { 32 };
    value.resize(bits(size, width.min(longest))).resize_signed(width)
}
