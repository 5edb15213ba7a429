//! Legalizing: the second and last build of a graph, which leaves only what the target can select.
//!
//! The old graph is walked once, in order, and each live node becomes a [`Term`]: a value of any
//! type, held in legal parts. A node that is legal already is copied. Any other goes to
//! [`Rebuild::perform`], which writes it in terms of operations that need not be legal either, so
//! that expansions compose. Every new node passes through the builder, which simplifies and shares
//! it; so combining needs no pass of its own.

mod access;
mod atomic;
mod bulk;
mod clusters;
mod control;
mod convert;
mod divide;
mod encoding;
mod float;
mod lanewise;
mod lowering;
mod operation;
mod promote;
mod select;
mod shorthands;
mod signature;
mod switch;
mod term;
mod undefined;
pub mod vector;
mod walk;
mod wide;

pub use control::Terms;
pub use lowering::Lowering;
pub use operation::Operation;
use sedge_dag::module::FunctionInfo;
use sedge_dag::{Builder, BuilderState, Error, Graph, Module, Result, Symbol, Type};
use term::PartLists;
pub use term::{Layout, Parts, Term};
use walk::WalkState;

/// The memory that legalizing reuses from one function to the next.
#[derive(Default)]
pub struct Legalizer {
    builder: BuilderState,
    part_lists: PartLists,
    walk: WalkState,
    /// The old values that are managed pointers.
    managed: Vec<sedge_dag::Value>,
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
    /// What [`Lowering::needs_alignment`] says.
    needs_alignment: bool,
    /// Where the function's results go, if not in registers.
    result_address: Option<Term>,
    /// Whether edges that are never taken may be dropped. In a cycle with several entries, that
    /// could leave a block to be reached only from one that comes after it.
    is_reducible: bool,
    error: Option<Error>,
}

impl Legalizer {
    /// Makes `new`, the legal form of the body `old` of `function`. Side tables that need no change
    /// are moved out of `old`.
    pub fn run(
        &mut self,
        module: &Module,
        function: Symbol,
        target: &dyn Lowering,
        old: &mut Graph,
        new: &mut Graph,
    ) -> Result<()> {
        let no_body = || Error::Internal("legalizing a symbol that is no function".into());
        let function = module.function(function).ok_or_else(no_body)?;
        self.managed.clear();
        if module.runtime.has_managed_pointers {
            old.erase_managed(&mut self.managed);
        }
        let mut builder = Builder::new(new, &mut self.builder, module, target, old.value_count());
        builder.legal_only = true;
        builder.graph.input_size = old.input_size;
        let widths = [1, 8, 16, 32, 64].into_iter().filter(|&n| target.is_legal_type(Type::int(n)));
        self.part_lists.clear();
        let mut rebuild = Rebuild {
            builder,
            target,
            function,
            part_lists: &mut self.part_lists,
            legal_widths: widths.map(|bits| 1 << (bits - 1)).sum(),
            needs_alignment: target.needs_alignment(),
            result_address: None,
            is_reducible: true,
            error: None,
        };
        self.walk.run(old, &mut rebuild)?;
        rebuild
            .builder
            .graph
            .managed
            .extend(self.managed.iter().filter_map(|&old| self.walk.new_value(old)));
        rebuild.builder.graph.managed.sort_unstable();
        rebuild.builder.finish();
        rebuild.error.map_or(Ok(()), Err)
    }
}
