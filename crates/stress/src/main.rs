//! The `stress` command. Wrong code may crash or hang, so it only ever runs in a child process.

use std::error::Error;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::{env, fs, thread};

use clap::{Parser, Subcommand};
use sedge_stress::batch::Batch;
use sedge_stress::check::{Mode, PATIENCE, Verdict, check, expected};
use sedge_stress::generate::generate;
use sedge_stress::reduce::reduce;
use sedge_stress::target::Target;
use wait_timeout::ChildExt;

/// How many seeds go into one executable for another machine.
const BATCH_SEEDS: u64 = 100;

/// Finds wrong code in Sedge.
#[derive(Parser)]
struct Arguments {
    /// The target; another machine's programs are linked by its GCC and run by QEMU
    #[arg(long, global = true, default_value = env::consts::ARCH, value_parser = Target::named)]
    target: &'static Target,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Generate programs, and compare what each computes with what the interpreter says
    Run {
        /// The first seed
        from: u64,
        count: u64,
        /// Stop after this many failures
        #[arg(long, default_value_t = 20)]
        max_failures: u64,
    },
    /// Print the program with this seed
    Generate { seed: u64 },
    /// Check one program, whose function `test` returns an `i64`
    Check {
        file: PathBuf,
        /// The one mode to check in, as `run` reports it
        #[arg(long)]
        mode: Option<u8>,
    },
    /// Print a smaller module that fails as FILE does
    Reduce {
        file: PathBuf,
        /// The one mode to check in, as `run` reports it
        #[arg(long)]
        mode: Option<u8>,
        /// In place of `check`, a command that succeeds if the file given after it still fails
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Check programs in this process, naming each step before it is taken
    #[command(hide = true)]
    Work { from: u64, to: u64 },
}

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let Arguments { target, action } = Arguments::parse();
    let outcome = match action {
        Action::Run { from, count, max_failures } => run(target, from..from + count, max_failures),
        Action::Generate { seed } => {
            print!("{}", generate(target, seed));
            Ok(true)
        }
        Action::Check { file, mode } => check_file(target, &file, mode),
        Action::Reduce { file, mode, command } => reduce_file(target, &file, mode, &command),
        Action::Work { from, to } => Ok((from..to).all(|seed| work(target, seed))),
    };
    match outcome {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("stress: {error}");
            ExitCode::from(2)
        }
    }
}

/// Prints the seed and the mode before each step, and the complaint if one fails.
fn work(target: &'static Target, seed: u64) -> bool {
    println!("{seed} in the interpreter");
    let program = generate(target, seed);
    let verdict =
        expected(program.as_bytes()).map_err(|stop| format!("{stop:?}")).and_then(|result| {
            Mode::some(target, seed).filter(|mode| mode.runs_here()).try_for_each(|mode| {
                println!("{seed} in mode {} ({mode})", mode.number());
                check(program.as_bytes(), result, mode)
            })
        });
    verdict
        .inspect_err(|complaint| println!("! {}", complaint.lines().next().unwrap_or("")))
        .is_ok()
}

fn run(target: &'static Target, seeds: Range<u64>, max_failures: u64) -> Outcome<bool> {
    for mode in Mode::all(target).filter(|mode| !mode.runs_here()) {
        println!("this processor cannot run {mode}");
    }
    let (mut next, mut failures) = (seeds.start, 0);
    while next < seeds.end && failures < max_failures {
        let run_some = if target.is_host() { run_worker } else { run_batch };
        let progress = run_some(target, next..seeds.end)?;
        progress.failures.iter().for_each(|failure| println!("seed {failure}"));
        (next, failures) = (progress.next, failures + progress.failures.len() as u64);
    }
    println!("{} passed, {failures} failed", next - seeds.start - failures);
    Ok(failures == 0)
}

/// How far one child process got.
struct Progress {
    next: u64,
    /// For each seed that failed: its number, the step and the complaint.
    failures: Vec<String>,
}

/// Has a worker check the seeds, up to the first that fails.
fn run_worker(_: &'static Target, seeds: Range<u64>) -> Outcome<Progress> {
    let mut worker = Command::new(env::current_exe()?);
    let worker = worker.args(["work", &seeds.start.to_string(), &seeds.end.to_string()]);
    let mut worker = worker.stdout(Stdio::piped()).spawn()?;
    let (sender, lines) = mpsc::channel();
    let output = BufReader::new(worker.stdout.take().ok_or("the worker has no output")?);
    thread::spawn(move || {
        output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });

    let (mut step, mut complaint) = (String::new(), None);
    while complaint.is_none() {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) if line.starts_with('!') => complaint = Some(line[2..].to_owned()),
            Ok(line) => step = line,
            Err(mpsc::RecvTimeoutError::Timeout) => {
                complaint = worker.kill().map(|()| "hangs".into()).ok()
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
    }
    let status = worker.wait()?;
    let next = step.split(' ').next().unwrap_or_default().parse::<u64>()? + 1;
    let failure = || format!("{step}: {}", complaint.unwrap_or(status.to_string()));
    Ok(Progress { next, failures: Vec::from_iter((!status.success()).then(failure)) })
}

