//! Runs selected instructions on terms, by the table's meanings.
//!
//! A virtual register keeps only the bytes that selection says matter, since a spill keeps no more.

use std::collections::BTreeMap;

use sedge_codegen::mir::{self, Anchor, Inst, Opcode, Reg};
use sedge_x64::reg::{RAX, RCX, RDX};

use super::table::{Kind, Role, Row};
use super::{FLAGS, State, Table, bits, widths};
use crate::claim::Duty;
use crate::term::{Binary, Term};

const FIXED_REGISTERS: [(&str, Reg); 3] = [("rax", RAX), ("rcx", RCX), ("rdx", RDX)];

/// All that the graph knows of memory.
#[derive(Clone)]
pub(super) struct Memory {
    /// The address of its one slot.
    pub slot: Term,
    /// The address and the value of its one load.
    pub load: Option<(Term, Term)>,
}

pub(super) struct Execution<'a> {
    table: &'a Table,
    mir: &'a mir::Function,
    memory: Memory,
    registers: BTreeMap<Reg, Term>,
    /// In the order of [`FLAGS`].
    flags: [Term; 4],
    pub duties: Vec<Duty>,
}

impl<'a> Execution<'a> {
    pub fn new(table: &'a Table, mir: &'a mir::Function, memory: Memory) -> Self {
        let flags = FLAGS.map(|_| Term::variable(1));
        Self { table, mir, memory, registers: BTreeMap::new(), flags, duties: Vec::new() }
    }

    pub fn write(&mut self, reg: Reg, value: &Term) {
        let size =
            if reg.is_virtual() { self.mir.virtual_regs[reg.virtual_index()].size } else { 8 };
        self.registers.insert(reg, Term::variable(64).with_low(&value.resize(8 * u32::from(size))));
    }

    /// The 64 bits of `reg`. A constant is made where it is read, as the allocator may do.
    pub fn read(&mut self, reg: Reg) -> Result<Term, String> {
        if reg.is_virtual()
            && let Some(index) = self.mir.virtual_regs[reg.virtual_index()].constant
        {
            let mut maker = self.mir.constants[index as usize];
            maker.regs[0] = reg;
            self.run(&maker)?;
        }
        self.registers.get(&reg).cloned().ok_or(format!("{reg:?} is read before it is written"))
    }

    pub fn run(&mut self, inst: &Inst) -> Result<(), String> {
        let width = 8 * u32::from(inst.width);
        if inst.opcode == Opcode::COPY {
            let kept = self.read(inst.regs[1])?.resize(width);
            self.write(inst.regs[0], &Term::variable(64).with_low(&kept));
            return Ok(());
        }
        let name = sedge_x64::table::info(inst.opcode).name;
        let row = self.table.0.get(name).filter(|row| widths(row).any(|known| known == width));
        let row = row.ok_or(format!("`{name}` has no meaning at {width} bits"))?;
        let before = self.inputs(inst, row)?;
        let after = match name {
            "div" | "idiv" => {
                let (after, duty) = divide(&before, name == "idiv", width);
                self.duties.push(duty);
                after
            }
            _ => before.run(row, width)?,
        };
        if row.traits.iter().any(|name| name == "writes_flags") {
            self.flags =
                FLAGS.map(|(flag, _)| after.0.get(flag).cloned().unwrap_or(Term::variable(1)));
        }
        let written = row.operands.iter().filter(|operand| operand.role != Role::Use);
        let written = written.filter_map(|operand| Some(inst.regs[usize::from(operand.position?)]));
        let fixed =
            FIXED_REGISTERS.into_iter().filter(|(name, _)| row.defs.iter().any(|n| n == name));
        for (name, reg) in ["r", "r2"].into_iter().zip(written).chain(fixed) {
            if reg == Reg::MEMORY {
                return Err("it writes memory".into());
            }
            self.write(reg, &after.0.get(name).cloned().unwrap_or(Term::variable(64)));
        }
        Ok(())
    }

