//! Copying, filling and comparing ranges of memory: inline if they are short, or else by a call.

use sedge_dag::{Access, IntCondition, Op, Type};
use smallvec::SmallVec;

use super::{Operation, Rebuild, Term, Terms};

/// The most chunks that are copied, filled or compared inline; half as many if size matters.
const MAX_COPIED: u64 = 8;
const MAX_FILLED: u64 = 16;
const MAX_COMPARED: u64 = 4;

/// The offset and size of each access.
type Chunks = SmallVec<[(u64, u32); 16]>;

/// Covers `length` bytes with at most `limit` powers of two, none above `widest`. If they
/// `may_overlap`, an odd tail is one chunk that reaches back into the one before.
fn plan(length: u64, widest: u32, may_overlap: bool, limit: u64) -> Option<Chunks> {
    let (mut chunks, mut offset) = (Chunks::new(), 0);
    while offset < length {
        if chunks.len() as u64 == limit {
            return None;
        }
        let rest = (length - offset).min(widest.into());
        let size =
            if may_overlap && offset > 0 { rest.next_power_of_two() } else { 1 << rest.ilog2() };
        chunks.push((offset.min(length - size), size as u32));
        offset += size;
    }
    Some(chunks)
}

fn chunk_type(size: u32) -> Type {
    if size <= 8 { Type::int(8 * size) } else { Type::I8.by(size) }
}

