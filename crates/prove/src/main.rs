//! The command that proves all rules, and counts them by how far they are proved.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use clap::Parser;
use sedge_prove::x64::Table;
use sedge_prove::{Effort, Purpose, Verdict, check, targets};
use sedge_rules::ast::Rule;

/// Proves Sedge's rewrite rules and selection rules with z3.
#[derive(Parser)]
struct Arguments {
    /// Checks only the rules whose `FILE:LINE` holds one of these, such as `shifts.rules` or `riscv64/`
    filters: Vec<String>,
    /// Tries ten widths, and not all from 1 to 64, and only some of the shapes
    #[arg(long)]
    quick: bool,
    /// Prints each rule's verdict
    #[arg(long, short)]
    verbose: bool,
    /// How many solvers run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    /// The seconds that the solver may take over a rule at one width
    #[arg(long, default_value_t = 60)]
    time_limit: u64,
    /// The folder that holds Sedge's crates
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/.."), hide_default_value = true)]
    crates: PathBuf,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Says whether all went well.
fn run(arguments: &Arguments) -> Result<bool, Box<dyn Error>> {
    let crates = arguments.crates.canonicalize()?;
    let table = Table::read(&crates.join("x64/table"))?;
    let aarch64 = targets::aarch64(&crates.join("aarch64/table"))?;
    let riscv64 = targets::riscv64(&crates.join("riscv64/table"))?;
    let sets = [
        ("Rewrite rules", "dag/rules", Purpose::Rewriting),
        ("x86-64 selection rules", "x64/rules", Purpose::SelectingX64(&table)),
        ("AArch64 selection rules", "aarch64/rules", Purpose::SelectingRisc(&aarch64)),
        ("RISC-V selection rules", "riscv64/rules", Purpose::SelectingRisc(&riscv64)),
    ];
    let mut all = Vec::new();
    for (title, folder, purpose) in sets {
        let mut rules = sedge_rules::parse(&sedge_rules::read_folder(&crates.join(folder))?)?;
        rules.retain(|rule| {
            let is_wanted = |filter: &String| rule.place.to_string().contains(filter);
            arguments.filters.is_empty() || arguments.filters.iter().any(is_wanted)
        });
        let verdicts = check_all(&rules, purpose, arguments)?;
        let mut counts = BTreeMap::new();
        for verdict in &verdicts {
            *counts.entry(class(verdict)).or_insert(0) += 1;
        }
        println!("{title}: {}", verdicts.len());
        for (class, count) in counts {
            println!("{count:6} {class}");
        }
        all.extend(verdicts);
    }
    if all.is_empty() {
        return Err("no rule passes the filters".into());
    }
    Ok(!all.iter().any(|verdict| matches!(verdict, Verdict::NotProved(_) | Verdict::Refuted(_))))
}

fn check_all(rules: &[Rule], purpose: Purpose, arguments: &Arguments) -> io::Result<Vec<Verdict>> {
    let time_limit = Duration::from_secs(arguments.time_limit);
    let effort = Effort { time_limit, every_width: !arguments.quick };
    let queue = Mutex::new(rules.iter());
    let next = || queue.lock().ok()?.next();
    let check_one = |rule: &Rule| {
        let start = Instant::now();
        let verdict = check(rule, purpose, effort)?;
        match &verdict {
            Verdict::NotProved(reason) => println!("{}: not proved: {reason}", rule.place),
            Verdict::Refuted(reason) => println!("{}: refuted: {reason}", rule.place),
            _ if arguments.verbose => {
                println!("{}: {verdict:?} in {:.1?}", rule.place, start.elapsed())
            }
            _ => {}
        }
        Ok(verdict)
    };
    let jobs =
        arguments.jobs.map_or_else(|| thread::available_parallelism().map(usize::from), Ok)?;
    thread::scope(|scope| {
        let work = || std::iter::from_fn(next).map(check_one).collect::<Vec<_>>();
        let workers: Vec<_> = (0..jobs.max(1)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker panicked")).collect()
    })
}

fn class(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Proved(_) => "proved at every width".into(),
        Verdict::ProvedGivenFlags(_) => {
            "proved at every width, if Rust sets the flags right".into()
        }
        Verdict::ProvedOnShapes(_) => {
            "proved on what the selector makes of its shapes, with sampled constants".into()
        }
        Verdict::PartlyProved(64..) => {
            "proved at 1 to 8, 16, 32 and 64 bits, and tested at others".into()
        }
        Verdict::PartlyProved(_) => "proved narrow, and tested wide".into(),
        Verdict::Tested => "tested only".into(),
        Verdict::Beyond(reason) => format!("unchecked here: {reason}"),
        Verdict::NotProved(_) => "NOT PROVED".into(),
        Verdict::Refuted(_) => "REFUTED".into(),
    }
}
