//! Checks that a graph keeps its invariants. A failure is a bug in whatever made the graph.

mod typing;

use cranelift_entity::EntityRef;
pub use typing::has_valid_types;

use crate::cfg::Cfg;
use crate::{Block, Error, Graph, Module, Op, Result, TargetInfo, Type, Uses, Value};

/// The invariant that is broken, if any.
type Check = std::result::Result<(), &'static str>;

fn require(holds: bool, invariant: &'static str) -> Check {
    if holds { Ok(()) } else { Err(invariant) }
}

/// Checks the finished `graph`; and, given a target, that it can select every live node.
pub fn verify(graph: &Graph, module: &Module, legal_for: Option<&dyn TargetInfo>) -> Result<()> {
    let in_block = |block: Block| move |problem| Error::Internal(format!("{block}: {problem}"));
    let at_node = |value: Value| {
        move |problem| {
            Error::Internal(format!("`{}`: {problem}", graph.display_node(module, value)))
        }
    };
    for value in graph.values() {
        if graph.operands(value).iter().any(|&operand| operand >= value) {
            let name = graph[value].op.name();
            return Err(Error::Internal(format!("{value} ({name}) comes before its operand")));
        }
    }
    for block in graph.blocks.keys() {
        check_extent(graph, block).map_err(in_block(block))?;
    }
    let mut verifier = Verifier { graph, cfg: Cfg::default() };
    verifier.cfg.compute_for(graph);
    for block in graph.blocks.keys() {
        verifier.check_entrances(block).map_err(in_block(block))?;
    }
    for value in graph.values() {
        typing::check(graph, module, value, legal_for.is_some()).map_err(at_node(value))?;
        verifier.check_place(value).map_err(at_node(value))?;
    }
    for block in graph.blocks.keys() {
        verifier.check_edges(block).map_err(at_node(graph.terminator(block)))?;
    }
    if let Some(target) = legal_for {
        let mut uses = Uses::default();
        uses.compute(graph);
        for value in graph.values().filter(|&value| uses.is_live(value)) {
            require(is_legal(graph, target, value), "is not legal").map_err(at_node(value))?;
        }
    }
    Ok(())
}

fn check_extent(graph: &Graph, block: Block) -> Check {
    let span = graph.blocks[block].nodes;
    require(span.start < span.end, "has no terminator")?;
    for value in graph.block_values(block) {
        require(graph.home(value) == Some(block), "holds a node of another block")?;
        let is_last = value == graph.terminator(block);
        require(graph[value].op.is_terminator() == is_last, "must end at its one terminator")?;
    }
    let are_params = graph.params(block).all(|param| graph[param].op == Op::Param);
    require(are_params, "must open with its parameters")?;
    let targets_exist = graph.edges_from(block).iter().all(|e| graph.blocks.is_valid(e.target));
    require(targets_exist, "has an edge to no block")
}

fn is_legal(graph: &Graph, target: &dyn TargetInfo, value: Value) -> bool {
    let node = &graph[value];
    let operand = graph.operands(value).first().map_or(Type::NONE, |&first| graph.ty(first));
    match node.op {
        // A constant may be only a lane of another, or a part of an instruction.
        Op::Const | Op::FloatConst | Op::Undef => true,
        Op::Switch => false,
        op if op.is_terminator() || op.has_projections() && node.ty == Type::NONE => true,
        Op::Argument | Op::Param | Op::Project => target.is_legal_type(node.ty),
        _ if graph.home(value).is_none() => target.is_legal_type(node.ty),
        op => target.is_legal(op, node.ty, operand),
    }
}

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: Cfg,
}

