//! Stack allocation, loads and stores.

use cranelift_entity::EntityRef;
use hashbrown::HashSet;
use sedge_dag::{Access, Flags, Node, Op, Result, SlotData, Type, Value};
use smallvec::SmallVec;

use super::function::Lowering;
use super::function_info::number_attribute;
use super::{atomics, invalid, unsupported};
use crate::ir::{self, Align, BlockId, FunctionFlags, InstId, Ordering, TypeId};
use crate::limits;

/// The address space of 32-bit pointers that are sign-extended: `__ptr32 __sptr`.
const SIGNED_POINTER_SPACE: u32 = 270;
/// `ssp` guards arrays of at least this many characters, unless a function says otherwise.
const GUARDED_BUFFER: u32 = 8;

impl Lowering<'_> {
    pub(super) fn address_space(&self, pointer: TypeId) -> u32 {
        match self.source[self.source.types.lanes(pointer).0] {
            ir::Type::Ptr { address_space } => address_space,
            _ => 0,
        }
    }

    /// Converts `value`, which has the type `pointer`, to addresses of another width.
    pub fn resize_pointer(&mut self, value: Value, pointer: TypeId, to: Type) -> Value {
        let extension =
            if self.address_space(pointer) == SIGNED_POINTER_SPACE { Op::SExt } else { Op::ZExt };
        self.builder.resize(extension, to, value)
    }

    /// The 64-bit address or addresses in `pointer`, and a plain access to its address space.
    #[inline(always)]
    pub fn address(&mut self, pointer: ir::Value, align: u64) -> Result<(Value, Access)> {
        let (value, ty) = (self.value(pointer)?, self.type_of(pointer));
        if ty == TypeId::PTR {
            return Ok((value, Access::aligned(align)));
        }
        let (address, space) = self.foreign_address(value, ty);
        Ok((address, Access::aligned(align).with_space(space)))
    }

    /// The addresses in a `value` that is no plain pointer, and the target's number for their space.
    #[inline(never)]
    fn foreign_address(&mut self, value: Value, ty: TypeId) -> (Value, u8) {
        let wide = self.builder.ty(value).with_element(Type::ADDRESS);
        let space = self.builder.target.address_space(self.address_space(ty));
        (self.resize_pointer(value, ty, wide), space)
    }

    /// The address and the manner of the access that `inst` makes.
    #[inline(always)]
    pub fn access(
        &mut self,
        inst: InstId,
        pointer: ir::Value,
        align: Align,
        ordering: Ordering,
    ) -> Result<(Value, Access)> {
        let (address, access) = self.address(pointer, align.bytes())?;
        let has = |flag| self.body[inst].flags.contains(flag);
        let access = access
            .with_ordering(atomics::ordering(ordering))
            .with_volatile(has(ir::Flags::VOLATILE))
            .with_invariant(has(ir::Flags::INVARIANT_LOAD))
            .with_non_temporal(has(ir::Flags::NON_TEMPORAL))
            .with_single_thread(has(ir::Flags::SINGLE_THREAD));
        match self.body.alias_hints(inst) {
            Some(&hints) => Ok((address, access.with_alias_class(self.alias_class(inst, hints)))),
            None => Ok((address, access)),
        }
    }

    #[inline(always)]
    pub fn load(
        &mut self,
        inst: InstId,
        pointer: ir::Value,
        align: Align,
        ordering: Ordering,
    ) -> Result<()> {
        let (address, access) = self.access(inst, pointer, align, ordering)?;
        let ty = self.body[inst].ty;
        if self.source.types.is_aggregate(ty) {
            let parts = self.load_parts(ty, address, access)?;
            self.define(inst.into(), &parts);
            return Ok(());
        }
        let ty = self.ty(ty)?;
        let loaded = if ordering == Ordering::NotAtomic { ty } else { atomics::carrier(ty)? };
        let mut value = self.builder.load(loaded, address, access);
        if loaded == ty {
            self.assume_metadata(value, inst);
        } else {
            value = self.builder.convert(Op::Bitcast, ty, value);
        }
        self.set(inst, value);
        Ok(())
    }

    #[inline(always)]
    pub fn store(
        &mut self,
        inst: InstId,
        pointer: ir::Value,
        value: ir::Value,
        align: Align,
        ordering: Ordering,
    ) -> Result<()> {
        let (address, access) = self.access(inst, pointer, align, ordering)?;
        if self.source.types.is_aggregate(self.type_of(value)) {
            return self.store_operand(value, address, access);
        }
        let mut value = self.value(value)?;
        if ordering != Ordering::NotAtomic {
            value = self.carried(value)?;
        }
        self.builder.store(address, value, access);
        Ok(())
    }

    pub fn next_argument(&mut self, list: ir::Value, ty: TypeId) -> Result<Value> {
        let list = self.address(list, 1)?.0;
        Ok(self.builder.add(Node::new(Op::VaArg, self.ty(ty)?, &[list])))
    }

    /// A slot for an allocation of a known size in the entry block; otherwise the stack grows.
    pub fn alloca(
        &mut self,
        inst: InstId,
        allocated: TypeId,
        count: ir::Value,
        align: Align,
    ) -> Result<Value> {
        if self.body[inst].flags.contains(ir::Flags::IN_ALLOCA) {
            return Err(unsupported("`inalloca`"));
        }
        let stride = self.source.types.layout(allocated).size;
        let address = match self.body.int(self.source, count) {
            Some(count) if self.block == BlockId::ENTRY => {
                let size = stride.checked_mul(count).filter(|&size| size <= limits::TYPE_BYTES);
                let size = size.ok_or_else(|| invalid("an `alloca` is larger than any stack"))?;
                let is_guarded = self.is_guarded(inst, allocated, count);
                // Even what is empty has an address of its own.
                let slot = self.builder.graph.slots.push(SlotData {
                    size: size.max(1),
                    align: align.bytes(),
                    is_guarded,
                });
                self.builder.slot_address(slot, 0)
            }
            _ => {
                let align = u32::try_from(align.bytes())
                    .map_err(|_| invalid("an `alloca` is aligned beyond any stack"))?;
                let count = self.unsigned_word(count)?;
                let size = self.scale(count, stride, Flags::empty());
                self.builder
                    .add(Node::new(Op::DynamicAlloca, Type::ADDRESS, &[size]).with_detail(align))
            }
        };
        Ok(self.builder.resize(Op::ZExt, self.ty(self.body[inst].ty)?, address))
    }

    /// Whether a stack protector is to watch this allocation of `count` values.
    fn is_guarded(&mut self, inst: InstId, allocated: TypeId, count: u64) -> bool {
        let attributes = self.attributes.function;
        if attributes.flags.intersects(FunctionFlags::SSP_STRONG | FunctionFlags::SSP_REQ) {
            return count != 1 || self.has_array(allocated, &|_, _| true) || self.escapes(inst);
        }
        attributes.flags.contains(FunctionFlags::SSP) && {
            let least = number_attribute(attributes, "stack-protector-buffer-size")
                .unwrap_or(GUARDED_BUFFER)
                .into();
            count >= least
                || self.has_array(allocated, &|element, len| element == TypeId::I8 && len >= least)
        }
    }

    /// Whether `ty` is, or has among its fields, an array whose element and length pass `test`.
    fn has_array(&self, ty: TypeId, test: &impl Fn(TypeId, u64) -> bool) -> bool {
        // Structures may share their fields' types so often that only visiting each once will end.
        let (mut waiting, mut seen) = (SmallVec::<[TypeId; 16]>::from_slice(&[ty]), HashSet::new());
        while let Some(ty) = waiting.pop() {
            match self.source[ty] {
                ir::Type::Array { element, len } if test(element, len) => return true,
                ir::Type::Struct { ref fields, .. } if seen.insert(ty) => {
                    waiting.extend_from_slice(fields);
                }
                _ => {}
            }
        }
        false
    }

    /// Whether the result of `inst` serves as more than the address of loads and stores.
    fn escapes(&mut self, inst: InstId) -> bool {
        if self.state.escapes.is_empty() {
            let mut escapes = std::mem::take(&mut self.state.escapes);
            escapes.resize(self.body.insts.len(), false);
            let mut mark = |value: ir::Value| {
                value.as_inst().into_iter().for_each(|used| escapes[used.index()] = true)
            };
            for user in self.body.insts.values() {
                match user.op {
                    ir::Op::Load { .. } => {}
                    ir::Op::Store { value, .. } => mark(value),
                    ref op if self.is_marker(op) => {}
                    ref op => self.body.for_each_operand(op, &mut mark),
                }
            }
            self.state.escapes = escapes;
        }
        self.state.escapes[inst.index()]
    }
}
