//! Values and variables, and the nodes that act once their operands have been evaluated.
//!
//! A managed pointer is revealed only right where its bits are used, so that no address waits over
//! a safepoint.

use sedge_dag::{self as dag, InlineAsm, IntCondition, Node, Ordering, RmwOp, Span, Value};
use smallvec::SmallVec;

use super::{Lowering, Parts};
use crate::error::Result;
use crate::function::NodeId;
use crate::{Access, Atomic, Failure, Op, Register, Type, Variable};

pub(super) type Values = SmallVec<[Value; 8]>;

/// The bits of the float of type `ty`, or of its elements, that is nearest to `number`.
pub(super) fn encode_float(number: f64, ty: Type) -> u128 {
    if ty.element() == Type::F32 {
        (number as f32).to_bits().into()
    } else {
        number.to_bits().into()
    }
}

impl<'a> Lowering<'a> {
    fn place(&self, node: NodeId) -> u32 {
        self.facts.nodes[node].places.unwrap_or_default().start
    }

    pub(super) fn type_of(&self, node: NodeId) -> Type {
        self.facts.places[self.place(node) as usize].ty
    }

    /// The one value of `node`, which is no `derived`.
    pub(super) fn operand(&self, node: NodeId) -> Value {
        self.state.values[self.place(node) as usize].0
    }

    /// The one value of `node`; if it is a pointer, the address that it is now.
    pub(super) fn plain(&mut self, node: NodeId) -> Value {
        let Parts(value, offset) = self.state.values[self.place(node) as usize];
        if !self.type_of(node).is_pointer() {
            return value;
        }
        let base = self.builder.reveal(value);
        if offset.is_none() { base } else { self.builder.binary(dag::Op::Add, base, offset) }
    }

