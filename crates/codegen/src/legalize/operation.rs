//! The one entry through which every operation is made legal.
//!
//! An expansion emits other operations through the same entry, so they too may be illegal. Each
//! step goes to smaller types or plainer operations, which bounds the depth by the types alone.

use sedge_dag::{
    Access, Error, Facts, Flags, FloatCondition, IntCondition, Node, Op, Ordering, Type, Value,
};
use smallvec::SmallVec;

use super::{Parts, Rebuild, Term, vector};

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

/// Whether the access with this `detail` is atomic.
#[inline]
pub(super) fn is_atomic(detail: u32) -> bool {
    Access::from_detail(detail).ordering() != Ordering::NotAtomic
}

impl Rebuild<'_> {
    /// [`Rebuild::perform`] for an operation without flags or detail.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Term]) -> Term {
        self.perform(&Operation::new(op, ty, operands))
    }

    /// Adds legal nodes that do `operation`, and gives its result.
    pub fn perform(&mut self, operation: &Operation<'_>) -> Term {
        if let Some(result) = self.intercept(operation) {
            return result;
        }
        if self.is_legal(operation) {
            return self.add_legal(operation);
        }
        if let Some(result) = self.perform_on_zeros(operation) {
            return result;
        }
        if operation.ty.is_vector() || operation.operands.iter().any(|term| term.ty.is_vector()) {
            return vector::legalize(self, operation);
        }
        let target = self.target;
        let result = target.expand(self, operation).or_else(|| self.expand_scalar(operation));
        result.unwrap_or_else(|| self.unsupported(operation))
    }

    /// Does an operation for which there may be a better way even if its types are legal.
    #[inline]
    fn intercept(&mut self, operation: &Operation<'_>) -> Option<Term> {
        match (operation.op, operation.operands) {
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, _) => {
                self.perform_on_zeros(operation).or_else(|| self.divide_cheaply(operation))
            }
            (Op::Freeze, &[a]) if a.is_legal() && self.is_opaque(a.value()) => Some(a),
            // Only constant indices are legal.
            (Op::Extract | Op::Insert, _) => Some(vector::legalize(self, operation)),
            (Op::Select, &[condition, a, b])
                if self.prefers_branch(operation.flags, condition, a) =>
            {
                Some(self.select_by_branch(condition, &[a], &[b])[0])
            }
            (op, _) if op.has_access() && op != Op::Fence && is_atomic(operation.detail) => {
                Some(self.atomic(operation))
            }
            (Op::Load | Op::Store, _) if self.needs_alignment => self.access_in_pieces(operation),
            _ => None,
        }
    }

    /// Whether `value` is just some bits from elsewhere, of which nothing is or will be assumed. No
    /// later step can then tell it from its frozen self.
    fn is_opaque(&self, value: Value) -> bool {
        let node = &self.builder.graph[value];
        matches!(node.op, Op::Load | Op::Argument | Op::Project)
            && self.builder.facts(value) == Facts::unknown(node.ty)
    }

    fn expand_scalar(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let Operation { op, ty, flags, operands, .. } = *operation;
        let from = operation.operand_type();
        match (op, operands) {
            (Op::Load, &[address]) => {
                let bits = self.load_integer(ty.as_int(), address, operation.access());
                Some(self.bitcast(ty, bits))
            }
            (Op::Store, &[address, value]) => {
                let bits = self.bitcast(value.ty.as_int(), value);
                self.store_integer(address, bits, operation.access());
                Some(Term::NONE)
            }
            (Op::MemCopy | Op::MemMove | Op::MemSet | Op::MemCompare | Op::MemEqual, _) => {
                self.expand_bulk(operation)
            }
            (Op::Select, &[condition, a, b]) => {
                Some(self.expand_select(operation, condition, a, b))
            }
            (Op::Freeze, &[a]) if !a.is_legal() => {
                let parts = self.parts(a).into_iter();
                let parts: Parts =
                    parts.map(|part| self.unary(op, self.term(part)).value()).collect();
                Some(self.assemble(ty, &parts))
            }
            (Op::ZExt | Op::SExt | Op::AnyExt, &[a]) => Some(self.extend(op, ty, a)),
            (Op::Trunc, &[a]) => Some(self.truncate(ty, flags, a)),
            (Op::Bitcast, &[a]) if self.layout(ty).count > 1 && !a.is_legal() => {
                Some(self.retyped(ty, a))
            }
            (Op::Bitcast, &[a]) => Some(self.bitcast_in_memory(ty, a)),
            (Op::FExt | Op::FNarrow | Op::SToF | Op::UToF, _)
            | (Op::FToS | Op::FToU | Op::FToSSat | Op::FToUSat, _) => {
                self.expand_conversion(operation)
            }
            _ if from.is_float() => self.expand_float(operation),
            _ if from.is_word() => self.expand_word(operation),
            _ if from.is_int() => self.expand_wide(operation),
            _ => None,
        }
    }

    /// Whether the target takes `operation` as it is.
    #[inline]
    pub fn is_legal(&self, operation: &Operation<'_>) -> bool {
        operation.operands.iter().all(|operand| operand.is_legal())
            && self.is_legal_type(operation.ty)
            && self.target.is_legal(operation.op, operation.ty, operation.operand_type())
            && !(operation.op == Op::Store && operation.operands[1].ty == Type::I1)
    }

    /// Whether the target has `op` with operands and result of type `ty`.
    #[inline]
    pub fn has(&self, op: Op, ty: Type) -> bool {
        self.is_legal_type(ty) && self.target.is_legal(op, ty, ty)
    }

    /// Whether it has `op` on the registers that hold a `ty`, which may be a vector of any length.
    pub(super) fn has_in_parts(&self, op: Op, ty: Type) -> bool {
        let part = self.layout(ty).part;
        part.element() == ty.element() && self.has(op, part)
    }

    /// Adds `operation` as one node, without asking whether it is legal.
    #[inline]
    pub fn add_legal(&mut self, operation: &Operation<'_>) -> Term {
        let Operation { op, ty, flags, detail, operands } = *operation;
        let node = match *operands {
            [a] => Node::new(op, ty, &[a.value()]),
            [a, b] => Node::new(op, ty, &[a.value(), b.value()]),
            _ => {
                let values: SmallVec<[Value; 4]> =
                    operands.iter().map(|term| term.value()).collect();
                self.builder.node(op, ty, &values)
            }
        };
        Term::legal(ty, self.builder.add(node.with_flags(flags).with_detail(detail)))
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