    fn inputs(&mut self, inst: &Inst, row: &Row) -> Result<State, String> {
        let mut state = State::default();
        let is_read = |role| matches!(role, Role::Use | Role::Tied);
        let read = row.operands.iter().filter(|operand| is_read(operand.role));
        let read = read.filter_map(|operand| Some((operand, usize::from(operand.position?))));
        for ((operand, position), name) in read.zip(["a", "b", "c"]) {
            let reg = inst.regs[position + usize::from(operand.role == Role::Tied)];
            match operand.memory {
                _ if row.meaning.contains("address") => state.set("address", self.address(inst)?),
                Some(size) if reg == Reg::MEMORY || operand.kind == Kind::Memory => {
                    state.set(name, self.load(inst, bits(size, 8 * u32::from(inst.width)))?);
                }
                _ => state.set(name, self.read(reg)?),
            }
        }
        for (name, reg) in FIXED_REGISTERS {
            if row.uses.iter().any(|used| used == name) {
                state.set(name, self.read(reg)?);
            }
        }
        if row.traits.iter().any(|name| name == "reads_flags") {
            state.set("cf", self.flags[0].clone());
            state.set("cond", holds(inst.condition, &self.flags));
        }
        state.set("i", Term::constant(64, inst.immediate as u128));
        Ok(state)
    }

    fn address(&mut self, inst: &Inst) -> Result<Term, String> {
        let mut sum = Term::constant(64, inst.displacement as u128);
        match inst.anchor {
            Anchor::None => {}
            Anchor::Slot(_) => sum = sum + &self.memory.slot,
            anchor => return Err(format!("the graph has no {anchor:?}")),
        }
        for (position, scale) in [(Inst::BASE, 0), (Inst::INDEX, inst.scale)] {
            if inst.regs[position] != Reg::NONE {
                sum = &sum + (self.read(inst.regs[position])? << sum.like(scale.into()));
            }
        }
        Ok(sum)
    }

    /// The `size` bits at the address of `inst`, which must lie within what the graph loads.
    fn load(&mut self, inst: &Inst, size: u32) -> Result<Term, String> {
        let found = self.address(inst)?;
        let (address, whole) = self.memory.load.as_ref().ok_or("the graph loads nothing")?;
        let last = whole.width().checked_sub(size).ok_or("it reads more than the graph does")? / 8;
        let is_at = |offset: u32| found.equals(&(address + address.like(offset.into())));
        let is_inside = (0..=last).fold(Term::truth(false), |any, offset| any | is_at(offset));
        self.duties.push((is_inside, "it reads at another address".into()));
        let part = |rest, offset| is_at(offset).choose(&whole.slice(8 * offset, size), &rest);
        Ok((1..=last).fold(whole.resize(size), part).resize(64))
    }
}

/// Whether the processor's condition `code` holds for flags in the order of [`FLAGS`].
pub fn holds(code: u8, [cf, zf, sf, of]: &[Term; 4]) -> Term {
    let test = match code / 2 {
        0 => of.clone(),
        1 => cf.clone(),
        2 => zf.clone(),
        3 => cf | zf,
        4 => sf.clone(),
        6 => sf ^ of,
        7 => zf | sf ^ of,
        // No meaning speaks of parity.
        _ => Term::variable(1),
    };
    test ^ Term::truth(code % 2 == 1)
}

/// What a division writes if `rdx` only extends `rax`, and the duty that it does and that nothing
/// faults. The solver cannot follow the meaning's division, which has twice the width.
fn divide(before: &State, is_signed: bool, width: u32) -> (State, Duty) {
    let [low, high, divisor] = ["rax", "rdx", "a"].map(|name| before.0[name].resize(width));
    let (operations, is_sound) = if is_signed {
        let overflows = low.is(1 << (width - 1)) & divisor.is(-1);
        ([Binary::SDiv, Binary::SRem], high.equals(&low.sign().resize_signed(width)) & !overflows)
    } else {
        ([Binary::UDiv, Binary::URem], high.is(0))
    };
    let mut after = State::default();
    for (name, op) in ["rax", "rdx"].into_iter().zip(operations) {
        after.set(name, low.binary(op, &divisor).resize(64));
    }
    (after, (is_sound & !divisor.is(0), "the division faults, or has another dividend".into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::sample;

    #[test]
    fn a_narrow_division_agrees_with_the_meaning() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../x64/table");
        let (table, mut random) = (Table::read(&folder).unwrap(), fastrand::Rng::with_seed(1));
        for (name, width) in [("div", 32), ("div", 64), ("idiv", 32), ("idiv", 64)] {
            let mut compared = 0;
            for _ in 0..2000 {
                let mut before = State::default();
                for name in ["rax", "rdx", "a"] {
                    before.set(name, Term::constant(64, sample(&mut random, width)));
                }
                let (after, (is_sound, _)) = divide(&before, name == "idiv", width);
                if is_sound.value() == Some(1) {
                    let meant = before.run(&table.0[name], width).unwrap();
                    assert!(after.0.iter().all(|(reg, term)| term.value() == meant.0[reg].value()));
                    compared += 1;
                }
            }
            assert!(compared > 100);
        }
    }
}
