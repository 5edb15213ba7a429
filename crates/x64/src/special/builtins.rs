//! The [`Builtin`] intrinsics.

use sedge_codegen::abi::{Abi, Builtin, Calls, Exits, RUNTIME_CALL};
use sedge_codegen::mir::{Extra, Inst, Opcode, Reg, RegSet};
use sedge_codegen::select::{Moves, incoming};
use sedge_dag::{Error, Result, Type, Value};

use crate::abi::{PLATFORM, RETURN_ADDRESS_BYTES};
use crate::reg::{INTS, RAX, RBP, RCX, RDI, RDX};
use crate::select::{Address, Selector};
use crate::{Features, op};

const WORD: Type = Type::I64;

/// The registers in which an unwinder hands an exception to its landing pad.
const EXCEPTION_REGISTERS: RegSet = RegSet::of(&PLATFORM.exception);

/// Where the rounding mode lies in the x87 control word, and in `mxcsr`.
const X87_ROUNDING_SHIFT: i64 = 10;
const SSE_ROUNDING_SHIFT: i64 = 13;
/// Two bits for each of the processor's rounding modes, giving C's number for it; and the inverse.
const C_MODES: i64 = 0b00_10_11_01;
const PROCESSOR_MODES: i64 = 0b01_10_00_11;

