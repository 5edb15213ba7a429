//! Extended floats, on the x87 stack.
//!
//! The stack is empty between nodes, and values wait in registers of the class `Slot`. A node takes
//! with it the operands that nothing else uses, so that a whole expression stays on the stack.

use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::select::Moves;
use sedge_dag::{Error, Op, Result, Type, Value};

use crate::select::{Address, Selector};
use crate::{Condition, Features, op};

/// How deep an expression may be folded. Each level keeps at most one of the eight registers busy.
const MAX_FOLD_DEPTH: u32 = 4;
const ONE: u128 = 0x3fff_8000_0000_0000_0000;
/// The bits of the control word that make conversions round toward zero.
const ROUND_TO_ZERO: i64 = 0xc00;

/// The rows that load and store an integer or a float of `ty`.
fn accessors(ty: Type) -> (Opcode, Opcode) {
    match ty {
        Type::I16 => (op::FILD16, op::FISTP16),
        Type::I32 => (op::FILD32, op::FISTP32),
        Type::I64 => (op::FILD64, op::FISTP64),
        Type::F32 => (op::FLD32, op::FSTP32),
        Type::F64 => (op::FLD64, op::FSTP64),
        _ => (op::FLD80, op::FSTP80),
    }
}

/// The instruction that applies an arithmetic operation to the top of the stack.
fn arithmetic(operation: Op) -> Option<Opcode> {
    match operation {
        Op::FAdd => Some(op::FADDP),
        Op::FSub => Some(op::FSUBP),
        Op::FMul => Some(op::FMULP),
        Op::FDiv => Some(op::FDIVP),
        Op::FNeg => Some(op::FCHS),
        Op::FAbs => Some(op::FABS),
        Op::Sqrt => Some(op::FSQRT),
        _ => None,
    }
}

