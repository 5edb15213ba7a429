//! Undefined operands. An expansion may read an operand twice, and each reading of `undef` may give
//! another number, so that `undef % 7` could come out as 9. Such operands become zeros first.

use sedge_dag::{Op, Value};

use super::{Operation, Parts, Rebuild, Term, Terms};

/// Whether every way to do `op` reads each bit of its operands only once.
fn reads_once(op: Op) -> bool {
    use Op::*;
    matches!(op, Splat | BuildVector | Bitcast | Store | Freeze | Trunc | AnyExt | ZExt)
        || matches!(op, And | Or | Xor | Add | Sub | FAdd | FSub | FMul)
}

impl Rebuild<'_> {
    /// Does `operation` with zeros for the undefined parts of its operands, if there are any.
    pub(super) fn perform_on_zeros(&mut self, operation: &Operation<'_>) -> Option<Term> {
        if reads_once(operation.op) || !operation.operands.iter().any(|&it| self.has_holes(it)) {
            return None;
        }
        let operands: Terms = operation.operands.iter().map(|&it| self.filled(it)).collect();
        Some(self.perform(&operation.on(operation.ty, &operands)))
    }

    fn has_holes(&self, term: Term) -> bool {
        if term.ty.is_word() {
            return self.is_undefined(term.value());
        }
        self.parts(term).into_iter().enumerate().any(|(index, part)| {
            self.is_undefined(part)
                || self.listed_lanes(term, index).iter().any(|&lane| self.is_undefined(lane))
        })
    }

    fn is_undefined(&self, value: Value) -> bool {
        self.builder.graph[value].op == Op::Undef
    }

    /// The scalars from which part `index` of `term` was built, if it was, without its padding.
    fn listed_lanes(&self, term: Term, index: usize) -> &[Value] {
        let (graph, part) = (&self.builder.graph, self.part(term, index));
        if graph[part].op != Op::BuildVector {
            return &[];
        }
        let lanes = graph.operands(part);
        &lanes[..lanes.len().min(term.ty.lanes() as usize - index * lanes.len())]
    }

    fn filled(&mut self, term: Term) -> Term {
        let mut parts = self.parts(term);
        for (index, part) in parts.iter_mut().enumerate() {
            if self.listed_lanes(term, index).iter().any(|&lane| self.is_undefined(lane)) {
                let mut lanes = Parts::from_slice(self.builder.graph.operands(*part));
                lanes.iter_mut().for_each(|lane| *lane = self.or_zero(*lane));
                let vector = self.builder.node(Op::BuildVector, self.builder.ty(*part), &lanes);
                *part = self.builder.add(vector);
            }
            *part = self.or_zero(*part);
        }
        self.assemble(term.ty, &parts)
    }

    fn or_zero(&mut self, value: Value) -> Value {
        if self.is_undefined(value) { self.zero(self.builder.ty(value)).value() } else { value }
    }
}