    /// What `make` gives for the type of each part of a `ty`.
    pub(super) fn parts_by(
        &mut self,
        ty: Type,
        mut make: impl FnMut(&mut dag::Builder<'a>, dag::Type) -> Value,
    ) -> Parts {
        let first = make(&mut self.builder, ty.lowered());
        Parts(
            first,
            if ty == Type::DERIVED { make(&mut self.builder, dag::Type::I64) } else { Value::NONE },
        )
    }

    /// The value in `place` as a `wanted`, which its type suits.
    fn parts_as(&mut self, place: u32, wanted: Type) -> Parts {
        self.widen(self.state.values[place as usize], self.facts.places[place as usize].ty, wanted)
    }

    fn widen(&mut self, parts: Parts, from: Type, to: Type) -> Parts {
        match (from, to) {
            (Type::I64, Type::MANAGED) => self.builder.manage(parts.0).into(),
            (Type::I64, Type::DERIVED) => Parts(self.builder.zero(dag::Type::MANAGED), parts.0),
            (Type::MANAGED, Type::DERIVED) => Parts(parts.0, self.builder.zero(dag::Type::I64)),
            _ => parts,
        }
    }

    pub(super) fn operand_as(&mut self, node: NodeId, wanted: Type) -> Parts {
        self.parts_as(self.place(node), wanted)
    }

    pub(super) fn push_parts(&mut self, place: u32, wanted: Type, values: &mut Values) {
        values.extend(self.parts_as(place, wanted).iter());
    }

    /// Appends a zero for each of these places.
    pub(super) fn push_zeros(&mut self, places: Span, values: &mut Values) {
        for place in &self.facts.places[places.range()] {
            values.extend(self.parts_by(place.ty, dag::Builder::zero).iter());
        }
    }

    /// The values of `operands`, as these types.
    pub(super) fn pass(
        &mut self,
        operands: &[NodeId],
        types: impl Iterator<Item = Type>,
    ) -> Values {
        let mut values = Values::new();
        operands
            .iter()
            .zip(types)
            .for_each(|(&operand, ty)| self.push_parts(self.place(operand), ty, &mut values));
        values
    }

    /// The place and the type of a variable that has a value.
    fn variable(&self, variable: Variable) -> (usize, Type) {
        let place = self.facts.variables[variable].place.unwrap_or_default() as usize;
        (place, self.facts.places[place].ty)
    }

    /// Has `variables` start with the values in their places.
    pub(super) fn start_variables(&mut self, variables: &[Variable]) {
        for &variable in variables {
            let (place, ty) = self.variable(variable);
            let parts = self.state.values[place];
            let number = self.is_described().then(|| self.declare(variable, ty)).flatten();
            if self.function.variable(variable).is_assigned {
                for (cell, part) in self.state.variables[variable].iter_mut().zip(parts.iter()) {
                    let cell = *cell.insert(self.builder.new_variable(self.builder.ty(part)));
                    number.inspect(|&number| self.builder.name_variable(cell, number));
                }
            }
            self.write(variable, parts);
        }
    }

    fn write(&mut self, variable: Variable, parts: Parts) {
        for (cell, part) in self.state.variables[variable].into_iter().flatten().zip(parts.iter()) {
            self.builder.write(cell, part);
        }
        if self.is_described() {
            self.note(variable, parts);
        }
    }

    fn read(&mut self, variable: Variable) -> Parts {
        match self.state.variables[variable] {
            [Some(first), None] => self.builder.read(first).into(),
            [Some(first), Some(second)] => {
                Parts(self.builder.read(first), self.builder.read(second))
            }
            _ => self.state.values[self.variable(variable).0],
        }
    }

    pub(super) fn act(&mut self, node: NodeId) -> Result<()> {
        let (op, operands) = (self.function.op(node), self.function.children(node));
        let parts: Parts = match *op {
            Op::Get(variable) => self.read(variable),
            Op::Address(symbol) => self.builder.symbol(symbol.lowered(), 0).into(),
            Op::Int(number, _) => {
                let ty = self.type_of(node);
                let plain = if ty.is_pointer() { Type::I64 } else { ty };
                let value = self.builder.wide_int(
                    plain.lowered(),
                    &[number as u64, (number >> 64) as u64],
                    0,
                );
                self.widen(value.into(), plain, ty)
            }
            Op::Float(number, _) => {
                let ty = self.type_of(node);
                self.builder.float(ty.lowered(), encode_float(number, ty)).into()
            }
            Op::Bool(_) | Op::All | Op::Any => self
                .builder
                .int(dag::Type::I1, matches!(op, Op::Bool(true) | Op::All).into())
                .into(),
            Op::Slot(size, align) => self.builder.temporary(size.into(), align.into()).into(),
            Op::Load(ty, access) => self.load(ty, access, operands[0]).into(),
            Op::Atomic(atomic) => self.atomic(atomic, operands).into(),
            Op::Bits => self.plain(operands[0]).into(),
            Op::Offset if self.type_of(node) == Type::DERIVED => {
                let Parts(base, offset) = self.operand_as(operands[0], Type::DERIVED);
                Parts(base, self.builder.binary(dag::Op::Add, offset, self.operand(operands[1])))
            }
            Op::Convert(_, Type::DERIVED) => self.operand_as(operands[0], Type::DERIVED),
            Op::Select => self.select(node),
            Op::Register(register) => self.builder.read_pinned(self.pinned(register)).into(),
            Op::Opaque => self.hide(self.state.values[self.place(operands[0]) as usize]),
            _ => match self.compute(node)? {
                Some(value) => value.into(),
                None => return self.perform(node),
            },
        };
        let is_pinned =
            self.facts.nodes[node].is_pinned && matches!(op, Op::Get(_) | Op::Address(_));
        let place = self.place(node) as usize;
        self.state.values[place] = if is_pinned { self.hide(parts) } else { parts };
        Ok(())
    }

    /// Acts for a node that need not give one value.
    fn perform(&mut self, node: NodeId) -> Result<()> {
        let (op, operands) = (self.function.op(node), self.function.children(node));
        match op {
            Op::Let(variables) | Op::Var(variables) | Op::Set(variables) => {
                for (from, &variable) in (self.place(operands[0])..).zip(variables.iter()) {
                    let (place, ty) = self.variable(variable);
                    match (self.parts_as(from, ty), op) {
                        (parts, Op::Set(_)) => self.write(variable, parts),
                        (parts, _) => self.state.values[place] = parts,
                    }
                }
                if !matches!(op, Op::Set(_)) {
                    if self.is_described() {
                        self.open_scope();
                    }
                    self.start_variables(variables);
                }
            }
            &Op::Kill(variable) => {
                let zero = self.parts_by(self.variable(variable).1, dag::Builder::zero);
                self.write(variable, zero);
            }
            Op::Values => {
                for (to, &operand) in (self.place(node) as usize..).zip(operands) {
                    self.state.values[to] = self.state.values[self.place(operand) as usize];
                }
            }
            Op::KeepAlive => operands.iter().for_each(|&operand| {
                match self.type_of(operand).suits(Type::DERIVED) {
                    true => self.builder.keep_alive(self.operand(operand)),
                    false => _ = self.hide(self.operand(operand).into()),
                }
            }),
            &Op::Store(ty, access) => self.store(ty, access, operands),
            Op::Copy | Op::Fill => {
                let op = if matches!(op, Op::Copy) { dag::Op::MemMove } else { dag::Op::MemSet };
                let operands = [0, 1, 2].map(|index| self.plain(operands[index]));
                self.builder.add(
                    Node::new(op, dag::Type::NONE, &operands)
                        .with_detail(dag::Access::aligned(1).detail()),
                );
            }
            &Op::SetRegister(register) => {
                self.builder.write_pinned(self.pinned(register), self.operand(operands[0]))
            }
            &Op::Check(failure) => {
                let fails = self.builder.not(self.operand(operands[0]));
                self.fail_if(node, failure, fails, &operands[1..])?;
            }
            Op::CheckNull => {
                let address = self.plain(operands[0]);
                let fails = self.builder.icmp_const(IntCondition::Eq, address, 0);
                self.fail_if(node, Failure::Null, fails, &[])?;
            }
            Op::CheckBounds => {
                let fails = self.builder.icmp(
                    IntCondition::Uge,
                    self.operand(operands[0]),
                    self.operand(operands[1]),
                );
                self.fail_if(node, Failure::Bounds, fails, &[])?;
            }
            Op::Call(..) | Op::Apply(..) => self.call(node)?,
            _ => self.depart(node)?,
        }
        Ok(())
    }

    fn pinned(&self, register: Register) -> dag::runtime::Register {
        self.builder.module.runtime.pinned[register.0 as usize]
    }

    fn select(&mut self, node: NodeId) -> Parts {
        let (operands, ty) = (self.function.children(node), self.type_of(node));
        let mut condition = self.operand(operands[0]);
        if self.builder.ty(condition).is_vector() {
            condition = self.builder.icmp_const(IntCondition::Slt, condition, 0);
        }
        let [yes, no] = [1, 2].map(|index| self.operand_as(operands[index], ty));
        let first = self.builder.select(condition, yes.0, no.0);
        Parts(
            first,
            if ty == Type::DERIVED {
                self.builder.select(condition, yes.1, no.1)
            } else {
                Value::NONE
            },
        )
    }

    fn access(&mut self, ty: Type, access: Access) -> dag::Access {
        let natural = if access.atomic { ty.bits().div_ceil(8) } else { 1 };
        let ordering =
            if access.atomic { Ordering::SequentiallyConsistent } else { Ordering::NotAtomic };
        let class =
            if access.region == 0 { 0 } else { self.builder.graph.aliases.region([access.region]) };
        let lowered =
            dag::Access::aligned(access.align.max(natural).into()).with_ordering(ordering);
        lowered.with_volatile(access.volatile).with_alias_class(class)
    }

    fn load(&mut self, ty: Type, access: Access, address: NodeId) -> Value {
        let (address, lowered) = (self.plain(address), self.access(ty, access));
        // A collector changes the managed words of immutable objects too, but to the same objects.
        let lowered = lowered.with_invariant(access.immutable && lowered.is_plain());
        if ty != Type::COND {
            return self.builder.load(ty.lowered(), address, lowered);
        }
        let byte = self.builder.load(dag::Type::I8, address, lowered);
        self.builder.icmp_const(IntCondition::Ne, byte, 0)
    }

    fn store(&mut self, ty: Type, access: Access, operands: &[NodeId]) {
        let (address, mut value) = (self.plain(operands[0]), self.operand_as(operands[1], ty).0);
        if ty == Type::COND {
            value = self.builder.convert(dag::Op::ZExt, dag::Type::I8, value);
        }
        let access = self.access(ty, access);
        self.builder.store(address, value, access);
    }

    fn atomic(&mut self, atomic: Atomic, operands: &[NodeId]) -> Value {
        let ty = self.type_of(operands[1]);
        let access = self.access(ty, Access { atomic: true, ..Access::default() });
        let (op, access) = match atomic {
            Atomic::Exchange => (dag::Op::AtomicRmw, access.with_rmw_op(RmwOp::Exchange)),
            Atomic::FetchAdd => (dag::Op::AtomicRmw, access.with_rmw_op(RmwOp::Add)),
            Atomic::CompareExchange => (dag::Op::CompareExchange, access),
        };
        let operands: Values = operands.iter().map(|&operand| self.plain(operand)).collect();
        self.builder.add(Node::new(op, ty.lowered(), &operands).with_detail(access.detail()))
    }

    /// The same value, by way of something that the optimizer can neither look through nor move.
    fn hide(&mut self, parts: Parts) -> Parts {
        match parts {
            Parts(value, Value::NONE) => self.hide_value(value).into(),
            Parts(base, offset) => Parts(base, self.hide_value(offset)),
        }
    }

    fn hide_value(&mut self, value: Value) -> Value {
        let (b, word) = (&mut self.builder, dag::Type::I64);
        let ty = b.ty(value);
        if ty.bits() > word.bits() {
            let (slot, access) =
                (b.temporary(ty.bytes().into(), 16), dag::Access::aligned(16).with_volatile(true));
            b.store(slot, value, access);
            return b.load(ty, slot, access);
        }
        let bits = if ty == dag::Type::MANAGED {
            b.reveal(value)
        } else {
            b.convert(dag::Op::Bitcast, ty.as_int(), value)
        };
        let (bits, narrow) = (b.convert(dag::Op::AnyExt, word, bits), b.ty(bits));
        b.graph.inline_asms.push(InlineAsm {
            constraints: b"=r,0".into(),
            results: vec![word],
            pointees: vec![dag::Type::NONE],
            spaces: vec![0],
            side_effects: true,
            ..InlineAsm::default()
        });
        let empty = Node::new(dag::Op::InlineAsm, dag::Type::NONE, &[bits]);
        let empty = b.add(empty.with_detail(b.graph.inline_asms.len() as u32 - 1));
        let bits = b.project(empty, 0, word);
        let bits = b.convert(dag::Op::Trunc, narrow, bits);
        if ty == dag::Type::MANAGED {
            b.manage(bits)
        } else {
            b.convert(dag::Op::Bitcast, ty, bits)
        }
    }
}

impl Parts {
    fn iter(self) -> impl Iterator<Item = Value> {
        [self.0, self.1].into_iter().filter(|part| !part.is_none())
    }
}
