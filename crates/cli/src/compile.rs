//! Compiling one module: to a file, to a page that explains it, or into memory.

use std::ffi::CString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use sedge::{Compiler, Options};

use crate::Result;
use crate::arguments::{Arguments, ExplainArguments, FileType, RunArguments};
use crate::files::{self, Input};
use crate::threads::Threads;

pub fn as_llc(arguments: &Arguments, threads: &Threads) -> Result<()> {
    let (input, options) = (Input::read(&arguments.input)?, arguments.code.options());
    to_file(&input, options, threads, arguments.filetype, &arguments.output_path())
}

pub fn to_file(
    input: &Input,
    mut options: Options,
    threads: &Threads,
    kind: FileType,
    output: &Path,
) -> Result<()> {
    let _jobs = threads.claim(&mut options, input.bytes().len());
    let mut log = io::stderr();
    let compiler = Compiler::new(&options).with_log(&mut log);
    match kind {
        FileType::Asm => {
            let text = compiler.assembly(input.module())?;
            files::write(output, |out| out.write_all(&text))
        }
        FileType::Obj => {
            let object = compiler.object(input.module())?;
            files::write(output, |out| object.write_elf(out))
        }
        FileType::Null => Ok(compiler.object(input.module()).map(drop)?),
    }
}

pub fn explain(arguments: &ExplainArguments) -> Result<()> {
    let (input, options) = (Input::read(&arguments.input)?, arguments.code.options());
    let mut log = io::stderr();
    let compiler = Compiler::new(&options).with_log(&mut log);
    let page = compiler.explain(input.module(), arguments.function.as_encoded_bytes())?;
    files::write(&arguments.output_path(), |out| out.write_all(page.as_bytes()))
}

/// Returns only if the program cannot be started.
#[expect(unsafe_code, reason = "running a program is beyond Rust's checks")]
pub fn run(RunArguments { code, command }: RunArguments, threads: &Threads) -> Result<ExitCode> {
    let input = Input::read(command[0].as_ref())?;
    let mut options = code.options();
    let jobs = threads.claim(&mut options, input.bytes().len());
    let mut program = Compiler::new(&options).with_log(&mut io::stderr()).load(input.module())?;
    // The program may end the process at any time, so other jobs get their turns back now.
    drop(jobs);
    let words = command.into_iter().map(|word| CString::new(word.into_encoded_bytes()));
    let words = words.collect::<std::result::Result<Vec<_>, _>>()?;
    // SAFETY: the user asked for this program to take over the process.
    let error = unsafe { program.run_main(&words) };
    Err(format!("{}: {error}", input.name).into())
}
