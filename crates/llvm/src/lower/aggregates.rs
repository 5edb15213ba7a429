//! Values of any type as lists of nodes, their parts.
//!
//! A small aggregate has a part for each of its scalars and vectors. A large one has one part: the
//! address of a temporary that holds it. A temporary changes only when the instruction that owns it
//! runs again, by which time nothing can use the old value, save through a phi, which copies it.

use cranelift_entity::EntityRef;
use sedge_dag::{Access, Error, Node, Op, Result, Span, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::function::Lowering;
use super::{invalid, unsupported};
use crate::ir::{self, Constant, InstId, TypeId, ValueKind};

/// The most parts that an aggregate is split into.
const MOST_PARTS: usize = 64;

pub(super) type Parts = SmallVec<[Value; 4]>;

/// A scalar or vector within a type.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub ty: Type,
    pub offset: u64,
}

pub(super) type Leaves = SmallVec<[Leaf; 4]>;

fn aggregate_expression() -> Error {
    unsupported("a constant expression that gives an aggregate")
}

impl Lowering<'_> {
    /// The scalars and vectors of `ty` in order, or nothing if it is a large aggregate.
    #[inline]
    pub fn leaves(&self, ty: TypeId) -> Result<Option<Leaves>> {
        match ty {
            _ if self.source.types.is_aggregate(ty) => self.leaves_up_to(ty, MOST_PARTS),
            TypeId::VOID => Ok(Some(Leaves::new())),
            _ => Ok(Some(Leaves::from_slice(&[Leaf { ty: self.ty(ty)?, offset: 0 }]))),
        }
    }

    #[inline]
    pub fn leaves_up_to(&self, ty: TypeId, limit: usize) -> Result<Option<Leaves>> {
        let mut leaves = Leaves::new();
        self.push_leaves(ty, 0, limit, &mut leaves)?;
        Ok((leaves.len() <= limit).then_some(leaves))
    }

    fn push_leaves(
        &self,
        ty: TypeId,
        offset: u64,
        limit: usize,
        leaves: &mut Leaves,
    ) -> Result<()> {
        let types = &self.source.types;
        let is_empty = || types.layout(ty).sized && types.layout(ty).size == 0;
        if !types.is_aggregate(ty) {
            if ty != TypeId::VOID {
                leaves.push(Leaf { ty: self.ty(ty)?, offset });
            }
        } else if !is_empty() {
            for (index, member) in (0..).map_while(|index| Some((index, types.member(ty, index)?)))
            {
                if leaves.len() > limit {
                    break;
                }
                self.push_leaves(member, offset + types.member_offset(ty, index), limit, leaves)?;
            }
        }
        Ok(())
    }

    /// The types of the parts of a `ty`.
    pub fn part_types(&self, ty: TypeId) -> Result<SmallVec<[Type; 4]>> {
        Ok(self
            .leaves(ty)?
            .map_or(smallvec![Type::ADDRESS], |leaves| leaves.iter().map(|leaf| leaf.ty).collect()))
    }

    /// Records the parts of an argument or instruction.
    pub fn define(&mut self, value: ir::Value, parts: &[Value]) {
        if self.source.types.is_aggregate(self.type_of(value)) {
            let span = Span::push(&mut self.state.parts, parts.iter().copied());
            self.state.aggregates.insert(value, span);
            return;
        }
        match (value.kind(), parts) {
            (ValueKind::Inst(inst), &[only]) => self.set(inst, only),
            (ValueKind::Argument(position), &[only]) => self.state.values[position as usize] = only,
            _ => {}
        }
    }

    /// The parts of any operand.
    #[inline]
    pub fn parts(&mut self, value: ir::Value) -> Result<Parts> {
        let ty = self.type_of(value);
        if !self.source.types.is_aggregate(ty) {
            return Ok(smallvec![self.value(value)?]);
        }
        if let Some(span) = self.state.aggregates.get(&value) {
            return Ok(self.state.parts[span.range()].into());
        }
        match self.body.constant(self.source, value) {
            Some(constant) => self.constant_parts(constant, ty),
            None => self.reload(value),
        }
    }

    /// Loads the result of a `callbr`, the only value that has no nodes of its own.
    pub fn reload(&mut self, value: ir::Value) -> Result<Parts> {
        let address = self.state.in_memory.get(&value).copied();
        let address = address.ok_or_else(|| invalid("a value is used where it is not defined"))?;
        self.load_parts(self.type_of(value), address, Access::aligned(1))
    }

    fn constant_parts(&mut self, constant: Constant<'_>, ty: TypeId) -> Result<Parts> {
        let Some(leaves) = self.leaves(ty)? else {
            let (address, access) = self.temporary(ty);
            self.store_constant(constant, ty, address, access)?;
            return Ok(smallvec![address]);
        };
        let mut parts = Parts::new();
        match constant {
            _ if leaves.is_empty() => {}
            Constant::Aggregate(members) => {
                for &member in members {
                    parts.extend(self.parts(member)?);
                }
            }
            Constant::Data(bytes) => {
                let elements = leaves.iter().zip(bytes.chunks(bytes.len() / leaves.len()));
                parts.extend(elements.map(|(leaf, element)| self.number(leaf.ty, element)));
            }
            Constant::Zero => parts.extend(leaves.iter().map(|leaf| self.builder.zero(leaf.ty))),
            Constant::Undef | Constant::Poison => {
                parts.extend(leaves.iter().map(|leaf| self.builder.undef(leaf.ty)))
            }
            _ => return Err(aggregate_expression()),
        }
        Ok(parts)
    }

    /// Writes a large constant aggregate to memory.
    fn store_constant(
        &mut self,
        constant: Constant<'_>,
        ty: TypeId,
        address: Value,
        access: Access,
    ) -> Result<()> {
        let types = &self.source.types;
        match constant {
            Constant::Aggregate(members) => {
                for (index, &member) in (0..).zip(members) {
                    self.check_growth()?;
                    let offset = types.member_offset(ty, index);
                    let address = self.offset_address(address, offset);
                    self.store_operand(member, address, access.at_offset(offset))?;
                }
            }
            Constant::Data(bytes) => {
                for (offset, word) in (0..).step_by(8).zip(bytes.chunks(8)) {
                    self.check_growth()?;
                    let (address, word) = (
                        self.offset_address(address, offset),
                        self.number(Type::int(word.len() as u32 * 8), word),
                    );
                    self.builder.store(address, word, access.at_offset(offset));
                }
            }
            Constant::Zero => {
                let operands = [
                    address,
                    self.builder.zero(Type::I8),
                    self.builder.int(Type::I64, types.layout(ty).size),
                ];
                self.builder
                    .add(Node::new(Op::MemSet, Type::NONE, &operands).with_detail(access.detail()));
            }
            Constant::Undef | Constant::Poison => {}
            _ => return Err(aggregate_expression()),
        }
        Ok(())
    }

    /// The address of a new slot for a `ty`, and how to access it.
    pub fn temporary(&mut self, ty: TypeId) -> (Value, Access) {
        let layout = self.source.types.layout(ty);
        (
            self.builder.temporary(layout.size, layout.align.bytes()),
            Access::aligned(layout.align.bytes()),
        )
    }

    pub fn offset_address(&mut self, address: Value, offset: u64) -> Value {
        if offset == 0 {
            address
        } else {
            self.builder.binary_const(Op::Add, address, offset as i64)
        }
    }

    /// Copies a `ty` from memory to memory.
    pub fn copy(&mut self, ty: TypeId, to: Value, from: Value, access: Access) {
        let size = self.builder.int(Type::I64, self.source.types.layout(ty).size);
        self.builder.add(
            Node::new(Op::MemCopy, Type::NONE, &[to, from, size]).with_detail(access.detail()),
        );
    }

    /// Copies a large aggregate between a temporary and memory that is reached by `access`.
    fn copy_large(&mut self, ty: TypeId, to: Value, from: Value, access: Access) -> Result<()> {
        if access.space() != 0 {
            return Err(unsupported("a large aggregate in another address space"));
        }
        // A large member of a packed structure may have no alignment even in a temporary.
        self.copy(ty, to, from, Access::aligned(1).with_volatile(access.is_volatile()));
        Ok(())
    }

    pub fn load_leaves(&mut self, leaves: &[Leaf], address: Value, access: Access) -> Parts {
        let load = |leaf: &Leaf| {
            let address = self.offset_address(address, leaf.offset);
            self.builder.load(leaf.ty, address, access.at_offset(leaf.offset))
        };
        leaves.iter().map(load).collect()
    }

    pub fn store_leaves(
        &mut self,
        leaves: &[Leaf],
        values: &[Value],
        address: Value,
        access: Access,
    ) {
        for (leaf, &value) in leaves.iter().zip(values) {
            let address = self.offset_address(address, leaf.offset);
            self.builder.store(address, value, access.at_offset(leaf.offset));
        }
    }

    /// Loads a value of any type.
    pub fn load_parts(&mut self, ty: TypeId, address: Value, access: Access) -> Result<Parts> {
        if let Some(leaves) = self.leaves(ty)? {
            return Ok(self.load_leaves(&leaves, address, access));
        }
        let (copy, _) = self.temporary(ty);
        self.copy_large(ty, copy, address, access)?;
        Ok(smallvec![copy])
    }

    /// Stores an operand of any type.
    pub fn store_operand(
        &mut self,
        value: ir::Value,
        address: Value,
        access: Access,
    ) -> Result<()> {
        let ty = self.type_of(value);
        match (self.leaves(ty)?, self.body.constant(self.source, value)) {
            (Some(leaves), _) => {
                let parts = self.parts(value)?;
                self.store_leaves(&leaves, &parts, address, access);
                Ok(())
            }
            (None, Some(constant)) if access.space() == 0 => {
                self.store_constant(constant, ty, address, access)
            }
            (None, _) => {
                let from = self.parts(value)?[0];
                self.copy_large(ty, address, from, access)
            }
        }
    }

    /// The offset and type of the member of a `ty` that `indices` lead to.
    fn member_place(&self, ty: TypeId, indices: &[u32]) -> (u64, TypeId) {
        let types = &self.source.types;
        indices.iter().fold((0, ty), |(offset, ty), &index| {
            (
                offset + types.member_offset(ty, index.into()),
                types.member(ty, index.into()).unwrap_or(ty),
            )
        })
    }

    /// The positions among `leaves` of those of the `member` at `offset`.
    fn member_parts(&self, leaves: &[Leaf], offset: u64, member: TypeId) -> std::ops::Range<usize> {
        let position = |offset| leaves.partition_point(|leaf| leaf.offset < offset);
        position(offset)..position(offset + self.source.types.layout(member).size)
    }

    pub fn extract_value(
        &mut self,
        inst: InstId,
        aggregate: ir::Value,
        indices: &[u32],
    ) -> Result<()> {
        let (ty, parts) = (self.type_of(aggregate), self.parts(aggregate)?);
        let (offset, member) = self.member_place(ty, indices);
        let parts = match self.leaves(ty)? {
            Some(leaves) => parts[self.member_parts(&leaves, offset, member)].into(),
            None => {
                let address = self.offset_address(parts[0], offset);
                match self.leaves(member)? {
                    Some(leaves) => self.load_leaves(&leaves, address, Access::aligned(1)),
                    None => smallvec![address],
                }
            }
        };
        self.define(inst.into(), &parts);
        Ok(())
    }

    pub fn insert_value(
        &mut self,
        inst: InstId,
        aggregate: ir::Value,
        member: ir::Value,
        indices: &[u32],
    ) -> Result<()> {
        let (ty, mut parts) = (self.type_of(aggregate), self.parts(aggregate)?);
        let (offset, member_type) = self.member_place(ty, indices);
        if let Some(leaves) = self.leaves(ty)? {
            let replaced = self.member_parts(&leaves, offset, member_type);
            parts[replaced].copy_from_slice(&self.parts(member)?);
        } else {
            if !self.may_overwrite(aggregate) {
                parts = self.load_parts(ty, parts[0], Access::aligned(1))?;
            }
            let address = self.offset_address(parts[0], offset);
            self.store_operand(member, address, Access::aligned(1))?;
        }
        self.define(inst.into(), &parts);
        Ok(())
    }

    /// Whether the temporary of a large aggregate is its own, is filled anew before each use, and
    /// has no other use. This is what keeps a chain of `insertvalue`s linear.
    fn may_overwrite(&mut self, aggregate: ir::Value) -> bool {
        let body = self.body;
        let Some(inst) = aggregate.as_inst() else { return aggregate.is_constant() };
        if self.state.use_counts.is_empty() {
            let counts = &mut self.state.use_counts;
            counts.resize(body.insts.len(), 0);
            for user in body.insts.values() {
                body.for_each_operand(&user.op, |value| {
                    value.as_inst().into_iter().for_each(|used| counts[used.index()] += 1)
                });
            }
        }
        let first = body.block_insts(self.block).next();
        matches!(body[inst].op, ir::Op::InsertValue { .. } | ir::Op::Load { .. })
            && (first..=Some(body.terminator(self.block))).contains(&Some(inst))
            && self.state.use_counts[inst.index()] == 1
    }
}
