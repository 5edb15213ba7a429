//! From LLVM IR to the DAG: the one place that says what each LLVM construct means.
//!
//! [`lower_module`] makes the symbols and data. A [`Lowerer`] on each thread then reads one body at
//! a time and builds its graph. Pointers become integers, small aggregates become their scalars, and
//! phis become block parameters.

mod aggregates;
mod arithmetic;
mod atomics;
mod calls;
mod control;
mod data;
mod debug;
mod exceptions;
mod function;
mod function_info;
mod instrumentation;
mod intrinsics;
mod library;
mod memory;
mod options;
mod promises;
mod signatures;
mod statepoints;
mod symbols;
mod tail_calls;
mod values;

use std::fmt::Display;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;
use sedge_dag::module::{CodeModel, FramePointer, Options};
use sedge_dag::{Builder, BuilderState, Error, Graph, Module, Result, Symbol, TargetInfo};

use self::function::{Lowering, State};
pub use self::intrinsics::intrinsic_names;
pub use self::symbols::lower_module;
use crate::ir::{self, BlockId, Body, GlobalId};

/// The choices of the command line that bear on lowering.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The module's flags are added to these.
    pub options: Options,
    /// The processor for functions that name none.
    pub cpu: Option<String>,
    /// Features that override those of each function, as in `+avx2,-fma`.
    pub features: String,
    /// Overrides the module's code model.
    pub code_model: Option<CodeModel>,
    /// For functions that do not say whether they keep a frame pointer.
    pub frame_pointer: Option<FramePointer>,
}

/// What lowering the module found out for lowering its functions.
#[derive(Debug, Default)]
pub struct ModuleMap {
    globals: PrimaryMap<GlobalId, MappedGlobal>,
    labels: HashMap<(GlobalId, BlockId), Symbol>,
    debug: debug::DebugMap,
}

#[derive(Clone, Copy, Debug)]
struct MappedGlobal {
    /// The symbol with the global's own number, unless another global has the same name.
    symbol: Symbol,
    callee: Callee,
    body_size: usize,
}

/// What a call to a global turns into.
#[derive(Clone, Copy, Debug)]
enum Callee {
    Plain,
    Intrinsic(intrinsics::Resolved),
    /// An intrinsic that only the target may know.
    TargetIntrinsic,
    Library(library::Routine),
    Runtime(statepoints::Intrinsic),
}

impl ModuleMap {
    /// The size in the input of the body of `function`: a measure of the work of compiling it.
    pub fn body_size(&self, function: Symbol) -> usize {
        self.globals.get(global_of(function)).map_or(0, |global| global.body_size)
    }

    fn symbol(&self, global: GlobalId) -> Symbol {
        self.globals[global].symbol
    }

    fn label(&self, function: GlobalId, block: BlockId) -> Result<Symbol> {
        let label = self.labels.get(&(function, block)).copied();
        label.ok_or_else(|| invalid("the address of a block that does not exist"))
    }
}

fn global_of(symbol: Symbol) -> GlobalId {
    GlobalId::from_u32(symbol.as_u32())
}

/// Turns bodies into graphs, and keeps its memory from one to the next.
#[derive(Default)]
pub struct Lowerer {
    body: Body,
    state: State,
    builder: BuilderState,
}

impl Lowerer {
    /// Reads and verifies the body of `function`, for [`Lowerer::lower`].
    pub fn read(
        &mut self,
        source: &ir::Module<'_>,
        module: &Module,
        function: Symbol,
    ) -> std::result::Result<(), crate::Error> {
        self.body.reads_alias_hints = module.options.middle_end;
        source.read_body(global_of(function), &mut self.body)
    }

    /// The body last read as lines of text, each with its [origin](sedge_dag::trace) or zero.
    pub fn listing(&self, source: &ir::Module<'_>) -> Vec<(u32, String)> {
        self.body.listing(source)
    }

    /// Builds the graph of `function`, which must be the one last read.
    pub fn lower(
        &mut self,
        source: &ir::Module<'_>,
        map: &ModuleMap,
        module: &Module,
        target: &dyn TargetInfo,
        function: Symbol,
        graph: &mut Graph,
    ) -> Result<()> {
        let builder = Builder::new(graph, &mut self.builder, module, target, self.body.insts.len());
        Lowering::new(source, &self.body, map, global_of(function), builder, &mut self.state)?.run()
    }
}

#[cold]
fn unsupported(construct: impl Display) -> Error {
    Error::Unsupported(construct.to_string())
}

#[cold]
fn invalid(message: impl Display) -> Error {
    Error::Invalid(message.to_string())
}
