//! Loads and stores that are illegal or too little aligned. They touch exactly the bytes of their type.
//!
//! The lowest byte comes first in memory. A store clears the unused bits of the last byte.

use sedge_dag::{Access, Facts, Flags, Op, Type};

use super::{Operation, Parts, Rebuild, Term};

/// The offset and type of each piece, largest first, that makes up from one to eight `bytes`.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, Type)> {
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| (bytes & !(2 * size - 1), Type::int(8 * size)))
}

impl Rebuild<'_> {
    /// Whether the target would suffer from this access to a `ty`.
    #[inline]
    pub(super) fn is_misaligned(&self, ty: Type, access: Access) -> bool {
        self.needs_alignment && access.align() < ty.bytes().into()
    }

    /// Does a load or store of a legal type in aligned pieces, if it is misaligned.
    pub(super) fn access_in_pieces(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (address, stored) = (operation.operands[0], operation.operands.get(1).copied());
        let (ty, access) = (stored.map_or(operation.ty, |it| it.ty), operation.access());
        let inferred = self.builder.facts(address.value()).alignment();
        let access = access.with_align(access.align().max(inferred));
        if !self.is_legal_type(ty) || !self.is_misaligned(ty, access) {
            return None;
        }
        let (whole, piece) = (Type::int(ty.bits()), Type::int(8 * access.align() as u32));
        let offsets = (0..ty.bytes()).step_by(access.align() as usize);
        if let Some(stored) = stored {
            let bits = self.bitcast(whole, stored);
            for offset in offsets {
                let lowered = self.shift(Op::LShr, bits, 8 * offset);
                let piece = self.convert(Op::Trunc, piece, lowered);
                self.store(address, offset.into(), piece, access);
            }
            return Some(Term::NONE);
        }
        let mut bits = self.zero(whole);
        for offset in offsets {
            let piece = self.load(piece, address, offset.into(), access);
            let piece = self.convert(Op::ZExt, whole, piece);
            let piece = self.shift(Op::Shl, piece, 8 * offset);
            bits = self.flagged(Op::Or, Flags::DISJOINT, bits, piece);
        }
        Some(self.bitcast(ty, bits))
    }

    pub(super) fn load_integer(&mut self, ty: Type, address: Term, access: Access) -> Term {
        if ty == Type::I1 {
            let byte = self.load(Type::I8, address, 0, access);
            self.builder.assume(byte.value(), Facts::zero_extended(Type::I8, 1));
            return self.truncate(ty, Flags::NUW, byte);
        }
        let layout = self.layout(ty);
        let mut parts = Parts::new();
        for start in (0..ty.bytes()).step_by(8) {
            let mut part = None;
            for (offset, piece) in pieces((ty.bytes() - start).min(8)) {
                let piece = self.load(piece, address, u64::from(start + offset), access);
                let piece = self.convert(Op::ZExt, layout.part, piece);
                let piece = self.shift(Op::Shl, piece, 8 * offset);
                part = Some(match part {
                    Some(lower) => self.flagged(Op::Or, Flags::DISJOINT, lower, piece),
                    None => piece,
                });
            }
            parts.extend(part.map(Term::value));
        }
        self.assemble(ty, &parts)
    }

    pub(super) fn store_integer(&mut self, address: Term, value: Term, access: Access) {
        let bytes = value.ty.bytes();
        let value = self.convert(Op::ZExt, Type::int(8 * bytes), value);
        for (part, start) in self.parts(value).into_iter().zip((0..).step_by(8)) {
            for (offset, piece) in pieces((bytes - start).min(8)) {
                let lowered = self.shift(Op::LShr, self.term(part), 8 * offset);
                let piece = self.convert(Op::Trunc, piece, lowered);
                self.store(address, u64::from(start + offset), piece, access);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_bytes_exactly() {
        let seven: Vec<_> = pieces(7).collect();
        assert_eq!(seven, [(0, Type::I32), (4, Type::I16), (6, Type::I8)]);
        assert_eq!(pieces(8).collect::<Vec<_>>(), [(0, Type::I64)]);
    }
}
