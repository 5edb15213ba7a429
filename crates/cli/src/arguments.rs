//! The command line: `llc`'s flags, with one dash or two, and Sedge's own.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{BoolishValueParser, PossibleValuesParser};
use clap::{Arg, ArgAction, Command, Parser, ValueEnum};
use sedge::{OptLevel, Options};

const EXAMPLES: &str = "\
Long options take one dash or two, as llc's do.

Examples:
  sedge -filetype=obj -relocation-model=pic program.bc    writes program.o
  sedge program.ll -o -                                   prints assembly
  sedge run program.ll first second                       runs main with two arguments";

const USAGE: &str = "\
sedge [OPTIONS] [INPUT]
       sedge run [OPTIONS] FILE [ARGS]...
       sedge explain [OPTIONS] FILE --function NAME
       sedge cc|c++ [--sedge-opt] [CLANG'S ARGUMENTS]...
       sedge cargo [--sedge-opt] [CARGO'S ARGUMENTS]...
       sedge manual [--completions SHELL]";

/// Writes a web page that shows one function at each stage of compiling it.
#[derive(Parser)]
#[command(name = "sedge", bin_name = "sedge explain", args_override_self = true)]
pub struct ExplainArguments {
    /// The module; - is standard input
    #[arg(value_name = "FILE")]
    pub input: PathBuf,

    /// The function, by the name of its symbol
    #[arg(long, value_name = "NAME")]
    pub function: OsString,

    /// Where to write; - is standard output [default: FILE with .html]
    #[arg(short, value_name = "FILE", allow_hyphen_values = true)]
    output: Option<PathBuf>,

    #[command(flatten)]
    pub code: CodeFlags,
}

/// Compiles a module into memory and runs its main function, as lli does.
#[derive(Parser)]
#[command(name = "sedge", bin_name = "sedge run", args_override_self = true)]
pub struct RunArguments {
    /// The module, and then the arguments of main
    #[arg(value_names = ["FILE", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
    pub command: Vec<OsString>,

    #[command(flatten)]
    pub code: CodeFlags,
}

/// Compiles LLVM IR, as text or bitcode, or typed trees to machine code. It takes llc's place.
#[derive(Parser)]
#[command(name = "sedge", args_override_self = true, after_help = closing_help())]
#[command(override_usage = USAGE)]
pub struct Arguments {
    /// The module to compile; - is standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,

    /// Where to write; - is standard output [default: INPUT with .s or .o]
    #[arg(short, value_name = "FILE", allow_hyphen_values = true)]
    output: Option<PathBuf>,

    /// What to write
    #[arg(long, value_name = "TYPE", default_value = "asm")]
    pub filetype: FileType,

    #[command(flatten)]
    pub code: CodeFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FileType {
    Asm,
    Obj,
    Null,
}

/// The flags that shape the code.
#[derive(clap::Args)]
pub struct CodeFlags {
    /// 0 compiles soonest; 1, 2 and 3 all make the best code
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = 0..=3)]
    level: i64,

    /// Optimize the input first, as opt -O2 would: for IR straight from a front end
    #[arg(long)]
    opt: bool,

    /// The target, in place of the module's
    #[arg(long, value_name = "TRIPLE", help_heading = "Target")]
    mtriple: Option<String>,

    /// The architecture, in place of the triple's: x86-64, aarch64 or riscv64
    #[arg(long, value_name = "ARCH", help_heading = "Target")]
    march: Option<String>,

    /// The processor of functions that name none, such as x86-64-v3 or native
    #[arg(long, value_name = "CPU", help_heading = "Target")]
    mcpu: Option<String>,

    /// The ABI on RISC-V: lp64d, lp64f or lp64 [default: the module's, or lp64d]
    #[arg(long, value_name = "ABI", help_heading = "Target")]
    target_abi: Option<String>,

    /// Features to add or take away, as in +avx2,-fma
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, help_heading = "Target")]
    mattr: Vec<String>,

    /// Where the code may be loaded [default: pic for trees, or if the module has a PIC Level]
    #[arg(long, value_name = "MODEL", help_heading = "Target")]
    relocation_model: Option<RelocationModel>,

    /// How far apart code and data may lie [default: the module's]
    #[arg(long, value_name = "MODEL", help_heading = "Target")]
    code_model: Option<CodeModel>,

    /// Which functions keep a frame pointer, unless they say themselves
    #[arg(long, value_name = "WHICH", help_heading = "Target")]
    frame_pointer: Option<FramePointer>,

    /// Give each function a section of its own
    #[arg(long, help_heading = "Target")]
    function_sections: bool,

    /// Give each variable a section of its own
    #[arg(long, help_heading = "Target")]
    data_sections: bool,

    /// Make fastcc the convention whose tail calls are guaranteed
    #[arg(long, help_heading = "Target")]
    tailcallopt: bool,

    /// Stop the program where it reaches `unreachable`
    #[arg(long, help_heading = "Target")]
    trap_unreachable: bool,

    /// How assembly for x86-64 is written
    #[arg(long, value_name = "SYNTAX", default_value = "att", help_heading = "Target")]
    x86_asm_syntax: Syntax,

    /// The version of DWARF, 4 or 5 [default: the module's]
    #[arg(long, value_name = "N", help_heading = "Target")]
    dwarf_version: Option<u16>,

    /// Write only what that version of DWARF defines
    #[arg(long, help_heading = "Target")]
    strict_dwarf: bool,

    /// Compile on N threads [default: all cores, for a large module]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// With --opt, say what was inlined, and which loads and checks went or stayed
    #[arg(long, requires = "opt", help_heading = "Looking inside")]
    remarks: bool,

    /// Check the result of each pass
    #[arg(long, alias = "verify-machineinstrs", help_heading = "Looking inside")]
    verify: bool,

    /// Use only a handful of registers, to test spilling
    #[arg(long, help_heading = "Looking inside")]
    few_registers: bool,

    /// Make only the first N rewrites and optional steps, and name the last
    #[arg(long, value_name = "N", help_heading = "Looking inside")]
    bisect_limit: Option<u64>,

    /// Print each function after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = "Looking inside")]
    #[arg(value_parser = PossibleValuesParser::new(printable_passes()))]
    print_after: Vec<String>,

    /// Print each function after every pass
    #[arg(long, help_heading = "Looking inside")]
    print_after_all: bool,

    /// Print only these functions
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Looking inside")]
    filter_print_funcs: Vec<String>,

    /// Print the time that each pass takes
    #[arg(long, help_heading = "Looking inside")]
    time_passes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum RelocationModel {
    Static,
    Pic,
    #[value(hide = true)]
    DynamicNoPic,
}

