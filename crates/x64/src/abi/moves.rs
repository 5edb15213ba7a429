//! Loads, stores and copies of values of any legal type, as calls and inline assembly need them.

use sedge_codegen::mir::{Anchor, Inst, Opcode, Reg};
use sedge_dag::{Type, Value};

use crate::reg::{RCX, RDI, RSI};
use crate::select::{Address, Selector};
use crate::{Features, op};

/// The most pieces that memory is copied in before a string instruction takes over.
const MAX_COPY_PIECES: u32 = 16;

/// How many bytes of a register are moved for a value of `ty`, in a place of at least a word.
#[inline]
pub(crate) fn moved_bytes(ty: Type) -> u8 {
    ty.bytes().next_power_of_two().max(4) as u8
}

impl Selector<'_> {
    /// Emits an instruction on whole words, or one whose width is ignored.
    #[inline]
    pub(crate) fn emit_plain(&mut self, opcode: Opcode, operands: &[Reg]) {
        self.emit(Inst::new(opcode, 8, operands));
    }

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

    /// Whether vector registers may serve for more than the values that the input puts there.
    pub(crate) fn may_use_vectors(&self) -> bool {
        self.target.has(Features::SSE) && !self.info().no_implicit_float
    }

    /// Sixteen bytes of the frame that hold nothing from one node to the next.
    pub(crate) fn transit(&mut self) -> Address {
        let slot = match self.abi.transit {
            Some(slot) => slot,
            None => self.new_slot(16, 8),
        };
        self.abi.transit = Some(slot);
        Address::anchored(Anchor::Slot(slot))
    }

    /// The one instruction that loads [`moved_bytes`] into `to`; not for x87 values.
    pub(crate) fn loader(&self, ty: Type, to: Reg, from: Address) -> Inst {
        let opcode = match moved_bytes(ty) {
            _ if ty.is_int() => op::LOAD,
            ..=8 => self.target.pick(op::MOVS_LOAD),
            _ => self.target.pick(op::MOVUPS),
        };
        from.apply(Inst::new(opcode, moved_bytes(ty), &[to, Reg::MEMORY]))
    }

    /// Loads a value of `ty` from a place that has room for [`moved_bytes`].
    pub(crate) fn load_from(&mut self, ty: Type, to: Reg, from: Address) {
        if ty == Type::F80 {
            self.emit_at(op::FLD80, 0, &[Reg::MEMORY], from);
            self.emit_plain(op::FSTP80, &[to]);
        } else {
            self.emit(self.loader(ty, to, from));
        }
    }

    /// Stores a value of `ty` in a place that has room for [`moved_bytes`].
    pub(crate) fn store_to(&mut self, ty: Type, to: Address, from: Reg) {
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

    /// As [`Selector::store_to`], for a value of the graph.
    pub(crate) fn store_value(&mut self, to: Address, value: Value) {
        let ty = self.graph.ty(value);
        if let Some(immediate) = self.immediate(value).filter(|_| ty.is_int()) {
            let store = Inst::new(op::STORE_IMM, moved_bytes(ty), &[Reg::MEMORY]);
            self.emit(to.apply(store.with_immediate(immediate)));
        } else {
            let from = self.reg(value);
            self.store_to(ty, to, from);
        }
    }

    /// The register into which `address` has been worked out.
    pub(crate) fn take_address(&mut self, address: Address) -> Reg {
        let reg = self.temporary(Type::ADDRESS);
        self.emit_at(op::LEA, 8, &[reg, Reg::MEMORY], address);
        reg
    }

    /// Copies exactly `size` bytes between disjoint places. May write `rcx`, `rsi` and `rdi`.
    pub(super) fn copy_memory(&mut self, to: Address, from: Address, size: u32) {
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

/// The place `offset` bytes into the arguments that the function received.
#[inline]
pub(crate) fn incoming(offset: i64) -> Address {
    Address::anchored(Anchor::IncomingArguments).offset(offset as i32)
}