impl Selector<'_> {
    /// Notes what `builtin` asks of the frame, and gives the registers that it may take from it.
    pub(crate) fn survey_builtin(&mut self, builtin: Builtin) -> RegSet {
        let mir = &mut *self.cx.mir;
        match builtin {
            Builtin::SetJump => {
                (mir.returns_twice, mir.frame.spans_function) = (true, true);
                return INTS.without(RBP);
            }
            Builtin::UnwindInit => mir.frame.spans_function = true,
            Builtin::UnwindReturn => {
                mir.callee_saved |= EXCEPTION_REGISTERS;
                mir.frame.spans_function = true;
            }
            _ => {}
        }
        RegSet::EMPTY
    }

    pub(crate) fn select_builtin(&mut self, builtin: Builtin, value: Value) -> Result<()> {
        builtin.check_types(self.graph, value)?;
        let operands = self.graph.operands(value);
        let result =
            if self.graph.ty(value) == Type::NONE { Reg::NONE } else { self.result(value) };
        match builtin {
            Builtin::SetJump | Builtin::LongJump | Builtin::UnwindReturn
                if self.cx.module.options.protect_returns =>
            {
                let name = builtin.name();
                return Err(Error::Unsupported(format!("`llvm.{name}` with a shadow stack")));
            }
            Builtin::SetJump => {
                self.move_to(RDI, operands[0]);
                self.emit_writing(op::RESUME_POINT, self.clobbers(self.cx.mir.reserved));
                self.copy(Type::I32, result, RAX);
            }
            Builtin::LongJump => {
                self.move_to(RDI, operands[0]);
                self.emit_plain(op::LONG_JUMP, &[]);
            }
            Builtin::UnwindInit => {
                self.emit_writing(op::CLOBBER, self.cx.mir.callee_saved - self.cx.mir.reserved)
            }
            Builtin::UnwindReturn => {
                let (offset, handler) = (self.reg(operands[0]), self.reg(operands[1]));
                let stack =
                    self.take_address(incoming((-RETURN_ADDRESS_BYTES).into()).indexed(offset, 1));
                self.store_to(WORD, Address::at(stack), handler);
                self.copy(WORD, RCX, stack);
                self.emit_writing(op::CLOBBER, EXCEPTION_REGISTERS);
                self.emit_exit(Inst::new(op::UNWIND_RETURN, 0, &[]), Extra::default());
            }
            Builtin::CallerStack => {
                let (narrow, offset) = (self.reg(operands[0]), self.temporary(WORD));
                self.emit_plain(op::MOVSX32, &[offset, narrow]);
                self.emit_at(op::LEA, 8, &[result, Reg::MEMORY], incoming(0).indexed(offset, 1));
            }
            Builtin::InitTrampoline => self.write_trampoline(operands),
            Builtin::AdjustTrampoline => self.move_to(result, operands[0]),
            Builtin::GetRounding => self.get_rounding(result),
            Builtin::SetRounding => self.set_rounding(operands[0]),
            Builtin::CycleCounter => {
                let [low, high, shifted] = [(); 3].map(|()| self.temporary(WORD));
                self.emit_plain(op::RDTSC, &[]);
                self.copy(WORD, low, RAX);
                self.copy(WORD, high, RDX);
                self.emit(Inst::new(op::SHL_IMM, 8, &[shifted, high]).with_immediate(32));
                self.emit_plain(op::OR, &[result, low, shifted]);
            }
            Builtin::StackGuard => {
                let guard = self.load_guard();
                self.copy(WORD, result, guard);
            }
        }
        Ok(())
    }

    fn emit_writing(&mut self, opcode: Opcode, defs: RegSet) {
        let extra = self.cx.mir.new_extra(Extra { defs, detail: RUNTIME_CALL, ..Extra::default() });
        self.emit(Inst { extra, ..Inst::new(opcode, 0, &[]) });
    }

    /// Writes `movabs $function, %r11; movabs $chain, %r10; jmp *%r11`.
    fn write_trampoline(&mut self, operands: &[Value]) {
        let code = Address::at(self.reg(operands[0]));
        for (offset, width, bytes) in
            [(0, 2, 0xbb49_u16), (10, 2, 0xba49), (20, 2, 0xff49), (22, 1, 0xe3)]
        {
            let store =
                Inst::new(op::STORE_IMM, width, &[Reg::MEMORY]).with_immediate(bytes.into());
            self.emit(code.offset(offset).apply(store));
        }
        self.store_value(code.offset(2), operands[1]);
        self.store_value(code.offset(12), operands[2]);
    }

    /// A new register that holds the 32-bit `source`, combined with an immediate.
    fn with_number(&mut self, opcode: Opcode, source: Reg, number: i64) -> Reg {
        let result = self.temporary(Type::I32);
        self.emit(Inst::new(opcode, 4, &[result, source]).with_immediate(number));
        result
    }

    /// Entry `index`, of which only the low two bits count, of a table of two-bit numbers.
    fn look_up_mode(&mut self, table: i64, index: Reg) -> Reg {
        let index = self.with_number(op::AND_IMM, index, 3);
        let shift = self.with_number(op::SHL_IMM, index, 1);
        let [entries, shifted] = [(); 2].map(|()| self.temporary(Type::I32));
        self.emit(Inst::new(op::MOV_IMM, 4, &[entries]).with_immediate(table));
        self.copy(Type::I32, RCX, shift);
        self.emit(Inst::new(op::SHR, 4, &[shifted, entries]));
        self.with_number(op::AND_IMM, shifted, 3)
    }

    fn get_rounding(&mut self, result: Reg) {
        let (transit, control) = (self.transit(), self.temporary(Type::I32));
        self.emit_at(op::FNSTCW, 0, &[Reg::MEMORY], transit);
        self.emit_at(op::MOVZX16, 4, &[control, Reg::MEMORY], transit);
        let mode = self.with_number(op::SHR_IMM, control, X87_ROUNDING_SHIFT);
        let mode = self.look_up_mode(C_MODES, mode);
        self.copy(Type::I32, result, mode);
    }

    fn set_rounding(&mut self, mode: Value) {
        let (transit, mode) = (self.transit(), self.reg(mode));
        let mode = self.look_up_mode(PROCESSOR_MODES, mode);
        let units = [
            (op::FNSTCW, op::FLDCW, X87_ROUNDING_SHIFT),
            (op::STMXCSR, op::LDMXCSR, SSE_ROUNDING_SHIFT),
        ];
        for &(save, restore, shift) in &units[..1 + usize::from(self.has(Features::SSE))] {
            let bits = self.with_number(op::SHL_IMM, mode, shift);
            self.emit_at(self.target.pick(save), 0, &[Reg::MEMORY], transit);
            self.emit(
                transit.apply(
                    Inst::new(op::AND_IMM, 4, &[Reg::MEMORY; 2]).with_immediate(!(3 << shift)),
                ),
            );
            self.emit_at(op::OR, 4, &[Reg::MEMORY, Reg::MEMORY, bits], transit);
            self.emit_at(self.target.pick(restore), 0, &[Reg::MEMORY], transit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_of_rounding_modes_are_inverses() {
        let entry = |table: i64, index: i64| table >> (2 * index) & 3;
        assert!((0..4).all(|mode| entry(C_MODES, entry(PROCESSOR_MODES, mode)) == mode));
    }
}
