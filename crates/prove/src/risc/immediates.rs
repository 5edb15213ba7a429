//! Which immediates an instruction holds, found by offering numbers to the target's own encoder.
//!
//! A number that is not offered counts as one that does not fit, so no wrong rule can pass for it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use sedge_codegen::mir::{Inst, Opcode};
use sedge_codegen::risc::Isa;
use sedge_rules::table::Row;

use crate::term::Term;

/// A lone immediate is offered these numbers, with each of these shifts.
const NUMBERS: RangeInclusive<i64> = -4096..=4096;
const SHIFTS: [u32; 2] = [0, 12];
/// Two immediates are offered all pairs of these.
const POSITIONS: RangeInclusive<i64> = 0..=64;

/// Immediates that fit beside one second immediate: some `numbers`, shifted left.
struct Run {
    numbers: RangeInclusive<i64>,
    shift: u32,
    second: i64,
}

pub(super) struct Encoder {
    /// Whether the row at this width in bytes holds both immediates.
    holds: fn(&Row, u8, [i64; 2]) -> bool,
    /// By the row's name, its width and the number of immediates.
    runs: Mutex<HashMap<(String, u8, usize), Vec<Run>>>,
}

impl Encoder {
    pub fn new<T: Isa>() -> Self {
        Self { holds: holds::<T>, runs: Mutex::default() }
    }

    /// Whether `row` at `width` bits is known to hold these one or two `immediates`.
    pub fn fits(&self, row: &Row, width: u32, immediates: &[Term]) -> Term {
        let (bytes, first) = ((width / 8) as u8, &immediates[0]);
        let second = immediates.get(1).cloned().unwrap_or(first.like(0));
        if let (Some(first), Some(second)) = (first.value(), second.value()) {
            return Term::truth((self.holds)(row, bytes, [first as i64, second as i64]));
        }
        let is_in = |run: &Run| {
            let number = first.slice(run.shift, 64 - run.shift);
            let [least, most] = [run.numbers.start(), run.numbers.end()].map(|&it| it.into());
            let is_round = (first & first.like((1 << run.shift) - 1)).is(0);
            let is_outside = number.less(&number.like(least)) | number.like(most).less(&number);
            is_round & !is_outside & second.is(run.second.into())
        };
        let mut known = self.runs.lock().expect("no thread panics");
        let runs = known
            .entry((row.name.clone(), bytes, immediates.len()))
            .or_insert_with(|| self.find_runs(row, bytes, immediates.len()));
        runs.iter().fold(Term::truth(false), |any, run| any | is_in(run))
    }

    fn find_runs(&self, row: &Row, bytes: u8, count: usize) -> Vec<Run> {
        let offers: Vec<Run> = match count {
            1 => SHIFTS.map(|shift| Run { numbers: NUMBERS, shift, second: 0 }).into(),
            _ => POSITIONS.map(|second| Run { numbers: POSITIONS, shift: 0, second }).collect(),
        };
        let mut runs = Vec::new();
        for Run { numbers, shift, second } in offers {
            let fits = |number: &i64| (self.holds)(row, bytes, [number << shift, second]);
            let fitting: Vec<i64> = numbers.filter(fits).collect();
            let run = |all: &[i64]| Run { numbers: all[0]..=all[all.len() - 1], shift, second };
            runs.extend(fitting.chunk_by(|a, b| a + 1 == *b).map(run));
        }
        runs
    }
}

fn holds<T: Isa>(row: &Row, width: u8, [immediate, second]: [i64; 2]) -> bool {
    let Some(opcode) = T::TABLE.infos.iter().position(|info| info.name == row.name) else {
        return false;
    };
    let mut inst = Inst::new(Opcode(opcode as u16), width, &[]).with_immediate(immediate);
    let registers = inst.regs.iter_mut().zip(T::PLATFORM.ints.iter());
    for ((place, reg), _) in registers.zip(row.operands).filter(|(_, operand)| operand.is_some()) {
        *place = reg;
    }
    u16::try_from(second).is_ok_and(|modifiers| T::TABLE.fits(&Inst { modifiers, ..inst }))
}
