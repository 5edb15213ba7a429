//! Weights for the edges that have none, after Ball and Larus, "Branch Prediction for Free".
//!
//! Each block has a *fate*: how usual the best of the ways on from it is. An edge weighs its
//! target's fate, and less if it leaves a loop. Where that tells a branch's edges apart, it decides;
//! where not, the kind of comparison does.

use cranelift_entity::EntityRef;

use crate::flow::Flow;
use crate::graph::Entry;
use crate::{Block, Flags, FloatCondition, Graph, IntCondition, Node, Op, Value};

const USUAL: f32 = 1.0;
/// The fate of a block that calls a cold function.
const COLD: f32 = 1.0 / 16.0;
/// The fate of a block that unwinding enters, or that leaves the function without returning.
const EXCEPTIONAL: f32 = 1e-6;
const UNREACHABLE: f32 = 1e-9;
/// How much less likely it is to leave a loop than to stay in it.
const LOOP_EXIT: f32 = 1.0 / 31.0;
/// The probability of the likelier outcome of a comparison.
const LIKELY: f32 = 0.625;
/// How many loops one edge is seen to leave.
const MAX_LOOPS_LEFT: usize = 8;

/// Guesses branch weights. Its memory is reused.
#[derive(Debug, Default)]
pub struct Predictor {
    fates: Vec<f32>,
    /// For each loop, the best fate among its exits, or zero if it has none.
    loop_fates: Vec<f32>,
}

impl Predictor {
    /// Weighs the edges and cases of each terminator of `graph` whose weights are all zero.
    ///
    /// Leaves `flow` with the graph's control flow and loops; [`Flow::weigh`] adds frequencies.
    pub fn run(&mut self, graph: &mut Graph, flow: &mut Flow) {
        flow.cfg.compute_for(graph);
        flow.find_loops();
        self.fates.clear();
        self.fates.resize(graph.blocks.len(), USUAL);
        self.loop_fates.clear();
        self.loop_fates.resize(flow.loops.len(), 0.0);
        for block in (0..graph.blocks.len()).rev().map(Block::new) {
            self.find_fate(graph, flow, block);
            let edges = graph.edges_from(block);
            if !edges.is_empty() && edges.iter().all(|edge| edge.weight == 0.0) {
                self.weigh(graph, flow, block);
            }
        }
    }

    fn find_fate(&mut self, graph: &Graph, flow: &Flow, block: Block) {
        let mut best = match graph[graph.terminator(block)].op {
            Op::Return | Op::TailCall => USUAL,
            _ => UNREACHABLE,
        };
        for edge in graph.edges_from(block) {
            let fate = self.fate_of_edge(flow, block, edge.target);
            best = best.max(fate);
            for exited in flow.loops_left(block, edge.target).take(MAX_LOOPS_LEFT) {
                self.loop_fates[exited.index()] = self.loop_fates[exited.index()].max(fate);
            }
        }
        for Entry { node, .. } in &graph.entries[graph.blocks[block].nodes.range()] {
            match node.op {
                Op::Call | Op::Invoke | Op::TailCall => match &graph.calls[node.detail as usize] {
                    call if call.no_return => best = EXCEPTIONAL,
                    call if call.cold => best = best.min(COLD),
                    _ => {}
                },
                Op::Landing | Op::Trap => best = EXCEPTIONAL,
                _ => {}
            }
        }
        self.fates[block.index()] = best;
    }

    /// Blocks before `from` are yet to be seen, so an edge that closes a cycle is usual.
    fn fate_of_edge(&self, flow: &Flow, from: Block, to: Block) -> f32 {
        if to <= from {
            return USUAL;
        }
        let fate = self.fates[to.index()];
        match flow.loop_headed_by(to) {
            Some(entered) if self.loop_fates[entered.index()] > 0.0 => {
                fate.min(self.loop_fates[entered.index()].max(EXCEPTIONAL))
            }
            _ => fate,
        }
    }

    fn weigh(&self, graph: &mut Graph, flow: &Flow, block: Block) {
        let span = graph.blocks[block].edges;
        for edge in &mut graph.edges[span.range()] {
            let exits = flow.loop_of(block).is_some_and(|inner| !flow.contains(inner, edge.target));
            let fate = self.fate_of_edge(flow, block, edge.target);
            edge.weight = if exits { fate * LOOP_EXIT } else { fate };
        }
        let terminator = graph[graph.terminator(block)];
        match (terminator.op, graph.edges_from(block)) {
            (Op::Branch, [yes, no])
                if yes.weight == no.weight && !terminator.flags.contains(Flags::UNPREDICTABLE) =>
            {
                let probability = probability_of(graph, terminator.operand(0));
                graph.edges[span.start as usize].weight = probability;
                graph.edges[span.start as usize + 1].weight = 1.0 - probability;
            }
            (Op::Switch | Op::JumpTable, _) => weigh_cases(graph, block, &terminator),
            _ => {}
        }
    }
}

