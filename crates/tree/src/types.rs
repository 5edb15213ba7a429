//! The types of values.

use std::fmt;

use sedge_dag as dag;

/// The type of a value: an integer, a float, a vector of either, or a condition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    element: Element,
    /// Zero for a scalar.
    lanes: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Element {
    Cond,
    Int(u8),
    Float(u8),
    Managed,
    Derived,
}

const SCALARS: [(&str, Type); 10] = [
    ("i64", Type::I64),
    ("i32", Type::I32),
    ("i16", Type::I16),
    ("i8", Type::I8),
    ("i128", Type::I128),
    ("f64", Type::F64),
    ("f32", Type::F32),
    ("cond", Type::COND),
    ("managed", Type::MANAGED),
    ("derived", Type::DERIVED),
];

impl Type {
    /// A condition: true or false.
    pub const COND: Self = Self::scalar(Element::Cond);
    /// An integer of 8 bits.
    pub const I8: Self = Self::scalar(Element::Int(8));
    /// An integer of 16 bits.
    pub const I16: Self = Self::scalar(Element::Int(16));
    /// An integer of 32 bits.
    pub const I32: Self = Self::scalar(Element::Int(32));
    /// An integer of 64 bits, or an address.
    pub const I64: Self = Self::scalar(Element::Int(64));
    /// An integer of 128 bits.
    pub const I128: Self = Self::scalar(Element::Int(128));
    /// IEEE binary32.
    pub const F32: Self = Self::scalar(Element::Float(32));
    /// IEEE binary64.
    pub const F64: Self = Self::scalar(Element::Float(64));
    /// A word that a collector may have to find and change.
    pub const MANAGED: Self = Self::scalar(Element::Managed);
    /// An address within a managed object.
    pub const DERIVED: Self = Self::scalar(Element::Derived);

    const fn scalar(element: Element) -> Self {
        Self { element, lanes: 0 }
    }

    /// The vector of so many of this scalar, if that makes 128, 256 or 512 bits.
    pub const fn by(self, lanes: u32) -> Option<Self> {
        match (self.element, self.lanes) {
            (Element::Int(bits @ ..=64) | Element::Float(bits), 0)
                if matches!(lanes.saturating_mul(bits as u32), 128 | 256 | 512) =>
            {
                Some(Self { lanes: lanes as u8, ..self })
            }
            _ => None,
        }
    }

    /// The type of one lane; a scalar is its own.
    pub const fn element(self) -> Self {
        Self::scalar(self.element)
    }

    /// The number of lanes; a scalar has one.
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.lanes as u32 } else { 1 }
    }

    /// The width of the whole value.
    pub const fn bits(self) -> u32 {
        let element = match self.element {
            Element::Cond => 1,
            Element::Int(bits) | Element::Float(bits) => bits as u32,
            Element::Managed | Element::Derived => 64,
        };
        element * self.lanes()
    }

    /// Whether it is a vector.
    pub const fn is_vector(self) -> bool {
        self.lanes != 0
    }

    /// Whether it is one of `i8` to `i128`.
    pub const fn is_int(self) -> bool {
        matches!(self.element, Element::Int(_)) && !self.is_vector()
    }

    /// Whether it is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self.element, Element::Float(_)) && !self.is_vector()
    }

    /// Whether it is `managed` or `derived`.
    pub(crate) const fn is_pointer(self) -> bool {
        matches!(self.element, Element::Managed | Element::Derived)
    }

    pub(crate) fn is_word(self) -> bool {
        self.is_int() && self.bits() <= 64
    }

    /// Whether a value of this type may stand where one of `other` is called for.
    pub(crate) fn suits(self, other: Self) -> bool {
        self == other
            || self == Self::I64 && other.is_pointer()
            || self == Self::MANAGED && other == Self::DERIVED
    }

    /// What a comparison of two such values gives.
    pub(crate) fn tested(self) -> Self {
        match self.is_vector() {
            true => Self { element: Element::Int(self.element().bits() as u8), ..self },
            false => Self::COND,
        }
    }

    /// Whether an element holds `number`, as a signed or as an unsigned one.
    pub(crate) fn holds(self, number: i128) -> bool {
        let bits = self.element().bits();
        bits == 128 || (-1 << (bits - 1)..1 << bits).contains(&number)
    }

    /// The type in the graph; for a `derived`, that of its base.
    pub(crate) fn lowered(self) -> dag::Type {
        let element = match self.element {
            Element::Cond => dag::Type::I1,
            Element::Int(bits) => dag::Type::int(bits.into()),
            Element::Float(32) => dag::Type::F32,
            Element::Float(_) => dag::Type::F64,
            Element::Managed | Element::Derived => dag::Type::MANAGED,
        };
        if self.is_vector() { element.by(self.lanes()) } else { element }
    }

    pub(crate) fn from_word(word: &str) -> Option<Self> {
        let scalar = |word| SCALARS.iter().find(|each| each.0 == word).map(|each| each.1);
        match word.split_once('x') {
            Some((element, lanes)) => scalar(element)?.by(lanes.parse().ok()?),
            None => scalar(word),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = SCALARS.iter().find(|each| each.1 == self.element());
        f.write_str(scalar.map_or("", |each| each.0))?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
