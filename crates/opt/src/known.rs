//! Working out, without building anything, what values come to if some others are given.

use cranelift_entity::EntityRef;
use sedge_dag::{Facts, Flags, Graph, Op, Value, eval};

/// What a value comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known {
    /// An integer of at most 64 bits.
    Constant(u64),
    /// This value of the graph, which is itself if nothing is known.
    Same(Value),
}

impl Known {
    pub fn constant(self) -> Option<u64> {
        match self {
            Self::Constant(bits) => Some(bits),
            Self::Same(_) => None,
        }
    }
}

/// What the values of one graph are supposed to be. Starting afresh takes constant time.
#[derive(Default)]
pub(crate) struct Suppositions {
    entries: Vec<(u64, Known)>,
    stamp: u64,
}

impl Suppositions {
    pub fn reset(&mut self, graph: &Graph) {
        self.stamp += 1;
        if self.entries.len() < graph.value_count() {
            self.entries.resize(graph.value_count(), (0, Known::Constant(0)));
        }
    }

    #[inline]
    pub fn set(&mut self, value: Value, known: Known) {
        self.entries[value.index()] = (self.stamp, known);
    }

    #[inline]
    pub fn get(&self, graph: &Graph, value: Value) -> Known {
        match self.entries[value.index()] {
            (stamp, known) if stamp == self.stamp => known,
            _ => graph.constant(value).map_or(Known::Same(value), Known::Constant),
        }
    }

    /// What is known of the bits of `value`.
    pub fn facts(&self, graph: &Graph, value: Value) -> Facts {
        match self.get(graph, value) {
            Known::Constant(bits) => Facts::from_bits(graph.ty(value), !bits, bits),
            Known::Same(same) => graph.facts(same),
        }
    }

    /// What the node `value` comes to, given its operands.
    pub fn evaluate(&self, graph: &Graph, value: Value) -> Known {
        let (node, operands, unknown) = (&graph[value], graph.operands(value), Known::Same(value));
        if !node.is_shareable() || !(1..=3).contains(&operands.len()) {
            return unknown;
        }
        let constant = |index| self.get(graph, *operands.get(index)?).constant();
        let words = [0, 1, 2].map(constant);
        if node.op == Op::Select {
            return words[0].map_or(unknown, |holds| self.get(graph, operands[2 - holds as usize]));
        }
        if !node.ty.is_word() || !graph.ty(operands[0]).is_word() {
            return unknown;
        }
        let result = match (node.op, words) {
            (Op::Freeze, [word, ..]) => word,
            _ if words[..operands.len()].iter().all(Option::is_some) => {
                let (node, ty) = (node.with_flags(Flags::empty()), graph.ty(operands[0]));
                eval::evaluate_word(&node, ty, words.map(Option::unwrap_or_default)).ok()
            }
            (Op::And | Op::Mul, _) if words.contains(&Some(0)) => Some(0),
            (Op::Or, _) if words.contains(&Some(node.ty.mask())) => Some(node.ty.mask()),
            (Op::Icmp, _) => {
                let [a, b] = [0, 1].map(|index| self.facts(graph, operands[index]));
                a.compare(node.int_condition(), b).map(u64::from)
            }
            _ => None,
        };
        result.map_or(unknown, Known::Constant)
    }

    /// Which edge the `Branch` or `Switch` `terminator` takes, if that is known.
    pub fn way_taken(&self, graph: &Graph, terminator: Value) -> Option<usize> {
        let node = &graph[terminator];
        if !matches!(node.op, Op::Branch | Op::Switch) {
            return None;
        }
        Some(graph.way_taken(node, self.get(graph, node.operand(0)).constant()?))
    }
}
