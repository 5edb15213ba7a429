//! Variadic functions, as in AAPCS64's appendix on them.
//!
//! A list has the address of the next stack argument, the ends of the areas in which the integer and
//! the vector registers are saved, and how far before each end the next such argument lies.

use sedge_codegen::legalize::{Rebuild, Term};
use sedge_codegen::mir::Anchor;
use sedge_codegen::risc::Values;
use sedge_codegen::select::{Address, Moves, incoming};
use sedge_dag::{Access, IntCondition, Op, Type};

use crate::conventions::STANDARD;
use crate::select::Selector;

/// The fields of a list. The last two are each followed by its like for vectors.
const STACK: u64 = 0;
const END: u64 = 8;
const OFFSET: u64 = 24;
pub(crate) const LIST_BYTES: u64 = 32;

/// Steps `list` past an argument of type `ty`, and gives that argument.
pub(crate) fn next_argument(rebuild: &mut Rebuild<'_>, list: Term, ty: Type) -> Term {
    let (access, is_vector) = (Access::aligned(4), u64::from(!ty.is_int()));
    let size = i64::from(ty.bytes().next_multiple_of(8));
    let aligned = |rebuild: &mut Rebuild<'_>, address| {
        let above = rebuild.binary_const(Op::Add, address, if size > 8 { 15 } else { 0 });
        rebuild.binary_const(Op::And, above, if size > 8 { -16 } else { -1 })
    };
    let old_offset = rebuild.load(Type::I32, list, OFFSET + 4 * is_vector, Access::aligned(8));
    let offset = aligned(rebuild, old_offset);
    let next_offset = rebuild.binary_const(Op::Add, offset, if ty.is_int() { size } else { 16 });
    let fits = rebuild.icmp_const(IntCondition::Sle, next_offset, 0);
    let next_offset = rebuild.binary_const(Op::SMin, next_offset, 0);
    rebuild.store(list, OFFSET + 4 * is_vector, next_offset, access);

    let stack = rebuild.load(Type::ADDRESS, list, STACK, Access::aligned(8));
    let on_stack = aligned(rebuild, stack);
    let next_stack = rebuild.binary_const(Op::Add, on_stack, size);
    let next_stack = rebuild.select(fits, stack, next_stack);
    rebuild.store(list, STACK, next_stack, Access::aligned(8));

    let end = rebuild.load(Type::ADDRESS, list, END + 8 * is_vector, Access::aligned(8));
    let offset = rebuild.convert(Op::SExt, Type::ADDRESS, offset);
    let in_area = rebuild.binary(Op::Add, end, offset);
    let address = rebuild.select(fits, in_area, on_stack);
    rebuild.load(ty, address, 0, Access::aligned(8))
}

impl Selector<'_> {
    /// How many bytes the integer and the vector registers take that may hold unnamed arguments.
    fn unnamed_bytes(&self) -> [i32; 2] {
        let named = &self.abi.own.arguments;
        let vectors = if self.has_vector_registers() { 8 - named.vectors_used } else { 0 };
        [8 * 8usize.saturating_sub(named.ints_used) as i32, 16 * vectors as i32]
    }

    /// Where those two areas end. The vectors' comes first.
    fn area_ends(&self) -> [Address; 2] {
        let ([ints, vectors], area) = (self.unnamed_bytes(), self.abi.register_save_area);
        let area = Address::anchored(Anchor::Slot(area.expect("the survey made the slot")));
        [area.offset(vectors + ints), area.offset(vectors)]
    }

    pub(crate) fn make_areas(&mut self) {
        let bytes = self.unnamed_bytes().into_iter().sum::<i32>() as u64;
        self.abi.register_save_area = Some(self.new_slot(bytes, 16));
    }

    pub(crate) fn fill_areas(&mut self) {
        let classes =
            [(STANDARD.int_arguments, Type::I64), (STANDARD.vector_arguments, Type::F128)];
        for (((registers, ty), end), bytes) in
            classes.into_iter().zip(self.area_ends()).zip(self.unnamed_bytes())
        {
            let offsets = (-bytes..0).step_by(ty.bytes() as usize);
            for (&reg, offset) in registers[8 - offsets.len()..].iter().zip(offsets) {
                self.store_to(ty, end.offset(offset), reg);
            }
        }
    }

    pub(crate) fn fill_list(&mut self, list: Address) {
        let ([int_end, vector_end], [ints, vectors]) = (self.area_ends(), self.unnamed_bytes());
        let stack = incoming(self.abi.own.arguments.stack_bytes as i64);
        let [stack, int_end, vector_end] =
            [stack, int_end, vector_end].map(|it| self.take_address(it));
        let offsets = self.number(i64::from(-vectors) << 32 | i64::from(-ints as u32));
        for (field, reg) in
            [(STACK, stack), (END, int_end), (END + 8, vector_end), (OFFSET, offsets)]
        {
            self.store_to(Type::I64, list.offset(field as i32), reg);
        }
    }
}
