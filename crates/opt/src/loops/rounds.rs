//! How many rounds a short loop makes, found by running its counters.

use sedge_dag::flow::Loop;
use sedge_dag::rebuild::Survey;
use sedge_dag::{Base, Block, Flags, Graph, Op, Type, Value, eval};
use smallvec::SmallVec;

use super::edges_to;

/// How deep the computation of a counter or a test may be.
const MAX_DEPTH: u32 = 5;
const MAX_PARAMS: usize = 32;
const MAX_TESTS: usize = 4;

/// A number, or an address at that distance from a base that the loop does not change.
type Known = (Option<Base>, u64);

struct Round<'a> {
    graph: &'a Graph,
    header: Block,
    params: SmallVec<[Option<Known>; 8]>,
}

impl Round<'_> {
    fn evaluate(&self, value: Value, depth: u32) -> Option<Known> {
        let (graph, node) = (self.graph, &self.graph[value]);
        match graph.home(value) {
            _ if node.op == Op::Const => return Some((None, node.bits())),
            Some(home) if home == self.header && node.op == Op::Param => {
                return self.params[node.detail as usize];
            }
            Some(home) if home >= self.header => {}
            _ => {
                let (base, offset) = graph.base_and_offset(value);
                return (node.ty == Type::ADDRESS).then_some((Some(base), offset as u64));
            }
        }
        let operands = graph.operands(value);
        let first_type = graph.ty(*operands.first()?);
        let is_simple = node.is_shareable()
            && operands.len() <= 3
            && !matches!(node.op, Op::Intrinsic | Op::Freeze);
        if !is_simple || !node.ty.is_word() || !first_type.is_word() {
            return None;
        }
        let mut known = [(None, 0); 3];
        for (known, &operand) in known.iter_mut().zip(operands) {
            *known = self.evaluate(operand, depth.checked_sub(1)?)?;
        }
        let base = match (node.op, known.map(|it| it.0)) {
            (_, [None, None, None]) => None,
            (Op::Add, [base, None, _]) => base,
            (Op::Icmp, [a, b, _]) if a == b && node.int_condition().is_equality() => None,
            _ => return None,
        };
        let node = node.with_flags(Flags::empty());
        Some((base, eval::evaluate_word(&node, first_type, known.map(|it| it.1)).ok()?))
    }
}

/// How often the header of `inner`, whose blocks are `members`, runs at most; if that is no more
/// than `limit`.
pub(super) fn count(
    graph: &Graph,
    survey: &Survey,
    inner: Loop,
    members: &[Block],
    limit: usize,
) -> Option<usize> {
    let (flow, header) = (&survey.flow, survey.flow.loops[inner].header);
    let [(_, entry), (latch, back)] =
        edges_to(graph, survey, header)?.collect::<SmallVec<[_; 4]>>()[..]
    else {
        return None;
    };
    if entry.arguments.len() > MAX_PARAMS {
        return None;
    }
    let tests = members.iter().filter_map(|&block| {
        let branch = Some(&graph[graph.terminator(block)]).filter(|node| node.op == Op::Branch)?;
        let exit =
            graph.edges_from(block).iter().position(|edge| !flow.contains(inner, edge.target))?;
        survey.cfg().dominates(block, latch).then_some((branch.operand(0), u64::from(exit == 0)))
    });
    let mut round = Round { graph, header, params: SmallVec::new() };
    round.params = graph.arguments(entry).iter().map(|&it| round.evaluate(it, 0)).collect();
    let tests: SmallVec<[_; MAX_TESTS]> =
        tests.filter(|test| round.evaluate(test.0, MAX_DEPTH).is_some()).take(MAX_TESTS).collect();
    for count in (1..=limit).take_while(|_| !tests.is_empty()) {
        if tests
            .iter()
            .any(|&(test, leaves)| round.evaluate(test, MAX_DEPTH) == Some((None, leaves)))
        {
            return Some(count);
        }
        let next = graph.arguments(back).iter().zip(&round.params);
        round.params =
            next.map(|(&it, known)| known.and_then(|_| round.evaluate(it, MAX_DEPTH))).collect();
    }
    None
}