impl Verifier<'_> {
    fn check_entrances(&self, block: Block) -> Check {
        let sources = self.cfg.predecessors(block);
        if block == Block::ENTRY {
            return require(sources.is_empty(), "is the entry, but an edge leads to it");
        }
        require(sources.first().is_some_and(|&first| first < block), "follows no predecessor")?;
        let is_indirect = |&source: &Block| self.ending(source) == Op::IndirectBranch;
        if sources.iter().any(is_indirect) {
            require(sources.iter().all(is_indirect), "is entered both directly and indirectly")?;
        }
        Ok(())
    }

    fn ending(&self, block: Block) -> Op {
        self.graph[self.graph.terminator(block)].op
    }

    fn is_available(&self, value: Value, block: Block) -> bool {
        value <= self.graph.terminator(block)
            && self.graph.home(value).is_none_or(|home| self.cfg.dominates(home, block))
    }

    /// The node before `value` in its block, parameters aside.
    fn previous(&self, value: Value, block: Block) -> Option<Value> {
        let data = &self.graph.blocks[block];
        let before = (data.nodes.start + data.param_count..value.as_u32()).map(Value::from_u32);
        before.rev().find(|&earlier| self.graph.home(earlier).is_some())
    }

    fn check_place(&self, value: Value) -> Check {
        let (graph, node) = (self.graph, &self.graph[value]);
        let Some(block) = graph.home(value) else { return Ok(()) };
        let data = &graph.blocks[block];
        require(data.nodes.range().contains(&value.index()), "stands outside its block")?;
        let are_available = graph.operands(value).iter().all(|&v| self.is_available(v, block));
        require(are_available, "an operand does not dominate it")?;
        match node.op {
            Op::Param => {
                let is_in_place = data.nodes.start + node.detail == value.as_u32();
                require(is_in_place && node.detail < data.param_count, "must open its block")
            }
            Op::Argument => {
                let opens = self.previous(value, block).is_none_or(|v| graph[v].op == Op::Argument);
                require(block == Block::ENTRY && opens, "must open the entry block")
            }
            Op::Landing => require(self.previous(value, block).is_none(), "must open its block"),
            Op::Project => {
                let whole = node.operand(0);
                let follows = match self.previous(value, block) {
                    Some(earlier) if graph[earlier].op == Op::Project => {
                        graph[earlier].operand(0) == whole
                    }
                    Some(earlier) => earlier == whole,
                    None => {
                        matches!(self.cfg.predecessors(block), &[from] if graph.terminator(from) == whole)
                    }
                };
                require(follows, "must follow its node at once")
            }
            _ => Ok(()),
        }
    }

    fn check_edges(&self, block: Block) -> Check {
        let graph = self.graph;
        let (node, edges) = (&graph[graph.terminator(block)], graph.edges_from(block));
        let has_right_count = match node.op {
            Op::Jump => edges.len() == 1,
            Op::Branch | Op::Invoke => edges.len() == 2,
            Op::Switch | Op::JumpTable => {
                !edges.is_empty()
                    && graph.cases(node).iter().all(|c| (c.edge as usize) < edges.len())
            }
            Op::AsmGoto => !edges.is_empty(),
            Op::IndirectBranch => true,
            _ => edges.is_empty(),
        };
        require(has_right_count, "has the wrong number of edges")?;
        for (index, edge) in edges.iter().enumerate() {
            let arguments = graph.arguments(edge);
            let are_available = arguments.iter().all(|&value| self.is_available(value, block));
            require(are_available, "an argument does not dominate its edge")?;
            let param_types = graph.params(edge.target).map(|param| graph.ty(param));
            let types_agree = param_types.eq(arguments.iter().map(|&value| graph.ty(value)));
            require(types_agree, "an edge's arguments do not suit its target's parameters")?;
            require(edge.weight.is_finite() && edge.weight >= 0.0, "an edge has no proper weight")?;
            let first = graph.block_values(edge.target).nth(arguments.len());
            let lands = first.is_some_and(|first| graph[first].op == Op::Landing);
            let unwinds = node.op == Op::Invoke && index == 1;
            require(lands == unwinds, "a landing pad is entered by unwinding, and only so")?;
            if matches!(node.op, Op::Invoke | Op::AsmGoto) && !unwinds {
                let is_private = self.cfg.predecessors(edge.target).len() == 1;
                require(is_private, "a target that holds its results has another predecessor")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Narrow, build};
    use crate::{Builder, Flags, Node};

    fn complaint(ty: Type, fill: impl FnOnce(&mut Builder, Value)) -> String {
        let module = Module::default();
        let (graph, ()) = build(&module, &[ty], |b, a| {
            fill(b, a[0]);
            b.unreachable();
        });
        verify(&graph, &module, None)
            .and(verify(&graph, &module, Some(&Narrow)))
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn wrong_types_are_named() {
        let found =
            complaint(Type::I32, |b, a| _ = b.add_as_is(Node::new(Op::ZExt, Type::I8, &[a])));
        assert_eq!(found, "internal error: `v1: i8 = zext v0`: its types are wrong");
    }

    #[test]
    fn a_use_must_be_dominated() {
        let found = complaint(Type::I1, |b, a| {
            let (side, join) = (b.new_block(), b.new_block());
            let (yes, no) = (b.edge(side, &[], 0.0), b.edge(join, &[], 0.0));
            b.branch(a, yes, no, Flags::empty());
            b.begin_block(side);
            let local = b.not(a);
            b.jump(join, &[]);
            b.begin_block(join);
            b.unary(Op::Freeze, local);
        });
        assert!(found.ends_with("an operand does not dominate it"), "{found}");
    }

    #[test]
    fn an_edge_must_suit_its_target() {
        let found = complaint(Type::I32, |b, a| {
            let next = b.new_block();
            b.jump(next, &[a]);
            b.begin_block(next);
            b.param(Type::I64);
        });
        assert!(found.ends_with("do not suit its target's parameters"), "{found}");
    }

    #[test]
    fn live_nodes_must_be_legal() {
        let found = complaint(Type::I32, |b, a| {
            let turned = b.binary(Op::Rotl, a, a);
            b.call_runtime("f", Type::NONE, &[turned]);
        });
        assert!(found.ends_with("rotl v0, v0`: is not legal"), "{found}");
    }
}
