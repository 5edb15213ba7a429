//! The module as a whole: which functions are needed, in which order they are optimized, and what
//! their callers may know of them.
//!
//! Functions are first read, from those that others can see, and tidied. They are then optimized in
//! waves, callees before callers. A function sees only what earlier waves left here, and is dropped
//! as soon as its last call has been inlined.

mod inference;
mod mentions;
mod reach;
mod template;
mod waves;

use std::sync::{Mutex, OnceLock, PoisonError};

use cranelift_entity::EntityRef;
use sedge_dag::module::Definition;
use sedge_dag::{Graph, Module, Node, Op, Symbol};

use crate::Body;
use crate::inline::Profile;
use inference::Inferred;
use mentions::{Mention, Purpose};
use reach::Reach;
pub(crate) use template::Template;

/// What is known across functions, and the graphs that wait for their next stage.
#[derive(Default)]
pub struct Program {
    entries: Vec<Entry>,
    reach: Reach,
}

#[derive(Default)]
struct Entry {
    /// The graph that waits for a stage. Between optimizing and pruning it is in `optimized`.
    graph: Mutex<Option<Box<Graph>>>,
    optimized: Option<Box<Optimized>>,
    mentions: Vec<Mention>,
    size: usize,
    /// How many times the functions that are still needed mention it.
    mention_count: u32,
    /// How many of those are calls.
    call_count: u32,
    may_recurse: bool,
}

struct Optimized {
    template: Template,
    inferred: Option<Inferred>,
}

/// What the program keeps of a function after a stage.
pub struct Summary {
    kept: Kept,
    mentions: Vec<Mention>,
}

enum Kept {
    Tidied(Box<Graph>),
    Optimized(Box<Optimized>),
}

impl Summary {
    /// For a function that is yet to be optimized.
    pub fn tidied(body: &mut Body<'_>) -> Self {
        let (graph, survey) = body.survey();
        let mentions = mentions::in_graph(graph, survey);
        Self { kept: Kept::Tidied(Box::new(body.put_away())), mentions }
    }

    /// For one that its callers may now look into.
    pub fn optimized(body: &mut Body<'_>) -> Self {
        let (context, personality, depth) = (body.context, body.personality(), body.depth());
        let (graph, survey) = body.survey();
        let (profile, copying) = (Profile::new(context, graph, survey), OnceLock::new());
        let inferred = inference::infer(context, graph, survey);
        let mentions = mentions::in_graph(graph, survey);
        let template = Template { graph: body.put_away(), personality, profile, depth, copying };
        Self { kept: Kept::Optimized(Box::new(Optimized { template, inferred })), mentions }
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
    pub fn put(&mut self, module: &mut Module, function: Symbol, summary: Summary) {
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
        match summary.kept {
            Kept::Tidied(graph) => {
                (entry.size, entry.graph) = (graph.value_count(), Mutex::new(Some(graph)));
            }
            Kept::Optimized(optimized) => {
                if let Definition::Function(info) = &mut module.symbols[function].definition {
                    info.personality = optimized.template.personality;
                }
                entry.size = optimized.template.graph.value_count();
                entry.optimized = Some(optimized);
            }
        }
        let outdated = std::mem::replace(&mut entry.mentions, summary.mentions);
        self.withdraw(module, outdated);
    }

    /// Takes `mentions` back, and drops the optimized functions that this leaves with none.
    fn withdraw(&mut self, module: &Module, mut mentions: Vec<Mention>) {
        while let Some(Mention { symbol, purpose }) = mentions.pop() {
            let (entry, data) = (&mut self.entries[symbol.index()], &module.symbols[symbol]);
            entry.mention_count -= 1;
            entry.call_count -= u32::from(purpose == Purpose::Call);
            let is_unused = entry.mention_count == 0 && !self.reach.is_exposed(symbol);
            if is_unused && self.reach.stands_alone(data) && entry.optimized.take().is_some() {
                mentions.append(&mut entry.mentions);
            }
        }
    }

    /// The graph of `function`, for its next stage.
    pub fn take(&self, function: Symbol) -> Graph {
        let mut kept =
            self.entries[function.index()].graph.lock().unwrap_or_else(PoisonError::into_inner);
        *kept.take().expect("a function's graph is taken once for each stage")
    }

    /// A measure of the work of the next stage of `function`.
    pub fn size(&self, function: Symbol) -> usize {
        self.entries[function.index()].size
    }

    /// The body of `function`, if an earlier wave has optimized it.
    pub(crate) fn template(&self, function: Symbol) -> Option<&Template> {
        Some(&self.entries[function.index()].optimized.as_ref()?.template)
    }

    /// What was inferred of the callee of `call`, if the call matches its signature.
    pub(crate) fn inferred(&self, graph: &Graph, call: &Node) -> Option<&Inferred> {
        let optimized = self.entries[direct_callee(graph, call)?.index()].optimized.as_ref()?;
        let site = &graph.calls[call.detail as usize];
        optimized.inferred.as_ref().filter(|it| it.signature == site.signature)
    }

    /// Whether the module shows a way from `function` back to itself.
    pub(crate) fn may_recurse(&self, function: Symbol) -> bool {
        self.entries[function.index()].may_recurse
    }

    /// Whether `callee` is mentioned only by one call, and goes away if that does.
    pub(crate) fn is_called_once(&self, module: &Module, callee: Symbol) -> bool {
        let entry = &self.entries[callee.index()];
        module.symbols[callee].is_internal()
            && !self.reach.is_exposed(callee)
            && (entry.mention_count, entry.call_count) == (1, 1)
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

    /// Once all waves are done: takes out of `module` the definitions that are no longer needed.
    pub fn prune(&mut self, module: &mut Module) {
        let mut reach = Reach::new(module);
        while let Some(function) = reach.next_function(module, false) {
            self.entries[function.index()].mentions.iter().for_each(|it| reach.add(it.symbol));
        }
        for ((symbol, data), entry) in module.symbols.iter_mut().zip(&mut self.entries) {
            let graph = entry.optimized.take().map(|it| Box::new(it.template.graph));
            if reach.is_reached(symbol) && !data.freedom.is_borrowed {
                entry.graph = Mutex::new(graph);
            } else {
                (data.definition, data.comdat, data.associated) =
                    (Definition::Elsewhere, None, None);
            }
        }
    }
}
