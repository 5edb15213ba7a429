//! Whether a call is inlined: what forbids it, and what it would cost against what it may.

use std::fmt;

use cranelift_entity::EntityRef;
use sedge_dag::module::{CpuData, FunctionInfo, Inlining, StackProtector};
use sedge_dag::rebuild::Survey;
use sedge_dag::runtime::SafepointKind;
use sedge_dag::{AbiValue, Block, Call, Convention, Graph, Op, Symbol, Value};

use super::profile::{CALL_COST, cost_of, is_jump_promised};
use crate::known::{Known, Suppositions};
use crate::program::Template;
use crate::{Context, fold};

/// What an inlined body may cost beyond its call: as a rule, with a hint, if the call is rare or
/// size matters, and if the function then goes away.
const USUAL_LIMIT: u32 = 50;
const HINTED_LIMIT: u32 = 75;
const COLD_LIMIT: u32 = 6;
const LAST_CALL_LIMIT: u32 = 3000;
/// Bodies that cost more than this are not searched for what constant arguments would remove.
const MAX_SEARCHED_COST: u32 = 800;
/// The most that a function may cost after inlining what it need not, unless it only doubles; and
/// the most that one round may add in any case, likewise.
const MAX_CALLER_COST: u32 = 6000;
const MAX_FORCED_GROWTH: u32 = 100_000;
/// How many times over code is inlined, unless its function is small. Each time it is optimized again.
const MAX_DEPTH: u32 = 24;
/// The largest frame that is added to that of a function which may be recursive, or of any other.
const MAX_RECURSIVE_FRAME: u64 = 512;
const MAX_FRAME: u64 = 1 << 16;
/// An edge that is taken less often than this leads to cold code.
const RARE: f32 = 0.002;

/// One call, and the body that it names.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub graph: &'a Graph,
    pub call: Value,
    pub callee: Symbol,
    pub info: &'a FunctionInfo,
    pub template: &'a Template,
}

/// Why a call stays.
pub(super) enum Refusal {
    Because(&'static str),
    TooCostly { cost: u32, limit: u32 },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Because(reason) => f.write_str(reason),
            Self::TooCostly { cost, limit } => {
                write!(f, "it costs {cost}, and the limit here is {limit}")
            }
        }
    }
}

/// Judges the calls of one function. Its memory is reused.
#[derive(Default)]
pub(super) struct Judge {
    is_cold: Vec<bool>,
    /// What the function cost before this round, and what the chosen bodies add.
    own_cost: u32,
    growth: u32,
    may_recurse: bool,
    values: Suppositions,
    is_reached: Vec<bool>,
    /// For each value of a callee, whether it is an address in one of the caller's slots.
    is_local: Vec<bool>,
}

impl Site<'_> {
    fn description(&self) -> &Call {
        &self.graph.calls[self.graph[self.call].detail as usize]
    }

    pub fn wish(&self) -> Inlining {
        self.description().inlining.max(self.info.inlining)
    }
}

impl Judge {
    pub fn begin(&mut self, context: Context<'_>, graph: &Graph, survey: &Survey) {
        (self.own_cost, self.growth) = (graph.value_count() as u32 / 2, 0);
        self.may_recurse = context.program.may_recurse(context.function);
        self.is_cold.clear();
        self.is_cold.resize(graph.blocks.len(), true);
        self.is_cold[0] = false;
        for &block in survey.order() {
            let (ending, edges) = (graph[graph.terminator(block)].op, graph.edges_from(block));
            self.is_cold[block.index()] |= ending == Op::Unreachable && block != Block::ENTRY;
            let total: f32 = edges.iter().map(|edge| edge.weight).sum();
            for (way, edge) in
                edges.iter().enumerate().filter(|it| survey.turn(it.1.target) > survey.turn(block))
            {
                let is_rare = edge.weight < RARE * total || ending == Op::Invoke && way == 1;
                self.is_cold[edge.target.index()] &= is_rare || self.is_cold[block.index()];
            }
        }
    }

