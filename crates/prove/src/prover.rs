//! Takes a rule through every choice of types, and says how far it could be shown right.

use std::io;
use std::time::Duration;

use sedge_dag::Type;
use sedge_rules::ast::Rule;

use crate::cases::{split_count, split_factor, with_sums, without_products};
use crate::claim::Claim;
use crate::formula::{Formula, Valuation, sample};
use crate::instance::{Chooser, FLOAT_TYPES, Outcome, Stop};
use crate::solver::{Answer, Solver};
use crate::term::Term;
use crate::x64::Table;
use crate::{rewrite, risc, x64};

/// The widths that are combined with each other, in rules that have several.
const COMBINED_WIDTHS: [u32; 10] = [1, 2, 3, 8, 16, 24, 32, 33, 64, 128];
/// A product or quotient must be proved up to this width. Beyond it, the solver has less time.
const NARROW_BITS: u32 = 8;
const PRODUCT_LIMIT: Duration = Duration::from_secs(2);
/// How long a claim is tried whole before it is taken one shift amount at a time, and one in how
/// many of those a quick run then proves.
const WHOLE_LIMIT: Duration = Duration::from_secs(3);
const QUICK_STRIDE: usize = 21;
/// A test ends once the rule has fired this often, or has been tried this often.
const WANTED_FIRINGS: u32 = 2000;
const MAX_TRIALS: u32 = 50_000;

/// What a set of rules is for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Rewriting,
    SelectingX64(&'a Table),
    /// Selecting for a target on `sedge_codegen::risc`.
    SelectingRisc(&'a risc::Target),
}

/// How far a rule could be shown right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// At each of this many choices of types.
    Proved(usize),
    /// The same, provided that the Rust which it calls to set the flags does so.
    ProvedGivenFlags(usize),
    /// It hands its node to Rust. This many selected sequences, whose constants are samples, are
    /// proved for all other operands.
    ProvedOnShapes(usize),
    /// It multiplies or divides. It is proved at narrow widths and at those of 16, 32 and 64 bits
    /// that do not pass this one, and tested at the others.
    PartlyProved(u32),
    /// It held for all samples, but is about floats or applies only to wide products.
    Tested,
    /// The prover does not cover such rules, for this reason.
    Beyond(&'static str),
    /// The solver ran out of time, or a test never fired; this says where.
    NotProved(String),
    /// It is wrong, or can never fire; this says why.
    Refuted(String),
}

/// How thorough to be.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How long the solver may take over one choice of types.
    pub time_limit: Duration,
    /// Whether a rule is tried at every width from 1 to 64 and on every shape, and not only some.
    pub every_width: bool,
}

/// Checks one rule. Fails only if the solver cannot be run.
pub fn check(rule: &Rule, purpose: Purpose, effort: Effort) -> io::Result<Verdict> {
    if let Purpose::SelectingX64(table) = purpose
        && let Some(verdict) = x64::handed::check(rule, table, effort)?
    {
        return Ok(verdict);
    }
    let claims = match claims(rule, purpose, effort) {
        Ok(claims) => claims,
        Err(verdict) => return Ok(verdict),
    };
    let mut prover = Prover {
        solver: Solver::start()?,
        effort,
        can_fire: false,
        proved_width: 0,
        has_tested: false,
        has_given_up: false,
    };
    for (types, claim) in &claims {
        if let Some(verdict) = prover.check(claim, types)? {
            return Ok(verdict);
        }
    }
    Ok(match prover {
        Prover { can_fire: false, .. } => Verdict::Refuted("the rule can never fire".into()),
        Prover { has_tested: false, .. } if claims.iter().any(|it| it.1.trusts_flags) => {
            Verdict::ProvedGivenFlags(claims.len())
        }
        Prover { has_tested: false, .. } => Verdict::Proved(claims.len()),
        Prover { proved_width: 0, .. } => Verdict::Tested,
        Prover { proved_width, .. } => Verdict::PartlyProved(proved_width),
    })
}

fn widest(types: &[Type]) -> u32 {
    types.iter().map(|ty| ty.bits()).max().unwrap_or(0)
}

