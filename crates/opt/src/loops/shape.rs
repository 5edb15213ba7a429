//! Unrolling short loops in full, and rotating others so that they test at the bottom.
//!
//! Both only copy blocks, and are right whatever the tests in them give. To unroll is to put as many
//! copies before a loop as it makes rounds; folding then finds that nothing is left to enter it.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Loop;
use sedge_dag::rebuild::{Copier, Survey};
use sedge_dag::{Block, Graph, Op};

use super::{Nest, has_cycle, rounds};
use crate::{Body, Context};

/// The most nodes in a header that is copied.
const MAX_HEADER: usize = 24;
/// The most rounds of a loop that is unrolled, and the most nodes that it may come to.
const MAX_ROUNDS: usize = 17;
const MAX_UNROLLED: usize = 200;
/// How many nodes go when a round is unrolled: the step, the test and the branch.
const OVERHEAD: usize = 3;
/// What a call counts for beyond its node.
const CALL_SIZE: usize = 4;
/// How many levels of loops are unrolled.
const MAX_PASSES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    None,
    Rotate,
    Unroll(usize),
}

/// The memory that the pass reuses.
#[derive(Default)]
pub struct Shaping {
    nest: Nest,
    changes: Vec<Change>,
    /// The blocks of the innermost loops, loop by loop and in the copier's order.
    members: Vec<(Loop, u32, Block)>,
    blocks: Vec<Block>,
    entries: Vec<Block>,
}

