//! What the functions of a module share: symbols, data, and the options that shape code.
//!
//! A module is complete before any body is compiled, and is only read from then on, by any number
//! of threads. Bodies are not part of it.

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::debug::{DebugInfo, FunctionSource};

/// A named function, variable or label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// A group of sections that the linker keeps or drops together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Comdat(u32);
entity_impl!(Comdat, "comdat");

/// A processor and features that some function is compiled for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Cpu(u32);
entity_impl!(Cpu, "cpu");

/// A name as the object file holds it: any bytes.
pub type Name = Box<[u8]>;

/// A unit of compilation.
#[derive(Debug, Default)]
pub struct Module {
    pub source_name: Name,
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    pub comdats: PrimaryMap<Comdat, ComdatData>,
    pub cpus: PrimaryMap<Cpu, CpuData>,
    pub constructors: Vec<Structor>,
    pub destructors: Vec<Structor>,
    /// Assembly that stands outside any function.
    pub assembly: Vec<u8>,
    /// Who made the input, for the `.comment` section.
    pub producers: Vec<Name>,
    /// Present if debug information is wanted.
    pub debug: Option<DebugInfo>,
    pub options: Options,
    pub runtime: crate::runtime::Runtime,
    /// Present if only so many optimizations may be made.
    pub bisection: Option<crate::Bisection>,
    /// Present if one function is being followed.
    pub trace: Option<crate::trace::Trace>,
}

/// The choices, from the command line and the module's flags, that all code must agree on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub opt_level: OptLevel,
    /// Whether nodes are kept just as they are made, as an interpreter that judges the rest wants.
    pub verbatim: bool,
    /// Whether the middle end runs, so that front ends should pass on what only it needs.
    pub middle_end: bool,
    /// Whether the code must run at any address.
    pub position_independent: bool,
    /// Whether the code goes into an executable, and not a shared library.
    pub executable: bool,
    pub code_model: CodeModel,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether runtime routines are called through the offset table, not the linkage table.
    pub bind_runtime_eagerly: bool,
    /// Whether the targets of indirect branches are marked as such.
    pub protect_branches: bool,
    /// Whether return addresses are protected: by a shadow stack, or by being signed.
    pub protect_returns: bool,
    /// The stack alignment at calls, where it is not the target's own.
    pub stack_align: Option<u32>,
    pub stack_guard: StackGuard,
    /// Whether assembly is kept from reading files.
    pub forbid_includes: bool,
    /// The version of DWARF, in place of the module's.
    pub dwarf_version: Option<u16>,
    /// Whether DWARF may hold only what its version defines.
    pub strict_dwarf: bool,
    /// Whether the fast convention is the one that guarantees tail calls.
    pub guarantee_tail_calls: bool,
    /// Whether every place that is never reached holds an instruction that stops the program.
    pub trap_unreachable: bool,
    /// The syntax in which instructions are printed.
    pub assembly_dialect: crate::AsmDialect,
    /// The name of the ABI, on a target that has several; empty for the usual one.
    pub abi: String,
}

/// Where the value of stack canaries is kept, as far as that is not the target's own choice.
#[derive(Clone, Debug, Default)]
pub struct StackGuard {
    /// Whether it is the variable `__stack_chk_guard`, and not in the thread's control block.
    pub is_global: bool,
    /// The name of the register through which that block is reached, or nothing.
    pub register: Name,
    pub offset: Option<i32>,
    /// A symbol whose address stands for the offset.
    pub symbol: Option<Symbol>,
}

/// How hard to work for fast code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    /// The same pipeline with the costly choices off.
    None,
    #[default]
    Full,
}

/// How far apart code and data may lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodeModel {
    /// Everything lies within 2 GiB.
    #[default]
    Small,
    /// Everything lies in the top 2 GiB of the address space.
    Kernel,
    /// Code and small data lie within 2 GiB, and large data anywhere.
    Medium,
    Large,
}

/// A symbol and, if this module has one, its definition.
#[derive(Debug, Default)]
pub struct SymbolData {
    /// The name in the object file. A private symbol's is only a hint, and may be empty.
    pub name: Name,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Whether the symbol resolves within the same executable or shared library.
    pub is_local: bool,
    pub is_function: bool,
    /// Whether only the contents matter and not the address, so that equal constants may merge.
    pub is_mergeable: bool,
    /// Whether the linker must keep the symbol even if nothing refers to it.
    pub is_retained: bool,
    /// Whether the symbol may lie further than 2 GiB from the code.
    pub is_far: bool,
    /// Whether calls go through the offset table, not the linkage table.
    pub bind_eagerly: bool,
    pub thread_local: Option<TlsModel>,
    /// A power of two that divides the address; zero for a function with the target's default.
    pub align: u64,
    pub section: Option<Name>,
    pub comdat: Option<Comdat>,
    /// The symbol without whose section this one's is to be dropped.
    pub associated: Option<Symbol>,
    /// What every call of the function may assume.
    pub behavior: crate::Behavior,
    pub freedom: Freedom,
    pub definition: Definition,
}

