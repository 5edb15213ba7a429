//! Vector accesses under a mask, done by the target or else lane by lane behind a branch each, and
//! the moves of lanes by amounts that are not known, which go through memory.

use sedge_dag::{Access, Flags, IntCondition, Op, Result, Type, Value};
use smallvec::smallvec;

use super::Use;
use crate::lower::aggregates::Parts;
use crate::lower::function::Lowering;
use crate::lower::unsupported;

/// Where the lanes of an access lie.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Lanes {
    Consecutive,
    /// Consecutive, but not whole bytes, so that neighbors share a byte.
    BitFields,
    /// The active lanes lie side by side.
    Packed,
    /// A distance in bytes follows the address.
    Strided,
    /// Each has an address of its own.
    Scattered,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum MaskedKind {
    Load(Lanes),
    Store(Lanes),
    /// Loads as many lanes as surely do not fault, which is one.
    LoadFirst,
    Histogram(Op),
    Compress,
    Reverse,
    Splice,
}

/// The lanes of an access, to be visited in order.
struct Cursor {
    lanes: Lanes,
    /// The address of the next lane, or a vector of the addresses of all.
    address: Value,
    stride: Value,
    mask: Value,
    access: Access,
}

impl Lowering<'_> {
    pub(super) fn masked_intrinsic(&mut self, kind: MaskedKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, .. } = call;
        match kind {
            MaskedKind::Load(lanes) => {
                let cursor = self.cursor(lanes, call, 0, ty)?;
                let last = operands[operands.len() - 1];
                let others =
                    if self.builder.ty(last).is_vector() { last } else { self.builder.undef(ty) };
                Ok(smallvec![self.load_lanes(cursor, others)])
            }
            MaskedKind::Store(lanes) => {
                let cursor = self.cursor(lanes, call, 1, self.builder.ty(operands[0]))?;
                self.store_lanes(cursor, operands[0]);
                Ok(smallvec![])
            }
            MaskedKind::LoadFirst => {
                let mut cursor = self.cursor(Lanes::Consecutive, call, 0, ty)?;
                let (count, others) =
                    (self.builder.binary_const(Op::UMin, operands[2], 1), self.builder.undef(ty));
                cursor.mask = self.active_lanes(operands[1], count);
                Ok(smallvec![self.load_lanes(cursor, others), count])
            }
            MaskedKind::Histogram(op) => self.histogram(op, call),
            MaskedKind::Compress | MaskedKind::Reverse | MaskedKind::Splice => {
                // Lanes in memory must be whole bytes.
                let bits = ty.element_bits().next_multiple_of(8);
                let stored =
                    if bits == ty.element_bits() { ty } else { ty.with_element(Type::int(bits)) };
                let result = self.move_through_memory(kind, operands, stored);
                Ok(smallvec![self.builder.convert(Op::Trunc, ty, result)])
            }
        }
    }

    /// Reads the arguments from the address at `position` on, for an access to a `vector`.
    fn cursor(
        &mut self,
        lanes: Lanes,
        call: &Use<'_>,
        position: usize,
        vector: Type,
    ) -> Result<Cursor> {
        let lanes = match lanes {
            Lanes::Consecutive if !vector.element_bits().is_multiple_of(8) => Lanes::BitFields,
            _ => lanes,
        };
        let size = u64::from(vector.element_bits().div_ceil(8));
        let takes_align = !matches!(lanes, Lanes::Strided)
            && !self.builder.ty(call.operands[position + 1]).is_vector();
        let align = match takes_align {
            true => Some(self.immediate(call, position + 1)?).filter(|it| it.is_power_of_two()),
            false => call.site.align(position),
        };
        let (address, access) = self.address(call.site.arguments[position], align.unwrap_or(1))?;
        let (stride, rest) = match lanes {
            Lanes::Strided => (
                self.builder.resize(Op::SExt, Type::I64, call.operands[position + 1]),
                position + 2,
            ),
            _ => (self.builder.int(Type::I64, size), position + 1 + usize::from(takes_align)),
        };
        let mask = match call.operands[rest..] {
            [mask, length] if !self.builder.ty(length).is_vector() => {
                self.active_lanes(mask, length)
            }
            _ => call.operands[rest],
        };
        let access = if matches!(lanes, Lanes::Strided | Lanes::Scattered) {
            access
        } else {
            access.at_offset(size)
        };
        Ok(Cursor { lanes, address, stride, mask, access })
    }

    /// Calls `visit` with the number and address of each active lane, passing `carried` along.
    fn for_active_lanes(
        &mut self,
        cursor: &Cursor,
        mut carried: Parts,
        mut visit: impl FnMut(&mut Self, u32, Value, Parts) -> Parts,
    ) -> Parts {
        let count = self.builder.ty(cursor.mask).lanes();
        let is_constant = self.builder.graph.home(cursor.mask).is_none();
        // Testing the bits of one integer is cheaper than taking each lane out of the vector.
        let bits = (!is_constant && count <= 64).then(|| {
            let frozen = self.builder.unary(Op::Freeze, cursor.mask);
            self.builder.convert(Op::Bitcast, Type::int(count), frozen)
        });
        let mut next = cursor.address;
        for lane in 0..count {
            let active = match bits {
                Some(bits) => {
                    let bit = self.builder.binary_const(Op::And, bits, 1 << lane);
                    self.builder.icmp_const(IntCondition::Ne, bit, 0)
                }
                None => self.builder.extract(cursor.mask, lane),
            };
            carried = self.when(active, &carried.clone(), |this| {
                let address = if cursor.lanes == Lanes::Scattered {
                    this.builder.extract(next, lane)
                } else {
                    next
                };
                visit(this, lane, address, carried)
            });
            let step = match cursor.lanes {
                Lanes::Scattered | Lanes::BitFields => continue,
                Lanes::Consecutive | Lanes::Strided => cursor.stride,
                Lanes::Packed => {
                    let taken = self.builder.convert(Op::ZExt, Type::I64, active);
                    self.builder.binary(Op::Mul, taken, cursor.stride)
                }
            };
            next = self.builder.binary(Op::Add, next, step);
        }
        carried
    }

    /// Whether the access is that of a whole vector.
    fn is_whole(&self, cursor: &Cursor, ty: Type) -> bool {
        matches!(cursor.lanes, Lanes::Consecutive | Lanes::Packed)
            && ty.element_bits().is_multiple_of(8)
            && self.builder.facts(cursor.mask).constant() == Some(1)
    }

    /// Loads a `ty`, or stores one, with the target's own instruction if it has one.
    fn access_by_registers(
        &mut self,
        cursor: &Cursor,
        ty: Type,
        stored: Option<Value>,
    ) -> Option<Value> {
        /// The pieces of a longer vector would take quadratic time to put together.
        const MAX_LANES: u32 = 64;
        let (builder, count) = (&mut self.builder, ty.lanes());
        if cursor.lanes != Lanes::Consecutive
            || cursor.access.space() != 0
            || !(2..=MAX_LANES).contains(&count)
        {
            return None;
        }
        let legal = (1..=MAX_LANES.ilog2())
            .map(|log| ty.by(1 << log))
            .filter(|&ty| builder.target.is_legal_type(ty));
        let register =
            legal.reduce(|best, wider| if best.lanes() < count { wider } else { best })?;
        let intrinsic = builder
            .target
            .masked_access(if stored.is_some() { Op::Store } else { Op::Load }, register)?;
        let (mask, zeros) =
            (builder.convert(Op::SExt, ty.as_int(), cursor.mask), builder.zero(ty.as_int()));
        let (mut whole, step) = (builder.undef(ty), register.lanes() as i32);
        for start in (0..count as i32).step_by(step as usize) {
            // Lanes past the last come from the second operand.
            let picks: Vec<i32> =
                (start..start + step).map(|lane| lane.min(count as i32)).collect();
            let offset = i64::from(start) * i64::from(ty.element().bytes());
            let mut operands: Parts = smallvec![
                builder.binary_const(Op::Add, cursor.address, offset),
                builder.shuffle(mask, zeros, &picks)
            ];
            operands.extend(stored.map(|vector| builder.shuffle(vector, vector, &picks)));
            let node = builder.node(
                Op::Intrinsic,
                if stored.is_some() { Type::NONE } else { register },
                &operands,
            );
            let piece = builder.add(node.with_flags(Flags::STRICT).with_detail(intrinsic.id));
            if stored.is_none() {
                let lanes =
                    || (0..count as i32).map(|lane| (lane, (start..start + step).contains(&lane)));
                let spread: Vec<i32> = lanes()
                    .map(|(lane, is_here)| if is_here { lane - start } else { -1 })
                    .collect();
                let merge: Vec<i32> = lanes()
                    .map(|(lane, is_here)| lane + i32::from(is_here) * count as i32)
                    .collect();
                let piece = builder.shuffle(piece, piece, &spread);
                whole = builder.shuffle(whole, piece, &merge);
            }
        }
        Some(whole)
    }

    fn load_lanes(&mut self, cursor: Cursor, others: Value) -> Value {
        let ty = self.builder.ty(others);
        if self.is_whole(&cursor, ty) {
            return self.builder.load(ty, cursor.address, cursor.access);
        }
        if let Some(loaded) = self.access_by_registers(&cursor, ty, None) {
            return self.builder.select(cursor.mask, loaded, others);
        }
        self.for_active_lanes(&cursor, smallvec![others], |this, lane, address, vector| {
            let loaded = if cursor.lanes == Lanes::BitFields {
                let (_, bytes, shift) = this.load_around(&cursor, ty.element(), lane);
                let field = this.builder.binary_const(Op::LShr, bytes, shift);
                this.builder.convert(Op::Trunc, ty.element(), field)
            } else {
                this.builder.load(ty.element(), address, cursor.access)
            };
            smallvec![this.builder.insert(vector[0], loaded, lane)]
        })[0]
    }

    fn store_lanes(&mut self, cursor: Cursor, vector: Value) {
        if self.is_whole(&cursor, self.builder.ty(vector)) {
            return self.builder.store(cursor.address, vector, cursor.access);
        }
        if self.access_by_registers(&cursor, self.builder.ty(vector), Some(vector)).is_some() {
            return;
        }
        self.for_active_lanes(&cursor, Parts::new(), |this, lane, address, nothing| {
            let value = this.builder.extract(vector, lane);
            if cursor.lanes == Lanes::BitFields {
                this.store_field(&cursor, value, lane);
            } else {
                this.builder.store(address, value, cursor.access);
            }
            nothing
        });
    }

    /// Loads the bytes that hold a bit field. Gives their address, them, and its first bit in them.
    fn load_around(&mut self, cursor: &Cursor, field: Type, lane: u32) -> (Value, Value, i64) {
        let start = i64::from(lane) * i64::from(field.bits());
        let ty = Type::int(((start % 8) as u32 + field.bits()).next_multiple_of(8));
        let address = self.builder.binary_const(Op::Add, cursor.address, start / 8);
        (address, self.builder.load(ty, address, cursor.access.at_offset(1)), start % 8)
    }

    fn store_field(&mut self, cursor: &Cursor, value: Value, lane: u32) {
        let field = self.builder.ty(value);
        let (address, old, shift) = self.load_around(cursor, field, lane);
        let (builder, access) = (&mut self.builder, cursor.access.at_offset(1));
        let ones = builder.signed_int(field, -1);
        let [ones, value] = [ones, value].map(|bits| {
            let wide = builder.convert(Op::ZExt, builder.ty(old), bits);
            builder.binary_const(Op::Shl, wide, shift)
        });
        let others = builder.binary_const(Op::Xor, ones, -1);
        let kept = builder.binary(Op::And, old, others);
        let new = builder.binary(Op::Or, kept, value);
        builder.store(address, new, access);
    }

    fn histogram(&mut self, op: Op, call: &Use<'_>) -> Result<Parts> {
        let (address, access) = self.address(call.site.arguments[0], 1)?;
        let (increment, mask) = (call.operands[1], call.operands[2]);
        if !self.builder.ty(mask).is_vector() {
            return Err(unsupported("a histogram of something other than a vector"));
        }
        let cursor = Cursor { lanes: Lanes::Scattered, address, stride: increment, mask, access };
        Ok(self.for_active_lanes(&cursor, Parts::new(), |this, _, address, nothing| {
            let old = this.builder.load(this.builder.ty(increment), address, access);
            let new = this.builder.binary(op, old, increment);
            this.builder.store(address, new, access);
            nothing
        }))
    }

    /// Builds the result, a `ty`, in a temporary with room for two such vectors.
    fn move_through_memory(&mut self, kind: MaskedKind, operands: &[Value], ty: Type) -> Value {
        let (access, size) = (Access::aligned(1), u64::from(ty.element().bytes()));
        let buffer = self.builder.temporary(2 * u64::from(ty.bytes()), 16);
        // Lengths are kept within the vector, so that a poison one cannot lead outside the buffer.
        let place = |this: &mut Self, lane: Value| {
            let lane = this.builder.unary(Op::Freeze, lane);
            let lane = this.builder.binary_const(Op::UMin, lane, ty.lanes().into());
            let lane = this.builder.convert(Op::ZExt, Type::I64, lane);
            let offset = this.scale(lane, size, Flags::empty());
            this.builder.binary(Op::Add, buffer, offset)
        };
        let first = self.builder.convert(Op::AnyExt, ty, operands[0]);
        let start = match kind {
            MaskedKind::Reverse => {
                let mask: Vec<i32> = (0..ty.lanes() as i32).rev().collect();
                let (reversed, lanes) = (
                    self.builder.shuffle(first, first, &mask),
                    self.builder.int(Type::I32, ty.lanes().into()),
                );
                self.builder.store(buffer, reversed, access);
                let skipped = self.builder.binary(Op::Sub, lanes, operands[2]);
                place(self, skipped)
            }
            MaskedKind::Splice => {
                let (second, joint) =
                    (self.builder.convert(Op::AnyExt, ty, operands[1]), place(self, operands[4]));
                self.builder.store(buffer, first, access);
                self.builder.store(joint, second, access);
                let is_from_end = self.builder.icmp_const(IntCondition::Slt, operands[2], 0);
                let from_end = self.builder.binary(Op::Add, operands[4], operands[2]);
                let skipped = self.builder.select(is_from_end, from_end, operands[2]);
                place(self, skipped)
            }
            _ => {
                let (others, stride) = (
                    self.builder.convert(Op::AnyExt, ty, operands[2]),
                    self.builder.int(Type::I64, size),
                );
                self.builder.store(buffer, others, access);
                self.store_lanes(
                    Cursor {
                        lanes: Lanes::Packed,
                        address: buffer,
                        stride,
                        mask: operands[1],
                        access,
                    },
                    first,
                );
                buffer
            }
        };
        self.builder.load(ty, start, access)
    }
}
