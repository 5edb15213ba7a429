//! Selecting what is the same on all these targets, and emitting rows for a target's rules.
//!
//! An `i1` is zero or one in its whole register. What lies above other narrow integers is
//! [known](super::Upper) or else anything.

use std::ops::DerefMut;

use sedge_dag::{Block, Error, Node, Op, Ordering, Result, Type, Value};

use super::moves::make_far_bases;
use super::{Isa, Upper, Values};
use crate::abi::{Abi, Builtin, Calls, Entry, Exits, Surveying};
use crate::mir::{Inst, Opcode, Reg, RegClass, Traits};
use crate::select::{self, Address, Context, Moves, Selector};

/// The bit of `Inst::modifiers` that marks an access which must be made just as it is.
pub const VOLATILE: u16 = 1 << 15;

/// The bits of an atomic instruction's condition.
pub const ACQUIRE: u8 = 2;
pub const RELEASE: u8 = 1;

/// The condition of an atomic instruction that has this ordering.
pub fn ordering_bits(ordering: Ordering) -> u8 {
    match ordering {
        Ordering::NotAtomic | Ordering::Relaxed => 0,
        Ordering::Acquire => ACQUIRE,
        Ordering::Release => RELEASE,
        Ordering::AcquireRelease | Ordering::SequentiallyConsistent => ACQUIRE | RELEASE,
    }
}

/// What a target's selector does for itself.
pub trait Selects<'a>: DerefMut<Target = Context<'a>> + Sized {
    type Isa: Isa;

    fn target(&self) -> &'a Self::Isa;

    /// Tells the allocator which registers callees do not preserve whole.
    fn restrict_registers(&mut self);

    /// Selects a computation, a branch, a jump table, an atomic operation or a thread's address;
    /// and says whether it could.
    fn select_own(&mut self, value: Value, node: &Node) -> Result<bool>;

    /// The one instruction that makes a constant float or vector in operand 0.
    fn float_maker(&mut self, value: Value) -> Inst;

    /// The `sum` of two registers as the address of an access of `size` bytes, if that is better.
    fn indexed(&mut self, _sum: Value, _size: u8) -> Option<Address> {
        None
    }

    /// Makes `result` one if `condition` holds and zero if not, on a target that has flags.
    fn set_from_flags(&mut self, _condition: u8, _result: Reg) {}

    /// Makes `result` the return address `kept`, without any signature.
    fn strip_signature(&mut self, result: Reg, kept: Reg) {
        self.copy(Type::ADDRESS, result, kept);
    }

    /// A register that holds what the register with this name does, from which the guard is reached.
    fn guard_base(&mut self, name: &[u8]) -> Reg;

    /// These three are [`Abi::prepare_unnamed`], [`Abi::save_unnamed_registers`] and
    /// [`Abi::select_va_start`].
    fn make_register_save_area(&mut self);
    fn fill_register_save_area(&mut self);
    fn start_list(&mut self, list: Address);

    /// Selects the whole function.
    fn run(mut self) -> Result<()> {
        if !self.has_vector_registers() && self.has_floats_or_vectors() {
            return Err(Error::Unsupported(
                "a float or a vector without registers for them".into(),
            ));
        }
        self.find_uppers::<Self::Isa>();
        self.begin_abi()?;
        self.restrict_registers();
        // Only an epilogue pops.
        self.mir.frame.spans_function |= self.abi.own.popped_bytes != 0;
        select::walk(&mut self)
    }
}

impl<'a, S: Selects<'a>> Selector<'a> for S {
    #[inline]
    fn reg(&mut self, value: Value) -> Reg {
        self.assigned(value).unwrap_or_else(|| self.first_reg(value))
    }

    #[inline]
    fn result(&mut self, value: Value) -> Reg {
        self.assigned(value).unwrap_or_else(|| {
            let reg = self.temporary(self.graph.ty(value));
            self.assign(value, reg);
            reg
        })
    }

    fn select_node(&mut self, value: Value) -> Result<()> {
        let (graph, common) = (self.graph, S::Isa::COMMON);
        let node = &graph[value];
        match node.op {
            Op::Load | Op::Store if node.access().ordering() <= Ordering::Relaxed => {
                self.select_access(value)
            }
            Op::Jump => {
                self.delay_steps(Value::NONE)?;
                self.emit(Inst::new(Opcode::JUMP, 0, &[]));
            }
            Op::Call | Op::Invoke | Op::TailCall => self.select_call(value)?,
            Op::Return => self.select_return(value)?,
            Op::Unreachable => self.emit(Inst::new(Opcode::UNREACHABLE, 0, &[])),
            Op::IndirectBranch => {
                let address = self.reg(node.operand(0));
                self.emit_plain(common.goto_indirect, &[address]);
            }
            Op::Trap => self.emit_plain(common.trap, &[]),
            Op::DebugTrap => self.emit_plain(common.debug_trap, &[]),
            Op::Freeze => {
                let result = self.result(value);
                match graph[node.operand(0)].op {
                    Op::Undef if node.ty.is_int() => self.emit_plain(common.number, &[result]),
                    Op::Undef => self.emit_plain(common.to_float, &[result]),
                    _ => self.move_to(result, node.operand(0)),
                }
            }
            Op::Intrinsic if let Some(builtin) = Builtin::of(node) => {
                super::calls::select_builtin(self, builtin, value)?;
            }
            _ if self.select_own(value, node)? => {}
            op if op.is_pinned() || op.is_terminator() => self.select_neutral(value)?,
            op => {
                let from = graph.operands(value).first().map_or(node.ty, |&it| graph.ty(it));
                return Err(Error::Internal(format!(
                    "no instruction for `{}` from {from} to {}",
                    op.name(),
                    node.ty
                )));
            }
        }
        make_far_bases(self, |base| base == value);
        Ok(())
    }

    fn open_block(&mut self, block: Block) -> Result<()> {
        self.begin_block(block)?;
        let graph = self.graph;
        make_far_bases(self, |base| graph.home(base) == Some(block));
        Ok(())
    }
}

