//! Shorthands for making each kind of node.

use smallvec::SmallVec;

use super::Builder;
use crate::{
    AbiValue, Access, Call, FloatCondition, IntCondition, Node, Op, Signature, Slot, SlotData,
    Span, Symbol, Type, Value,
};

impl Builder<'_> {
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.graph.ty(value)
    }

    /// A node with any number of operands, to be given flags or a detail and then added.
    #[inline]
    pub fn node(&mut self, op: Op, ty: Type, operands: &[Value]) -> Node {
        self.graph.node_with_operands(op, ty, operands)
    }

    /// The integer `value`, truncated or zero-extended to `ty`, in every lane.
    #[inline(never)]
    pub fn int(&mut self, ty: Type, value: u64) -> Value {
        if ty.is_word() {
            self.add_shareable(Node::with_bits(Op::Const, ty, value & ty.mask()))
        } else {
            self.wide_int(ty, &[value], 0)
        }
    }

    /// The integer `value`, truncated or sign-extended to `ty`, in every lane.
    #[inline]
    pub fn signed_int(&mut self, ty: Type, value: i64) -> Value {
        if ty.is_word() {
            self.int(ty, value as u64)
        } else {
            self.wide_int(ty, &[value as u64], (value >> 63) as u64)
        }
    }

    /// The integer whose words, lowest first, are `words` and then `fill`, in every lane.
    #[inline(never)]
    pub fn wide_int(&mut self, ty: Type, words: &[u64], fill: u64) -> Value {
        let element = ty.element();
        let mut words = words.iter().copied().chain(std::iter::repeat(fill));
        let scalar = if element.is_word() {
            self.int(element, words.next().unwrap_or(fill))
        } else {
            let pool = &mut self.graph.wide_words;
            let (start, count) = (pool.len(), element.bits().div_ceil(64) as usize);
            pool.extend(words.take(count));
            pool[start + count - 1] &= u64::MAX >> (element.bits().wrapping_neg() % 64);
            self.append(Node::new(Op::WideConst, element, &[]).with_detail(start as u32))
        };
        self.splat(ty, scalar)
    }

    /// The float with the encoding `bits`, in every lane.
    pub fn float(&mut self, ty: Type, bits: u128) -> Value {
        let scalar = self.add_as_is(Node::float(ty.element(), bits));
        self.splat(ty, scalar)
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Value {
        if ty == Type::MANAGED {
            let null = self.int(Type::ADDRESS, 0);
            return self.manage(null);
        }
        if ty.element().is_float() { self.float(ty, 0) } else { self.int(ty, 0) }
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.add_as_is(Node::new(Op::Undef, ty, &[]))
    }

    /// `scalar` in every lane of `ty`, which may be a scalar too.
    pub fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        if ty.is_vector() { self.add(Node::new(Op::Splat, ty, &[scalar])) } else { scalar }
    }

    #[inline(never)]
    pub fn symbol(&mut self, symbol: Symbol, offset: i64) -> Value {
        let node = Node::with_bits(Op::Symbol, Type::ADDRESS, offset as u64);
        self.add_shareable(node.with_detail(symbol.as_u32()))
    }

    /// The address of something in the C library or the compiler's runtime.
    pub fn runtime(&mut self, name: &'static str) -> Value {
        let names = &mut self.graph.runtime_names;
        let index = names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        self.add_as_is(Node::new(Op::Runtime, Type::ADDRESS, &[]).with_detail(index as u32))
    }

    #[inline]
    pub fn slot_address(&mut self, slot: Slot, offset: i64) -> Value {
        let node = Node::with_bits(Op::Slot, Type::ADDRESS, offset as u64);
        self.add_as_is(node.with_detail(slot.as_u32()))
    }

    /// The address of a new stack slot.
    pub fn temporary(&mut self, size: u64, align: u64) -> Value {
        let slot = self.graph.slots.push(SlotData { size, align, is_guarded: false });
        self.slot_address(slot, 0)
    }

    /// The function's parameter `index`.
    pub fn argument(&mut self, index: u32, ty: Type) -> Value {
        self.append_pinned(Node::new(Op::Argument, ty, &[]).with_detail(index))
    }

    /// Result `index` of `node`.
    #[inline]
    pub fn project(&mut self, node: Value, index: u32, ty: Type) -> Value {
        self.append_pinned(Node::new(Op::Project, ty, &[node]).with_detail(index))
    }

    #[inline]
    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.add(Node::new(op, self.ty(a), &[a]))
    }

    #[inline]
    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.add(Node::new(op, self.ty(a), &[a, b]))
    }

    /// `op` of `a` and the sign-extended constant `b`.
    #[inline]
    pub fn binary_const(&mut self, op: Op, a: Value, b: i64) -> Value {
        let b = self.signed_int(self.ty(a), b);
        self.binary(op, a, b)
    }

    #[inline]
    pub fn ternary(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        self.add(Node::new(op, self.ty(a), &[a, b, c]))
    }

    /// An operation that gives an `i1` for each lane, such as an overflow test.
    #[inline]
    pub fn predicate(&mut self, op: Op, operands: &[Value]) -> Value {
        self.add(Node::new(op, self.ty(operands[0]).with_element(Type::I1), operands))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_const(Op::Xor, a, -1)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.zero(self.ty(a));
        self.binary(Op::Sub, zero, a)
    }

    /// The conversion `op` of `a`, or `a` itself if it has that type already.
    #[inline]
    pub fn convert(&mut self, op: Op, ty: Type, a: Value) -> Value {
        if self.ty(a) == ty { a } else { self.add(Node::new(op, ty, &[a])) }
    }

    /// The integer `a`, truncated to `ty` or widened to it by `extension`.
    #[inline]
    pub fn resize(&mut self, extension: Op, ty: Type, a: Value) -> Value {
        let narrows = ty.element_bits() < self.ty(a).element_bits();
        self.convert(if narrows { Op::Trunc } else { extension }, ty, a)
    }

    #[inline]
    pub fn icmp(&mut self, condition: IntCondition, a: Value, b: Value) -> Value {
        let ty = self.ty(a).with_element(Type::I1);
        self.add(Node::new(Op::Icmp, ty, &[a, b]).with_detail(condition as u32))
    }

    /// Compares `a` with the sign-extended constant `b`.
    pub fn icmp_const(&mut self, condition: IntCondition, a: Value, b: i64) -> Value {
        let b = self.signed_int(self.ty(a), b);
        self.icmp(condition, a, b)
    }

    pub fn fcmp(&mut self, condition: FloatCondition, a: Value, b: Value) -> Value {
        let ty = self.ty(a).with_element(Type::I1);
        self.add(Node::new(Op::Fcmp, ty, &[a, b]).with_detail(condition as u32))
    }

    #[inline]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.add(Node::new(Op::Select, self.ty(if_true), &[condition, if_true, if_false]))
    }

    pub fn build_vector(&mut self, lanes: &[Value]) -> Value {
        let ty = self.ty(lanes[0]).by(lanes.len() as u32);
        let node = self.node(Op::BuildVector, ty, lanes);
        self.add(node)
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        let index = self.int(Type::I64, lane.into());
        self.add(Node::new(Op::Extract, self.ty(vector).element(), &[vector, index]))
    }

    pub fn insert(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        let index = self.int(Type::I64, lane.into());
        self.ternary(Op::Insert, vector, element, index)
    }

    pub fn shuffle(&mut self, a: Value, b: Value, mask: &[i32]) -> Value {
        // Shuffles are shared only if their masks are, so a recent one that is equal serves again.
        const RECENT_LANES: usize = 128;
        let pool = &mut self.graph.shuffle_lanes;
        let recent = pool.len().saturating_sub(RECENT_LANES);
        let equal = pool[recent..].windows(mask.len()).position(|known| known == mask);
        let start = equal.map_or_else(
            || Span::push(pool, mask.iter().copied()).start,
            |at| (recent + at) as u32,
        );
        self.add(
            Node::new(Op::Shuffle, self.ty(a).by(mask.len() as u32), &[a, b]).with_detail(start),
        )
    }

    #[inline]
    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.add_access(Node::new(Op::Load, ty, &[address]).with_detail(access.detail()))
    }

    #[inline]
    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        self.add_access(
            Node::new(Op::Store, Type::NONE, &[address, value]).with_detail(access.detail()),
        );
    }

    /// A `Call`, `Invoke` or `TailCall` node, to be added or to end the block with.
    #[inline(always)]
    pub fn call_node(&mut self, op: Op, call: Call, callee_and_arguments: &[Value]) -> Node {
        let index = self.graph.calls.len() as u32;
        self.graph.calls.push(call);
        self.node(op, Type::NONE, callee_and_arguments).with_detail(index)
    }

    /// Calls a runtime routine that does not unwind. Gives its result, or the call itself if
    /// `result` is `Type::NONE`.
    pub fn call_runtime(&mut self, name: &'static str, result: Type, arguments: &[Value]) -> Value {
        let signature = Signature {
            params: arguments
                .iter()
                .map(|&argument| AbiValue::of_routine(self.ty(argument)))
                .collect(),
            results: (result != Type::NONE).then(|| AbiValue::new(result)).into_iter().collect(),
            ..Signature::default()
        };
        let mut operands = SmallVec::<[Value; 8]>::from_slice(&[self.runtime(name)]);
        operands.extend_from_slice(arguments);
        let call = Call { signature, no_unwind: true, ..Call::default() };
        let node = self.call_node(Op::Call, call, &operands);
        let call = self.add(node);
        if result == Type::NONE { call } else { self.project(call, 0, result) }
    }
}
