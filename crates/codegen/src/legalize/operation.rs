//! The one entry through which every operation is made legal.
//!
//! An expansion emits other operations through the same entry, so they too may be illegal. Each
//! step goes to smaller types or plainer operations, which bounds the depth by the types alone.

use sedge_dag::{Access, Error, Flags, FloatCondition, IntCondition, Op, Type, Value};
use smallvec::SmallVec;

use super::{Rebuild, Term, vector};

/// What a node does, on terms of any type. [`Op`] gives the meaning of each field.
///
/// Constants, shuffles, calls and terminators have entries of their own.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub detail: u32,
    pub operands: &'a [Term],
}

impl<'a> Operation<'a> {
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &'a [Term]) -> Self {
        Self { op, ty, flags: Flags::empty(), detail: 0, operands }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    pub fn with_detail(self, detail: u32) -> Self {
        Self { detail, ..self }
    }

    /// The same operation, flags and detail on other operands.
    #[inline]
    pub fn on<'b>(&self, ty: Type, operands: &'b [Term]) -> Operation<'b> {
        Operation { op: self.op, ty, flags: self.flags, detail: self.detail, operands }
    }

    /// The type of the first operand, or `Type::NONE`.
    #[inline]
    pub fn operand_type(&self) -> Type {
        self.operands.first().map_or(Type::NONE, |operand| operand.ty)
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::from_detail(self.detail)
    }

    #[inline]
    pub fn int_condition(&self) -> IntCondition {
        IntCondition::from_code(self.detail)
    }

    #[inline]
    pub fn float_condition(&self) -> FloatCondition {
        FloatCondition::from_code(self.detail)
    }
}

impl Rebuild<'_> {
    /// [`Rebuild::perform`] for an operation without flags or detail.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Term]) -> Term {
        self.perform(&Operation::new(op, ty, operands))
    }

    /// Adds legal nodes that do `operation`, and gives its result.
    pub fn perform(&mut self, operation: &Operation<'_>) -> Term {
        if self.is_legal(operation) {
            return self.add_legal(operation);
        }
        if operation.ty.is_vector() || operation.operands.iter().any(|term| term.ty.is_vector()) {
            return vector::legalize(self, operation);
        }
        self.unsupported(operation)
    }

    /// Whether the target takes `operation` as it is.
    #[inline]
    pub fn is_legal(&self, operation: &Operation<'_>) -> bool {
        operation.operands.iter().all(|operand| operand.is_legal())
            && self.is_legal_type(operation.ty)
            && self.target.is_legal(operation.op, operation.ty, operation.operand_type())
    }

    /// Whether the target has `op` with operands and result of type `ty`.
    #[inline]
    pub fn has(&self, op: Op, ty: Type) -> bool {
        self.is_legal_type(ty) && self.target.is_legal(op, ty, ty)
    }

    /// Adds `operation` as one node, without asking whether it is legal.
    #[inline]
    pub fn add_legal(&mut self, operation: &Operation<'_>) -> Term {
        let Operation { op, ty, flags, detail, operands } = *operation;
        let values: SmallVec<[Value; 4]> = operands.iter().map(|term| term.value()).collect();
        let node = self.builder.node(op, ty, &values).with_flags(flags).with_detail(detail);
        Term::legal(ty, self.builder.add(node))
    }

    /// Gives up on the function. The term that comes back only lets the caller finish.
    #[cold]
    pub fn unsupported(&mut self, operation: &Operation<'_>) -> Term {
        let (name, from, to) = (operation.op.name(), operation.operand_type(), operation.ty);
        self.fail(Error::Unsupported(format!("the operation {name} from {from} to {to}")));
        self.undef(operation.ty)
    }

    /// Records why the function cannot be compiled, unless a reason is known already.
    #[cold]
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}
