//! Loads, stores and copies of values of any legal type, as calls and inline assembly need them.

use sedge_dag::{Op, Type, Value};

use super::{Address, Selector};
use crate::abi::Platform;
use crate::mir::{Anchor, Inst, Opcode, Reg, RegClass};

/// The most bytes of a register that are moved for a value of `ty`, in a place of at least a word.
#[inline]
pub fn moved_bytes(ty: Type) -> u8 {
    ty.bytes().next_power_of_two().max(4) as u8
}

/// How a target's selector moves values about. None of these changes the flags.
pub trait Moves<'a>: Selector<'a> {
    const PLATFORM: &'static Platform;

    /// The class and the size of a register for values of type `ty`.
    fn home_of(ty: Type) -> (RegClass, u8);

    /// Whether the features give the function any registers for floats or vectors.
    fn has_vector_registers(&self) -> bool;

    /// Puts `value` in `to`, making it there if it is a constant.
    fn move_to(&mut self, to: Reg, value: Value);

    /// Copies `width` bytes from the vector register `from` to the integer register `to`.
    fn move_bits(&mut self, width: u8, to: Reg, from: Reg);

    /// The address that `value` holds, in a form that inline assembly can name.
    fn address(&mut self, value: Value) -> Address;

    /// The address that the load or store `access` touches.
    fn address_of(&mut self, access: Value) -> Address;

    /// The one instruction that puts `address` in `to`.
    fn address_taker(&self, to: Reg, address: Address) -> Inst;

    /// The one instruction that loads a `ty` into `to`, which is no [`RegClass::Slot`].
    fn loader(&self, ty: Type, to: Reg, from: Address) -> Inst;

    /// Loads a value of `ty` from a place that has room for [`moved_bytes`].
    fn load_from(&mut self, ty: Type, to: Reg, from: Address) {
        self.emit(self.loader(ty, to, from));
    }

    /// Stores a value of `ty` in a place that has room for [`moved_bytes`].
    fn store_to(&mut self, ty: Type, to: Address, from: Reg);

    /// As [`Moves::store_to`], for a value of the graph.
    fn store_value(&mut self, to: Address, value: Value);

    /// Loads a register of type `ty`, reading no more than `bytes`.
    fn load_exactly(&mut self, ty: Type, bytes: u32, to: Reg, from: Address);

    /// Stores the value of type `ty` in `from`, writing no more than its size.
    fn store_exactly(&mut self, ty: Type, to: Address, from: Reg) {
        self.store_to(ty, to, from);
    }

    /// Copies exactly `size` bytes between disjoint places, while no argument is in its register.
    fn copy_memory(&mut self, to: Address, from: Address, size: u32);

    /// Pushes onto the floating-point stack, on a target that has one.
    fn push_stacked(&mut self, _ty: Type, _from: Reg) {
        unreachable!("nothing is placed on a stack that the target lacks");
    }

    /// Pops from that stack, into a register if the value is wanted.
    fn pop_stacked(&mut self, _ty: Type, _to: Option<Reg>) {
        unreachable!("nothing is placed on a stack that the target lacks");
    }

    /// Makes `result` one if the target's `condition` holds and zero if not, where it has flags.
    fn read_flags(&mut self, _condition: u8, _result: Reg) {
        unreachable!("no constraint names flags that the target lacks");
    }

    #[inline]
    fn copy(&mut self, ty: Type, to: Reg, from: Reg) {
        self.emit(Inst::copy(Self::home_of(ty).1, to, from));
    }

    /// Adds the next instruction of the node being selected.
    #[inline]
    fn emit(&mut self, inst: Inst) {
        (**self).emit(inst);
    }

    /// Emits an instruction on whole words, or one whose width is ignored.
    #[inline]
    fn emit_plain(&mut self, opcode: Opcode, operands: &[Reg]) {
        self.emit(Inst::new(opcode, 8, operands));
    }

    #[inline]
    fn temporary(&mut self, ty: Type) -> Reg {
        let (class, size) = Self::home_of(ty);
        self.mir.new_reg(class, size)
    }

    /// Whether vector registers may serve for more than the values that the input puts there.
    fn may_use_vectors(&self) -> bool {
        self.has_vector_registers() && !self.info().no_implicit_float
    }

    /// The register into which `address` has been worked out.
    fn take_address(&mut self, address: Address) -> Reg {
        let reg = self.temporary(Type::ADDRESS);
        self.emit(self.address_taker(reg, address));
        reg
    }

    /// The address that `value` holds, in a form to which any offset may be added.
    fn plain_address(&mut self, value: Value) -> Address {
        let node = self.graph[value];
        match i32::try_from(node.bits() as i64) {
            Ok(offset @ 0..0x4000_0000) if node.op == Op::Slot => {
                Address::anchored(Anchor::Slot(node.slot())).offset(offset)
            }
            _ => Address::at(self.reg(value)),
        }
    }
}
