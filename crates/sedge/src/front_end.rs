//! Where the bodies of a module's functions come from.

use sedge_dag::Symbol;
use sedge_llvm::ModuleMap;
use sedge_tree::lower::Unit;

use crate::error::Failure;
use crate::passes::{Job, Workspace};

/// About how much bitcode stands for as much work as one node of a tree.
const BYTES_PER_NODE: usize = 4;

/// Gives the graph of each function that a [`Module`](sedge_dag::Module) defines. Any thread may
/// ask for any function, at most once; what it needs to keep between them goes in the workspace.
pub(crate) trait FrontEnd: Sync {
    /// A measure of the work of compiling `function`, about one for each byte of bitcode.
    fn body_size(&self, function: Symbol) -> usize;

    /// Gets the job's body ready, and checks it.
    fn read(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure>;

    /// Builds what was last read in [`Workspace::graph`].
    fn lower(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure>;

    /// What was last read, as lines. Each has the least [origin](sedge_dag::trace) on it, or zero.
    fn listing(&self, job: &Job<'_>, work: &Workspace) -> Vec<(u32, String)>;
}

/// LLVM text or bitcode.
pub(crate) struct Llvm<'a> {
    pub source: sedge_llvm::Module<'a>,
    pub map: ModuleMap,
}

impl FrontEnd for Llvm<'_> {
    fn body_size(&self, function: Symbol) -> usize {
        self.map.body_size(function)
    }

    fn read(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure> {
        Ok(work.lowerer.read(&self.source, job.module, job.function)?)
    }

    fn lower(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure> {
        let (Self { source, map }, Job { module, target, function, .. }) = (self, *job);
        Ok(work.lowerer.lower(source, map, module, target, function, &mut work.graph)?)
    }

    fn listing(&self, _: &Job<'_>, work: &Workspace) -> Vec<(u32, String)> {
        work.lowerer.listing(&self.source)
    }
}

impl FrontEnd for Unit<'_> {
    fn body_size(&self, function: Symbol) -> usize {
        BYTES_PER_NODE * self.size(function)
    }

    fn read(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure> {
        Ok(work.tree_lowerer.check(self, job.function)?)
    }

    fn lower(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure> {
        let Job { module, target, function, .. } = *job;
        Ok(work.tree_lowerer.lower(self, module, target, function, &mut work.graph)?)
    }

    fn listing(&self, job: &Job<'_>, _: &Workspace) -> Vec<(u32, String)> {
        self.text_of(job.function)
    }
}
