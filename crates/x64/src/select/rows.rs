//! Emitting a row of the instruction table, with a load or a literal folded in where the row has a
//! memory form. No rule needs to spell those forms out.

use sedge_codegen::mir::{Inst, Opcode, Reg, RegClass, Role, Traits};
use sedge_codegen::select::Moves;
use sedge_dag::{Op, Value};

use super::{Address, Selector};
use crate::table::{self, Kind, Row};

/// Something that an instruction reads.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    /// The value's register or, if it can be folded, its memory.
    Value(Value),
    Reg(Reg),
    Memory(Address),
    Immediate(i64),
}

impl Selector<'_> {
    /// Emits `opcode`, in its VEX form if there is AVX. Without a `result`, a tied row changes the
    /// memory that is its first operand. If the row reads a fixed register, the last operand is
    /// put there.
    #[inline(always)]
    pub fn emit_row(&mut self, opcode: Opcode, width: u8, result: Reg, operands: &[Operand]) {
        // Half of all rows are plain loads and stores. Each caller is left with its own arm.
        match *operands {
            [Operand::Memory(from)] if result != Reg::NONE && self.is_unconstrained(opcode) => {
                self.emit_access(opcode, width, [result, Reg::MEMORY], from);
            }
            [Operand::Memory(to), Operand::Value(value)]
                if result == Reg::NONE && self.is_unconstrained(opcode) =>
            {
                let from = self.reg(value);
                self.emit_access(opcode, width, [Reg::MEMORY, from], to);
            }
            _ => self.emit_any_row(opcode, width, result, operands),
        }
    }

    #[inline]
    fn is_unconstrained(&self, opcode: Opcode) -> bool {
        table::info(self.target.pick(opcode)).is_unconstrained
    }

    fn emit_access(&mut self, opcode: Opcode, width: u8, regs: [Reg; 2], address: Address) {
        self.emit(address.apply(Inst::new(self.target.pick(opcode), width, &regs)));
    }

    #[inline(never)]
    fn emit_any_row(&mut self, opcode: Opcode, width: u8, result: Reg, operands: &[Operand]) {
        let inst = self.fill_row(opcode, width, result, operands);
        self.emit(inst);
    }

    /// As [`Selector::emit_row`], into a new temporary.
    pub fn emit_nested(&mut self, opcode: Opcode, width: u8, operands: &[Operand]) -> Reg {
        let (class, size) = match Row::of(opcode).operands[0].kind {
            Kind::Vector(size) => (RegClass::Vector, size.bytes(width)),
            Kind::Int(size) => (RegClass::Int, size.bytes(width)),
            _ => (RegClass::Int, width),
        };
        let result = self.cx.mir.new_reg(class, size.max(4));
        self.emit_row(opcode, width, result, operands);
        result
    }

    /// The instruction that [`Selector::emit_row`] emits, which must come next.
    pub fn fill_row(
        &mut self,
        opcode: Opcode,
        width: u8,
        result: Reg,
        operands: &[Operand],
    ) -> Inst {
        let opcode = self.target.pick(opcode);
        let info = table::info(opcode);
        let is_tied = info.roles[0] == Role::TiedDef;
        let (mut regs, mut address, mut immediate) = ([Reg::NONE; 4], None, 0);
        let mut position = 0;
        if result != Reg::NONE || is_tied {
            regs[0] = if result == Reg::NONE { Reg::MEMORY } else { result };
            position = 1;
        }
        let (operands, fixed) = match (info.uses.first(), operands) {
            (Some(reg), [own @ .., last]) => (own, Some((reg, last))),
            _ => (operands, None),
        };
        let may_fold = !operands.iter().any(|operand| matches!(operand, Operand::Memory(_)));
        let is_swapped = info.traits.contains(Traits::COMMUTATIVE)
            && matches!(operands, [Operand::Value(first), Operand::Value(second), ..]
                if self.is_in_memory(*first) && !self.is_in_memory(*second));
        for index in 0..operands.len() {
            regs[position] = match operands[index ^ usize::from(is_swapped && index < 2)] {
                Operand::Value(value)
                    if may_fold
                        && address.is_none()
                        && !(is_tied && position == 1)
                        && self.is_in_memory(value) =>
                {
                    address = self.as_memory(value, opcode, width, position);
                    if address.is_some() { Reg::MEMORY } else { self.reg(value) }
                }
                Operand::Value(value) => self.reg(value),
                Operand::Reg(reg) => reg,
                Operand::Memory(given) => {
                    address = Some(given);
                    Reg::MEMORY
                }
                Operand::Immediate(given) => {
                    immediate = given;
                    continue;
                }
            };
            position += 1;
        }
        match fixed {
            Some((to, &Operand::Value(value))) => self.move_to(to, value),
            Some((to, &Operand::Reg(from))) => self.emit(Inst::copy(width.max(4), to, from)),
            _ => {}
        }
        let inst = Inst::new(opcode, width, &regs).with_immediate(immediate);
        address.map_or(inst, |address| address.apply(inst))
    }

    /// Whether `value` is best read from memory: a load that can fold, or a float constant other
    /// than zero where no loop would keep it in a register.
    #[inline]
    pub(super) fn is_in_memory(&self, value: Value) -> bool {
        let node = &self.graph[value];
        match node.op {
            Op::Load => self.cx.can_fold_load(value),
            Op::FloatConst => {
                node.float_bits() != 0 && self.cx.flow.loop_of(self.cx.block()).is_none()
            }
            _ => node.ty.is_vector() && self.vector_in_memory(value).is_some(),
        }
    }

    /// The address from which `opcode` can read `value`, which is in memory, as operand `position`.
    #[inline(never)]
    fn as_memory(
        &mut self,
        value: Value,
        opcode: Opcode,
        width: u8,
        position: usize,
    ) -> Option<Address> {
        let is_vector = self.graph.ty(value).is_vector();
        let value = if is_vector { self.vector_in_memory(value)? } else { value };
        let (node, row) = (&self.graph[value], Row::of(opcode));
        let size = row.memory_size(position, width)?;
        if u32::from(size) > node.ty.bytes() {
            None
        } else if node.op == Op::FloatConst {
            Some(self.float_literal(node))
        } else if node.op != Op::Load {
            Some(self.vector_literal(value))
        } else {
            let is_aligned = !row.needs_alignment(size) || node.access().align() >= size.into();
            is_aligned.then(|| self.address_of(node))
        }
    }
}
