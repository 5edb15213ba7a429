//! The `sedge` command.

mod arguments;
mod files;
mod threads;

use std::error::Error;
use std::ffi::CString;
use std::io::{self, Write};
use std::process::ExitCode;

use sedge::Compiler;

use crate::arguments::{Arguments, FileType, RunArguments, Task};
use crate::files::Input;
use crate::threads::Threads;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let threads = Threads::from_environment();
    let outcome = match Task::from_command_line() {
        Task::Compile(arguments) => compile(&arguments, threads),
        Task::Run(arguments) => run(arguments, threads),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // There is nowhere left to report a failure to report.
            let _ = writeln!(io::stderr(), "sedge: error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compile(arguments: &Arguments, mut threads: Threads) -> Result<()> {
    let input = Input::read(&arguments.input)?;
    let mut options = arguments.code.options();
    options.threads = options.threads.or_else(|| threads.claim_for(input.bytes().len()));
    let mut log = io::stderr();
    let compiler = Compiler::new(&options).with_log(&mut log);
    match arguments.filetype {
        FileType::Asm => {
            let text = compiler.assembly(input.module())?;
            files::write(&arguments.output_path(), |out| out.write_all(&text))
        }
        FileType::Obj => {
            let object = compiler.object(input.module())?;
            files::write(&arguments.output_path(), |out| object.write_elf(out))
        }
        FileType::Null => Ok(compiler.object(input.module()).map(drop)?),
    }
}

#[expect(unsafe_code, reason = "running a program is beyond Rust's checks")]
fn run(RunArguments { code, command }: RunArguments, mut threads: Threads) -> Result<()> {
    let input = Input::read(command[0].as_ref())?;
    let mut options = code.options();
    options.threads = options.threads.or_else(|| threads.claim_for(input.bytes().len()));
    let mut program = Compiler::new(&options).with_log(&mut io::stderr()).load(input.module())?;
    // The program may end the process at any time, so other jobs get their turns back now.
    drop(threads);
    let words = command.into_iter().map(|word| CString::new(word.into_encoded_bytes()));
    let words = words.collect::<std::result::Result<Vec<_>, _>>()?;
    // SAFETY: the user asked for this program to take over the process.
    let error = unsafe { program.run_main(&words) };
    Err(format!("{}: {error}", input.name).into())
}
