//! Comparing what a program's compiled code computes with what the interpreter says.

use std::fmt;

use sedge::{Compiler, Input, OptLevel, Options};

use crate::generate::ENTRY;
use crate::interpret::{Stop, interpret};

const CPUS: [&str; 3] = ["x86-64", "x86-64-v2", "x86-64-v3"];
const MODES_PER_CPU: u8 = 6;

/// One way to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(u8);

impl Mode {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..MODES_PER_CPU * CPUS.len() as u8).map(Self)
    }

    /// Three modes that between them have each level and processor, and both numbers of registers.
    /// Six seeds in a row cover every combination.
    pub fn some(seed: u64) -> impl Iterator<Item = Self> {
        let turn = (seed % u64::from(MODES_PER_CPU)) as u8;
        (0..3).map(move |cpu| Self(MODES_PER_CPU * cpu + (turn + cpu) % MODES_PER_CPU))
    }

    pub fn from_number(number: u8) -> Option<Self> {
        Self::all().nth(number.into())
    }

    pub fn number(self) -> u8 {
        self.0
    }

    fn cpu(self) -> &'static str {
        CPUS[usize::from(self.0 / MODES_PER_CPU)]
    }

    fn options(self) -> Options {
        let mut options = Options::default();
        options.opt_level = if self.0.is_multiple_of(3) { OptLevel::None } else { OptLevel::Full };
        (options.middle_end, options.few_registers) = (self.0 % 3 == 2, self.0 % 2 == 1);
        (options.cpu, options.verify) = (Some(self.cpu().into()), true);
        options
    }

    /// Whether this machine can run the code.
    pub fn runs_here(self) -> bool {
        match self.0 / MODES_PER_CPU {
            0 => true,
            1 => is_x86_feature_detected!("sse4.2"),
            _ => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2"),
        }
    }
}

/// The flags that make `sedge` compile in this mode.
impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.options();
        let level = if options.opt_level == OptLevel::None { 0 } else { 2 };
        let registers = if options.few_registers { " --few-registers" } else { "" };
        let middle_end = if options.middle_end { " --opt" } else { "" };
        write!(f, "-O{level}{middle_end} -mcpu={} --verify{registers}", self.cpu())
    }
}

/// What the program must return.
pub fn expected(program: &[u8]) -> Result<u64, Stop> {
    interpret(program, ENTRY)
}

/// Compiles and runs a program whose behaviour is defined. Wrong code may crash the process.
pub fn check(program: &[u8], expected: u64, mode: Mode) -> Result<(), String> {
    let loaded = Compiler::new(&mode.options()).load(Input::new(program, "program"));
    let loaded = loaded.map_err(|error| format!("refused: {error}"))?;
    let entry = loaded.address(ENTRY).ok_or("lost: the function to run")?;
    #[expect(unsafe_code, reason = "this runs the code under test")]
    // SAFETY: the interpreter ran the function without arguments, and found it defined.
    let actual = unsafe { std::mem::transmute::<*const _, extern "C" fn() -> u64>(entry)() };
    if actual == expected { Ok(()) } else { Err(format!("wrong: {actual}, not {expected}")) }
}
