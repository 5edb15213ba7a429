//! Legalizing: the second and last build of a graph, which leaves only what the target can select.

mod control;
mod lowering;
mod operation;
mod shorthands;
mod term;
pub mod vector;

pub use control::Terms;
pub use lowering::Lowering;
pub use operation::Operation;
use sedge_dag::module::FunctionInfo;
use sedge_dag::{Builder, BuilderState, Error, Graph, Module, Result, Symbol};
use term::PartLists;
pub use term::{Layout, Parts, Term};

/// The memory that legalizing reuses from one function to the next.
#[derive(Default)]
pub struct Legalizer {
    builder: BuilderState,
    part_lists: PartLists,
}

/// A legal graph in the making, to which operations of any type can be added.
pub struct Rebuild<'a> {
    /// Takes only legal nodes.
    pub builder: Builder<'a>,
    pub target: &'a dyn Lowering,
    pub function: &'a FunctionInfo,
    part_lists: &'a mut PartLists,
    /// Bit `n - 1` is set if the integer of `n` bits is legal.
    legal_widths: u64,
    error: Option<Error>,
}

impl Legalizer {
    /// Makes `new`, the legal form of the body `old` of `function`.
    pub fn run(
        &mut self,
        module: &Module,
        function: Symbol,
        target: &dyn Lowering,
        old: &mut Graph,
        new: &mut Graph,
    ) -> Result<()> {
        let function = module.function(function).ok_or(Error::Internal("no body".into()))?;
        self.part_lists.clear();
        let builder = Builder::new(new, &mut self.builder, module, target, old.value_count());
        let part_lists = &mut self.part_lists;
        let rebuild =
            Rebuild { builder, target, function, part_lists, legal_widths: 0, error: None };
        Err(rebuild.error.unwrap_or(Error::Unsupported("legalizing".into())))
    }
}
