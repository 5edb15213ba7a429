//! Merging adjacent stores of constants, or of the pieces of one number.
//!
//! Such stores are held back for as long as they share a base and nothing might touch their bytes.

use sedge_dag::{Base, Node, Op, Type, Value};

use super::Walk;
use crate::legalize::Term;

/// The most stores that are held back at once.
const MAX_HELD: usize = 32;

/// What a store writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Constant(u64),
    /// The bits of an old value from some position up.
    Piece(Value, u32),
}

#[derive(Clone, Copy)]
pub(super) struct HeldStore {
    store: Value,
    base: Base,
    offset: i64,
    size: u32,
    contents: Contents,
}

impl HeldStore {
    fn overlaps(&self, offset: i64, size: u32) -> bool {
        let distance = offset.wrapping_sub(self.offset);
        (1 - i64::from(size)..self.size.into()).contains(&distance)
    }
}

impl Walk<'_, '_> {
    /// Makes the held stores that cannot wait until after the pinned node `value`. Says whether
    /// that is now held itself.
    pub(super) fn hold_or_release(&mut self, value: Value, node: &Node) -> bool {
        let is_simple = matches!(node.op, Op::Load | Op::Store)
            && node.access().is_plain()
            && node.access().space() == 0;
        if !is_simple {
            self.release_stores();
            return false;
        }
        let is_store = node.op == Op::Store;
        let contents = if is_store { self.contents(node.operand(1)) } else { None };
        if contents.is_none() && self.state.held.is_empty() {
            return false;
        }
        let size = if is_store { self.old.ty(node.operand(1)) } else { node.ty }.bytes();
        let (base, offset) = self.old.base_and_offset(node.operand(0));
        let held = &self.state.held;
        if held.len() == MAX_HELD
            || held.iter().any(|held| held.base != base || held.overlaps(offset, size))
        {
            self.release_stores();
        }
        self.state.held.extend(contents.map(|contents| HeldStore {
            store: value,
            base,
            offset,
            size,
            contents,
        }));
        contents.is_some()
    }

    #[inline]
    fn contents(&self, stored: Value) -> Option<Contents> {
        let node = &self.old[stored];
        match (node.op, node.ty) {
            (Op::Const, Type::I8 | Type::I16 | Type::I32 | Type::I64) => {
                Some(Contents::Constant(node.bits()))
            }
            (Op::FloatConst, Type::F32 | Type::F64) => Some(Contents::Constant(node.bits())),
            (Op::Trunc, Type::I8 | Type::I16 | Type::I32) => {
                let source = &self.old[node.operand(0)];
                let amount =
                    (source.op == Op::LShr).then(|| self.old.constant(source.operand(1))).flatten();
                Some(match amount.filter(|&amount| amount < source.ty.bits().into()) {
                    Some(amount) => Contents::Piece(source.operand(0), amount as u32),
                    None => Contents::Piece(node.operand(0), 0),
                })
            }
            _ => None,
        }
    }

    /// Makes all held stores.
    #[inline(always)]
    pub(super) fn release_stores(&mut self) {
        if !self.state.held.is_empty() {
            self.merge_stores();
        }
    }

    #[inline(never)]
    fn merge_stores(&mut self) {
        let mut held = std::mem::take(&mut self.state.held);
        held.sort_unstable_by_key(|store| store.offset);
        let mut rest = &held[..];
        while let Some(first) = rest.first() {
            let node = &self.old[first.store];
            self.rebuild.builder.location = self.old.location(first.store);
            let merged = [16, 8, 4, 2].into_iter().find_map(|size| {
                let is_aligned = !self.rebuild.is_misaligned(Type::int(8 * size), node.access());
                let run = adjacent(rest, size).filter(|run| is_aligned && run.len() > 1)?;
                Some((self.merged_value(run, size)?, run.len()))
            });
            let (value, count) = merged.unwrap_or_else(|| match first.contents {
                Contents::Constant(bits) => (self.rebuild.int(Type::int(8 * first.size), bits), 1),
                Contents::Piece(..) => (self.term(node.operand(1)), 1),
            });
            let address = self.term(node.operand(0));
            let access = if count > 1 { super::merged(node.access()) } else { node.access() };
            self.rebuild.store(address, 0, value, access);
            rest = &rest[count..];
        }
        held.clear();
        self.state.held = held;
    }

    /// The value of `size` bytes that the stores of `run` write together, if it is a simple one.
    fn merged_value(&mut self, run: &[HeldStore], size: u32) -> Option<Term> {
        let position = |store: &HeldStore| 8 * (store.offset - run[0].offset) as u32;
        if size > 8 {
            let may_use_vectors = self.rebuild.target.copy_vector().is_some()
                && !self.rebuild.function.no_implicit_float;
            let is_zero = run.iter().all(|store| store.contents == Contents::Constant(0));
            return (is_zero && may_use_vectors).then(|| self.rebuild.zero(Type::I8.by(size)));
        }
        let ty = Type::int(8 * size);
        let Contents::Piece(source, first) = run[0].contents else {
            let bits = run.iter().try_fold(0, |bits, store| match store.contents {
                Contents::Constant(own) => Some(bits | own << position(store)),
                Contents::Piece(..) => None,
            })?;
            return Some(self.rebuild.int(ty, bits));
        };
        let is_forward = run
            .iter()
            .all(|store| store.contents == Contents::Piece(source, first + position(store)));
        let is_reversed = run.iter().all(|store| {
            store.size == 1
                && store.contents == Contents::Piece(source, first.wrapping_sub(position(store)))
        });
        if !is_forward && !is_reversed {
            return None;
        }
        let source = self.term(source);
        let lowest = if is_forward { first } else { first + 8 - ty.bits() };
        let shifted = self.rebuild.shift(Op::LShr, source, lowest);
        let value = self.rebuild.resize(Op::ZExt, ty, shifted);
        Some(if is_forward { value } else { self.rebuild.unary(Op::Bswap, value) })
    }
}

/// The first of the sorted `stores`, if they write exactly `size` consecutive bytes.
fn adjacent(stores: &[HeldStore], size: u32) -> Option<&[HeldStore]> {
    let mut covered = 0;
    for (index, store) in stores.iter().enumerate() {
        if covered >= size || store.offset.checked_sub(stores[0].offset) != Some(covered.into()) {
            break;
        }
        covered += store.size;
        if covered == size {
            return Some(&stores[..=index]);
        }
    }
    None
}
