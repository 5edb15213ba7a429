//! Addresses that are not known yet.

use cranelift_entity::entity_impl;

/// A position in the output that made it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// A name that is looked up in the whole module, and else left to the linker.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u32);
entity_impl!(Name, "name");

/// Something that has an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// Address zero.
    #[default]
    None,
    Label(Label),
    /// The module's symbol with this number.
    Symbol(u32),
    Name(Name),
    /// The output's literal with this number.
    Literal(u32),
    /// A nearby word that holds the address of the module's symbol with this number.
    PointerTo(u32),
}

/// `target - base + addend`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expression {
    pub target: Target,
    pub base: Target,
    pub addend: i64,
}

impl Expression {
    /// `target + addend`.
    #[inline]
    pub fn new(target: Target, addend: i64) -> Self {
        Self { target, base: Target::None, addend }
    }

    /// `target - base`.
    #[inline]
    pub fn difference(target: Target, base: Target) -> Self {
        Self { target, base, addend: 0 }
    }
}
