//! Folding what is constant, and dropping what is dead.

use sedge_dag::rebuild::Survey;
use sedge_dag::{Block, Graph, Op, Value};

use crate::{Body, Context, fold};

/// How many rebuilds in a row may each find something that the last one made possible.
const MAX_ROUNDS: usize = 3;

/// Rebuilds a function while that would change it.
#[derive(Default)]
pub struct Simplifier {
    settled_generation: u64,
}

impl Simplifier {
    pub fn run(&mut self, body: &mut Body<'_>) {
        for _ in 0..MAX_ROUNDS {
            if self.settled_generation == body.generation() {
                return;
            }
            let (context, (graph, survey)) = (body.context, body.survey());
            if !survey.order().iter().any(|&block| has_work(context, graph, survey, block)) {
                self.settled_generation = body.generation();
                return;
            }
            body.rebuild(|copier| {
                while let Some(block) = copier.next_block() {
                    copier.live_nodes(block).for_each(|value| fold::node(copier, context, value));
                    fold::terminator(copier, context, block);
                }
            });
        }
    }
}

/// Whether a rebuild would fold something in `block`, or merge it with the next.
fn has_work(context: Context<'_>, graph: &Graph, survey: &Survey, block: Block) -> bool {
    let terminator = graph.terminator(block);
    let is_constant = |value: Value| matches!(graph[value].op, Op::Const | Op::Undef);
    let is_needless = match (graph[terminator].op, graph.edges_from(block)) {
        (Op::Branch | Op::Switch, _) => is_constant(graph[terminator].operand(0)),
        (Op::Jump, [edge]) => {
            survey.cfg().predecessors(edge.target).len() == 1
                && graph.blocks[edge.target].label.is_none()
        }
        _ => false,
    };
    let is_fixed = |param| survey.uses.is_live(param) && !survey.is_renewed(param);
    let has_fixed_param = survey.is_header(block)
        && survey.cfg().predecessors(block).iter().filter(|&&from| from < block).count() == 1
        && graph.params(block).any(is_fixed);
    let mut nodes = survey.live_nodes(graph, block).chain([terminator]);
    is_needless || has_fixed_param || nodes.any(|value| fold::applies(context, graph, value))
}
