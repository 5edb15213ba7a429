//! Times small functions from their description to callable code, with Sedge and with Cranelift, and
//! checks that adding and freeing modules leaves memory flat. It fails if a limit is missed.

mod program;
mod with_cranelift;
mod with_sedge;

use std::fs;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use program::{Entry, Program};

const PROGRAMS: u64 = 2_000;
const MIN_SPEEDUP: f64 = 2.0;
const MODULES: u64 = 100_000;
const MAX_GROWTH_KIB: u64 = 256;

fn timed<T>(times: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    times.push(start.elapsed());
    result
}

fn median_microseconds(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1e6
}

/// What the function returns and stores.
fn outcome(entry: Entry) -> (i64, [i64; program::CELLS]) {
    let mut cells = std::array::from_fn(|index| index as i64 * 37 - 100);
    (entry(&mut cells, 5), cells)
}

fn is_fast_enough() -> bool {
    let (sedge, mut cranelift) = (with_sedge::jit(), with_cranelift::Jit::new());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let mut modules = Vec::new();
    for program in (0..PROGRAMS).map(Program::new) {
        let (module, our_entry) = timed(&mut ours, || with_sedge::compile(&sedge, &program));
        let their_entry = timed(&mut theirs, || cranelift.compile(&program));
        assert_eq!(outcome(our_entry), outcome(their_entry));
        modules.push(module);
    }
    let (ours, theirs) = (median_microseconds(ours), median_microseconds(theirs));
    println!("Sedge {ours:.0} µs, Cranelift {theirs:.0} µs: {:.2} times as fast", theirs / ours);
    theirs / ours >= MIN_SPEEDUP
}

fn resident_kib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").expect("Linux has this file");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.and_then(|line| line.trim_end_matches("kB").trim().parse().ok()).expect("it has this line")
}

fn is_flat() -> bool {
    let jit = with_sedge::jit();
    let resident_after = |seeds: std::ops::Range<u64>| {
        seeds.for_each(|seed| drop(with_sedge::compile(&jit, &Program::new(seed))));
        resident_kib()
    };
    let (early, late) = (resident_after(0..1_000), resident_after(1_000..MODULES));
    println!("resident: {early} KiB after 1000 modules, {late} KiB after {MODULES}");
    late <= early + MAX_GROWTH_KIB
}

fn main() -> ExitCode {
    if is_flat() & is_fast_enough() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
