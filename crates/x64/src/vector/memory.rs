//! Finding the memory that a vector, or a part of it, can be read from in place.

use sedge_dag::{Graph, Node, Op, Value};

use super::constants;
use crate::select::{Address, Selector};

/// How many casts and shuffles a part is followed through.
const MAX_STEPS: usize = 4;

/// The operand of `shuffle`, and the offset in it, at which `size` of its bytes lie side by side.
fn source_of_part(graph: &Graph, shuffle: &Node, offset: u32, size: u32) -> Option<(Value, u32)> {
    let (lane_size, count) = (shuffle.ty.element().bytes(), graph.ty(shuffle.operand(0)).lanes());
    let lanes = (offset / lane_size) as usize..(offset + size).div_ceil(lane_size) as usize;
    let picks = graph.shuffle_mask(shuffle).get(lanes)?;
    let first = u32::try_from(picks[0]).ok()?;
    let is_run = picks.iter().zip(first as i32..).all(|(&pick, next)| pick < 0 || pick == next);
    let source = shuffle.operand((first / count) as usize);
    (is_run && first % count + picks.len() as u32 <= count)
        .then_some((source, first % count * lane_size + offset % lane_size))
}

impl Selector<'_> {
    /// The load, or the constant, from whose memory an instruction had best read the vector
    /// `value`. A load may be narrower, and then gives only the lowest lane.
    pub(crate) fn vector_in_memory(&self, mut value: Value) -> Option<Value> {
        let graph = self.graph;
        if graph.home(value).is_none() {
            let is_in_loop = self.cx.flow.loop_of(self.cx.block()).is_some();
            return (!is_in_loop
                && self.cx.use_count(value) == 1
                && constants::needs_literal(graph, value))
            .then_some(value);
        }
        while matches!(graph[value].op, Op::Bitcast | Op::BuildVector)
            && graph.ty(value).is_vector()
            && self.cx.use_count(value) == 1
        {
            value = graph.operands(value)[0];
        }
        self.cx.can_fold_load(value).then_some(value)
    }

    /// The address of `size` bytes of `vector`, from `offset` on, if it was loaded and that memory
    /// is unchanged. Reading them again is cheaper than moving them, even if the load has other uses.
    pub(super) fn part_in_memory(
        &mut self,
        mut vector: Value,
        mut offset: u32,
        size: u32,
    ) -> Option<Address> {
        for _ in 0..MAX_STEPS {
            let node = &self.graph[vector];
            match node.op {
                Op::Load if node.ty.is_vector() && self.cx.can_load_here(vector) => {
                    return Some(self.address_of(node).offset(offset as i32));
                }
                Op::Bitcast => vector = node.operand(0),
                Op::Shuffle => (vector, offset) = source_of_part(self.graph, node, offset, size)?,
                _ => break,
            }
        }
        None
    }
}