/// What the middle end may do with a definition, beyond what its linkage allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freedom {
    /// Whatever takes the place of this weak definition means the same.
    pub has_equal_copies: bool,
    /// Whoever needs it has a definition, so it may be left out if nothing here does.
    pub is_optional: bool,
    /// It is a copy of another module's, which the middle end looks into and then takes out.
    pub is_borrowed: bool,
    /// It may be used in ways that the module does not show, even if it is internal.
    pub has_hidden_uses: bool,
    /// Another may take its place when the program is loaded, and need not mean the same.
    pub is_interposable: bool,
}

impl SymbolData {
    /// Whether the module shows all uses of the symbol.
    pub fn is_internal(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
            && !self.is_retained
            && !self.freedom.has_hidden_uses
    }

    /// Whether the definition may be left out if the module has no use for it.
    pub fn may_be_dropped(&self) -> bool {
        let is_kept = self.is_retained || self.freedom.has_hidden_uses;
        self.is_internal() || self.freedom.is_borrowed || self.freedom.is_optional && !is_kept
    }

    /// Whether the definition that the program ends up with means the same as this one.
    pub fn is_faithful(&self) -> bool {
        let is_weak = matches!(self.linkage, Linkage::Weak | Linkage::Common);
        self.freedom.has_equal_copies || !is_weak && !self.freedom.is_interposable
    }

    /// Whether it is this very one. A copy that means the same may yet do more, such as a read
    /// that was optimized out of this one.
    pub fn is_exact(&self) -> bool {
        self.is_faithful() && !self.freedom.has_equal_copies
    }
}

/// How the linker treats a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Another definition may take its place; if undefined, its address may be null.
    Weak,
    /// A tentative definition, merged with others of its name.
    Common,
    Internal,
    /// Internal, and left out of the symbol table.
    Private,
}

/// Who outside the executable or shared library can see a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// How a thread-local variable is found, most general first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// What a symbol stands for.
#[derive(Debug, Default)]
pub enum Definition {
    /// Something that another module defines.
    #[default]
    Elsewhere,
    Function(Box<FunctionInfo>),
    Variable {
        contents: Data,
        is_constant: bool,
    },
    /// Another name for `offset` bytes past `target`.
    Alias {
        target: Symbol,
        offset: i64,
        size: u64,
    },
    /// The function that `resolver` returns when the program is loaded.
    Indirect {
        resolver: Symbol,
    },
    /// The block of `function` that has this label, or its entry if no such block is left.
    Label {
        function: Symbol,
    },
}

/// Bytes, some of which the linker fills in.
#[derive(Clone, Debug, Default)]
pub struct Data {
    pub size: u64,
    pub bytes: crate::Image,
    /// In order of offset. The bytes under them are zero.
    pub references: Vec<Reference>,
}

/// `target + addend - base`, stored in `size` bytes at `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub offset: u64,
    pub size: u8,
    pub target: Symbol,
    pub addend: i64,
    pub base: Option<Symbol>,
    /// Whether any local function that behaves as `target` will do, such as its linkage stub.
    pub accepts_stub: bool,
}

