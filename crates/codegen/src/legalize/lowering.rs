//! What legalizing asks of a target, beyond which types and operations are legal.

use sedge_dag::{AbiValue, Convention, Graph, Module, Type, Value};

use super::vector::VectorLowering;
use super::{Operation, Rebuild, Term};

/// A target's say in how illegal operations become legal ones.
///
/// Every target has `i1`, `i64` with its shifts, plain arithmetic and high products. A float format
/// for which it has no register, if only to carry the bits, is held in words as an integer is.
pub trait Lowering: VectorLowering {
    /// The target's own way to do a scalar `operation` that is not legal, asked for before the
    /// shared ways. It must give one for `VaArg` and `VaCopy` unless they are legal.
    fn expand(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term>;

    /// Whether a function with these legal `results` gives them all back in registers.
    fn returns_in_registers(
        &self,
        module: &Module,
        convention: Convention,
        results: &[AbiValue],
    ) -> bool;

    /// The integer to which a narrower argument or result is widened if it asks for an extension.
    fn extended_type(&self, is_result: bool) -> Type;

    /// Whether a load or store is slow, or faults, unless it is aligned to its size.
    fn needs_alignment(&self) -> bool {
        false
    }

    /// The target's own way to do an aligned atomic `operation` of at most
    /// [`Lowering::max_atomic_bits`], asked for before the shared ways.
    fn atomic(&self, _rebuild: &mut Rebuild<'_>, _operation: &Operation<'_>) -> Option<Term> {
        None
    }

    /// The width of the widest `CompareExchange`. One of 128 bits is a node with the operands
    /// `(address, expected low, expected high, new low, new high)` and two projections.
    fn max_atomic_bits(&self) -> u32;

    /// The type in which inline assembly takes or gives a scalar of the illegal type `ty`.
    fn asm_type(&self, ty: Type) -> Option<Type>;

    /// The widest legal vector that copies memory quickly at any alignment.
    fn copy_vector(&self) -> Option<Type>;

    /// Whether a legal select of `ty` on `condition`, in `graph`, costs less than a branch.
    fn is_cheap_select(&self, graph: &Graph, condition: Value, ty: Type) -> bool;
}