/// Whether all these targets select `op` on any legal types, as it only moves values or control.
pub fn is_always_legal(op: Op) -> bool {
    use Op::*;
    match op {
        WideConst | VaArg | VaCopy | Switch => false,
        MemCopy | MemMove | MemSet | MemCompare | MemEqual => false,
        Freeze | ThreadLocal | ThreadPointer | Target | Intrinsic => true,
        _ => op.is_pinned() || op.is_placeless(),
    }
}

/// Something that an instruction reads.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Value(Value),
    Reg(Reg),
    /// The first is the immediate, and a second goes in the modifiers; but the last of an
    /// instruction that reads the flags is its condition.
    Immediate(i64),
}

impl<'a, S: Selects<'a>> Rows<'a> for S {}

/// Emitting instructions of the table.
pub trait Rows<'a>: Selects<'a> {
    /// Emits `opcode`, which writes `result` unless it has no result.
    #[inline]
    fn emit_row(&mut self, opcode: Opcode, width: u8, result: Reg, operands: &[Operand]) {
        let inst = self.fill_row(opcode, width, result, operands);
        self.emit(inst);
    }

    /// As [`Rows::emit_row`], into a new temporary.
    fn emit_nested(&mut self, opcode: Opcode, width: u8, operands: &[Operand]) -> Reg {
        let result = match Self::Isa::TABLE.row(opcode).gives_vector {
            true => self.mir.new_reg(RegClass::Vector, Self::Isa::REGISTER_BYTES),
            false => self.mir.new_reg(RegClass::Int, 8),
        };
        self.emit_row(opcode, width, result, operands);
        result
    }

    /// The instruction that [`Rows::emit_row`] emits.
    fn fill_row(
        &mut self,
        opcode: Opcode,
        width: u8,
        result: Reg,
        mut operands: &[Operand],
    ) -> Inst {
        let (info, row) = (Self::Isa::TABLE.info(opcode), Self::Isa::TABLE.row(opcode));
        let mut inst = Inst::new(opcode, width, &[result]);
        if let (true, [rest @ .., Operand::Immediate(code)]) =
            (info.traits.contains(Traits::READS_FLAGS), operands)
        {
            (inst.condition, operands) = (*code as u8, rest);
        }
        let (mut position, mut has_immediate) = (usize::from(info.results & 1), false);
        for &operand in operands {
            inst.regs[position] = match operand {
                Operand::Value(value) if row.takes_zero >> position & 1 != 0 => {
                    self.reg_or_zero(value)
                }
                Operand::Value(value) => self.reg(value),
                Operand::Reg(reg) => reg,
                Operand::Immediate(number) => {
                    match std::mem::replace(&mut has_immediate, true) {
                        false => inst.immediate = number,
                        true => inst.modifiers = number as u16,
                    }
                    continue;
                }
            };
            position += 1;
        }
        inst
    }

    /// The value of a `Const`, or of a splat of one.
    #[inline]
    fn lane_constant(&self, value: Value) -> Option<u64> {
        let node = &self.graph[value];
        self.graph.constant(if node.op == Op::Splat { node.operand(0) } else { value })
    }

    #[inline]
    fn known_zeros(&self, value: Value) -> u64 {
        self.graph.facts(value).zeros()
    }

    /// Selects the load or store `value`, with no regard to its ordering.
    #[inline]
    fn select_access(&mut self, value: Value) {
        let (node, mut address) = (self.graph[value], self.address_of(value));
        if !node.access().is_plain() {
            address.modifiers |= VOLATILE;
        }
        if node.op == Op::Store {
            let (stored, ty) = (node.operand(1), self.graph.ty(node.operand(1)));
            if ty.is_float() && ty.bytes() < Self::Isa::SMALLEST_FLOAT.into() {
                let from = self.reg(stored);
                return self.store_exactly(ty, address, from);
            }
            return self.store_value(address, stored);
        }
        let mut load = self.loader(node.ty, Reg::NONE, address);
        load.regs[0] = self.result(value);
        // Where both extensions are the same, the target's natural one may be shorter.
        let is_signed = match self.upper(value) {
            _ if !node.ty.is_int() || load.width == 8 => false,
            upper if upper == Upper::all() => Self::Isa::SIGN_EXTENDS_WORDS && load.width == 4,
            upper => upper == Upper::SIGNS,
        };
        self.emit(if is_signed {
            Inst { opcode: Self::Isa::COMMON.load_signed, ..load }
        } else {
            load
        });
    }

    /// Emits here each step from a parameter that the terminator passes on, unless `test` reads
    /// the parameter. After the last use of the old value, the new one can take its register.
    fn delay_steps(&mut self, test: Value) -> Result<()> {
        let graph = self.graph;
        for &step in graph.edges_from(self.block()).iter().flat_map(|edge| graph.arguments(edge)) {
            let node = &graph[step];
            if node.op == Op::Add
                && node.ty.is_int()
                && graph[node.operand(0)].op == Op::Param
                && graph.constant(node.operand(1)).is_some()
                && (test.is_none() || !graph.operands(test).contains(&node.operand(0)))
                && self.can_delay(step, test)
            {
                self.take_over(step);
                self.select_own(step, node)?;
            }
        }
        Ok(())
    }

    /// Whether the comparison `test` is better repeated here than kept in a register.
    #[inline]
    fn is_worth_repeating(&self, test: Value) -> bool {
        self.graph.home(test) == Some(self.block()) || self.assigned(test).is_none()
    }
}