impl Selector<'_> {
    /// Selects a node whose result, or whose first or stored operand, is an extended float.
    pub(crate) fn select_x87(&mut self, value: Value) -> Result<()> {
        let node = &self.graph[value];
        match node.op {
            Op::Store => {
                let address = self.address_of(&self.graph[value]);
                self.x87_push(node.operand(1));
                self.emit_at(op::FSTP80, 0, &[Reg::MEMORY], address);
                return Ok(());
            }
            Op::FToS => {
                self.truncate_to_int(value);
                return Ok(());
            }
            Op::FNarrow | Op::Freeze => self.x87_push(node.operand(0)),
            Op::Select => self.push_choice(value),
            Op::UToF => self.push_unsigned(node.operand(0)),
            _ if self.push_operation(value, 0) => {}
            op => return Err(Error::Internal(format!("no x87 selection for `{}`", op.name()))),
        }
        let result = self.result(value);
        self.x87_pop(node.ty, result);
        Ok(())
    }

    /// A register that holds the constant from here on.
    pub(crate) fn x87_constant(&mut self, value: Value) -> Reg {
        let reg = self.temporary(Type::F80);
        self.x87_push(value);
        self.x87_pop(Type::F80, reg);
        reg
    }

    /// Compares two extended floats, and leaves the flags as `ucomisd` would.
    pub(crate) fn x87_compare(&mut self, a: Value, b: Value, is_signaling: bool) {
        self.x87_push(b);
        self.x87_push(a);
        self.emit_plain(if is_signaling { op::FCOMIP } else { op::FUCOMIP }, &[]);
        self.emit_plain(op::FPOP, &[]);
    }

    /// Pushes an integer or a float of any format that the unit can load.
    pub(crate) fn x87_push(&mut self, value: Value) {
        self.push_at_depth(value, 0);
    }

    pub(crate) fn x87_push_register(&mut self, ty: Type, reg: Reg) {
        if ty == Type::F80 {
            return self.emit_plain(op::FLD80, &[reg]);
        }
        let transit = self.transit();
        self.store_to(ty, transit, reg);
        self.emit_at(accessors(ty).0, 0, &[Reg::MEMORY], transit);
    }

    /// Pops the top of the stack into `to`, rounding it to `ty`.
    pub(crate) fn x87_pop(&mut self, ty: Type, to: Reg) {
        if ty == Type::F80 {
            return self.emit_plain(op::FSTP80, &[to]);
        }
        let transit = self.transit();
        self.emit_at(accessors(ty).1, 0, &[Reg::MEMORY], transit);
        self.load_from(ty, to, transit);
    }

    fn push_at_depth(&mut self, value: Value, depth: u32) {
        let node = &self.graph[value];
        match node.op {
            Op::Undef => self.emit_plain(op::FLDZ, &[]),
            Op::FloatConst if node.float_bits() == 0 => self.emit_plain(op::FLDZ, &[]),
            Op::FloatConst if node.ty == Type::F80 && node.float_bits() == ONE => {
                self.emit_plain(op::FLD1, &[])
            }
            Op::FloatConst if node.ty == Type::F80 => {
                let literal = self.literal(&node.float_bits().to_le_bytes());
                self.emit_at(op::FLD80, 0, &[Reg::MEMORY], literal);
            }
            _ if depth < MAX_FOLD_DEPTH
                && self.may_join(value)
                && self.push_operation(value, depth + 1) => {}
            _ => {
                let reg = self.reg(value);
                self.x87_push_register(node.ty, reg);
            }
        }
    }

    /// Whether `value` may be computed as part of the node being selected. The program may change
    /// the unit's precision and rounding, so no effect may lie between the two.
    fn may_join(&self, value: Value) -> bool {
        match self.graph[value].op {
            Op::Load => self.cx.can_fold_load(value),
            _ => {
                self.graph.ty(value) == Type::F80
                    && self.cx.can_fold(value)
                    && self.cx.has_no_effect_since(value)
            }
        }
    }

    /// Computes the node `value` onto the stack, if it is one of the simple ones.
    fn push_operation(&mut self, value: Value, depth: u32) -> bool {
        let node = &self.graph[value];
        if let Some(opcode) = arithmetic(node.op) {
            for &operand in self.graph.operands(value) {
                self.push_at_depth(operand, depth);
            }
            self.emit_plain(opcode, &[]);
        } else if node.op == Op::Load {
            let address = self.address_of(&self.graph[value]);
            self.emit_at(accessors(node.ty).0, 0, &[Reg::MEMORY], address);
        } else if matches!(node.op, Op::FExt | Op::SToF) {
            self.push_at_depth(node.operand(0), 0);
        } else {
            return false;
        }
        true
    }

    /// A signed load takes an integer whose top bit is set for 2⁶⁴ less than it is.
    fn push_unsigned(&mut self, integer: Value) {
        let reg = self.reg(integer);
        self.x87_push_register(Type::I64, reg);
        let corrections = [0.0, 2f32.powi(64)].map(f32::to_le_bytes);
        let table = self.literal(corrections.as_flattened());
        let (base, top_bit) = (self.take_address(table), self.temporary(Type::I64));
        self.emit(Inst::new(op::SHR_IMM, 8, &[top_bit, reg]).with_immediate(63));
        self.emit_at(op::FADD32, 0, &[Reg::MEMORY], Address::at(base).indexed(top_bit, 4));
    }

    fn push_choice(&mut self, select: Value) {
        let node = &self.graph[select];
        let condition = self.reg(node.operand(0));
        self.x87_push(node.operand(1));
        self.x87_push(node.operand(2));
        self.emit(Inst::new(op::TEST_IMM, 1, &[condition]).with_immediate(1));
        self.emit(Inst { condition: Condition::NotEqual as u8, ..Inst::new(op::FCMOVNE, 0, &[]) });
        self.emit_plain(op::FNIP, &[]);
    }

    fn truncate_to_int(&mut self, value: Value) {
        let (ty, transit) = (self.graph.ty(value), self.transit());
        self.x87_push(self.graph[value].operand(0));
        if self.target.has(Features::SSE3) {
            let store = [op::FISTTP16, op::FISTTP32, op::FISTTP64][ty.bytes().ilog2() as usize - 1];
            self.emit_at(store, 0, &[Reg::MEMORY], transit);
        } else {
            let (old_mode, new_mode) = (transit.offset(8), transit.offset(10));
            let (old, new) = (self.temporary(Type::I32), self.temporary(Type::I32));
            self.emit_at(op::FNSTCW, 0, &[Reg::MEMORY], old_mode);
            self.emit_at(op::MOVZX16, 4, &[old, Reg::MEMORY], old_mode);
            self.emit(Inst::new(op::OR_IMM, 4, &[new, old]).with_immediate(ROUND_TO_ZERO));
            self.emit_at(op::STORE, 2, &[Reg::MEMORY, new], new_mode);
            self.emit_at(op::FLDCW, 0, &[Reg::MEMORY], new_mode);
            self.emit_at(accessors(ty).1, 0, &[Reg::MEMORY], transit);
            self.emit_at(op::FLDCW, 0, &[Reg::MEMORY], old_mode);
        }
        let result = self.result(value);
        self.load_from(ty, result, transit);
    }
}