    /// The cost of inlining at `site`, if that is to be done.
    pub fn judge(&mut self, context: Context<'_>, site: Site<'_>) -> Result<u32, Refusal> {
        let profile = &site.template.profile;
        if let Some(reason) = obstacle(context, site) {
            return Err(Refusal::Because(reason));
        }
        let is_forced = site.wish() == Inlining::Always;
        if !is_forced && let Some(reason) = self.drawback(context, site) {
            return Err(Refusal::Because(reason));
        }
        let saved = CALL_COST + site.graph.operands(site.call).len() as u32;
        let limit = if is_forced { u32::MAX } else { saved + self.limit(context, site) };
        let cost = match profile.cost {
            cost if cost <= limit || cost > MAX_SEARCHED_COST => cost,
            _ => self.cost_with_arguments(site, limit).unwrap_or(profile.cost),
        };
        if cost > limit {
            return Err(Refusal::TooCostly { cost, limit });
        }
        let room = if is_forced {
            MAX_FORCED_GROWTH
        } else {
            MAX_CALLER_COST.saturating_sub(self.own_cost)
        };
        let growth = self.growth.saturating_add(cost.saturating_sub(saved));
        if cost > saved && growth > room.max(self.own_cost) {
            return Err(Refusal::Because("this function has grown too large"));
        }
        if site.template.depth >= MAX_DEPTH && cost > HINTED_LIMIT {
            return Err(Refusal::Because("its code has been inlined too many times over"));
        }
        self.growth = growth;
        Ok(cost)
    }

    fn limit(&self, context: Context<'_>, site: Site<'_>) -> u32 {
        let block = site.graph.home(site.call).unwrap_or_default();
        let is_rare = self.is_cold[block.index()] || site.info.is_cold || site.description().cold;
        if context.program.is_called_once(context.module, site.callee) && !site.info.is_cold {
            return if is_rare { USUAL_LIMIT } else { LAST_CALL_LIMIT };
        }
        if context.info.minimize_size {
            return 0;
        }
        if is_rare || context.info.optimize_size {
            return COLD_LIMIT;
        }
        let limit = if site.wish() == Inlining::Hinted { HINTED_LIMIT } else { USUAL_LIMIT };
        if site.template.graph.blocks.len() == 1 { limit + limit / 2 } else { limit }
    }

    /// Why the call is inlined only if it must be.
    fn drawback(&self, context: Context<'_>, site: Site<'_>) -> Option<&'static str> {
        let (profile, caller, callee) = (&site.template.profile, context.info, site.info);
        let cpus = &context.module.cpus;
        let most_frame = if self.may_recurse { MAX_RECURSIVE_FRAME } else { MAX_FRAME };
        let loses_canary = profile.has_guarded_slots
            && caller.stack_protector == StackProtector::Never
            || callee.stack_protector == StackProtector::Always
                && caller.stack_protector != StackProtector::Always;
        let loses_probes = profile.frame_size > 0
            && callee.probe_interval.is_some()
            && caller.probe_interval.is_none();
        if caller.cpu != callee.cpu
            && (profile.passes_vectors || !includes(&cpus[caller.cpu], &cpus[callee.cpu]))
        {
            Some("it is for other processor features")
        } else if profile.frame_size > most_frame {
            Some("its frame is too large")
        } else if loses_canary || loses_probes {
            Some("it protects its stack, and this function does not")
        } else if callee.no_implicit_float && !caller.no_implicit_float {
            Some("it avoids float registers")
        } else {
            profile.drawback
        }
    }

    /// What the body would cost, given the arguments that are constants or addresses of slots; or
    /// nothing, if that is over `limit`.
    fn cost_with_arguments(&mut self, site: Site<'_>, limit: u32) -> Option<u32> {
        let arguments = &site.graph.operands(site.call)[1..];
        arguments.iter().find(|&&it| matches!(site.graph[it].op, Op::Const | Op::Slot))?;
        let (body, survey) = (&site.template.graph, site.template.survey());
        self.values.reset(body);
        self.is_local.clear();
        self.is_local.resize(body.value_count(), false);
        self.is_reached.clear();
        self.is_reached.resize(body.blocks.len(), false);
        self.is_reached[0] = true;
        let mut cost = 0;
        for &block in survey.order() {
            if !self.is_reached[block.index()] && !survey.is_entered_sideways(block) {
                continue;
            }
            for value in survey.live_nodes(body, block) {
                let node = &body[value];
                let known = match node.op {
                    Op::Argument => {
                        let argument = arguments[node.detail as usize];
                        self.is_local[value.index()] = site.graph[argument].op == Op::Slot;
                        site.graph.constant(argument).map_or(Known::Same(value), Known::Constant)
                    }
                    _ => self.values.evaluate(body, value),
                };
                self.values.set(value, known);
                let is_local =
                    body.operands(value).first().is_some_and(|it| self.is_local[it.index()]);
                match node.op {
                    Op::Add if is_local && body.constant(node.operand(1)).is_some() => {
                        self.is_local[value.index()] = true
                    }
                    Op::Load | Op::Store if is_local => {}
                    _ if known == Known::Same(value) => cost += cost_of(body, value),
                    _ => {}
                }
            }
            let (terminator, edges) = (body.terminator(block), body.edges_from(block));
            let taken = self.values.way_taken(body, terminator);
            cost += if taken.is_some() { 0 } else { cost_of(body, terminator) };
            if cost > limit {
                return None;
            }
            for edge in taken.map_or(edges, |way| &edges[way..=way]) {
                self.is_reached[edge.target.index()] = true;
            }
        }
        Some(cost)
    }
}

