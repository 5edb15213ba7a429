//! The choices that a caller makes.

use std::num::NonZeroUsize;

use sedge_dag::module;

/// How to compile. Start from the default, and set the fields that are to differ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub opt_level: OptLevel,
    /// Whether the middle end runs first, as input that no optimizer has seen needs. It does not at
    /// [`OptLevel::None`].
    pub middle_end: bool,
    /// Whether the middle end tells the log what it did and what it could not do.
    pub remarks: bool,
    /// The target, in place of the one that the module names.
    pub triple: Option<String>,
    /// The first part of the triple, in place of the one that it has.
    pub architecture: Option<String>,
    /// The processor of functions that name none. On x86-64, `native` is this machine's.
    pub cpu: Option<String>,
    /// Features to add to each function's or take away, as in `+avx2,-fma`.
    pub features: String,
    /// The ABI, in place of the module's, on a target that has several: `lp64d`, `lp64f` or `lp64`.
    pub abi: Option<String>,
    /// If unset, code is position-independent if the input is trees, or has a `PIC Level`.
    pub relocation_model: Option<RelocationModel>,
    /// In place of the module's.
    pub code_model: Option<CodeModel>,
    /// For functions that do not say.
    pub frame_pointer: Option<FramePointer>,
    /// Whether each function gets a section of its own.
    pub function_sections: bool,
    /// Whether each variable gets a section of its own.
    pub data_sections: bool,
    /// Whether `fastcc` means `tailcc`, whose calls in tail position are always jumps.
    pub guarantee_tail_calls: bool,
    /// Whether `unreachable` becomes an instruction that stops the program.
    pub trap_unreachable: bool,
    pub assembly_syntax: AssemblySyntax,
    /// Whether `.include` and `.incbin` in assembly are errors, as input from strangers needs.
    pub forbid_includes: bool,
    /// The version of DWARF, in place of the module's. Those below 4 count as 4, and above 5 as 5.
    pub dwarf_version: Option<u16>,
    /// Whether DWARF may hold only what its version defines.
    pub strict_dwarf: bool,
    /// How many threads compile functions; one if unset. The output is the same for any number.
    pub threads: Option<NonZeroUsize>,
    /// Whether the result of each pass is checked.
    pub verify: bool,
    /// Whether only a handful of registers are used, so that small tests spill.
    pub few_registers: bool,
    /// If set, only this many rewrites and optional steps are made, and the last goes to the log.
    pub bisect_limit: Option<u64>,
    /// The names of the [`passes`](crate::passes) after which each function goes to the log.
    pub print_after: Vec<String>,
    /// If not empty, the names of the only functions that `print_after` shows.
    pub print_functions: Vec<String>,
    /// Whether the time of each pass goes to the log.
    pub time_passes: bool,
}

impl Options {
    pub(crate) fn runs_middle_end(&self) -> bool {
        self.middle_end && self.opt_level != OptLevel::None
    }
}

/// How hard to work for fast code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptLevel {
    /// The same passes, with the costly choices off.
    None,
    #[default]
    Full,
}

/// How instructions are written as text, on a target that has more than one way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AssemblySyntax {
    /// That of the GNU assembler: on x86-64, AT&T's.
    #[default]
    Usual,
    Intel,
}

/// Where code may be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationModel {
    /// Only at the address that the linker chose.
    Static,
    PositionIndependent,
}

/// How far apart code and data may lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodeModel {
    /// Everything lies within 2 GiB.
    Small,
    /// Everything lies in the top 2 GiB of the address space.
    Kernel,
    /// Code and small data lie within 2 GiB, and large data anywhere.
    Medium,
    Large,
}

/// Which functions keep a frame pointer without needing one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FramePointer {
    None,
    /// Those that call others.
    NonLeaf,
    All,
}

impl From<OptLevel> for module::OptLevel {
    fn from(level: OptLevel) -> Self {
        match level {
            OptLevel::None => Self::None,
            OptLevel::Full => Self::Full,
        }
    }
}

impl From<CodeModel> for module::CodeModel {
    fn from(model: CodeModel) -> Self {
        match model {
            CodeModel::Small => Self::Small,
            CodeModel::Kernel => Self::Kernel,
            CodeModel::Medium => Self::Medium,
            CodeModel::Large => Self::Large,
        }
    }
}

impl From<FramePointer> for module::FramePointer {
    fn from(kept: FramePointer) -> Self {
        match kept {
            FramePointer::None => Self::None,
            FramePointer::NonLeaf => Self::NonLeaf,
            FramePointer::All => Self::All,
        }
    }
}