#[derive(Clone, Copy, ValueEnum)]
enum CodeModel {
    Small,
    Kernel,
    Medium,
    Large,
}

#[derive(Clone, Copy, ValueEnum)]
enum Syntax {
    Att,
    Intel,
}

#[derive(Clone, Copy, ValueEnum)]
enum FramePointer {
    None,
    NonLeaf,
    All,
}

fn closing_help() -> String {
    let line = |pass: &sedge::Pass| format!("  {:<10}{}\n", pass.name(), pass.summary());
    format!("Passes:\n{}\n{EXAMPLES}", distinct_passes().map(line).collect::<String>())
}

/// The passes, without the later turns of those that run several times.
fn distinct_passes() -> impl Iterator<Item = &'static sedge::Pass> {
    let mut seen = std::collections::HashSet::new();
    sedge::passes().iter().filter(move |pass| seen.insert(pass.name()))
}

fn printable_passes() -> impl Iterator<Item = &'static str> {
    distinct_passes().filter(|pass| pass.can_print()).map(sedge::Pass::name)
}

/// Reads the arguments of a task, or ends the process with help or with a complaint.
pub fn parse<T: Parser>(words: Vec<OsString>) -> T {
    parse_as_llc(std::iter::once("sedge".into()).chain(words)).unwrap_or_else(|error| error.exit())
}

fn parse_as_llc<T: Parser>(words: impl IntoIterator<Item = OsString>) -> Result<T, clap::Error> {
    // Build tools take the first version that they see to be that of the IR to hand over.
    let (llvm, own) = (sedge::LLVM_VERSION, env!("CARGO_PKG_VERSION"));
    let version = format!("(for LLVM version {llvm}) {own}");
    let command =
        T::command().args(idle_flags()).version(&*version.leak()).mut_args(allow_truth_value);
    let words = with_two_dashes(&command, words);
    T::from_arg_matches(&command.try_get_matches_from(words)?)
}

impl Arguments {
    /// Where the output goes.
    pub fn output_path(&self) -> PathBuf {
        let extension = if self.filetype == FileType::Asm { "s" } else { "o" };
        self.output.clone().unwrap_or_else(|| named_after(&self.input, extension))
    }
}

impl ExplainArguments {
    pub fn output_path(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| named_after(&self.input, "html"))
    }
}

fn named_after(input: &Path, extension: &str) -> PathBuf {
    match input.extension().and_then(OsStr::to_str) {
        _ if input == "-" => input.into(),
        Some("ll" | "bc" | "tree") => input.with_extension(extension),
        _ => input.with_added_extension(extension),
    }
}

/// Those of llc's flags that are only hints, or that may only ask for what Sedge does anyway.
fn idle_flags() -> impl Iterator<Item = Arg> {
    let switches = ["addrsig", "asm-verbose", "enable-tbaa", "fast-isel", "global-isel"];
    let hidden = |name| Arg::new(name).long(name).hide(true);
    let switches = switches.map(|name| hidden(name).action(ArgAction::SetTrue));
    switches.into_iter().chain([hidden("exception-model").value_parser(["dwarf"])])
}