/// What shapes a function's code, apart from its body.
#[derive(Debug, Default)]
pub struct FunctionInfo {
    pub cpu: Cpu,
    pub personality: Option<Symbol>,
    /// Data placed just before the symbol.
    pub prefix: Option<Data>,
    /// Bytes placed at the symbol, before the code.
    pub prologue: Option<Data>,
    /// The symbols whose definition is a label in this function.
    pub labels: Vec<Symbol>,
    pub frame_pointer: FramePointer,
    /// Whether the function guards its slots with a canary if any of them asks for one.
    pub stack_protector: StackProtector,
    /// If set, stack growth touches memory at least once in this many bytes.
    pub probe_interval: Option<u32>,
    /// The least alignment of the frame, if the incoming stack's cannot be trusted to give it.
    pub realign_stack: Option<u32>,
    pub optimize_size: bool,
    pub minimize_size: bool,
    pub is_cold: bool,
    pub inlining: Inlining,
    /// Whether the middle end leaves the function alone.
    pub is_unoptimized: bool,
    /// Whether the middle end is to turn no call into a jump.
    pub no_tail_calls: bool,
    /// Whether the function may look at, or change, the rounding mode and the float exceptions.
    pub is_float_strict: bool,
    /// Whether the function has no prologue or epilogue.
    pub is_naked: bool,
    pub no_red_zone: bool,
    pub no_jump_tables: bool,
    /// Whether float and vector registers may be used only where the input does.
    pub no_implicit_float: bool,
    /// Whether the entry is left unmarked under branch protection.
    pub is_untracked: bool,
    /// Whether the targets of indirect branches are marked here, whatever the module does.
    pub marks_branch_targets: bool,
    pub signing: Signing,
    /// How many no-ops stand just before the symbol, for a tool to overwrite.
    pub patchable_prefix: u16,
    /// How many stand at the entry.
    pub patchable_entry: u16,
    /// Whether the first instruction must be long enough for a tool to replace it by a jump.
    pub is_redirectable: bool,
    /// Whether it preserves every register that holds no result, whatever its convention.
    pub preserves_registers: bool,
    /// Whether the function calls the target's tracing routine before its prologue.
    pub traces_entry: bool,
    /// Whether it returns by jumping to a routine that is defined elsewhere.
    pub returns_by_thunk: bool,
    pub cleared_registers: ClearedRegisters,
    pub needs_unwind_table: bool,
    /// Set, if the function has debug information, when its graph is first built.
    pub source: std::sync::OnceLock<FunctionSource>,
}

/// What a function or a call asks of the inliner. Of two wishes, the later here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inlining {
    #[default]
    Usual,
    Hinted,
    Always,
    Never,
}

/// Which of the registers that mean nothing to its caller a function sets to zero as it returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClearedRegisters {
    #[default]
    None,
    Integer,
    All,
}

/// Which functions keep a frame pointer without needing one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    #[default]
    None,
    NonLeaf,
    All,
}

/// When a function signs its return address, on a target that can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signing {
    #[default]
    Never,
    /// If it keeps the address in memory.
    IfSaved,
    Always,
}

/// When a function checks a canary before it returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackProtector {
    #[default]
    Never,
    /// If a slot is marked as guarded, or the stack grows dynamically.
    IfGuarded,
    Always,
}

#[derive(Debug)]
pub struct ComdatData {
    pub name: Name,
    /// Whether the linker keeps only one group of this name.
    pub deduplicate: bool,
}

/// A processor's name, and features added to it or taken away, as in `+avx2,-fma`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuData {
    pub name: String,
    pub features: String,
}

/// A function to run when the program starts or ends.
#[derive(Clone, Copy, Debug)]
pub struct Structor {
    pub priority: u32,
    pub function: Symbol,
    /// The symbol whose comdat the entry belongs to.
    pub key: Option<Symbol>,
}

impl Module {
    pub fn traces(&self, function: Symbol) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.function == function)
    }

    /// Whether a pass should make its costly choices, called `what`, for the function at hand.
    pub fn optimizes(&self, what: &str) -> bool {
        self.options.opt_level != OptLevel::None
            && self.bisection.as_ref().is_none_or(|bisection| bisection.allows(|| what.to_owned()))
    }

    /// The name by which assembly and the symbol table know `symbol`; no two are the same.
    pub fn assembly_name(&self, symbol: Symbol) -> Cow<'_, [u8]> {
        let SymbolData { name, linkage, definition, .. } = &self.symbols[symbol];
        let is_unnamed = name.is_empty() || matches!(definition, Definition::Label { .. });
        match linkage {
            // Labels that start with `.L$` or `.LBB` are the compiler's own.
            Linkage::Private if is_unnamed || name.starts_with(b"$") || name.starts_with(b"BB") => {
                format!(".L$symbol{}", symbol.0).into_bytes().into()
            }
            Linkage::Private => [b".L", &name[..]].concat().into(),
            _ if is_unnamed => format!("__unnamed_{}", symbol.0).into_bytes().into(),
            _ => Cow::Borrowed(name),
        }
    }

    /// What shapes the code of `symbol`, if it is a function defined here.
    pub fn function(&self, symbol: Symbol) -> Option<&FunctionInfo> {
        match &self.symbols[symbol].definition {
            Definition::Function(info) => Some(info),
            _ => None,
        }
    }
}
