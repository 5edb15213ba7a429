//! Shorthands for emitting each kind of operation, on terms of any type.

use sedge_dag::{Access, Flags, FloatCondition, IntCondition, Op, Type};

use super::{Operation, Parts, Rebuild, Term};

impl Rebuild<'_> {
    /// The integer `value`, truncated or zero-extended to `ty`, in every lane.
    #[inline]
    pub fn int(&mut self, ty: Type, value: u64) -> Term {
        self.wide_int(ty, &[value], 0)
    }

    /// The integer `value`, truncated or sign-extended to `ty`, in every lane.
    #[inline]
    pub fn signed_int(&mut self, ty: Type, value: i64) -> Term {
        self.wide_int(ty, &[value as u64], (value >> 63) as u64)
    }

    /// The integer whose words, lowest first, are `words` and then `fill`, in every lane.
    pub fn wide_int(&mut self, ty: Type, words: &[u64], fill: u64) -> Term {
        let element = ty.element();
        let layout = self.layout(element);
        let parts: Parts = (0..layout.count)
            .map(|index| {
                let word = words.get(index as usize).copied().unwrap_or(fill);
                let used = Type::int(element.bits() - 64 * index);
                self.builder.int(layout.part, word & used.mask())
            })
            .collect();
        let scalar = self.assemble(element, &parts);
        self.splat(ty, scalar)
    }

    /// The integer whose lowest `count` bits are set, in every lane.
    pub fn low_bits(&mut self, ty: Type, count: u32) -> Term {
        let mut words = smallvec::SmallVec::<[u64; 4]>::from_elem(u64::MAX, count as usize / 64);
        words.push((1 << (count % 64)) - 1);
        self.wide_int(ty, &words, 0)
    }

    /// The integer in which only bit `position` is set, in every lane.
    pub fn single_bit(&mut self, ty: Type, position: u32) -> Term {
        let mut words = smallvec::SmallVec::<[u64; 4]>::from_elem(0, position as usize / 64);
        words.push(1 << (position % 64));
        self.wide_int(ty, &words, 0)
    }

    /// The float with the encoding `bits`, in every lane.
    pub fn float(&mut self, ty: Type, bits: u128) -> Term {
        let element = ty.element();
        let scalar = if self.is_legal_type(element) {
            Term::legal(element, self.builder.float(element, bits))
        } else {
            let words = self.wide_int(element.as_int(), &[bits as u64, (bits >> 64) as u64], 0);
            self.retyped(element, words)
        };
        self.splat(ty, scalar)
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Term {
        if ty.element().is_float() { self.float(ty, 0) } else { self.int(ty, 0) }
    }

    pub fn undef(&mut self, ty: Type) -> Term {
        let layout = self.layout(ty);
        let part = self.builder.undef(layout.part);
        self.assemble(ty, &Parts::from_elem(part, layout.count as usize))
    }

    /// `scalar` in every lane of `ty`, which may be a scalar too.
    #[inline]
    pub fn splat(&mut self, ty: Type, scalar: Term) -> Term {
        if ty.is_vector() { self.emit(Op::Splat, ty, &[scalar]) } else { scalar }
    }

    /// The value of a scalar integer constant that fits 64 bits.
    pub fn constant(&self, term: Term) -> Option<u64> {
        if term.ty.is_word() {
            return Some(self.builder.graph.constant(term.value())? & term.ty.mask());
        }
        let words = self.constant_words(term)?;
        words[1..].iter().all(|&word| word == 0).then_some(words[0])
    }

    /// The words of a scalar integer constant, lowest first and zero-extended.
    pub fn constant_words(&self, term: Term) -> Option<smallvec::SmallVec<[u64; 4]>> {
        if !term.ty.is_int() {
            return None;
        }
        let words = self.parts(term).into_iter().zip(0..).map(|(part, index)| {
            let used = Type::int(term.ty.bits() - 64 * index);
            Some(self.builder.graph.constant(part)? & used.mask())
        });
        words.collect()
    }

    /// How many of the highest bits of each element are known to be clear.
    pub fn leading_zeros(&self, a: Term) -> u32 {
        if a.is_legal() { self.builder.facts(a.value()).leading_zeros() } else { 0 }
    }

    /// The address of a new stack slot.
    pub fn temporary(&mut self, size: u64, align: u64) -> Term {
        Term::legal(Type::ADDRESS, self.builder.temporary(size, align))
    }

    #[inline]
    pub fn unary(&mut self, op: Op, a: Term) -> Term {
        self.emit(op, a.ty, &[a])
    }

    #[inline]
    pub fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        self.emit(op, a.ty, &[a, b])
    }

    pub fn flagged(&mut self, op: Op, flags: Flags, a: Term, b: Term) -> Term {
        self.perform(&Operation::new(op, a.ty, &[a, b]).with_flags(flags))
    }

    /// `op` of `a` and the sign-extended constant `b`.
    pub fn binary_const(&mut self, op: Op, a: Term, b: i64) -> Term {
        let b = self.signed_int(a.ty, b);
        self.binary(op, a, b)
    }

    /// `a` shifted or rotated by `amount`, which is less than its width.
    pub fn shift(&mut self, op: Op, a: Term, amount: u32) -> Term {
        if amount == 0 { a } else { self.binary_const(op, a, amount.into()) }
    }

    #[inline]
    pub fn ternary(&mut self, op: Op, a: Term, b: Term, c: Term) -> Term {
        self.emit(op, a.ty, &[a, b, c])
    }

    /// An operation that gives an `i1` for each lane, such as an overflow test.
    pub fn predicate(&mut self, op: Op, operands: &[Term]) -> Term {
        self.emit(op, operands[0].ty.with_element(Type::I1), operands)
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.binary_const(Op::Xor, a, -1)
    }

    pub fn negate(&mut self, a: Term) -> Term {
        let zero = self.zero(a.ty);
        self.binary(Op::Sub, zero, a)
    }

    /// The sign of the integer `a`, in every bit.
    pub fn sign_mask(&mut self, a: Term) -> Term {
        self.shift(Op::AShr, a, a.ty.element_bits() - 1)
    }

    /// The conversion `op` of `a`, or `a` itself if it has that type already.
    #[inline]
    pub fn convert(&mut self, op: Op, ty: Type, a: Term) -> Term {
        if a.ty == ty { a } else { self.emit(op, ty, &[a]) }
    }

    pub fn convert_flagged(&mut self, op: Op, flags: Flags, ty: Type, a: Term) -> Term {
        if a.ty == ty { a } else { self.perform(&Operation::new(op, ty, &[a]).with_flags(flags)) }
    }

    #[inline]
    pub fn bitcast(&mut self, ty: Type, a: Term) -> Term {
        self.convert(Op::Bitcast, ty, a)
    }

    /// The integer `a`, truncated to `ty` or widened to it by `extension`.
    pub fn resize(&mut self, extension: Op, ty: Type, a: Term) -> Term {
        let narrows = ty.element_bits() < a.ty.element_bits();
        self.convert(if narrows { Op::Trunc } else { extension }, ty, a)
    }

    pub fn icmp(&mut self, condition: IntCondition, a: Term, b: Term) -> Term {
        let ty = a.ty.with_element(Type::I1);
        self.perform(&Operation::new(Op::Icmp, ty, &[a, b]).with_detail(condition as u32))
    }

    /// Compares `a` with the sign-extended constant `b`.
    pub fn icmp_const(&mut self, condition: IntCondition, a: Term, b: i64) -> Term {
        let b = self.signed_int(a.ty, b);
        self.icmp(condition, a, b)
    }

    pub fn fcmp(&mut self, condition: FloatCondition, a: Term, b: Term) -> Term {
        let ty = a.ty.with_element(Type::I1);
        self.perform(&Operation::new(Op::Fcmp, ty, &[a, b]).with_detail(condition as u32))
    }

    #[inline]
    pub fn select(&mut self, condition: Term, if_true: Term, if_false: Term) -> Term {
        self.emit(Op::Select, if_true.ty, &[condition, if_true, if_false])
    }

    pub fn extract(&mut self, vector: Term, lane: u32) -> Term {
        let index = self.int(Type::I64, lane.into());
        self.emit(Op::Extract, vector.ty.element(), &[vector, index])
    }

    /// The address `offset` bytes past `address`.
    pub fn offset(&mut self, address: Term, offset: u64) -> Term {
        if offset == 0 { address } else { self.binary_const(Op::Add, address, offset as i64) }
    }

    /// Loads the part that lies `offset` bytes into what `address` and `access` describe.
    pub fn load(&mut self, ty: Type, address: Term, offset: u64, access: Access) -> Term {
        let operands = [self.offset(address, offset)];
        let detail = access.at_offset(offset).detail();
        self.perform(&Operation::new(Op::Load, ty, &operands).with_detail(detail))
    }

    /// Stores the part that lies `offset` bytes into what `address` and `access` describe.
    pub fn store(&mut self, address: Term, offset: u64, value: Term, access: Access) {
        let operands = [self.offset(address, offset), value];
        let detail = access.at_offset(offset).detail();
        self.perform(&Operation::new(Op::Store, Type::NONE, &operands).with_detail(detail));
    }

    /// The bits of `a` as a `ty` of the same size, by way of the stack.
    pub fn bitcast_in_memory(&mut self, ty: Type, a: Term) -> Term {
        let size = u64::from(ty.bytes()).next_multiple_of(16);
        let (slot, access) = (self.temporary(size, 16), Access::aligned(16));
        self.store(slot, 0, a, access);
        self.load(ty, slot, 0, access)
    }
}