/// Lets a switch be written as `-switch=false` too.
fn allow_truth_value(argument: Arg) -> Arg {
    if !matches!(argument.get_action(), ArgAction::SetTrue) {
        return argument;
    }
    argument
        .num_args(0..=1)
        .require_equals(true)
        .value_name("BOOL")
        .hide_possible_values(true)
        .hide_default_value(true)
        .value_parser(BoolishValueParser::new())
}

/// Gives a second dash to each long option that has only one. The values of options, and what
/// follows `--` or a program to run, stay as they are.
fn with_two_dashes(command: &Command, words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let takes_next_word = |name: &[u8]| {
        let mut options = command.get_arguments().filter(|each| !each.is_require_equals_set());
        name == b"o" || options.any(|option| option.get_long().map(str::as_bytes) == Some(name))
    };
    let mut words: Vec<OsString> = words.into_iter().collect();
    let mut rest = words.iter_mut().skip(1).take_while(|word| *word != "--");
    while let Some(word) = rest.next() {
        let name = match word.as_encoded_bytes() {
            [b'-', name @ ..] if !name.is_empty() => name,
            _ if command.get_positionals().any(Arg::is_trailing_var_arg_set) => break,
            _ => continue,
        };
        if takes_next_word(name.strip_prefix(b"-").unwrap_or(name)) {
            rest.next();
        }
        // Unlike `-o=FILE` and `-O2`, a word such as `-optimize` is meant as a long option.
        if !matches!(name, [_] | [b'-' | b'O', ..] | [b'o', b'=', ..]) {
            *word = OsString::from_iter([OsStr::new("-"), word]);
        }
    }
    words
}

impl CodeFlags {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.opt_level = if self.level == 0 { OptLevel::None } else { OptLevel::Full };
        (options.middle_end, options.remarks) = (self.opt, self.remarks);
        options.triple = self.mtriple.clone();
        options.architecture = self.march.as_ref().map(|name| name.replace('-', "_"));
        options.cpu = self.mcpu.clone();
        options.abi = self.target_abi.clone();
        options.features = self.mattr.join(",");
        options.relocation_model = self.relocation_model.map(|model| match model {
            RelocationModel::Static | RelocationModel::DynamicNoPic => {
                sedge::RelocationModel::Static
            }
            RelocationModel::Pic => sedge::RelocationModel::PositionIndependent,
        });
        options.code_model = self.code_model.map(|model| match model {
            CodeModel::Small => sedge::CodeModel::Small,
            CodeModel::Kernel => sedge::CodeModel::Kernel,
            CodeModel::Medium => sedge::CodeModel::Medium,
            CodeModel::Large => sedge::CodeModel::Large,
        });
        options.frame_pointer = self.frame_pointer.map(|kept| match kept {
            FramePointer::None => sedge::FramePointer::None,
            FramePointer::NonLeaf => sedge::FramePointer::NonLeaf,
            FramePointer::All => sedge::FramePointer::All,
        });
        (options.function_sections, options.data_sections) =
            (self.function_sections, self.data_sections);
        (options.verify, options.few_registers) = (self.verify, self.few_registers);
        (options.threads, options.time_passes) = (self.threads, self.time_passes);
        (options.dwarf_version, options.strict_dwarf) = (self.dwarf_version, self.strict_dwarf);
        (options.guarantee_tail_calls, options.trap_unreachable) =
            (self.tailcallopt, self.trap_unreachable);
        options.assembly_syntax = match self.x86_asm_syntax {
            Syntax::Att => sedge::AssemblySyntax::Usual,
            Syntax::Intel => sedge::AssemblySyntax::Intel,
        };
        options.bisect_limit = self.bisect_limit;
        options.print_functions = self.filter_print_funcs.clone();
        options.print_after = self.print_after.clone();
        if self.print_after_all {
            options.print_after.extend(printable_passes().map(str::to_owned));
        }
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, clap::Error> {
        parse_as_llc(["sedge"].into_iter().chain(line.split(' ')).map(OsString::from))
    }

    #[test]
    fn flags_take_one_dash_or_two() {
        let line = "-O0 -march x86-64 -asm-verbose=0 -mattr -avx --mattr=+fma -function-sections in.ll -data-sections=0 -o=-x";
        let arguments = parse(line).unwrap();
        let options = arguments.code.options();
        assert_eq!((options.opt_level, &*options.features), (OptLevel::None, "-avx,+fma"));
        assert_eq!((options.function_sections, options.data_sections), (true, false));
        assert_eq!((arguments.output_path(), arguments.input), ("-x".into(), "in.ll".into()));
        assert!(parse("-optimize-regalloc in.ll").is_err());
    }

    #[test]
    fn the_output_is_named_after_the_input() {
        for (line, output) in [
            ("a/b.ll", "a/b.s"),
            ("-filetype obj b.c.bc", "b.c.o"),
            ("b.ir", "b.ir.s"),
            ("-filetype=obj", "-"),
        ] {
            assert_eq!(parse(line).unwrap().output_path(), PathBuf::from(output));
        }
    }
}
