//! Terms: values of any type, held in values of legal types.
//!
//! - A term of a legal type is one value.
//! - An integer narrower than 64 bits is *promoted*: it is the low bits of the next legal integer,
//!   whose other bits hold anything.
//! - A wider integer is *expanded* into 64-bit words, lowest first. The unused bits of the last
//!   hold anything.
//! - A vector's parts are as [`vector`](super::vector) chooses.

use sedge_dag::{Span, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{Rebuild, vector};

/// The legal values that hold a term.
pub type Parts = SmallVec<[Value; 4]>;

/// A value of any type in the graph that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub ty: Type,
    /// The number of a value, perhaps marked as `ONE_PART`; or of a list, marked as `MANY_PARTS`.
    code: u32,
}

const ONE_PART: u32 = 1 << 30;
const MANY_PARTS: u32 = 1 << 31;

impl Term {
    /// The result of an operation that has none.
    pub const NONE: Self = Self { ty: Type::NONE, code: u32::MAX };

    /// The term that is just `value`, whose type `ty` is legal.
    #[inline]
    pub fn legal(ty: Type, value: Value) -> Self {
        Self { ty, code: value.as_u32() }
    }

    /// Whether the term is one value of its own type.
    #[inline]
    pub fn is_legal(self) -> bool {
        self.code < ONE_PART
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self.code == u32::MAX
    }

    /// The value of a term that has one part.
    #[inline]
    pub fn value(self) -> Value {
        debug_assert!(self.code < MANY_PARTS, "a {} has several parts", self.ty);
        Value::from_u32(self.code & !ONE_PART)
    }
}

/// How a type is held where control flow joins: in `count` values of the legal type `part`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub part: Type,
    pub count: u32,
}

/// The parts of all terms that have several.
#[derive(Default)]
pub(super) struct PartLists {
    lists: Vec<Span>,
    values: Vec<Value>,
}

impl PartLists {
    pub(super) fn clear(&mut self) {
        self.lists.clear();
        self.values.clear();
    }
}

impl Rebuild<'_> {
    /// The term that is just `value`.
    #[inline]
    pub fn term(&self, value: Value) -> Term {
        Term::legal(self.builder.ty(value), value)
    }

    /// The term of type `ty` that `parts` hold.
    pub fn assemble(&mut self, ty: Type, parts: &[Value]) -> Term {
        let code = match *parts {
            [value] if self.builder.ty(value) == ty => value.as_u32(),
            [value] => value.as_u32() | ONE_PART,
            _ => {
                let PartLists { lists, values } = self.part_lists;
                lists.push(Span::push(values, parts.iter().copied()));
                (lists.len() - 1) as u32 | MANY_PARTS
            }
        };
        Term { ty, code }
    }

    /// The parts of `term`, read as a `ty`.
    pub(super) fn retyped(&mut self, ty: Type, term: Term) -> Term {
        let parts = self.parts(term);
        self.assemble(ty, &parts)
    }

    /// The values that hold `term`, as they were assembled.
    #[inline]
    pub fn parts(&self, term: Term) -> Parts {
        if term.code < MANY_PARTS {
            return smallvec![term.value()];
        }
        let list = self.part_lists.lists[(term.code & !MANY_PARTS) as usize];
        Parts::from_slice(&self.part_lists.values[list.range()])
    }

    /// Part `index` of `term`.
    #[inline]
    pub fn part(&self, term: Term, index: usize) -> Value {
        if term.code < MANY_PARTS {
            return term.value();
        }
        let list = self.part_lists.lists[(term.code & !MANY_PARTS) as usize];
        self.part_lists.values[list.range()][index]
    }

    /// The values that hold `term` in the [`Layout`] of its type.
    #[inline]
    pub fn canonical_parts(&mut self, term: Term) -> Parts {
        let is_free_form = term.ty.is_vector() && !term.is_legal();
        let term = if is_free_form { vector::canonical(self, term) } else { term };
        self.parts(term)
    }

    #[inline]
    pub fn is_legal_type(&self, ty: Type) -> bool {
        if ty.is_word() {
            self.legal_widths >> (ty.code() - 1) & 1 != 0
        } else {
            ty == Type::NONE || self.target.is_legal_type(ty)
        }
    }

    /// The narrowest legal integer of at least `bits` bits, from 2 to 64.
    #[inline]
    pub fn int_of_at_least(&self, bits: u32) -> Type {
        Type::int(bits + (self.legal_widths >> (bits - 1)).trailing_zeros())
    }

    #[inline]
    pub fn layout(&self, ty: Type) -> Layout {
        if self.is_legal_type(ty) {
            Layout { part: ty, count: 1 }
        } else if ty.is_vector() {
            vector::layout(self, ty)
        } else if ty.is_word() {
            Layout { part: self.int_of_at_least(ty.bits()), count: 1 }
        } else {
            Layout { part: Type::I64, count: ty.bits().div_ceil(64) }
        }
    }
}
