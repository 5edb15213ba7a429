//! Proves the rules that hand their node to Rust, by what the selector makes of each of their shapes.

use std::io;
use std::time::Duration;

use sedge_rules::ast::{self, Expr, Rule, Shape};
use sedge_x64::X64;

use super::shapes::shapes;
use super::{Sequence, Table};
use crate::cases::without_products;
use crate::formula::Formula;
use crate::solver::{Answer, Solver};
use crate::{Effort, Verdict};

const PROCESSORS: [&str; 2] = ["x86-64", "x86-64-v3"];
/// A quick run proves one in this many of a rule's sequences.
const QUICK_STRIDE: usize = 13;

/// The verdict on `rule`, if it hands an integer node to Rust.
pub(crate) fn check(rule: &Rule, table: &Table, effort: Effort) -> io::Result<Option<Verdict>> {
    let sequences = match sequences(rule) {
        Ok(sequences) if sequences.is_empty() => return Ok(None),
        Ok(sequences) => sequences,
        Err(problem) => return Ok(Some(Verdict::Refuted(problem))),
    };
    let chosen = sequences.iter().step_by(if effort.every_width { 1 } else { QUICK_STRIDE });
    let (count, mut solver) = (chosen.len(), Solver::start()?);
    for (title, sequence) in chosen {
        let failure = match prove(&mut solver, sequence, table, effort.time_limit)? {
            Verdict::Refuted(reason) => Verdict::Refuted(format!("in {title}, {reason}")),
            Verdict::NotProved(reason) => Verdict::NotProved(format!("in {title}, {reason}")),
            _ => continue,
        };
        return Ok(Some(failure));
    }
    Ok(Some(Verdict::ProvedOnShapes(count)))
}

/// What the selector makes of the rule's shapes at each width and for each processor, with titles.
fn sequences(rule: &Rule) -> Result<Vec<(String, Sequence)>, String> {
    let (Shape::Node(root), ast::Term::Extern(Expr::Extern(call, _))) =
        (&rule.pattern.shape, &rule.result)
    else {
        return Ok(Vec::new());
    };
    let (mut all, mut is_reached) = (Vec::<(String, Sequence)>::new(), false);
    let name = root.operation.name;
    for width in [8, 16, 32, 64] {
        let Some(shapes) = shapes(&call.name, name, width).filter(|_| name != "fcmp") else {
            return Ok(all);
        };
        for text in &shapes.texts {
            let first = all.len();
            for processor in PROCESSORS {
                let title = format!("{text} at {width} bits for {processor}");
                let selected = Sequence::select(text, width, &X64::new(processor, ""));
                let selected = selected.map_err(|problem| format!("in {title}, {problem}"))?;
                let Some(sequence) = selected else { continue };
                let insts = &sequence.mir.insts;
                is_reached |= insts.iter().any(|inst| shapes.witnesses.contains(&inst.opcode));
                if all[first..].iter().all(|(_, earlier)| earlier.mir.insts != *insts) {
                    all.push((title, sequence));
                }
            }
        }
    }
    if is_reached { Ok(all) } else { Err("none of its shapes reaches the rule".into()) }
}

/// Checks one sequence. Fails only if the solver cannot be run.
pub fn check_sequence(sequence: &Sequence, table: &Table, limit: Duration) -> io::Result<Verdict> {
    prove(&mut Solver::start()?, sequence, table, limit)
}

fn prove(
    solver: &mut Solver,
    sequence: &Sequence,
    table: &Table,
    limit: Duration,
) -> io::Result<Verdict> {
    let claim = match sequence.claim(table) {
        Ok(claim) => claim,
        Err(problem) => return Ok(Verdict::Refuted(problem)),
    };
    let failure = claim.failure();
    if let Some(goal) = without_products(&failure)
        && let Answer::Impossible = solver.search(&Formula::new([&goal]), &goal, limit)?
    {
        return Ok(Verdict::ProvedOnShapes(1));
    }
    let formula = claim.formula(&failure);
    Ok(match solver.search(&formula, &failure, limit)? {
        Answer::Impossible => Verdict::ProvedOnShapes(1),
        Answer::Example(values) => Verdict::Refuted(claim.explain_example(&formula, &values)),
        Answer::TimedOut => Verdict::NotProved("out of time".into()),
    })
}
