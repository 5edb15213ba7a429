//! Inlining. Callees have been optimized already, and are simplified again as they are copied.
//!
//! All calls of a function are [judged](choice) first, and the chosen ones then [expanded](expansion)
//! in one rebuild. The calls that stay learn what was inferred of their callees.

mod choice;
mod expansion;
mod profile;

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::{Copier, CopierState};
use sedge_dag::{Block, ExceptionType, Graph, Op, Symbol, Type, Value};

use crate::program::{Template, direct_callee};
use crate::{Body, Context, fold};
use choice::{Judge, Refusal, Site};
use expansion::{Expansion, Unwinding, Values};
pub(crate) use profile::Profile;

/// How many times in a row the calls that inlining has made more promising are judged again.
const MAX_ROUNDS: usize = 3;

/// Inlines calls. Its memory is reused.
#[derive(Default)]
pub struct Inliner {
    judge: Judge,
    /// By the `detail` of each call, its callee if that is to be inlined.
    chosen: Vec<Option<Symbol>>,
    /// The function's exception types and personality, with those of the chosen bodies.
    exception_types: Vec<ExceptionType>,
    personality: Option<Symbol>,
    /// For each landing pad that a chosen body resumes into, the new block for what follows its landing.
    insides: Vec<Option<Block>>,
    nested: CopierState,
    has_new_chances: bool,
    settled_generation: u64,
}

/// The exception and the selector, if `value` is a call that resumes unwinding.
pub(crate) fn resumed(graph: &Graph, value: Value) -> Option<[Value; 2]> {
    let (Op::Call, &[callee, exception, selector]) = (graph[value].op, graph.operands(value))
    else {
        return None;
    };
    let callee = &graph[callee];
    let is_resume =
        callee.op == Op::Runtime && graph.runtime_names[callee.detail as usize] == "_Unwind_Resume";
    is_resume.then_some([exception, selector])
}

impl Inliner {
    /// Judges every call.
    pub fn run(&mut self, body: &mut Body<'_>) {
        for round in 0..MAX_ROUNDS {
            self.has_new_chances = false;
            if body.graph().calls.is_empty() || !self.choose(body, round == 0) {
                break;
            }
            let context = body.context;
            body.rebuild(|copier| self.rebuild(copier, context));
            if !self.has_new_chances {
                break;
            }
        }
        self.inform_calls(body);
        self.settled_generation = body.generation();
    }

    /// The same, if other passes have since found out whom a call names.
    pub fn run_again(&mut self, body: &mut Body<'_>) {
        let (context, graph) = (body.context, body.graph());
        let is_news = |call: Value| {
            let node = &graph[call];
            !graph.calls[node.detail as usize].is_judged
                && direct_callee(graph, node)
                    .is_some_and(|it| context.module.function(it).is_some())
        };
        if self.settled_generation != body.generation() && calls(graph).any(is_news) {
            self.run(body);
        }
    }

    /// Gives each call what is known of its callee.
    fn inform_calls(&self, body: &mut Body<'_>) {
        let (context, graph) = (body.context, body.tables());
        for value in graph.values() {
            let node = graph[value];
            if !node.op.is_call() || direct_callee(graph, &node).is_none() {
                continue;
            }
            let inferred = context.program.inferred(graph, &node);
            let call = &mut graph.calls[node.detail as usize];
            call.is_judged = true;
            if let Some(inferred) = inferred {
                call.behavior = call.behavior.both(inferred.behavior);
                call.no_return |= inferred.no_return && node.op == Op::Call;
                call.no_unwind |= inferred.no_unwind && node.op != Op::Invoke;
            }
        }
    }

    /// Says whether any call is to be inlined.
    fn choose(&mut self, body: &mut Body<'_>, tells_refusals: bool) -> bool {
        let (context, mut depth) = (body.context, body.depth());
        self.personality = body.personality();
        let (graph, survey) = body.survey();
        self.chosen.clear();
        self.chosen.resize(graph.calls.len(), None);
        self.exception_types.clone_from(&graph.exception_types);
        let mut has_begun = false;
        for call in calls(graph) {
            let Some(callee) = direct_callee(graph, &graph[call]) else { continue };
            let Some(info) = context.module.function(callee) else { continue };
            if !std::mem::replace(&mut has_begun, true) {
                self.judge.begin(context, graph, survey);
            }
            let template = context.program.template(callee).filter(|_| callee != context.function);
            let verdict = match template {
                Some(template) => self.admit(context, Site { graph, call, callee, info, template }),
                None => Err(Refusal::Because("it is recursive")),
            };
            if let (Ok(_), Some(template)) = (&verdict, template) {
                self.chosen[graph[call].detail as usize] = Some(callee);
                depth = depth.max(template.depth + 1);
            }
            if verdict.is_ok() || tells_refusals {
                context.remark(graph, call, || match (context.name(callee), verdict) {
                    (name, Ok(cost)) => format!("inlined `{name}`, at a cost of {cost}"),
                    (name, Err(refusal)) => format!("did not inline `{name}`: {refusal}"),
                });
            }
        }
        body.adopt(self.personality, depth);
        self.chosen.iter().any(Option::is_some)
    }