/// What the nodes of `block` cost to copy, if they may be.
fn cost_to_copy(graph: &Graph, survey: &Survey, block: Block) -> Option<usize> {
    let ends_simply =
        matches!(graph[graph.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch);
    let costs = survey.live_nodes(graph, block).map(|value| match graph[value].op {
        Op::InlineAsm | Op::Landing => None,
        Op::Call => {
            let call = &graph.calls[graph[value].detail as usize];
            (!call.returns_twice && !call.no_duplicate).then_some(1 + CALL_SIZE)
        }
        Op::LifetimeStart | Op::LifetimeEnd | Op::Project => Some(0),
        _ => Some(1),
    });
    let cost = costs.sum::<Option<usize>>()? + graph.edges_from(block).len().div_ceil(2);
    (ends_simply && graph.blocks[block].label.is_none()).then_some(cost)
}

/// Whether `block` may leave `inner` other than to fail.
fn is_exit(graph: &Graph, survey: &Survey, inner: Loop, block: Block) -> bool {
    let goes_on = |to: Block| graph[graph.terminator(to)].op != Op::Unreachable;
    graph[graph.terminator(block)].op == Op::Branch
        && survey
            .cfg()
            .successors(block)
            .iter()
            .any(|&to| !survey.flow.contains(inner, to) && goes_on(to))
}

fn pays_to_rotate(graph: &Graph, survey: &Survey, inner: Loop) -> bool {
    let (cfg, header) = (survey.cfg(), survey.flow.loops[inner].header);
    let tests_last = |latch: Block| match cfg.predecessors(latch) {
        _ if is_exit(graph, survey, inner, latch) => true,
        &[before] => {
            survey.live_nodes(graph, latch).next().is_none()
                && is_exit(graph, survey, inner, before)
        }
        _ => false,
    };
    let mut latches = cfg.predecessors(header).iter().filter(|&&from| from >= header);
    is_exit(graph, survey, inner, header)
        && !latches.all(|&latch| tests_last(latch))
        && !cfg.successors(header).contains(&header)
        && cost_to_copy(graph, survey, header).is_some_and(|cost| cost <= MAX_HEADER)
}

impl Shaping {
    pub fn run(&mut self, body: &mut Body<'_>) {
        let context = body.context;
        for pass in 0..MAX_PASSES {
            if !has_cycle(body.graph()) || context.info.optimize_size || context.info.minimize_size
            {
                break;
            }
            let (graph, survey) = body.survey_with_loops();
            self.plan(context, graph, survey, pass == 0);
            if self.changes.iter().any(|&change| change != Change::None) {
                body.rebuild(|copier| self.carry_out(copier));
            }
            if !self.changes.iter().any(|change| matches!(change, Change::Unroll(_))) {
                break;
            }
        }
    }

    fn plan(&mut self, context: Context<'_>, graph: &Graph, survey: &Survey, may_rotate: bool) {
        let flow = &survey.flow;
        self.nest.compute(graph, survey);
        self.members.clear();
        for &block in survey.order() {
            let inner = flow
                .loop_of(block)
                .filter(|&it| self.nest[it].is_innermost && self.nest[it].size <= MAX_UNROLLED);
            self.members.extend(inner.map(|inner| (inner, survey.turn(block), block)));
        }
        self.members.sort_unstable();
        self.changes.clear();
        let mut allowance = 2 * graph.input_size + 4 * MAX_UNROLLED;
        for (inner, data) in &flow.loops {
            self.gather(inner);
            let cost = self
                .blocks
                .iter()
                .map(|&block| cost_to_copy(graph, survey, block))
                .sum::<Option<usize>>();
            let rounds = cost.filter(|&cost| cost > 0).and_then(|cost| {
                let limit = (MAX_UNROLLED.min(allowance) / cost.saturating_sub(OVERHEAD).max(1))
                    .min(MAX_ROUNDS);
                // A loop that tests at the top runs its header once more than the rest.
                let last = usize::from(pays_to_rotate(graph, survey, inner));
                Some((rounds::count(graph, survey, inner, &self.blocks, limit + last)?, cost))
            });
            self.changes.push(match rounds {
                _ if !self.nest[inner].is_natural => Change::None,
                Some((rounds, cost)) => {
                    allowance = allowance.saturating_sub(rounds * cost);
                    context.remark(graph, graph.terminator(data.header), || {
                        "unrolled a loop in full".into()
                    });
                    Change::Unroll(rounds)
                }
                None if may_rotate && pays_to_rotate(graph, survey, inner) => Change::Rotate,
                None => Change::None,
            });
        }
    }

    /// Lists the blocks of `inner`, if it is small and innermost.
    fn gather(&mut self, inner: Loop) {
        let members = &self.members[self.members.partition_point(|member| member.0 < inner)..];
        self.blocks.clear();
        self.blocks
            .extend(members.iter().take_while(|member| member.0 == inner).map(|member| member.2));
    }

    fn carry_out(&mut self, copier: &mut Copier<'_, '_>) {
        let flow = &copier.survey.flow;
        let change_at = |changes: &[Change], block| match flow.loop_of(block) {
            Some(inner) => (changes[inner.index()], flow.loops[inner].header == block),
            None => (Change::None, false),
        };
        copier.reshape();
        copier.vary_across_blocks(|block| {
            matches!(
                change_at(&self.changes, block),
                (Change::Unroll(_), _) | (Change::Rotate, true)
            )
        });
        while let Some(block) = copier.next_block() {
            match (change_at(&self.changes, block), flow.loop_of(block)) {
                ((Change::Rotate, true), _) => {
                    copier.copy_block(block);
                    let latch = copier.builder.new_block();
                    copier.redirect(block, latch);
                    copier.begin_copy(block, latch);
                }
                ((Change::Unroll(rounds), true), Some(inner)) => {
                    self.gather(inner);
                    self.peel(copier, rounds);
                }
                _ => {}
            }
            copier.copy_block(block);
        }
    }

    /// Copies the gathered blocks for each of the `rounds`, and begins their header once more.
    fn peel(&mut self, copier: &mut Copier<'_, '_>, rounds: usize) {
        let (header, rest) = (self.blocks[0], &self.blocks[1..]);
        self.entries.clear();
        self.entries.extend(rest.iter().map(|&block| copier.entry(block)));
        for _ in 0..rounds {
            for &block in &self.blocks {
                let copy = copier.builder.new_block();
                copier.redirect(block, copy);
            }
            copier.copy_block(header);
            for &block in rest {
                copier.begin_copy(block, copier.entry(block));
                copier.copy_block(block);
            }
            copier.begin_copy(header, copier.entry(header));
        }
        rest.iter().zip(&self.entries).for_each(|(&block, &entry)| copier.redirect(block, entry));
    }
}