/// The rule's claim at each choice of types where it applies, narrowest first.
fn claims(
    rule: &Rule,
    purpose: Purpose,
    effort: Effort,
) -> Result<Vec<(Vec<Type>, Claim)>, Verdict> {
    let widths: Vec<u32> = match purpose {
        Purpose::SelectingX64(_) | Purpose::SelectingRisc(_) => vec![1, 8, 16, 32, 64],
        Purpose::Rewriting if effort.every_width => (1..=64).chain([128]).collect(),
        Purpose::Rewriting => COMBINED_WIDTHS.into(),
    };
    let candidates: Vec<Type> = widths.into_iter().map(Type::int).chain(FLOAT_TYPES).collect();
    let (mut claims, mut beyond) = (Vec::new(), None);
    // The choices are the digits of a counter. Only those that a run asked for are counted through.
    let mut digits: Vec<usize> = Vec::new();
    loop {
        let mut types = Vec::new();
        let outcome = claim(rule, purpose, &mut || {
            if digits.len() == types.len() {
                digits.push(0);
            }
            types.push(candidates[digits[types.len()]]);
            if is_worth_trying(&types) {
                Ok(types[types.len() - 1])
            } else {
                Err(Stop::Inapplicable)
            }
        });
        digits.truncate(types.len());
        match outcome {
            Ok(claim) => claims.push((types, claim)),
            Err(Stop::Inapplicable) => {}
            Err(Stop::Beyond(reason)) => _ = beyond.get_or_insert(reason),
            Err(Stop::Wrong(problem)) => {
                return Err(Verdict::Refuted(format!("at {types:?}, {problem}")));
            }
        }
        while digits.pop_if(|digit| *digit + 1 == candidates.len()).is_some() {}
        match digits.last_mut() {
            Some(digit) => *digit += 1,
            None => break,
        }
    }
    claims.sort_by_key(|(types, _)| widest(types));
    match beyond {
        Some(reason) if claims.is_empty() => Err(Verdict::Beyond(reason)),
        _ => Ok(claims),
    }
}

fn claim(rule: &Rule, purpose: Purpose, choose: Chooser) -> Outcome<Claim> {
    match purpose {
        Purpose::Rewriting => rewrite::claim(rule, choose),
        Purpose::SelectingX64(table) => x64::selection::claim(table, rule, choose),
        Purpose::SelectingRisc(target) => risc::claim(target, rule, choose),
    }
}

/// Any one width is tried, with `i1` beside it; but of several, only some.
fn is_worth_trying(types: &[Type]) -> bool {
    let mut widths = types.iter().map(|ty| ty.bits());
    widths.clone().all(|width| width == 1 || width == widest(types))
        || widths.all(|width| COMBINED_WIDTHS.contains(&width))
}

/// Whether `term` is zero, a power of two, or minus one.
fn is_simple_factor(term: &Term) -> bool {
    term.value().is_some_and(|bits| bits.count_ones() <= 1 || bits.count_ones() == term.width())
}

struct Prover {
    solver: Solver,
    effort: Effort,
    can_fire: bool,
    /// The widest type so far at which the rule was proved, and whether any was only tested.
    proved_width: u32,
    has_tested: bool,
    /// Whether the solver has run out of time on a product or a quotient.
    has_given_up: bool,
}

impl Prover {
    /// Gives a verdict if the claim fails.
    fn check(&mut self, claim: &Claim, types: &[Type]) -> io::Result<Option<Verdict>> {
        let (width, whole) = (widest(types), claim.formula(&claim.failure()));
        let is_hard = |product: &Term| !product.0.operands.iter().any(is_simple_factor);
        let is_common = width <= NARROW_BITS || [16, 32, 64].contains(&width);
        if self.has_given_up
            || !whole.is_transparent()
            || !is_common && whole.products().any(is_hard)
        {
            return Ok(self.test(claim, types));
        }
        let may_give_up = width > NARROW_BITS && whole.products().next().is_some();
        let limit = if may_give_up { PRODUCT_LIMIT } else { self.effort.time_limit };
        self.can_fire = self.can_fire || matches!(self.ask(&claim.assumption)?, Answer::Example(_));
        let goal =
            if claim.hints.is_alike { self.open_case(claim)? } else { Some(self.goal(claim)?) };
        let Some(goal) = goal else {
            self.proved_width = width;
            return Ok(None);
        };
        let formula = claim.formula(&goal);
        Ok(match self.solver.search(&formula, &goal, limit)? {
            Answer::Impossible => {
                self.proved_width = width;
                None
            }
            Answer::Example(values) => {
                Some(Verdict::Refuted(claim.explain_example(&formula, &values)))
            }
            Answer::TimedOut if may_give_up => {
                self.has_given_up = true;
                self.test(claim, types)
            }
            Answer::TimedOut => Some(Verdict::NotProved(format!("out of time at {types:?}"))),
        })
    }