    /// Judges `site` and, if it is to be inlined, takes on its body's way of handling exceptions.
    fn admit(&mut self, context: Context<'_>, site: Site<'_>) -> Result<u32, Refusal> {
        let Template { graph: body, personality, profile, .. } = site.template;
        if !profile.has_pads {
            return self.judge.judge(context, site);
        }
        if self.personality.is_some_and(|own| Some(own) != *personality) {
            return Err(Refusal::Because("it has another personality"));
        }
        // The body may compare selectors with the numbers that its types have.
        let are_numbered_alike =
            self.exception_types.iter().zip(&body.exception_types).all(|(a, b)| a == b);
        if !are_numbered_alike && body.exception_types.iter().any(Option::is_some) {
            return Err(Refusal::Because("it catches other types"));
        }
        let cost = self.judge.judge(context, site)?;
        self.personality = *personality;
        if are_numbered_alike {
            let more = body.exception_types.iter().skip(self.exception_types.len());
            self.exception_types.extend(more);
        }
        Ok(cost)
    }

    /// The body that is to take the place of `value`, if that is a chosen call.
    fn template<'a>(
        &self,
        context: Context<'a>,
        graph: &Graph,
        value: Value,
    ) -> Option<&'a Template> {
        let call = Some(&graph[value]).filter(|node| node.op.is_call())?;
        context.program.template(self.chosen[call.detail as usize]?)
    }

    fn rebuild(&mut self, copier: &mut Copier<'_, '_>, context: Context<'_>) {
        let old = copier.old;
        copier.builder.graph.exception_types.clone_from(&self.exception_types);
        self.insides.clear();
        self.insides.resize(old.blocks.len(), None);
        for block in old.blocks.keys().filter(|&block| old[old.terminator(block)].op == Op::Invoke)
        {
            if self
                .template(context, old, old.terminator(block))
                .is_some_and(|it| it.profile.resumes)
            {
                copier.reshape();
                let pad = old.edges_from(block)[1].target;
                self.insides[pad.index()].get_or_insert_with(|| copier.builder.new_block());
            }
        }
        while let Some(block) = copier.next_block() {
            let landing =
                self.insides[block.index()].map(|inside| split_pad(copier, block, inside));
            for value in copier.live_nodes(block).filter(|&value| Some(value) != landing) {
                match self.template(context, old, value) {
                    Some(template) => _ = self.expand(copier, context, value, template),
                    None => fold::node(copier, context, value),
                }
            }
            let terminator = old.terminator(block);
            let Some(template) = self.template(context, old, terminator) else {
                fold::terminator(copier, context, block);
                continue;
            };
            copier.mark_exit(block);
            let results = self.expand(copier, context, terminator, template);
            match old.edges_from(block) {
                [returned, _] => copier.jump(returned),
                _ => copier.builder.ret(&results[..old.signature.results.len()]),
            }
        }
    }

    /// Copies the body of `template` for `call`, and defines and gives its results.
    fn expand(
        &mut self,
        copier: &mut Copier<'_, '_>,
        context: Context<'_>,
        call: Value,
        template: &Template,
    ) -> Values {
        let (old, op) = (copier.old, copier.old[call].op);
        let arguments =
            old.operands(call)[1..].iter().map(|&argument| copier.value(argument)).collect();
        let unwinding = old.home(call).filter(|_| op == Op::Invoke).map(|block| {
            let old_edge = &old.edges_from(block)[1];
            let edge = copier.edge(old_edge);
            Unwinding {
                pad: edge.target,
                arguments: copier.builder.graph.arguments(&edge).into(),
                clauses: old[fold::landing_of(old, call)].detail,
                inside: self.insides[old_edge.target.index()],
            }
        });
        let is_tail =
            op == Op::TailCall && template.graph.signature.results == old.signature.results;
        copier.locate(call);
        let has_new_chances = &mut self.has_new_chances;
        let expansion =
            Expansion { context, template, arguments, unwinding, is_tail, has_new_chances };
        let results = expansion.run(copier.builder, &mut self.nested);
        if op != Op::TailCall {
            for result in fold::results_of(old, call) {
                copier.define(result, results[old[result].detail as usize]);
            }
        }
        results
    }
}

fn calls(graph: &Graph) -> impl Iterator<Item = Value> {
    graph.values().filter(|&value| graph[value].op.is_call())
}

/// Ends the new landing pad for `pad` just after its landing, which it gives, and goes on in `inside`.
fn split_pad(copier: &mut Copier<'_, '_>, pad: Block, inside: Block) -> Value {
    let (old, survey) = (copier.old, copier.survey);
    let params = || survey.live_params(old, pad);
    let landing = copier.live_nodes(pad).next().expect("a landing pad opens with its landing");
    let new = copier.copy(landing);
    let results = [(0, Type::ADDRESS), (1, Type::I32)]
        .map(|(index, ty)| copier.builder.project(new, index, ty));
    let passed: Values = params().map(|param| copier.value(param)).chain(results).collect();
    copier.builder.jump(inside, &passed);
    copier.builder.begin_any_block(inside);
    let received: Values =
        passed.iter().map(|&value| copier.builder.param(copier.builder.ty(value))).collect();
    params().zip(&received).for_each(|(param, &new)| copier.define(param, new));
    for result in fold::results_of(old, landing) {
        copier.define(result, received[received.len() - 2 + old[result].detail as usize]);
    }
    landing
}
