//! The rewrite rules of `rules/`, compiled into `Builder::rewrite`, and what their code calls.

use super::Builder;
use crate::{Flags, Node, Op, Type, Value};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

impl Builder<'_> {
    /// Whether a rule may make such a node.
    #[inline]
    fn may_make(&self, op: Op, result: Type, operand: Type) -> bool {
        !self.legal_only || self.target.is_legal(op, result, operand)
    }

    #[inline]
    fn lane_constant(&self, value: Value) -> Option<u64> {
        self.graph.splat_constant(value)
    }

    #[inline]
    fn is_float(&self, value: Value, number: f64) -> bool {
        let node = &self.graph[self.graph.unsplat(value)];
        node.op == Op::FloatConst
            && node
                .ty
                .float_format()
                .is_some_and(|format| node.float_bits() == format.encode(number))
    }

    #[inline]
    fn known_zeros(&self, value: Value) -> u64 {
        self.facts(value).zeros()
    }

    #[inline]
    fn known_ones(&self, value: Value) -> u64 {
        self.facts(value).ones()
    }

    #[inline]
    fn sign_bits(&self, value: Value) -> u32 {
        self.facts(value).sign_bits()
    }

    #[inline]
    fn never_zero(&self, value: Value) -> bool {
        self.facts(value).is_never_zero()
    }

    #[inline]
    fn never_nan(&self, value: Value) -> bool {
        self.facts(value).is_never_nan()
    }

    #[inline]
    fn never_poison(&self, value: Value) -> bool {
        self.facts(value).is_never_poison()
    }

    fn rule_int(&mut self, ty: Type, number: i128) -> Value {
        self.wide_int(ty, &[number as u64, (number >> 64) as u64], (number >> 127) as u64)
    }

    fn rule_float(&mut self, ty: Type, number: f64) -> Value {
        self.float(ty, ty.float_format().map_or(0, |format| format.encode(number)))
    }

    fn rule_node(&mut self, node: Node) -> Value {
        self.simplify(node)
    }
}
