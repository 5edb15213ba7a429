//! The code generated from `rules/`, and the methods that it calls on the selector.

use sedge_codegen::mir::Reg;
use sedge_codegen::select::Moves;
use sedge_dag::{Flags, Node, Op, Type, Value};

use super::{Address, Operand, Selector, natural_width};
use crate::Features;
use crate::op::*;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

impl Selector<'_> {
    #[inline]
    fn lane_constant(&self, value: Value) -> Option<u64> {
        self.graph.splat_constant(value)
    }

    fn float_bits(&self, constant: Value) -> i64 {
        let node = &self.graph[constant];
        node.ty.sign_extend(node.bits())
    }

    fn is_non_temporal(&self, access: Value) -> bool {
        self.graph[access].access().is_non_temporal()
    }
}
