//! Vectors of which only the total of the lanes is used, as a vectorized sum's accumulator is.
//!
//! Such a vector may be replaced by any other with the same total. That lets a target multiply or
//! subtract narrow lanes and add up their neighbours in one instruction, without widening them.

use cranelift_entity::EntityRef;
use sedge_dag::{Facts, Graph, Node, Op, Type, Uses, Value};

use super::Walk;
use crate::legalize::Term;
use crate::legalize::vector::{self, Summand};

/// Which values are needed lane by lane. It is empty until first asked, and its memory is reused.
#[derive(Default)]
pub(super) struct Totals {
    lanes_matter: Vec<bool>,
    /// Each vector parameter with each of its arguments, sorted.
    passed: Vec<(Value, Value)>,
    pending: Vec<Value>,
}

impl Totals {
    pub(super) fn reset(&mut self) {
        self.lanes_matter.clear();
    }

    /// Whether `value` reaches nothing but sums of all lanes, through additions and parameters.
    fn is_only_summed(&mut self, graph: &Graph, uses: &Uses, value: Value) -> bool {
        if self.lanes_matter.is_empty() {
            self.find_direct_uses(graph, uses);
            self.spread_to_inputs(graph);
        }
        !self.lanes_matter[value.index()]
    }

    fn find_direct_uses(&mut self, graph: &Graph, uses: &Uses) {
        for value in (0..graph.value_count()).map(Value::new).filter(|&value| uses.is_live(value)) {
            let node = &graph[value];
            match node.op {
                // Flags and assumed facts speak of each lane.
                Op::Add if node.flags.is_empty() => {}
                Op::Param if graph.facts(value) != Facts::unknown(node.ty) => {
                    self.pending.push(value);
                }
                Op::Reduce if Op::ALL[node.detail as usize] == Op::Add => {}
                _ => self.pending.extend_from_slice(graph.operands(value)),
            }
        }
    }

    fn spread_to_inputs(&mut self, graph: &Graph) {
        self.passed.clear();
        for edge in graph.edges.iter().filter(|edge| !edge.arguments.is_empty()) {
            let pairs = graph.params(edge.target).zip(graph.arguments(edge).iter().copied());
            self.passed.extend(pairs.filter(|&(param, _)| graph.ty(param).is_vector()));
        }
        self.passed.sort_unstable();
        self.lanes_matter.resize(graph.value_count(), false);
        while let Some(value) = self.pending.pop() {
            if !graph.ty(value).is_vector()
                || std::mem::replace(&mut self.lanes_matter[value.index()], true)
            {
                continue;
            }
            self.pending.extend_from_slice(graph.operands(value));
            let first = self.passed.partition_point(|&(param, _)| param < value);
            let incoming = self.passed[first..].iter().take_while(|&&(param, _)| param == value);
            self.pending.extend(incoming.map(|&(_, argument)| argument));
        }
    }
}

impl Walk<'_, '_> {
    /// A cheaper vector with the same total as `value`, if that is all that its users need.
    #[inline(never)]
    pub(super) fn with_same_total(&mut self, value: Value, node: &Node) -> Option<Term> {
        let (summand, extensions) = summand(self.old, node)?;
        if !self.state.totals.is_only_summed(self.old, &self.state.uses, value) {
            return None;
        }
        let narrow = summand.element().by(node.ty.lanes());
        let [a, b] = extensions.map(|extension| {
            let source = self.term(extension.operand(0));
            if source.ty == narrow {
                source
            } else {
                self.rebuild.convert(extension.op, narrow, source)
            }
        });
        vector::partial_sums(self.rebuild, summand, node.ty, a, b)
    }
}

/// What `node` computes from narrow lanes, and the two nodes that extend those.
fn summand<'a>(graph: &'a Graph, node: &'a Node) -> Option<(Summand, [&'a Node; 2])> {
    if node.ty.element() != Type::I32 || node.ty.lanes() < 4 {
        return None;
    }
    let (summand, pair) = match node.op {
        Op::Mul => (Summand::Product, node),
        Op::Abs if graph[node.operand(0)].op == Op::Sub => {
            (Summand::Distance, &graph[node.operand(0)])
        }
        _ => return None,
    };
    let extensions = [0, 1].map(|index| &graph[pair.operand(index)]);
    let fits = |extension: &&Node| {
        let source = || graph.ty(extension.operand(0)).element();
        match (extension.op, summand) {
            (Op::ZExt, _) => source() == Type::I8,
            (Op::SExt, Summand::Product) => matches!(source(), Type::I8 | Type::I16),
            _ => false,
        }
    };
    extensions.iter().all(fits).then_some((summand, extensions))
}
