//! The man page and the shells' completions, made from the definition of the command line.

use clap::{Command, CommandFactory, Parser};
use clap_complete::Shell;

use crate::arguments::{Arguments, ExplainArguments, RunArguments};
use crate::{Result, files};

/// Prints the man page, or the completions for a shell.
#[derive(Parser)]
#[command(name = "manual", bin_name = "sedge manual")]
pub struct ManualArguments {
    /// The shell whose completions are printed, in place of the man page
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
}

pub fn print(arguments: ManualArguments) -> Result<()> {
    let handed_on = [
        ("cc", "Takes the place of clang"),
        ("c++", "Takes the place of clang++"),
        ("cargo", "Runs cargo with Sedge as rustc's code generator"),
    ];
    let mut command = Arguments::command()
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true)
        .subcommand(RunArguments::command().name("run"))
        .subcommand(ExplainArguments::command().name("explain"))
        .subcommands(handed_on.map(|(name, about)| Command::new(name).about(about)))
        .subcommand(ManualArguments::command());
    let mut text = Vec::new();
    match arguments.completions {
        Some(shell) => clap_complete::generate(shell, &mut command, "sedge", &mut text),
        None => clap_mangen::Man::new(command).render(&mut text)?,
    }
    files::write("-".as_ref(), |out| out.write_all(&text))
}
