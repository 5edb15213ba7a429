//! The function that a pass works on, with its survey, which is made at most once for each graph.

use sedge_dag::module::FunctionInfo;
use sedge_dag::rebuild::{Copier, CopierState, Placement, Survey};
use sedge_dag::{Builder, BuilderState, Graph, Module, Symbol, TargetInfo, Value};

use crate::{Program, Remarks};

/// All that a pass only reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub program: &'a Program,
    pub function: Symbol,
    pub info: &'a FunctionInfo,
    pub target: &'a dyn TargetInfo,
    /// Present if remarks are wanted.
    pub remarks: Option<&'a Remarks>,
}

impl Context<'_> {
    /// Tells the user, if remarks are wanted, what became of the node `at` and why.
    #[inline]
    pub fn remark(&self, graph: &Graph, at: Value, text: impl FnOnce() -> String) {
        if let Some(remarks) = self.remarks {
            remarks.add(self.module, self.function, graph, at, &text());
        }
    }

    /// The name of `symbol`, for a remark.
    pub fn name(&self, symbol: Symbol) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.module.symbols[symbol].name)
    }
}

/// The memory that rebuilds reuse, and what is known of the graph at hand.
#[derive(Default)]
pub struct Rebuilder {
    spare: Graph,
    /// The memory that the graph at hand would have, while that is still the one that was stored.
    displaced: Option<Graph>,
    survey: Survey,
    is_surveyed: bool,
    has_loops: bool,
    generation: u64,
    builder: BuilderState,
    copier: CopierState,
    /// The personality that inlined code has brought, and how many times over any has been inlined.
    personality: Option<Symbol>,
    depth: u32,
}

impl Rebuilder {
    /// Forgets what was known, since another function is at hand.
    pub fn begin_function(&mut self) {
        (self.personality, self.depth) = (None, 0);
        self.forget();
    }

    /// Puts the `stored` graph in the place of `graph`, whose memory is kept for later rebuilds.
    pub fn resume(&mut self, graph: &mut Graph, stored: Graph) {
        let before = std::mem::replace(graph, stored);
        self.displaced.get_or_insert(before);
    }

    fn forget(&mut self) {
        (self.is_surveyed, self.has_loops) = (false, false);
        self.generation += 1;
    }

    fn survey(&mut self, graph: &Graph) -> &Survey {
        if !std::mem::replace(&mut self.is_surveyed, true) {
            self.survey.compute(graph);
        }
        &self.survey
    }
}

/// A function's graph, on its way through the passes.
pub struct Body<'a> {
    pub context: Context<'a>,
    graph: &'a mut Graph,
    rebuilder: &'a mut Rebuilder,
}

impl<'a> Body<'a> {
    /// `rebuilder` must have been told when this function began.
    pub fn new(context: Context<'a>, graph: &'a mut Graph, rebuilder: &'a mut Rebuilder) -> Self {
        Self { context, graph, rebuilder }
    }

    pub fn graph(&self) -> &Graph {
        self.graph
    }

    /// The graph, to change side tables or the weights of edges, which no survey depends on.
    pub fn tables(&mut self) -> &mut Graph {
        self.graph
    }

    /// Changes the graph in place.
    pub fn edit(&mut self, change: impl FnOnce(&mut Graph)) {
        change(self.graph);
        self.rebuilder.forget();
    }

    /// The graph in no more memory than it needs, for a later stage. Nothing else may be asked then.
    pub(crate) fn put_away(&mut self) -> Graph {
        match self.rebuilder.displaced.take() {
            Some(roomy) => std::mem::replace(self.graph, roomy),
            None => self.graph.clone(),
        }
    }

    /// A number that changes with each rebuild, by which a pass can tell that it has seen a graph.
    pub fn generation(&self) -> u64 {
        self.rebuilder.generation
    }

    /// The function's personality, which may be that of code inlined into it.
    pub fn personality(&self) -> Option<Symbol> {
        self.context.info.personality.or(self.rebuilder.personality)
    }

    /// How many times over some of the function's code has been inlined.
    pub fn depth(&self) -> u32 {
        self.rebuilder.depth
    }

    /// Records what inlining has brought to the function.
    pub fn adopt(&mut self, personality: Option<Symbol>, depth: u32) {
        (self.rebuilder.personality, self.rebuilder.depth) = (personality, depth);
    }

    pub fn survey(&mut self) -> (&Graph, &Survey) {
        (self.graph, self.rebuilder.survey(self.graph))
    }

    /// The same, with the loops in [`Survey::flow`].
    pub fn survey_with_loops(&mut self) -> (&Graph, &Survey) {
        self.rebuilder.survey(self.graph);
        if !std::mem::replace(&mut self.rebuilder.has_loops, true) {
            self.rebuilder.survey.flow.find_loops();
        }
        self.survey()
    }

    /// Replaces the graph by the one that `fill` makes of it. The copier's survey is the one that
    /// [`Body::survey`] gave.
    pub fn rebuild<T>(&mut self, fill: impl FnOnce(&mut Copier<'_, '_>) -> T) -> T {
        self.rebuild_with(None, fill)
    }

    /// The same, with the variables of `placement` to read and write.
    pub fn rebuild_with<T>(
        &mut self,
        placement: Option<&Placement>,
        fill: impl FnOnce(&mut Copier<'_, '_>) -> T,
    ) -> T {
        self.rebuilder.survey(self.graph);
        let Context { module, target, .. } = self.context;
        let Rebuilder { spare, displaced, survey, builder, copier, .. } = &mut *self.rebuilder;
        let mut builder = Builder::new(spare, builder, module, target, self.graph.value_count());
        builder.shares_across_calls = true;
        let mut copier = Copier::new(self.graph, survey, &mut builder, copier);
        if let Some(placement) = placement.filter(|it| it.variable_count() > 0) {
            copier.use_variables(placement);
        }
        let result = fill(&mut copier);
        builder.finish();
        std::mem::swap(self.graph, spare);
        if let Some(roomy) = displaced.take() {
            *spare = roomy;
        }
        self.rebuilder.forget();
        result
    }
}
