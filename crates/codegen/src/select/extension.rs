//! Extensions that need no code, because the register holds the upper bits already.
//!
//! A load extends its sign if any use does. The target says which other instructions leave
//! zeros above their results. A block parameter has them if all its arguments do. Relying on
//! upper bits makes the register wider, so that copies and spills keep them.

use cranelift_entity::EntityRef;
use sedge_dag::{Graph, Op, Type, Value};

use super::Context;
use crate::mir::Reg;

/// How many sweeps over the edges may be spent on reaching a fixed point.
const MAX_SWEEPS: usize = 8;

impl Context<'_> {
    /// Whether the register of the integer `value` holds only zeros above it, given whether the
    /// instructions of each other kind of node do.
    #[inline]
    pub fn is_zero_extended(&mut self, value: Value, extends: fn(&Graph, Value) -> bool) -> bool {
        if self.graph[value].op != Op::Param {
            return extends(self.graph, value) && self.signed_width(value) == 0;
        }
        if !std::mem::replace(&mut self.knows_extended_params, true) {
            self.find_extended_params(extends);
        }
        self.values[value.index()].is_extended
    }

    /// For a load, the width of its widest sign extension, which the load must do itself; else zero.
    #[inline]
    pub fn signed_width(&self, value: Value) -> u8 {
        self.values[value.index()].signed_width
    }

    /// Makes at least `size` bytes of the virtual register `reg` matter.
    #[inline]
    pub fn widen(&mut self, reg: Reg, size: u8) {
        let data = &mut self.mir.virtual_regs[reg.virtual_index()];
        data.size = data.size.max(size);
    }

    /// Supposes that all parameters are extended, and strikes out those that are not.
    fn find_extended_params(&mut self, extends: fn(&Graph, Value) -> bool) {
        let graph = self.graph;
        let params = || graph.blocks.keys().flat_map(|block| graph.params(block));
        params().for_each(|param| self.values[param.index()].is_extended = true);
        for _ in 0..MAX_SWEEPS {
            let mut is_settled = true;
            for (source, data) in &graph.blocks {
                for edge in &graph.edges[data.edges.range()] {
                    for (param, &argument) in graph.params(edge.target).zip(graph.arguments(edge)) {
                        if self.values[param.index()].is_extended
                            && !self.values[argument.index()].is_extended
                            && !(extends(graph, argument) && self.signed_width(argument) == 0)
                        {
                            self.values[param.index()].is_extended = false;
                            is_settled &= edge.target > source;
                        }
                    }
                }
            }
            if is_settled {
                return;
            }
        }
        params().for_each(|param| self.values[param.index()].is_extended = false);
    }

    /// Makes the arguments of each extended parameter as wide as it has become.
    pub(super) fn widen_arguments(&mut self) {
        if !self.knows_extended_params {
            return;
        }
        for sweep in 0..=MAX_SWEEPS {
            let mut is_settled = true;
            let mir = &mut *self.mir;
            for edge in mir.edges.iter().rev() {
                let arguments = &mir.reg_pool[edge.arguments.range()];
                for (param, argument) in self.graph.params(edge.target).zip(arguments) {
                    let state = &self.values[param.index()];
                    if !state.is_extended || !self.graph.ty(param).is_int() {
                        continue;
                    }
                    let param = &mut mir.virtual_regs[state.reg.virtual_index()];
                    if sweep == MAX_SWEEPS {
                        param.size = Type::ADDRESS.bytes() as u8;
                    }
                    let size = param.size;
                    let argument = &mut mir.virtual_regs[argument.virtual_index()];
                    is_settled &= argument.size >= size;
                    argument.size = argument.size.max(size);
                }
            }
            if is_settled {
                return;
            }
        }
    }
}
