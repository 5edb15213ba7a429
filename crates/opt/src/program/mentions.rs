//! Which symbols a function or a variable mentions, and what it does with them.

use cranelift_entity::EntityRef;
use sedge_dag::module::{Data, Definition};
use sedge_dag::rebuild::Survey;
use sedge_dag::{Graph, Module, Op, Symbol, Value};

/// One use of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mention {
    pub symbol: Symbol,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Call,
    /// It is, or is part of, the address of plain reads and nothing else.
    Read,
    Other,
}

/// The mentions in the live nodes of `graph`, in order. Only calls are listed more than once.
pub(super) fn in_graph(graph: &Graph, survey: &Survey) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut mention = |symbol, purpose| mentions.push(Mention { symbol, purpose });
    // Going backwards, whether each value has served as more than the address of a read.
    let mut is_exposed = vec![false; graph.value_count()];
    for edge in &graph.edges {
        for (argument, param) in graph.arguments(edge).iter().zip(graph.params(edge.target)) {
            is_exposed[argument.index()] |= survey.uses.is_live(param);
        }
    }
    for value in survey.live_values(graph).rev() {
        let (node, operands) = (&graph[value], graph.operands(value));
        let mut expose = |operands: &[Value]| {
            operands.iter().for_each(|operand| is_exposed[operand.index()] = true)
        };
        match node.op {
            Op::Load if node.access().is_plain() => {}
            Op::MemCopy | Op::MemMove if node.access().is_plain() => {
                expose(&[operands[0], operands[2]])
            }
            Op::Call | Op::Invoke | Op::TailCall
                if let Some(callee) = super::direct_callee(graph, node) =>
            {
                mention(callee, Purpose::Call);
                expose(&operands[1..]);
            }
            Op::ThreadLocal => mention(node.symbol(), Purpose::Other),
            Op::Symbol | Op::Add => {
                let is_exposed_itself = is_exposed[value.index()];
                if node.op == Op::Symbol {
                    mention(
                        node.symbol(),
                        if is_exposed_itself { Purpose::Other } else { Purpose::Read },
                    );
                }
                operands
                    .iter()
                    .for_each(|operand| is_exposed[operand.index()] |= is_exposed_itself);
            }
            _ => expose(operands),
        }
    }
    graph.exception_types.iter().flatten().for_each(|&ty| mention(ty, Purpose::Other));
    mentions.sort_unstable();
    mentions.dedup_by(|a, b| a == b && a.purpose != Purpose::Call);
    mentions
}

/// Visits what the definition of `symbol` mentions outside any body.
pub(super) fn in_definition(module: &Module, symbol: Symbol, mut visit: impl FnMut(Symbol)) {
    fn in_data(data: &Data) -> impl Iterator<Item = Symbol> {
        data.references
            .iter()
            .flat_map(|reference| reference.base.into_iter().chain([reference.target]))
    }
    let data = &module.symbols[symbol];
    data.associated.into_iter().for_each(&mut visit);
    match &data.definition {
        Definition::Elsewhere => {}
        Definition::Function(info) => {
            info.personality.iter().chain(&info.labels).copied().for_each(&mut visit);
            info.prefix.iter().chain(&info.prologue).flat_map(in_data).for_each(visit);
        }
        Definition::Variable { contents, .. } => in_data(contents).for_each(visit),
        &Definition::Alias { target: other, .. }
        | &Definition::Indirect { resolver: other }
        | &Definition::Label { function: other } => visit(other),
    }
}
