//! The `stress` command. Wrong code may crash or hang, so it only ever runs in a child process.

use std::error::Error;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use clap::Parser;
use sedge_stress::check::{Mode, check, expected};
use sedge_stress::generate::generate;
use sedge_stress::reduce::reduce;
use wait_timeout::ChildExt;

/// A program that has not ended after this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(20);

/// Finds wrong code in Sedge.
#[derive(Parser)]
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
    let outcome = match Action::parse() {
        Action::Run { from, count, max_failures } => run(from, from + count, max_failures),
        Action::Generate { seed } => {
            print!("{}", generate(seed));
            Ok(true)
        }
        Action::Check { file, mode } => check_file(&file, mode),
        Action::Reduce { file, mode, command } => reduce_file(&file, mode, &command),
        Action::Work { from, to } => Ok((from..to).all(work)),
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
fn work(seed: u64) -> bool {
    println!("{seed} in the interpreter");
    let program = generate(seed);
    let verdict =
        expected(program.as_bytes()).map_err(|stop| format!("{stop:?}")).and_then(|result| {
            Mode::some(seed).filter(|mode| mode.runs_here()).try_for_each(|mode| {
                println!("{seed} in mode {} ({mode})", mode.number());
                check(program.as_bytes(), result, mode)
            })
        });
    verdict
        .inspect_err(|complaint| println!("! {}", complaint.lines().next().unwrap_or("")))
        .is_ok()
}

fn run(from: u64, to: u64, max_failures: u64) -> Outcome<bool> {
    for mode in Mode::all().filter(|mode| !mode.runs_here()) {
        println!("this processor cannot run {mode}");
    }
    let (mut next, mut failures) = (from, 0);
    while next < to && failures < max_failures {
        let mut worker = Command::new(env::current_exe()?);
        let worker = worker.args(["work", &next.to_string(), &to.to_string()]);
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
        next = step.split(' ').next().unwrap_or_default().parse::<u64>()? + 1;
        if !status.success() {
            println!("seed {step}: {}", complaint.unwrap_or(status.to_string()));
            failures += 1;
        }
    }
    println!("{} passed, {failures} failed", next - from - failures);
    Ok(failures == 0)
}

fn check_file(file: &Path, mode: Option<u8>) -> Outcome<bool> {
    let program = fs::read(file)?;
    let result = expected(&program).map_err(|stop| format!("nothing to compare with: {stop:?}"))?;
    let only =
        mode.map(|number| Mode::from_number(number).ok_or("there is no such mode")).transpose()?;
    for mode in Mode::all().filter(|&mode| only.is_none_or(|only| only == mode) && mode.runs_here())
    {
        if let Err(complaint) = check(&program, result, mode) {
            println!("{complaint}\nin mode {} ({mode})", mode.number());
            return Ok(false);
        }
    }
    println!("returns {result}");
    Ok(true)
}

fn reduce_file(file: &Path, mode: Option<u8>, command: &[String]) -> Outcome<bool> {
    let candidate = tempfile::Builder::new().suffix(".ll").tempfile()?;
    let mut test = match command {
        [program, arguments @ ..] => {
            let mut test = Command::new(program);
            test.args(arguments);
            test
        }
        [] => {
            let mut test = Command::new(env::current_exe()?);
            test.arg("check").args(mode.map(|mode| format!("--mode={mode}")));
            test
        }
    };
    test.arg(candidate.path()).stdout(Stdio::piped()).stderr(Stdio::null());
    // How a text fails: the exit status and, from `check`, the first word of the complaint.
    let mut symptom = |text: &str| -> Outcome<(Option<i32>, String)> {
        fs::write(candidate.path(), text)?;
        let (mut child, mut output) = (test.spawn()?, String::new());
        if child.wait_timeout(PATIENCE)?.is_none() {
            child.kill()?;
        }
        child
            .stdout
            .take()
            .filter(|_| command.is_empty())
            .map(|mut it| it.read_to_string(&mut output));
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
