//! Loading just the bytes that are wanted: fewer than a load asks for, or those of several at once.
//!
//! The new load stands where the value is computed, so no effect may lie between the old ones and
//! there. The old loads are left without uses, and selection drops them.

use sedge_dag::{Node, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::legalize::Term;

/// The most loads that are joined into one.
const MAX_JOINED: usize = 8;

impl Walk<'_, '_> {
    /// Does the old `node` by one load, if it only picks or joins loaded bytes.
    #[inline]
    pub(super) fn reload(&mut self, node: &Node) -> Option<Term> {
        if !node.ty.is_word() {
            return None;
        }
        let (source, bits) = (node.operand(0), node.ty.bits());
        match node.op {
            Op::Or => self.join_loads(node),
            Op::Trunc => self.load_field(source, bits, Op::AnyExt, node.ty),
            Op::And => {
                let mask = self
                    .old
                    .constant(node.operand(1))
                    .filter(|mask| mask & mask.wrapping_add(1) == 0)?;
                self.load_field(source, mask.count_ones(), Op::ZExt, node.ty)
            }
            _ => {
                let amount = u32::try_from(self.old.constant(node.operand(1))?).ok()?;
                let extension = if node.op == Op::AShr { Op::SExt } else { Op::ZExt };
                self.load_bits(source, amount, bits.checked_sub(amount)?, extension, node.ty)
            }
        }
    }

    /// The operands of `value`, if it is an `op` with one use and a constant amount.
    fn private_shift(&self, op: Op, value: Value) -> Option<(Value, u32)> {
        let node = Some(&self.old[value])
            .filter(|node| node.op == op && self.state.uses.count(value) == 1)?;
        Some((node.operand(0), self.old.constant(node.operand(1))?.try_into().ok()?))
    }

    /// Whether `value` is a load with one use, which would give the same here.
    #[inline]
    fn is_fresh_load(&self, value: Value) -> bool {
        let node = &self.old[value];
        node.op == Op::Load
            && value > self.last_barrier
            && self.state.uses.count(value) == 1
            && node.access().is_plain()
            && !self.is_deferred(value)
    }

    /// The lowest `width` bits of `source`, which may be a load that is shifted right.
    fn load_field(&mut self, source: Value, width: u32, extension: Op, ty: Type) -> Option<Term> {
        let (load, start) = self.private_shift(Op::LShr, source).unwrap_or((source, 0));
        self.load_bits(load, start, width, extension, ty)
    }

    fn load_bits(
        &mut self,
        load: Value,
        start: u32,
        width: u32,
        extension: Op,
        ty: Type,
    ) -> Option<Term> {
        let node = &self.old[load];
        let is_field = matches!(width, 8 | 16 | 32 | 64)
            && start.is_multiple_of(8)
            && start <= node.ty.bits().checked_sub(width)?;
        if !is_field || !self.is_fresh_load(load) {
            return None;
        }
        let address = self.term(node.operand(0));
        let field = self.rebuild.load(Type::int(width), address, (start / 8).into(), node.access());
        Some(self.rebuild.convert(extension, ty, field))
    }

    /// The loads whose values make up the `Or`, each with the position of its lowest bit.
    fn joined_loads(&self, or: &Node) -> Option<SmallVec<[(Value, u32); MAX_JOINED]>> {
        let (old, mut loads) = (self.old, SmallVec::new());
        let mut open = SmallVec::<[(Value, u32); MAX_JOINED]>::from_slice(&[
            (or.operand(0), 0),
            (or.operand(1), 0),
        ]);
        for _ in 0..4 * MAX_JOINED {
            let Some((value, position)) = open.pop() else { return Some(loads) };
            let node = &old[value];
            match node.op {
                _ if self.state.uses.count(value) != 1 => return None,
                Op::Or => open.extend([(node.operand(0), position), (node.operand(1), position)]),
                Op::Shl => {
                    let (shifted, amount) = self.private_shift(Op::Shl, value)?;
                    open.push((shifted, position.saturating_add(amount)));
                }
                Op::ZExt if self.is_fresh_load(node.operand(0)) => {
                    loads.push((node.operand(0), position))
                }
                _ => return None,
            }
        }
        None
    }

    fn join_loads(&mut self, or: &Node) -> Option<Term> {
        let (old, mut loads) = (self.old, self.joined_loads(or)?);
        let place = |load: Value| old.base_and_offset(old[load].operand(0));
        loads.sort_unstable_by_key(|&(load, _)| place(load).1);
        let (first, lowest) = (&old[loads[0].0], loads.iter().map(|load| load.1).min()?);
        let ((base, start), size) = (place(loads[0].0), first.ty.bits());
        let width = size * loads.len() as u32;
        let is_adjacent = loads.iter().zip(0..).all(|(&(load, _), index)| {
            old.ty(load) == first.ty
                && old[load].access().space() == first.access().space()
                && place(load) == (base, start.wrapping_add(index * i64::from(size / 8)))
        });
        if !is_adjacent
            || size % 8 != 0
            || self.rebuild.is_misaligned(Type::int(width), first.access())
            || !matches!(width, 16 | 32 | 64)
            || lowest > or.ty.bits().checked_sub(width)?
        {
            return None;
        }
        let (positions, expected) =
            (loads.iter().map(|load| load.1), (lowest..).step_by(size as usize).take(loads.len()));
        let is_reversed = !positions.clone().eq(expected.clone());
        if is_reversed && (size != 8 || !positions.rev().eq(expected)) {
            return None;
        }
        let address = self.term(first.operand(0));
        let mut joined =
            self.rebuild.load(Type::int(width), address, 0, super::merged(first.access()));
        if is_reversed {
            joined = self.rebuild.unary(Op::Bswap, joined);
        }
        let joined = self.rebuild.convert(Op::ZExt, or.ty, joined);
        Some(self.rebuild.shift(Op::Shl, joined, lowest))
    }
}
