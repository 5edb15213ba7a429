//! The module as a whole: which functions are needed, in which order they are optimized, and what
//! their callers may know of them.
//!
//! Functions are first read, from those that others can see, and tidied. They are then optimized in
//! waves, callees before callers. A function sees only what earlier waves left here.

mod mentions;
mod reach;

use std::sync::{Mutex, PoisonError};

use cranelift_entity::EntityRef;
use sedge_dag::module::Definition;
use sedge_dag::{Graph, Module, Node, Op, Symbol};

use crate::Body;
use mentions::{Mention, Purpose};
use reach::Reach;

/// What is known across functions, and the graphs that wait for their next stage.
#[derive(Default)]
pub struct Program {
    entries: Vec<Entry>,
    reach: Reach,
}

#[derive(Default)]
struct Entry {
    graph: Mutex<Option<Box<Graph>>>,
    mentions: Vec<Mention>,
    size: usize,
    /// How many times the functions that are still needed mention it.
    mention_count: u32,
    /// How many of those are calls.
    call_count: u32,
}

/// What the program keeps of a function after a stage.
pub struct Summary {
    graph: Box<Graph>,
    mentions: Vec<Mention>,
}

impl Summary {
    pub fn new(body: &mut Body<'_>) -> Self {
        let (graph, survey) = body.survey();
        Self { graph: Box::new(graph.clone()), mentions: mentions::in_graph(graph, survey) }
    }
}

/// The function that the `Call`, `Invoke` or `TailCall` names.
pub(crate) fn direct_callee(graph: &Graph, call: &Node) -> Option<Symbol> {
    let callee = &graph[graph.operands_of(call)[0]];
    (callee.op == Op::Symbol && callee.bits() == 0).then(|| callee.symbol())
}

impl Program {
    pub fn new(module: &Module) -> Self {
        Self {
            entries: module.symbols.keys().map(|_| Entry::default()).collect(),
            reach: Reach::new(module),
        }
    }

    /// The functions that have been found to be needed since this was last asked.
    pub fn take_unread(&mut self, module: &Module) -> Vec<Symbol> {
        let mut functions =
            Vec::from_iter(std::iter::from_fn(|| self.reach.next_function(module, true)));
        functions.sort_unstable();
        functions
    }

    /// Keeps `function` for its next stage.
    pub fn put(&mut self, function: Symbol, summary: Summary) {
        for &Mention { symbol, purpose } in &summary.mentions {
            match purpose {
                Purpose::Other => self.reach.expose(symbol),
                _ => self.reach.add(symbol),
            }
            let entry = &mut self.entries[symbol.index()];
            entry.mention_count += 1;
            entry.call_count += u32::from(purpose == Purpose::Call);
        }
        let entry = &mut self.entries[function.index()];
        entry.size = summary.graph.value_count();
        entry.graph = Mutex::new(Some(summary.graph));
        let outdated = std::mem::replace(&mut entry.mentions, summary.mentions);
        for Mention { symbol, purpose } in outdated {
            let entry = &mut self.entries[symbol.index()];
            entry.mention_count -= 1;
            entry.call_count -= u32::from(purpose == Purpose::Call);
        }
    }

    /// Moves the graph of `function` into `graph`.
    pub fn take(&self, function: Symbol, graph: &mut Graph) {
        let mut kept =
            self.entries[function.index()].graph.lock().unwrap_or_else(PoisonError::into_inner);
        *graph = *kept.take().expect("a function's graph is taken once for each stage");
    }

    /// A measure of the work of the next stage of `function`.
    pub fn size(&self, function: Symbol) -> usize {
        self.entries[function.index()].size
    }

    /// Once all that is needed is read: marks the variables that nothing writes as constant, and
    /// gives the waves in which to optimize the functions.
    pub fn plan(&mut self, module: &mut Module) -> Vec<Vec<Symbol>> {
        for (symbol, data) in module.symbols.iter_mut() {
            let is_only_read = data.is_internal()
                && data.section.is_none()
                && !self.reach.is_exposed(symbol)
                && self.entries[symbol.index()].call_count == 0;
            if let Definition::Variable { is_constant, .. } = &mut data.definition {
                *is_constant |= is_only_read;
            }
        }
        self.waves(module)
    }

    /// A function comes after those that it mentions, except where that would close a cycle.
    fn waves(&self, module: &Module) -> Vec<Vec<Symbol>> {
        const UNSEEN: u32 = u32::MAX;
        // One more than the wave of each function, or zero while the search is within it.
        let mut heights = vec![UNSEEN; self.entries.len()];
        let is_read = |symbol| self.reach.is_reached(symbol) && module.function(symbol).is_some();
        let (mut waves, mut open) = (Vec::<Vec<Symbol>>::new(), Vec::new());
        for root in module.symbols.keys().filter(|&symbol| is_read(symbol)) {
            open.extend((heights[root.index()] == UNSEEN).then_some((root, 0)));
            while let Some((function, searched)) = open.pop() {
                heights[function.index()] = 0;
                let mentions = &self.entries[function.index()].mentions;
                let is_new =
                    |it: &Mention| heights[it.symbol.index()] == UNSEEN && is_read(it.symbol);
                if let Some(found) = mentions[searched..].iter().position(is_new) {
                    open.extend([
                        (function, searched + found + 1),
                        (mentions[searched + found].symbol, 0),
                    ]);
                    continue;
                }
                let below = mentions.iter().map(|it| heights[it.symbol.index()]);
                let wave = below.filter(|&height| height != UNSEEN).max().unwrap_or(0) as usize;
                heights[function.index()] = wave as u32 + 1;
                waves.resize_with(waves.len().max(wave + 1), Vec::new);
                waves[wave].push(function);
            }
        }
        waves.iter_mut().for_each(|wave| wave.sort_unstable());
        waves
    }

    /// Once all waves are done: takes out of `module` the definitions that are no longer needed.
    pub fn prune(&mut self, module: &mut Module) {
        let mut reach = Reach::new(module);
        while let Some(function) = reach.next_function(module, false) {
            self.entries[function.index()].mentions.iter().for_each(|it| reach.add(it.symbol));
        }
        for (symbol, data) in module.symbols.iter_mut() {
            if !reach.is_reached(symbol) || data.freedom.is_borrowed {
                (data.definition, data.comdat, data.associated) =
                    (Definition::Elsewhere, None, None);
                self.entries[symbol.index()] = Entry::default();
            }
        }
    }
}
