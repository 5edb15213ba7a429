//! The code generated from `rules/`, and the methods that it calls on the selector.

use sedge_codegen::mir::Reg;
use sedge_codegen::select::Moves;
use sedge_dag::{Flags, Node, Op, Type, Value};

use super::{Address, Operand, Selector, natural_width};
use crate::Features;
use crate::op::*;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

impl Selector<'_> {
    /// The value of a `Const`, or of a splat of one.
    #[inline]
    fn lane_constant(&self, value: Value) -> Option<u64> {
        let node = &self.graph[value];
        self.graph.constant(if node.op == Op::Splat { node.operand(0) } else { value })
    }

    fn float_bits(&self, constant: Value) -> i64 {
        let node = &self.graph[constant];
        node.ty.sign_extend(node.bits())
    }

    fn signed_width(&self, load: Value) -> u8 {
        self.cx.signed_width(load)
    }

    fn is_non_temporal(&self, access: Value) -> bool {
        self.graph[access].access().is_non_temporal()
    }
}