impl Rebuild<'_> {
    /// Does one of the operations from `MemCopy` to `MemEqual`.
    pub(super) fn expand_bulk(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let &[first, second, length] = operation.operands else { return None };
        let (op, mut access) = (operation.op, operation.access());
        let limit = match op {
            Op::MemSet => MAX_FILLED,
            Op::MemCopy | Op::MemMove => MAX_COPIED,
            Op::MemEqual => MAX_COMPARED,
            _ => MAX_COMPARED / 2,
        } >> u32::from(self.function.optimize_size);
        let compares = matches!(op, Op::MemCompare | Op::MemEqual);
        let vector =
            self.target.copy_vector().filter(|_| !compares && !self.function.no_implicit_float);
        let addresses = &operation.operands[..if op == Op::MemSet { 1 } else { 2 }];
        let inferred =
            addresses.iter().map(|address| self.builder.facts(address.value()).alignment());
        access = access.with_align(access.align().max(inferred.min()?));
        let mut widest = vector.map_or(8, Type::bytes);
        if self.needs_alignment {
            widest = access.align().min(widest.into()) as u32;
        }
        let may_overlap = access.is_plain() && !self.needs_alignment;
        let chunks = self.constant(length).and_then(|n| plan(n, widest, may_overlap, limit));
        let Some(chunks) = chunks else {
            return Some(if access.forbids_call() || access.space() != 0 {
                self.bulk_loop(op, first, second, length, access)?
            } else {
                self.bulk_call(op, first, second, length)
            });
        };
        match op {
            Op::MemSet => self.fill_chunks(first, second, &chunks, access),
            Op::MemEqual => return Some(self.chunks_equal(first, second, &chunks, access)),
            Op::MemCompare => return Some(self.compare_chunks(first, second, &chunks, access)),
            // Ranges that may overlap are read whole before any of them is written.
            Op::MemMove => self.copy_chunks(first, second, &chunks, access),
            _ => chunks.chunks(2).for_each(|pair| self.copy_chunks(first, second, pair, access)),
        }
        Some(Term::NONE)
    }

    fn bulk_call(&mut self, op: Op, first: Term, second: Term, length: Term) -> Term {
        match op {
            Op::MemCopy => self.call_runtime("memcpy", Type::NONE, &[first, second, length]),
            Op::MemMove => self.call_runtime("memmove", Type::NONE, &[first, second, length]),
            Op::MemSet => {
                let byte = self.convert(Op::ZExt, Type::I32, second);
                self.call_runtime("memset", Type::NONE, &[first, byte, length])
            }
            _ => {
                let order = self.call_pure("memcmp", Type::I32, &[first, second, length]);
                if op == Op::MemEqual { self.icmp_const(IntCondition::Eq, order, 0) } else { order }
            }
        }
    }

    /// Copies or fills a byte at a time, where the library cannot be used.
    fn bulk_loop(
        &mut self,
        op: Op,
        to: Term,
        from: Term,
        length: Term,
        access: Access,
    ) -> Option<Term> {
        let (mut start, mut step) = (self.zero(Type::I64), self.int(Type::I64, 1));
        match op {
            Op::MemCopy | Op::MemSet => {}
            Op::MemMove => {
                let goes_down = self.icmp(IntCondition::Ugt, to, from);
                let (last, down) = (self.binary_const(Op::Add, length, -1), self.negate(step));
                (start, step) =
                    (self.select(goes_down, last, start), self.select(goes_down, down, step));
            }
            _ => return None,
        }
        let access = access.with_align(1);
        let has_bytes = self.icmp_const(IntCondition::Ne, length, 0);
        Some(self.when(has_bytes, 0.9, Term::NONE, |this| {
            this.repeat(&[start], 32.0, |this, index| {
                let mut byte = from;
                if op != Op::MemSet {
                    let source = this.binary(Op::Add, from, index[0]);
                    byte = this.load(Type::I8, source, 0, access);
                }
                let destination = this.binary(Op::Add, to, index[0]);
                this.store(destination, 0, byte, access);
                index[0] = this.binary(Op::Add, index[0], step);
                this.icmp(IntCondition::Ult, index[0], length)
            });
            Term::NONE
        }))
    }

    fn copy_chunks(&mut self, to: Term, from: Term, chunks: &[(u64, u32)], access: Access) {
        let load = |&(offset, size): &(u64, u32)| self.load(chunk_type(size), from, offset, access);
        let values: Terms = chunks.iter().map(load).collect();
        for (&(offset, _), value) in chunks.iter().zip(values) {
            self.store(to, offset, value, access);
        }
    }

    fn fill_chunks(&mut self, to: Term, byte: Term, chunks: &[(u64, u32)], access: Access) {
        for &(offset, size) in chunks {
            let ty = chunk_type(size);
            let value = if size == 1 || ty.is_vector() {
                self.splat(ty, byte)
            } else {
                let word = self.convert(Op::ZExt, Type::I64, byte);
                let pattern = self.binary_const(Op::Mul, word, 0x0101_0101_0101_0101);
                self.convert(Op::Trunc, ty, pattern)
            };
            self.store(to, offset, value, access);
        }
    }

    fn chunks_equal(&mut self, a: Term, b: Term, chunks: &[(u64, u32)], access: Access) -> Term {
        let widest = chunk_type(chunks.first().map_or(1, |chunk| chunk.1));
        let mut difference = self.zero(widest);
        for &(offset, size) in chunks {
            let [x, y] = [a, b].map(|address| self.load(chunk_type(size), address, offset, access));
            if chunks.len() == 1 {
                return self.icmp(IntCondition::Eq, x, y);
            }
            let bits = self.binary(Op::Xor, x, y);
            let bits = self.convert(Op::ZExt, widest, bits);
            difference = self.binary(Op::Or, difference, bits);
        }
        self.icmp_const(IntCondition::Eq, difference, 0)
    }

    /// Compares the first chunks that differ, as numbers whose first byte is the highest.
    fn compare_chunks(&mut self, a: Term, b: Term, chunks: &[(u64, u32)], access: Access) -> Term {
        let widest = chunks.first().map_or(1, |chunk| chunk.1);
        let ty = chunk_type(widest.max(4));
        let mut deciding: Option<[Term; 2]> = None;
        for &(offset, size) in chunks.iter().rev() {
            let pair = [a, b].map(|address| {
                let bytes = self.load(chunk_type(size), address, offset, access);
                let number = if size > 1 { self.unary(Op::Bswap, bytes) } else { bytes };
                self.convert(Op::ZExt, ty, number)
            });
            deciding = Some(deciding.map_or(pair, |later| {
                let differ = self.icmp(IntCondition::Ne, pair[0], pair[1]);
                [0, 1].map(|side| self.select(differ, pair[side], later[side]))
            }));
        }
        let Some([mut x, mut y]) = deciding else { return self.zero(Type::I32) };
        if widest >= 4 {
            [x, y] = [IntCondition::Ugt, IntCondition::Ult].map(|condition| {
                let holds = self.icmp(condition, x, y);
                self.convert(Op::ZExt, Type::I32, holds)
            });
        }
        self.binary(Op::Sub, x, y)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_tail_overlaps() {
        assert_eq!(plan(23, 16, true, 8).unwrap()[..], [(0, 16), (15, 8)]);
        assert_eq!(plan(7, 16, true, 8).unwrap()[..], [(0, 4), (3, 4)]);
        assert_eq!(plan(7, 16, false, 8).unwrap()[..], [(0, 4), (4, 2), (6, 1)]);
    }

    #[test]
    fn a_long_range_has_no_plan() {
        assert!(plan(128, 16, true, 8).is_some());
        assert!(plan(u64::MAX, 16, true, 8).is_none());
    }
}
