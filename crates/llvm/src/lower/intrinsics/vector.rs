//! Intrinsics that combine or move the lanes of vectors.

use sedge_dag::{Flags, IntCondition, Node, Op, Result, Type, Value};
use smallvec::smallvec;

use super::Use;
use super::table::Kind;
use crate::lower::aggregates::Parts;
use crate::lower::function::Lowering;
use crate::lower::invalid;

#[derive(Clone, Copy, Debug)]
pub(super) enum VectorKind {
    Reduce(Op),
    /// Combines the lanes in order, after a starting value.
    ReduceFrom(Op),
    /// The same, for the lanes that a mask and a length leave.
    ReduceActive(Op),
    /// Combines the pieces of a long vector into a short one.
    ReducePartly(Op),
    Reverse,
    Splice,
    SpliceRight,
    Insert,
    Extract,
    Interleave,
    Deinterleave,
    Steps,
    ActiveLanes,
    FirstSet,
    LastActive,
    Match,
    Length,
    Select,
    Merge,
    WriteAfterRead,
    ReadAfterWrite,
}

pub(super) fn require(holds: bool, call: &Use<'_>) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(invalid(format_args!("the lanes of `llvm.{}` do not fit together", call.name)))
    }
}

impl Lowering<'_> {
    pub(super) fn vector_intrinsic(&mut self, kind: VectorKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, flags, .. } = call;
        Ok(smallvec![match kind {
            VectorKind::Reduce(op) => self.reduce(op, operands[0], flags),
            VectorKind::ReduceFrom(op) => self.reduce_from(op, operands[0], operands[1], flags),
            VectorKind::ReduceActive(op) => {
                let (active, vector) =
                    (self.active_lanes(operands[2], operands[3]), self.builder.ty(operands[1]));
                let neutral = match op {
                    Op::Add | Op::Xor => self.builder.zero(vector),
                    Op::Mul | Op::FMul => self.float_one(vector),
                    Op::FAdd => self.builder.float(vector, 1 << (ty.bits() - 1)),
                    _ => self.builder.splat(vector, operands[0]),
                };
                let lanes = self.builder.select(active, operands[1], neutral);
                self.reduce_from(op, operands[0], lanes, flags)
            }
            VectorKind::Steps => self.steps(ty),
            VectorKind::Select => self.builder.select(operands[0], operands[1], operands[2]),
            VectorKind::Merge => {
                let active = self.active_lanes(operands[0], operands[3]);
                self.builder.select(active, operands[1], operands[2])
            }
            VectorKind::Length => {
                let count = self.builder.resize(Op::ZExt, Type::I64, operands[0]);
                let most = self.immediate(call, 1)?;
                let length = self.builder.binary_const(Op::UMin, count, most as i64);
                self.builder.convert(Op::Trunc, ty, length)
            }
            VectorKind::ActiveLanes => {
                require(ty.element() == Type::I1 && self.builder.ty(operands[0]).is_int(), call)?;
                let remaining = self.builder.binary(Op::USubSat, operands[1], operands[0]);
                self.lanes_below(remaining, ty.lanes())
            }
            VectorKind::FirstSet => self.first_set(call),
            VectorKind::LastActive =>
                (0..self.builder.ty(operands[0]).lanes()).fold(operands[2], |last, lane| {
                    let (active, value) = (
                        self.builder.extract(operands[1], lane),
                        self.builder.extract(operands[0], lane),
                    );
                    self.builder.select(active, value, last)
                }),
            VectorKind::Match => self.match_lanes(call),
            VectorKind::WriteAfterRead | VectorKind::ReadAfterWrite =>
                self.independent_lanes(kind, call)?,
            _ => return self.move_lanes(kind, call),
        }])
    }

    fn move_lanes(&mut self, kind: VectorKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, flags, .. } = call;
        let (first, second) = (operands[0], operands[operands.len().min(2) - 1]);
        let (lanes, first_lanes, second_lanes) =
            (ty.lanes(), self.builder.ty(first).lanes(), self.builder.ty(second).lanes());
        Ok(smallvec![match kind {
            VectorKind::Splice | VectorKind::SpliceRight => {
                let (offset, count) =
                    (i64::from(self.immediate(call, 2)? as i32), i64::from(lanes));
                require(offset.abs() <= count, call)?;
                let start = match kind {
                    VectorKind::Splice if offset >= 0 => offset,
                    _ => count - offset.abs(),
                };
                self.permute(first, second, lanes, |lane| Some(start as u32 + lane))
            }
            VectorKind::Extract => {
                let start = self.immediate(call, 1)?;
                require(start.saturating_add(lanes.into()) <= first_lanes.into(), call)?;
                self.permute(first, first, lanes, |lane| Some(start as u32 + lane))
            }
            VectorKind::Insert => {
                let start = self.immediate(call, 2)?;
                require(start.saturating_add(second_lanes.into()) <= lanes.into(), call)?;
                self.insert_lanes(first, second, |lane| {
                    lane.checked_sub(start as u32).filter(|&lane| lane < second_lanes)
                })
            }
            VectorKind::Interleave => {
                let factor = operands.len() as u32;
                require(first_lanes * factor == lanes, call)?;
                if factor == 2 {
                    return Ok(smallvec![self.permute(first, second, lanes, |lane| Some(
                        lane / 2 + lane % 2 * first_lanes
                    ))]);
                }
                (0..factor).zip(operands).fold(
                    self.builder.undef(ty),
                    |whole, (position, &part)| {
                        self.insert_lanes(whole, part, |lane| {
                            (lane % factor == position).then_some(lane / factor)
                        })
                    },
                )
            }
            VectorKind::Deinterleave => {
                let factor = self.result_types(call.site.inst)?.len() as u32;
                require(lanes * factor == first_lanes, call)?;
                return Ok((0..factor)
                    .map(|position| {
                        self.permute(first, first, lanes, |lane| Some(lane * factor + position))
                    })
                    .collect());
            }
            VectorKind::ReducePartly(op) => {
                require(second_lanes.is_multiple_of(lanes), call)?;
                (0..second_lanes / lanes).fold(first, |sum, piece| {
                    let piece =
                        self.permute(second, second, lanes, |lane| Some(piece * lanes + lane));
                    self.apply(op, &[sum, piece], flags)
                })
            }
            _ => self.permute(first, first, lanes, |lane| Some(lanes - 1 - lane)),
        }])
    }

    /// A vector of `lanes` lanes, each taken from where `source` says among those of `a` and `b`.
    pub(super) fn permute(
        &mut self,
        a: Value,
        b: Value,
        lanes: u32,
        source: impl Fn(u32) -> Option<u32>,
    ) -> Value {
        let mask: Vec<i32> =
            (0..lanes).map(|lane| source(lane).map_or(-1, |source| source as i32)).collect();
        self.builder.shuffle(a, b, &mask)
    }

    /// `whole`, with the lanes for which `source` names one of `part` replaced by that.
    pub(super) fn insert_lanes(
        &mut self,
        whole: Value,
        part: Value,
        source: impl Fn(u32) -> Option<u32>,
    ) -> Value {
        let lanes = self.builder.ty(whole).lanes();
        let spread = self.permute(part, part, lanes, &source);
        self.permute(whole, spread, lanes, |lane| Some(source(lane).map_or(lane, |_| lanes + lane)))
    }

    fn reduce(&mut self, op: Op, vector: Value, flags: Flags) -> Value {
        let node = Node::new(Op::Reduce, self.builder.ty(vector).element(), &[vector]);
        self.builder.add(node.with_detail(op as u32).with_flags(flags))
    }

    fn reduce_from(&mut self, op: Op, start: Value, vector: Value, flags: Flags) -> Value {
        if flags.contains(Flags::REASSOCIATE) || !matches!(op, Op::FAdd | Op::FMul) {
            let reduced = self.reduce(op, vector, flags);
            return self.apply(op, &[start, reduced], flags);
        }
        (0..self.builder.ty(vector).lanes()).fold(start, |sum, lane| {
            let lane = self.builder.extract(vector, lane);
            self.apply(op, &[sum, lane], flags)
        })
    }

    /// The vector 0, 1, 2 and so on.
    fn steps(&mut self, ty: Type) -> Value {
        let lanes: Vec<Value> =
            (0..ty.lanes()).map(|lane| self.builder.int(ty.element(), lane.into())).collect();
        self.builder.build_vector(&lanes)
    }

    /// The mask of `lanes` lanes in which the first `count` are set.
    fn lanes_below(&mut self, mut count: Value, lanes: u32) -> Value {
        if self.builder.ty(count).bits() > 32 {
            count = self.builder.binary_const(Op::UMin, count, lanes.into());
        }
        let count = self.builder.resize(Op::ZExt, Type::I32, count);
        let (steps, limit) =
            (self.steps(Type::I32.by(lanes)), self.builder.splat(Type::I32.by(lanes), count));
        self.builder.icmp(IntCondition::Ult, steps, limit)
    }

    /// The lanes of `mask` that are among the first `length`.
    pub(super) fn active_lanes(&mut self, mask: Value, length: Value) -> Value {
        let ty = self.builder.ty(mask);
        let (within, none) = (self.lanes_below(length, ty.lanes()), self.builder.zero(ty));
        // The lanes past the length may be poison.
        self.builder.select(within, mask, none)
    }

    /// Takes the mask and length off the operands of a lane-wise operation, which then works on all
    /// lanes. Only a division could do harm in the others.
    pub(super) fn drop_predicate(&mut self, kind: Kind, operands: &mut Parts) {
        let predicate = operands.len() - 2;
        if matches!(kind, Kind::Node(Op::SDiv | Op::UDiv | Op::SRem | Op::URem)) {
            let active = self.active_lanes(operands[predicate], operands[predicate + 1]);
            let one = self.builder.int(self.builder.ty(operands[1]), 1);
            operands[1] = self.builder.select(active, operands[1], one);
        }
        operands.truncate(predicate);
    }

    /// The first active lane that is not zero, or else the length.
    fn first_set(&mut self, call: &Use<'_>) -> Value {
        let lanes = self.builder.ty(call.operands[0]).lanes();
        let mut set = self.builder.icmp_const(IntCondition::Ne, call.operands[0], 0);
        let mut length = self.builder.int(Type::I32, lanes.into());
        if let &[_, _, mask, stated] = call.operands {
            let (active, none) =
                (self.active_lanes(mask, stated), self.builder.zero(self.builder.ty(set)));
            (set, length) = (self.builder.select(active, set, none), stated);
        }
        let bits = self.builder.convert(Op::Bitcast, Type::int(lanes), set);
        let first = self.builder.unary(Op::Cttz, bits);
        let first = self.builder.resize(Op::ZExt, Type::I32, first);
        let first = self.builder.binary(Op::UMin, first, length);
        self.builder.resize(Op::ZExt, call.ty, first)
    }

    fn match_lanes(&mut self, call: &Use<'_>) -> Value {
        let builder = &mut self.builder;
        let (searched, wanted, mask) = (call.operands[0], call.operands[1], call.operands[2]);
        let none = builder.zero(call.ty);
        let found = (0..builder.ty(wanted).lanes()).fold(none, |found, lane| {
            let needle = builder.extract(wanted, lane);
            let needle = builder.splat(builder.ty(searched), needle);
            let equal = builder.icmp(IntCondition::Eq, searched, needle);
            builder.binary(Op::Or, found, equal)
        });
        builder.select(mask, found, none)
    }

    /// The lanes that two accesses can do at once without one seeing the other.
    fn independent_lanes(&mut self, kind: VectorKind, call: &Use<'_>) -> Result<Value> {
        let size = self.immediate(call, 2)?;
        require(call.ty.element() == Type::I1 && (1..1 << 32).contains(&size), call)?;
        let builder = &mut self.builder;
        let [from, to] =
            [0, 1].map(|index| builder.resize(Op::ZExt, Type::I64, call.operands[index]));
        let mut distance = builder.binary(Op::Sub, to, from);
        if matches!(kind, VectorKind::ReadAfterWrite) {
            distance = builder.unary(Op::Abs, distance);
        }
        let rounded = builder.binary_const(Op::Add, distance, size as i64 - 1);
        let count = builder.binary_const(Op::UDiv, rounded, size as i64);
        let (is_free, all) =
            (builder.icmp_const(IntCondition::Sle, distance, 0), builder.signed_int(Type::I64, -1));
        let count = builder.select(is_free, all, count);
        Ok(self.lanes_below(count, call.ty.lanes()))
    }
}
