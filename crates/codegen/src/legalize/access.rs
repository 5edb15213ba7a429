//! Loads and stores of illegal integers, which touch exactly the bytes of their type.
//!
//! The lowest byte comes first in memory. A store clears the unused bits of the last byte.

use sedge_dag::{Access, Facts, Flags, Op, Type};

use super::{Parts, Rebuild, Term};

/// The offset and type of each piece, largest first, that makes up from one to eight `bytes`.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, Type)> {
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| (bytes & !(2 * size - 1), Type::int(8 * size)))
}

impl Rebuild<'_> {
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
