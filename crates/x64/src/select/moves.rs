//! Loads, stores and copies of values of any legal type, as calls and inline assembly need them.

use sedge_codegen::abi::Platform;
use sedge_codegen::mir::{Inst, Opcode, Reg, RegClass};
use sedge_codegen::select::moved_bytes;
use sedge_dag::{Type, Value};

use super::{Address, Moves, Selector};
use crate::reg::{RCX, RDI, RSI};
use crate::{Features, op};

/// The most pieces that memory is copied in before a string instruction takes over.
const MAX_COPY_PIECES: u32 = 16;

impl Selector<'_> {
    /// Emits an instruction of which one operand is the memory at `address`.
    #[inline]
    pub(crate) fn emit_at(
        &mut self,
        opcode: Opcode,
        width: u8,
        operands: &[Reg],
        address: Address,
    ) {
        self.emit(address.apply(Inst::new(opcode, width, operands)));
    }
}

impl<'a> Moves<'a> for Selector<'a> {
    const PLATFORM: &'static Platform = &crate::abi::PLATFORM;

    #[inline]
    fn home_of(ty: Type) -> (RegClass, u8) {
        super::values::home_of(ty)
    }

    fn has_vector_registers(&self) -> bool {
        self.target.has(Features::SSE)
    }

    fn move_to(&mut self, to: Reg, value: Value) {
        match self.maker(&self.graph[value]) {
            Some(mut maker) => {
                maker.regs[0] = to;
                self.emit(maker);
            }
            None => {
                let from = self.reg(value);
                self.copy(self.graph.ty(value), to, from);
            }
        }
    }

    fn address(&mut self, value: Value) -> Address {
        Selector::address(self, value)
    }

    fn address_of(&mut self, access: Value) -> Address {
        Selector::address_of(self, &self.graph[access])
    }

    fn address_taker(&self, to: Reg, address: Address) -> Inst {
        address.apply(Inst::new(op::LEA, 8, &[to, Reg::MEMORY]))
    }

    fn move_bits(&mut self, width: u8, to: Reg, from: Reg) {
        self.emit(Inst::new(self.target.pick(op::MOVD_TO_INT), width, &[to, from]));
    }

    fn push_stacked(&mut self, ty: Type, from: Reg) {
        self.x87_push_register(ty, from);
    }

    fn pop_stacked(&mut self, ty: Type, to: Option<Reg>) {
        match to {
            Some(to) => self.x87_pop(ty, to),
            None => self.emit_plain(op::FPOP, &[]),
        }
    }

    fn read_flags(&mut self, condition: u8, result: Reg) {
        let truth = self.temporary(Type::I8);
        self.emit(Inst { condition, ..Inst::new(op::SET, 1, &[truth]) });
        self.emit(Inst::new(op::MOVZX8, 4, &[result, truth]));
    }

    fn load_exactly(&mut self, ty: Type, bytes: u32, to: Reg, from: Address) {
        let narrow = if bytes == 1 { op::MOVZX8 } else { op::MOVZX16 };
        match bytes {
            ..4 if ty.is_int() => self.emit_at(narrow, 4, &[to, Reg::MEMORY], from),
            ..4 => {
                let bits = self.temporary(Type::I32);
                self.emit_at(narrow, 4, &[bits, Reg::MEMORY], from);
                self.emit(Inst::new(self.target.pick(op::MOVD_FROM_INT), 4, &[to, bits]));
            }
            _ if ty.is_int() || ty == Type::F80 => self.load_from(ty, to, from),
            _ => self.load_from(Type::F32.by(bytes / 4), to, from),
        }
    }

    fn store_exactly(&mut self, ty: Type, to: Address, mut from: Reg) {
        if ty.bytes() >= 4 {
            return self.store_to(ty, to, from);
        }
        if !ty.is_int() {
            let vector = std::mem::replace(&mut from, self.temporary(Type::I32));
            self.move_bits(4, from, vector);
        }
        self.emit_at(op::STORE, ty.bytes() as u8, &[Reg::MEMORY, from], to);
    }

    fn loader(&self, ty: Type, to: Reg, from: Address) -> Inst {
        let opcode = match moved_bytes(ty) {
            _ if ty.is_int() => op::LOAD,
            ..=8 => self.target.pick(op::MOVS_LOAD),
            _ => self.target.pick(op::MOVUPS),
        };
        from.apply(Inst::new(opcode, moved_bytes(ty), &[to, Reg::MEMORY]))
    }

    fn load_from(&mut self, ty: Type, to: Reg, from: Address) {
        if ty == Type::F80 {
            self.emit_at(op::FLD80, 0, &[Reg::MEMORY], from);
            self.emit_plain(op::FSTP80, &[to]);
        } else {
            self.emit(self.loader(ty, to, from));
        }
    }

    fn store_to(&mut self, ty: Type, to: Address, from: Reg) {
        let opcode = match moved_bytes(ty) {
            _ if ty == Type::F80 => {
                self.emit_plain(op::FLD80, &[from]);
                return self.emit_at(op::FSTP80, 0, &[Reg::MEMORY], to);
            }
            _ if ty.is_int() => op::STORE,
            ..=8 => self.target.pick(op::MOVS_STORE),
            _ => self.target.pick(op::MOVUPS_STORE),
        };
        self.emit_at(opcode, moved_bytes(ty), &[Reg::MEMORY, from], to);
    }

    fn store_value(&mut self, to: Address, value: Value) {
        let ty = self.graph.ty(value);
        if let Some(immediate) = self.immediate(value).filter(|_| ty.is_int()) {
            let store = Inst::new(op::STORE_IMM, moved_bytes(ty), &[Reg::MEMORY]);
            self.emit(to.apply(store.with_immediate(immediate)));
        } else {
            let from = self.reg(value);
            self.store_to(ty, to, from);
        }
    }

    /// May write `rcx`, `rsi` and `rdi`.
    fn copy_memory(&mut self, to: Address, from: Address, size: u32) {
        let widest = if self.may_use_vectors() { 16 } else { 8 };
        if size > MAX_COPY_PIECES * widest {
            self.emit_at(op::LEA, 8, &[RDI, Reg::MEMORY], to);
            self.emit_at(op::LEA, 8, &[RSI, Reg::MEMORY], from);
            self.emit(Inst::new(op::MOV_IMM, 4, &[RCX]).with_immediate(size.into()));
            return self.emit(Inst::new(op::REP_MOVS, 1, &[]));
        }
        let mut done = 0;
        while done < size {
            // The last piece may overlap the one before.
            let width = (size - done).next_power_of_two().min(widest).min(1 << size.ilog2());
            let offset = done.min(size - width) as i32;
            let (ty, load, store) = match width {
                16 => (Type::I64.by(2), op::MOVUPS, op::MOVUPS_STORE),
                _ => (Type::I64, op::LOAD, op::STORE),
            };
            let (load, store, piece) =
                (self.target.pick(load), self.target.pick(store), self.temporary(ty));
            self.emit_at(load, width as u8, &[piece, Reg::MEMORY], from.offset(offset));
            self.emit_at(store, width as u8, &[Reg::MEMORY, piece], to.offset(offset));
            done += width;
        }
    }
}
