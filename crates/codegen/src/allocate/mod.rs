//! The register allocator.
//!
//! 1. [`program`] numbers the instructions and notes every mention of a register.
//! 2. [`liveness`] turns mentions into live ranges.
//! 3. [`webs`] joins the ranges that copies, ties and block parameters connect.
//! 4. [`assign`] hands out registers, most deserving web first. A web that does not fit is split on
//!    the spot, into whatever is still free: by [`regions`] across blocks, and by [`clusters`]
//!    within them. Between its pieces it lives in a slot or, if it is a constant, nowhere.
//! 5. [`rewrite`] writes the instructions out, with the [`moves`] that pieces and edges call for.
//!
//! Safepoints report the homes of their [`roots`], which shun the registers that no collector finds.
//!
//! The [`checker`] then proves, on request, that every use sees the value that it should.

mod assign;
mod checker;
mod clusters;
mod liveness;
mod moves;
mod occupancy;
mod program;
mod regions;
mod rewrite;
mod roots;
mod slots;
mod tenants;
mod webs;

use sedge_dag::Result;
use sedge_dag::flow::Flow;

use crate::mir::{Function, Machine};

/// How to allocate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Use only a handful of registers, so that small tests spill and split.
    pub few_registers: bool,
    /// Check the result symbolically.
    pub verify: bool,
    /// Whether to split across blocks, and to keep constants through loops.
    pub optimize: bool,
}

/// The allocator, with the memory that it reuses from function to function.
#[derive(Default)]
pub struct Allocator {
    program: program::Program,
    liveness: liveness::Liveness,
    webs: webs::Webs,
    roots: roots::Roots,
    assignment: assign::Assignment,
    rewriter: rewrite::Rewriter,
}

impl Allocator {
    /// Replaces the virtual registers, parameters and edge arguments of `function`, whose blocks
    /// `flow` describes. Blocks are added where an edge needs code of its own.
    pub fn run(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        machine: &dyn Machine,
        options: Options,
    ) -> Result<()> {
        let Self { program, liveness, webs, roots, assignment, rewriter } = self;
        program.read(function, flow, machine, options, &mut assignment.occupancy);
        liveness.compute(program, function);
        roots.find(program, liveness, function)?;
        webs.form(program, liveness, function, flow);
        assignment.run(program, webs, function, machine, options)?;
        rewriter.run(program, (webs, roots), assignment, function, machine, options.verify)
    }
}