/// Gives each case, and the default, the weight that its edge has; then sums them up for each edge.
fn weigh_cases(graph: &mut Graph, block: Block, terminator: &Node) {
    let edges = &mut graph.edges[graph.blocks[block].edges.range()];
    let cases = &mut graph.case_pool[graph.case_lists[terminator.detail as usize].range()];
    for case in cases.iter_mut() {
        case.weight = edges[case.edge as usize].weight;
    }
    for edge in edges.iter_mut().skip(usize::from(terminator.op == Op::Switch)) {
        edge.weight = 0.0;
    }
    for case in cases.iter() {
        edges[case.edge as usize].weight += case.weight;
    }
}

/// How likely `condition` is to hold, going by its form alone.
fn probability_of(graph: &Graph, condition: Value) -> f32 {
    let node = &graph[condition];
    match node.op {
        Op::Icmp => match is_likely(graph, node) {
            Some(true) => LIKELY,
            Some(false) => 1.0 - LIKELY,
            None => 0.5,
        },
        Op::Fcmp => match node.float_condition() {
            FloatCondition::Oeq | FloatCondition::Ueq => 1.0 - LIKELY,
            FloatCondition::One | FloatCondition::Une => LIKELY,
            FloatCondition::Uno => EXCEPTIONAL,
            FloatCondition::Ord => 1.0 - EXCEPTIONAL,
            _ => 0.5,
        },
        Op::SAddOverflow | Op::SSubOverflow | Op::SMulOverflow | Op::UMulOverflow => COLD,
        Op::MemEqual => 1.0 - LIKELY,
        _ => 0.5,
    }
}

/// Addresses tend to differ, and numbers to be neither zero nor negative, which signal failure.
fn is_likely(graph: &Graph, compare: &Node) -> Option<bool> {
    use IntCondition::*;
    let (left, condition) = (&graph[compare.operand(0)], compare.int_condition());
    let Some(right) = graph.constant(compare.operand(1)) else {
        let may_be_addresses = left.ty == crate::Type::ADDRESS;
        return (may_be_addresses && condition.is_equality()).then_some(condition == Ne);
    };
    let tests_one_bit =
        left.op == Op::And && graph.constant(left.operand(1)).is_some_and(u64::is_power_of_two);
    match (condition, left.ty.sign_extend(right)) {
        _ if tests_one_bit => None,
        (Eq | Sle, -1 | 0) | (Slt, 0 | 1) => Some(false),
        (Ne | Sgt, -1 | 0) | (Sge, 0 | 1) => Some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::build;
    use crate::{Builder, Module, Type};

    fn branch(b: &mut Builder, condition: Value, yes: Block, no: Block) {
        let (yes, no) = (b.edge(yes, &[], 0.0), b.edge(no, &[], 0.0));
        b.branch(condition, yes, no, Flags::empty());
    }

    /// The probability of each edge of a test for zero that skips a loop, and of the loop's own.
    fn predict(ends: [fn(&mut Builder); 2]) -> Vec<f32> {
        let (mut graph, ()) = build(&Module::default(), &[Type::I32], |b, a| {
            let [body, done, skipped] = [(); 3].map(|()| b.new_block());
            let is_zero = b.icmp_const(IntCondition::Eq, a[0], 0);
            branch(b, is_zero, skipped, body);
            b.begin_block(body);
            branch(b, is_zero, body, done);
            for (block, end) in [done, skipped].into_iter().zip(ends) {
                b.begin_block(block);
                end(b);
            }
        });
        let mut flow = Flow::default();
        Predictor::default().run(&mut graph, &mut flow);
        flow.weigh(&graph);
        (0..4).map(|edge| flow.probability(edge)).collect()
    }

    fn returns(b: &mut Builder) {
        b.ret(&[]);
    }

    fn aborts(b: &mut Builder) {
        b.call_runtime("abort", Type::NONE, &[]);
        b.graph.calls.last_mut().unwrap().no_return = true;
        b.unreachable();
    }

    #[test]
    fn loops_repeat_and_zeros_are_rare() {
        assert_eq!(predict([returns, returns]), [0.375, 0.625, 31.0 / 32.0, 1.0 / 32.0]);
    }

    #[test]
    fn a_way_that_does_not_return_is_cold_unless_none_does() {
        assert!(predict([returns, aborts])[0] < 1e-4);
        assert!(predict([aborts, returns])[1] < 1e-4);
        assert_eq!(predict([aborts, aborts])[0], 0.375);
    }
}
