//! Variadic functions: saving the argument registers, starting a list and stepping through it.
//!
//! A System V list is two offsets into the register save area, the address of the next stack
//! argument, and the address of that area. A Windows list is the address of the next argument,
//! since the callee stores its argument registers just below the others.

use sedge_codegen::mir::{Anchor, Extra, Inst, Reg, RegSet};
use sedge_codegen::select::{Moves, incoming};
use sedge_dag::{Access, Builder, Convention, IntCondition, Op, Type, Value};

use super::conventions::{SYSTEM_V, rules};
use crate::op;
use crate::select::{Address, Selector};

/// The fields of a System V list.
const INT_OFFSET: i32 = 0;
const VECTOR_OFFSET: i32 = 4;
const STACK_AREA: i32 = 8;
const SAVE_AREA: i32 = 16;
const LIST_BYTES: u64 = 24;

/// Where the integer and the vector registers end in the register save area.
const INTS_END: i32 = 8 * SYSTEM_V.int_arguments.len() as i32;
const VECTORS_END: i32 = INTS_END + 16 * SYSTEM_V.vector_arguments.len() as i32;

/// The size of a `va_list` in a function of this convention.
pub fn va_list_size(convention: Convention) -> u64 {
    if rules(convention).is_positional { 8 } else { LIST_BYTES }
}

/// Steps `list` past an argument of type `ty`, and gives that argument's address.
pub fn expand_va_arg(
    builder: &mut Builder<'_>,
    convention: Convention,
    list: Value,
    ty: Type,
) -> Value {
    let access = Access::aligned(4);
    let size = i64::from(ty.bytes().next_multiple_of(8));
    if rules(convention).is_positional {
        let address = builder.load(Type::ADDRESS, list, access);
        let next = builder.binary_const(Op::Add, address, if ty.is_int() { size } else { 8 });
        builder.store(list, next, access);
        return if size > 8 && !ty.is_int() {
            builder.load(Type::ADDRESS, address, access)
        } else {
            address
        };
    }

    let stack_field = builder.binary_const(Op::Add, list, STACK_AREA.into());
    let stack = builder.load(Type::ADDRESS, stack_field, access);
    let (mut on_stack, mut stack_size) = (stack, size);
    if size > 8 && (ty == Type::I128 || !ty.is_int()) {
        stack_size = i64::from(ty.bytes().next_power_of_two());
        let above = builder.binary_const(Op::Add, stack, stack_size - 1);
        on_stack = builder.binary_const(Op::And, above, -stack_size);
    }
    let next_stack = builder.binary_const(Op::Add, on_stack, stack_size);
    if ty == Type::F80 || size > 16 {
        builder.store(stack_field, next_stack, access);
        return on_stack;
    }

    let (field, step, end) =
        if ty.is_int() { (INT_OFFSET, size, INTS_END) } else { (VECTOR_OFFSET, 16, VECTORS_END) };
    let offset_field = builder.binary_const(Op::Add, list, field.into());
    let offset = builder.load(Type::I32, offset_field, access);
    let fits = builder.icmp_const(IntCondition::Ule, offset, i64::from(end) - step);
    let next_offset = builder.binary_const(Op::Add, offset, step);
    let next_offset = builder.select(fits, next_offset, offset);
    builder.store(offset_field, next_offset, access);
    let next_stack = builder.select(fits, stack, next_stack);
    builder.store(stack_field, next_stack, access);

    let area_field = builder.binary_const(Op::Add, list, SAVE_AREA.into());
    let area = builder.load(Type::ADDRESS, area_field, access);
    let offset = builder.convert(Op::ZExt, Type::ADDRESS, offset);
    let in_area = builder.binary(Op::Add, area, offset);
    builder.select(fits, in_area, on_stack)
}

impl Selector<'_> {
    pub(super) fn make_register_save_area(&mut self) {
        if !rules(self.graph.signature.convention).is_positional {
            let size = if self.may_use_vectors() { VECTORS_END } else { INTS_END };
            self.abi.register_save_area = Some(self.new_slot(size as u64, 16));
        }
    }

    /// How many integer and vector registers hold named arguments, as a list counts them.
    fn named_registers(&self) -> (usize, usize) {
        let named = &self.abi.own.arguments;
        (named.ints_used.min(SYSTEM_V.int_arguments.len()), named.vectors_used)
    }

    /// Stores the argument registers that may hold unnamed arguments.
    pub(super) fn fill_register_save_area(&mut self) {
        let (ints, vectors) = self.named_registers();
        let (area, registers) = match self.abi.register_save_area {
            Some(slot) => (Address::anchored(Anchor::Slot(slot)), SYSTEM_V.int_arguments),
            None => (incoming(0), rules(self.graph.signature.convention).int_arguments),
        };
        for (number, &reg) in (0..).zip(registers).skip(ints) {
            self.store_to(Type::I64, area.offset(8 * number), reg);
        }
        let uses = RegSet::of(&SYSTEM_V.vector_arguments[vectors..]);
        if self.abi.register_save_area.is_some() && self.may_use_vectors() && !uses.is_empty() {
            let extra = self.cx.mir.new_extra(Extra { uses, ..Extra::default() });
            let save =
                Inst::new(op::SAVE_VECTORS, 0, &[Reg::MEMORY]).with_immediate(vectors as i64);
            self.emit(area.offset(INTS_END).apply(Inst { extra, ..save }));
        }
    }

    pub(super) fn start_list(&mut self, list: Address) {
        let (ints, vectors) = self.named_registers();
        let stack_bytes = self.abi.own.arguments.stack_bytes as i64;
        let Some(area) = self.abi.register_save_area else {
            let unused = rules(self.graph.signature.convention).int_arguments.len() - ints;
            let next = self.take_address(incoming(stack_bytes - 8 * unused as i64));
            return self.store_to(Type::ADDRESS, list, next);
        };
        let offsets =
            [(INT_OFFSET, 8 * ints as i32), (VECTOR_OFFSET, INTS_END + 16 * vectors as i32)];
        for (field, offset) in offsets {
            let store = Inst::new(op::STORE_IMM, 4, &[Reg::MEMORY]).with_immediate(offset.into());
            self.emit(list.offset(field).apply(store));
        }
        let areas = [
            (STACK_AREA, incoming(stack_bytes)),
            (SAVE_AREA, Address::anchored(Anchor::Slot(area))),
        ];
        for (field, area) in areas {
            let address = self.take_address(area);
            self.store_to(Type::ADDRESS, list.offset(field), address);
        }
    }
}
