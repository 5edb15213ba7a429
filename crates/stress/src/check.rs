//! Comparing what a program's compiled code computes with what the interpreter says.

use std::fmt;
use std::time::Duration;

use sedge::{Compiler, Input, OptLevel, Options, RelocationModel};

use crate::generate::ENTRY;
use crate::interpret::{Stop, interpret};
use crate::target::{Processor, Target};

/// A program that has not ended after this long is taken to hang.
pub const PATIENCE: Duration = Duration::from_secs(20);

const MODES_PER_CPU: u8 = 6;

/// The complaint about a program, if there is one. Its first word names the kind of failure.
pub type Verdict = Result<(), String>;

/// One way to compile. Each processor has six, in a row: `-O0`, `-O2` and `-O2 --opt`, each with
/// all registers and with few.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    target: &'static Target,
    number: u8,
}

impl Mode {
    pub fn all(target: &'static Target) -> impl Iterator<Item = Self> {
        (0..MODES_PER_CPU * target.processors.len() as u8)
            .map(move |number| Self { target, number })
    }

    /// Three modes that between them have each level and processor, and both numbers of registers.
    /// Six seeds in a row cover every combination.
    pub fn some(target: &'static Target, seed: u64) -> impl Iterator<Item = Self> {
        let turn = (seed % u64::from(MODES_PER_CPU)) as u8;
        (0..3).map(move |cpu| Self {
            target,
            number: MODES_PER_CPU * cpu + (turn + cpu) % MODES_PER_CPU,
        })
    }

    pub fn number(self) -> u8 {
        self.number
    }

    fn processor(self) -> &'static Processor {
        &self.target.processors[usize::from(self.number / MODES_PER_CPU)]
    }

    pub(crate) fn options(self) -> Options {
        let (number, processor, mut options) = (self.number, self.processor(), Options::default());
        options.opt_level = if number.is_multiple_of(3) { OptLevel::None } else { OptLevel::Full };
        (options.middle_end, options.few_registers) = (number % 3 == 2, number % 2 == 1);
        (options.triple, options.verify) = (Some(self.target.triple()), true);
        (options.cpu, options.features) = (Some(processor.name.into()), processor.features.into());
        options.relocation_model = Some(match processor.is_static {
            true => RelocationModel::Static,
            false => RelocationModel::PositionIndependent,
        });
        options
    }

    /// Whether this machine can run the code.
    pub fn runs_here(self) -> bool {
        (self.processor().is_present)()
    }
}

/// The flags that make `sedge` compile in this mode.
impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (options, &Processor { name, features, is_static, .. }) =
            (self.options(), self.processor());
        let level = if options.opt_level == OptLevel::None { 0 } else { 2 };
        let registers = if options.few_registers { " --few-registers" } else { "" };
        let middle_end = if options.middle_end { " --opt" } else { "" };
        write!(f, "-O{level}{middle_end} -mcpu={name} --verify{registers}")?;
        if !features.is_empty() {
            write!(f, " -mattr={features}")?;
        }
        f.write_str(if is_static { "" } else { " -relocation-model=pic" })
    }
}

/// What the program must return.
pub fn expected(program: &[u8]) -> Result<u64, Stop> {
    interpret(program, ENTRY)
}

/// Compiles a program whose behaviour is defined, and runs it in this process, which wrong code
/// may crash.
pub fn check(program: &[u8], expected: u64, mode: Mode) -> Verdict {
    let loaded = Compiler::new(&mode.options()).load(Input::new(program, "program"));
    let loaded = loaded.map_err(|error| format!("refused: {error}"))?;
    let entry = loaded.address(ENTRY).ok_or("lost: the function to run")?;
    #[expect(unsafe_code, reason = "this runs the code under test")]
    // SAFETY: the interpreter ran the function without arguments, and found it defined.
    let actual = unsafe { std::mem::transmute::<*const _, extern "C" fn() -> u64>(entry)() };
    compare(actual, expected)
}

pub(crate) fn compare(actual: u64, expected: u64) -> Verdict {
    if actual == expected { Ok(()) } else { Err(format!("wrong: {actual}, not {expected}")) }
}