/// Checks as many of the seeds as go into one executable.
fn run_batch(target: &'static Target, seeds: Range<u64>) -> Outcome<Progress> {
    let next = seeds.end.min(seeds.start + BATCH_SEEDS);
    let (mut batch, mut steps, mut failures) = (Batch::new(target)?, Vec::new(), Vec::new());
    for seed in seeds.start..next {
        let program = generate(target, seed);
        match expected(program.as_bytes()) {
            Ok(result) => Mode::some(target, seed).try_for_each(|mode| {
                steps.push((seed, mode));
                batch.add(&program, result, mode)
            })?,
            Err(stop) => failures.push(format!("{seed} in the interpreter: {stop:?}")),
        }
    }
    let mut last_failed = None;
    for ((seed, mode), verdict) in steps.into_iter().zip(batch.run()?) {
        if let Err(complaint) = verdict
            && last_failed.replace(seed) != Some(seed)
        {
            let complaint = complaint.lines().next().unwrap_or("");
            failures.push(format!("{seed} in mode {} ({mode}): {complaint}", mode.number()));
        }
    }
    Ok(Progress { next, failures })
}

fn check_file(target: &'static Target, file: &Path, only: Option<u8>) -> Outcome<bool> {
    let program = fs::read(file)?;
    let result = expected(&program).map_err(|stop| format!("nothing to compare with: {stop:?}"))?;
    let modes = Mode::all(target).filter(|mode| only.is_none_or(|only| only == mode.number()));
    let modes: Vec<_> = modes.filter(|mode| mode.runs_here()).collect();
    if modes.is_empty() {
        return Err("there is no such mode, or this processor cannot run it".into());
    }
    let verdicts: Box<dyn Iterator<Item = Verdict>> = if target.is_host() {
        Box::new(modes.iter().map(|&mode| check(&program, result, mode)))
    } else {
        let (text, mut batch) = (str::from_utf8(&program)?, Batch::new(target)?);
        modes.iter().try_for_each(|&mode| batch.add(text, result, mode))?;
        Box::new(batch.run()?.into_iter())
    };
    for (mode, verdict) in modes.iter().zip(verdicts) {
        if let Err(complaint) = verdict {
            println!("{complaint}\nin mode {} ({mode})", mode.number());
            return Ok(false);
        }
    }
    println!("returns {result}");
    Ok(true)
}

fn reduce_file(
    target: &Target,
    file: &Path,
    mode: Option<u8>,
    command: &[String],
) -> Outcome<bool> {
    let candidate = tempfile::Builder::new().suffix(".ll").tempfile()?;
    let mut test = match command {
        [program, arguments @ ..] => {
            let mut test = Command::new(program);
            test.args(arguments);
            test
        }
        [] => {
            let mut test = Command::new(env::current_exe()?);
            test.args(["check", "--target", target.name])
                .args(mode.map(|mode| format!("--mode={mode}")));
            test
        }
    };
    // The pipe is read only once the child has ended, so a user's command could fill it and stall.
    let stdout = if command.is_empty() { Stdio::piped() } else { Stdio::null() };
    test.arg(candidate.path()).stdout(stdout).stderr(Stdio::null());
    // How a text fails: the exit status and, from `check`, the first word of the complaint.
    let mut symptom = |text: &str| -> Outcome<(Option<i32>, String)> {
        fs::write(candidate.path(), text)?;
        let (mut child, mut output) = (test.spawn()?, String::new());
        if child.wait_timeout(PATIENCE)?.is_none() {
            child.kill()?;
        }
        if let Some(mut pipe) = child.stdout.take() {
            pipe.read_to_string(&mut output)?;
        }
        Ok((child.wait()?.code(), output.split(' ').next().unwrap_or_default().to_owned()))
    };
    let text = fs::read_to_string(file)?;
    let original = symptom(&text)?;
    let fails = if command.is_empty() {
        matches!(original.0, None | Some(1))
    } else {
        original.0 == Some(0)
    };
    if !fails {
        return Err(format!("{} does not fail", file.display()).into());
    }
    print!("{}", reduce(&text, |text| symptom(text).is_ok_and(|symptom| symptom == original)));
    Ok(true)
}