/// Why the call cannot be inlined.
fn obstacle(context: Context<'_>, site: Site<'_>) -> Option<&'static str> {
    let (call, body, profile) = (site.description(), &site.template.graph, &site.template.profile);
    let are_alike = |a: &[AbiValue], b: &[AbiValue]| {
        a.iter().map(|it| (it.ty, it.role)).eq(b.iter().map(|it| (it.ty, it.role)))
    };
    let matches = call.signature.convention == body.signature.convention
        && call.signature.named_params.is_none()
        && are_alike(&call.signature.params, &body.signature.params)
        && (call.signature.results.is_empty()
            || are_alike(&call.signature.results, &body.signature.results));
    let keeps_roots = matches!(call.signature.convention, Convention::Client(number)
        if context.module.runtime.conventions[usize::from(number)].keeps_roots);
    let op = site.graph[site.call].op;
    let pad = (op == Op::Invoke).then(|| {
        &site.graph.landing_pads
            [site.graph[fold::landing_of(site.graph, site.call)].detail as usize]
    });
    let is_uncatchable = pad.is_some_and(|pad| {
        profile.has_calling_checks || pad.handler.is_some() && profile.has_calls
    });
    if site.wish() == Inlining::Never {
        Some("it is marked as not to be")
    } else if !matches {
        Some("the call does not match its signature")
    } else if op == Op::TailCall && profile.has_calls && is_jump_promised(site.graph, site.call) {
        Some("the call must be a jump")
    } else if call.returns_twice {
        Some("it returns twice")
    } else if keeps_roots || call.safepoint.is_some_and(|it| it.kind != SafepointKind::Roots) {
        Some("the runtime looks at this call")
    } else if is_uncatchable {
        Some("what it raises could not be caught here")
    } else if context.info.is_float_strict != site.info.is_float_strict {
        Some("only one of the two is strict about floats")
    } else if context.info.is_naked {
        Some("this function has no frame")
    } else {
        profile.obstacle
    }
}

/// Whether code for the processor `callee` runs wherever code for `caller` does.
fn includes(caller: &CpuData, callee: &CpuData) -> bool {
    // The last mention of a feature counts.
    let has = |cpu: &CpuData, name: &str| {
        cpu.features.rsplit(',').find(|it| it.get(1..) == Some(name)).map(|it| it.starts_with('+'))
    };
    let mut names =
        callee.features.split(',').chain(caller.features.split(',')).filter_map(|it| it.get(1..));
    caller.name == callee.name
        && names
            .all(|name| has(caller, name) == has(callee, name) || has(caller, name) == Some(true))
}
