//! From trees to the graph. This is for the `sedge` crate alone, and is not stable.
//!
//! [`Unit::new`] makes a module's symbols and data. A [`Lowerer`] on each thread then checks one
//! function at a time and builds its graph, in one walk that keeps a stack of tasks.

mod arithmetic;
mod calls;
mod control;
mod debug;
mod runtime;
mod symbols;
mod targets;
mod values;

use std::sync::Arc;

use hashbrown::HashMap;
use sedge_dag::{self as dag, BuilderState, Graph, TargetInfo, Value};

use self::control::Task;
pub use self::symbols::Settings;
use self::targets::{Group, LabelState, Target};
use crate::check::Functions;
use crate::error::{Origin, Result};
use crate::function::{NodeId, Table};
use crate::{Analysis, Function, Label, Module, Symbol};

/// A module whose symbols have been made, each with the number that it has among the trees.
pub struct Unit<'m> {
    module: &'m Module,
    functions: Functions<'m>,
    /// For each symbol that is a function, its index in `functions`.
    bodies: Vec<u32>,
    /// The number that debug information has for each file that a position names.
    files: HashMap<Arc<str>, u32>,
    sign_extends_i32: bool,
}

impl Unit<'_> {
    /// How many nodes the tree of `function` has.
    pub fn size(&self, function: dag::Symbol) -> usize {
        self.function(function).1.nodes.len()
    }

    /// The lines that `function` was parsed from, each with one more than its offset in the text.
    pub fn text_of(&self, function: dag::Symbol) -> Vec<(u32, String)> {
        let function = self.function(function).1;
        let origins = function.nodes.values().map(|node| node.origin).chain([function.origin]);
        let offsets = origins.filter_map(|origin| match origin {
            Origin::Text(offset) => Some(offset),
            _ => None,
        });
        let (first, last) =
            offsets.fold((u32::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
        let lines = function.source.iter().flat_map(|source| source.text.split_inclusive('\n'));
        let placed = lines
            .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len() as u32), line)));
        let own =
            placed.filter(|&(start, line)| start + line.len() as u32 > first && start <= last);
        own.map(|(start, line)| (start + 1, line.trim_end().to_owned())).collect()
    }

    fn function(&self, symbol: dag::Symbol) -> (Symbol, &Function) {
        let (symbol, function) = &self.functions[self.bodies[symbol.as_u32() as usize] as usize];
        (*symbol, function)
    }
}

/// Turns functions into graphs, and keeps its memory from one to the next.
#[derive(Default)]
pub struct Lowerer {
    analysis: Analysis,
    state: State,
    builder: BuilderState,
}

/// The nodes of one value. A `derived` is a managed base and an offset; any other has no second.
#[derive(Clone, Copy)]
struct Parts(Value, Value);

impl From<Value> for Parts {
    fn from(value: Value) -> Self {
        Self(value, Value::NONE)
    }
}

/// The tables of one function.
#[derive(Default)]
struct State {
    /// The value in each of the analysis's places.
    values: Vec<Parts>,
    /// For each variable that is assigned, the graph's variable of each of its parts.
    variables: Table<[Option<dag::Variable>; 2]>,
    labels: Table<LabelState>,
    targets: Vec<Target>,
    groups: Vec<Group>,
    tasks: Vec<Task>,
    /// The handlers of the `try`s around this point, outermost first.
    tries: Vec<Label>,
    description: debug::Description,
}

/// A function that is being lowered. Its methods are spread over this folder by topic.
struct Lowering<'a> {
    unit: &'a Unit<'a>,
    symbol: Symbol,
    function: &'a Function,
    facts: &'a Analysis,
    builder: dag::Builder<'a>,
    state: &'a mut State,
    /// Whether a block is open. If not, nothing leads here, and trees are passed over.
    is_live: bool,
    /// The top of the trap stack. A handler is always pushed on the same stack, so that says all.
    top_trap: Option<Label>,
}

impl Lowerer {
    /// Checks `function`, for [`Lowerer::lower`].
    pub fn check(&mut self, unit: &Unit<'_>, function: dag::Symbol) -> Result<()> {
        let (symbol, function) = unit.function(function);
        self.analysis.run(unit.module, Some(symbol), function)
    }

    /// Builds the graph of `function`, which must be the one last checked.
    pub fn lower(
        &mut self,
        unit: &Unit<'_>,
        module: &dag::Module,
        target: &dyn TargetInfo,
        function: dag::Symbol,
        graph: &mut Graph,
    ) -> Result<()> {
        let ((symbol, function), Self { analysis: facts, state, builder }) =
            (unit.function(function), self);
        state.values.clear();
        state.values.resize(facts.places.len(), Value::NONE.into());
        state.variables.reset(function.variables.len(), [None; 2]);
        state.labels.reset(function.labels.len(), LabelState::default());
        state.targets.clear();
        state.groups.clear();
        state.tasks.clear();
        state.tries.clear();
        let builder = dag::Builder::new(graph, builder, module, target, function.nodes.len());
        let lowering = Lowering {
            unit,
            symbol,
            function,
            facts,
            builder,
            state,
            is_live: true,
            top_trap: None,
        };
        lowering.run().map_err(|error| error.in_function(unit.module.symbol_name(symbol)))
    }
}

impl Lowering<'_> {
    fn fail<T>(&self, node: NodeId, message: impl std::fmt::Display) -> Result<T> {
        Err(self.function.error(node, message))
    }
}

impl Symbol {
    fn lowered(self) -> dag::Symbol {
        dag::Symbol::from_u32(self.0)
    }
}
