//! The operands and results of inline assembly, each of which must stay one value.

use sedge_dag::{Error, Node, Op, Type, Value};

use super::Walk;
use crate::legalize::signature::Values;
use crate::legalize::{Term, Terms, vector};

impl Walk<'_, '_> {
    /// The legal type that carries a value of type `ty`.
    fn carrier(&mut self, ty: Type) -> Type {
        let rebuild = &mut *self.rebuild;
        let carrier = if ty == Type::I1 {
            Some(rebuild.int_of_at_least(8))
        } else if rebuild.is_legal_type(ty) || ty.is_word() {
            Some(rebuild.layout(ty).part)
        } else if ty.is_vector() {
            Some(vector::passed_layout(rebuild, ty)).filter(|l| l.count == 1).map(|l| l.part)
        } else {
            rebuild.target.asm_type(ty).filter(|&carrier| rebuild.is_legal_type(carrier))
        };
        carrier.unwrap_or_else(|| {
            rebuild.fail(Error::Unsupported(format!("inline assembly on a value of type {ty}")));
            Type::NONE
        })
    }

    /// The legal form of an `InlineAsm` or `AsmGoto`, to be added or to end the block with.
    pub(super) fn assembly_node(&mut self, node: &Node, operands: &[Term]) -> Node {
        let mut values = Values::new();
        for &operand in operands {
            let carrier = self.carrier(operand.ty);
            values.push(if carrier == operand.ty || carrier == Type::NONE {
                self.rebuild.part(operand, 0)
            } else if operand.ty.is_vector() {
                vector::to_passed(self.rebuild, operand)[0]
            } else {
                let bits = self.rebuild.convert(Op::ZExt, Type::int(carrier.bits()), operand);
                self.rebuild.bitcast(carrier, bits).value()
            });
        }
        let mut assembly = self.old.inline_asms[node.detail as usize].clone();
        assembly.results.iter_mut().for_each(|ty| *ty = self.carrier(*ty));
        let builder = &mut self.rebuild.builder;
        let index = builder.graph.inline_asms.len() as u32;
        builder.graph.inline_asms.push(assembly);
        builder.node(node.op, node.ty, &values).with_flags(node.flags).with_detail(index)
    }

    /// The results of the old `node`, which has become `legal`.
    pub(super) fn assembly_results(&mut self, node: &Node, legal: Value) -> Terms {
        let types = &self.old.inline_asms[node.detail as usize].results;
        let mut results = Terms::new();
        for (&ty, index) in types.iter().zip(0..) {
            let carrier = self.carrier(ty);
            results.push(Term::legal(carrier, self.rebuild.builder.project(legal, index, carrier)));
        }
        for (result, &ty) in results.iter_mut().zip(types) {
            if result.ty == Type::NONE {
                *result = self.rebuild.undef(ty);
            } else if result.ty != ty && ty.is_vector() {
                *result = vector::from_passed(self.rebuild, ty, &[result.value()]);
            } else if result.ty != ty {
                let bits = self.rebuild.bitcast(Type::int(result.ty.bits()), *result);
                *result = self.rebuild.convert(Op::Trunc, ty, bits);
            }
        }
        results
    }
}