    /// A goal that can hold if the claim can fail, unless the claim is proved whole or case by case.
    fn open_case(&mut self, claim: &Claim) -> io::Result<Option<Term>> {
        let failure = claim.failure();
        let whole = without_products(&failure).unwrap_or(failure.clone());
        let mut split = None;
        if let Some((ones, count)) = &claim.hints.counted {
            let (cases, is_other) = split_count(&failure, ones, count);
            split = self.is_ruled_out(claim, &is_other)?.then_some(cases);
        } else if let Answer::Impossible =
            self.solver.search(&Formula::new([&whole]), &whole, WHOLE_LIMIT)?
        {
            return Ok(None);
        }
        let stride = if self.effort.every_width { 1 } else { QUICK_STRIDE };
        let Some(cases) = claim.hints.each_amount(split.as_ref().unwrap_or(&failure), stride)
        else {
            return split.map_or_else(|| self.goal(claim), Ok).map(Some);
        };
        for (index, (is_case, goal)) in cases.enumerate() {
            // The first case is still large, and most guards exclude it.
            if index == 0 && self.is_ruled_out(claim, &is_case)? {
                continue;
            }
            match self.ask(&goal)? {
                Answer::Impossible => {}
                Answer::Example(_) => return Ok(Some(is_case & goal)),
                Answer::TimedOut => return Ok(Some(failure.clone())),
            }
        }
        Ok(None)
    }

    /// Whether the rule never fires in this case.
    fn is_ruled_out(&mut self, claim: &Claim, is_case: &Term) -> io::Result<bool> {
        let mut fires = &claim.assumption & is_case;
        // Counting is hard on the solver, and any small number serves as well here.
        if let Some((_, count)) = &claim.hints.counted {
            fires = Formula::new([&fires]).replace(count, &Term::variable(8).resize(count.width()));
        }
        Ok(matches!(self.ask(&fires)?, Answer::Impossible))
    }

    fn ask(&mut self, goal: &Term) -> io::Result<Answer> {
        self.solver.search(&Formula::new([goal]), goal, self.effort.time_limit)
    }

    /// That the claim fails, in a form that is easy on the solver.
    fn goal(&mut self, claim: &Claim) -> io::Result<Term> {
        if let Some(factor) = &claim.hints.factor {
            let (cases, is_other) = split_factor(&claim.failure(), &claim.assumption, factor);
            if self.is_ruled_out(claim, &is_other)? {
                return Ok(if claim.hints.is_alike { with_sums(&cases) } else { cases });
            }
        }
        Ok(claim.hints.split_amounts(&claim.failure()))
    }

    /// Gives a verdict if the claim fails on some sample.
    fn test(&mut self, claim: &Claim, types: &[Type]) -> Option<Verdict> {
        let failure = claim.failure();
        let formula = claim.formula(&failure);
        let (mut random, mut firings, mut last_firing) = (fastrand::Rng::with_seed(1), 0, None);
        for _ in 0..MAX_TRIALS {
            // Changing a few of the inputs that last fired the rule is likely to fire it again.
            let values = formula.run(|variable| match &last_firing {
                Some(values) if random.u32(0..3) != 0 => Valuation::of(values, variable),
                _ => sample(&mut random, variable.width()),
            });
            if values.holds(&failure) {
                return Some(Verdict::Refuted(claim.explain(&values)));
            }
            if values.holds(&claim.assumption) {
                (firings, last_firing) = (firings + 1, Some(values));
            }
            if firings == WANTED_FIRINGS {
                break;
            }
        }
        self.has_tested = true;
        self.can_fire |= firings > 0;
        (firings == 0).then(|| Verdict::NotProved(format!("no sample fired it at {types:?}")))
    }
}
