//! The passes that each function goes through, in order.
//!
//! Running, timing, printing and verifying all work from the one table, [`PASSES`].

use std::fmt::Display;

use sedge_codegen::debug::Describer;
use sedge_codegen::encode::{self, Encoder};
use sedge_codegen::frame::Framer;
use sedge_codegen::layout::{self, Layout};
use sedge_codegen::legalize::Legalizer;
use sedge_codegen::select::Selection;
use sedge_codegen::target::Target;
use sedge_codegen::{allocate, mir};
use sedge_dag::flow::Flow;
use sedge_dag::{Graph, Module, Symbol};
use sedge_llvm::Lowerer;
use sedge_opt::{Body, Context, Program, Rebuilder, Remarks};

use crate::Options;
use crate::error::Failure;
use crate::front_end::FrontEnd;

pub(crate) static PASSES: &[Pass] = &[
    Pass {
        name: "read",
        summary: "decodes and checks the body",
        makes: Form::Opaque,
        run: Run::Input(|job, work| job.front_end.read(job, work)),
    },
    Pass {
        name: "lower",
        summary: "builds the graph, folding and sharing nodes",
        makes: Form::Graph,
        run: Run::Input(|job, work| job.front_end.lower(job, work)),
    },
    // With the middle end: first each function by itself,
    tidying(PROMOTE),
    tidying(SIMPLIFY),
    // then callees before their callers,
    optimizing(("inline", "copies callees in place of their calls", |it, body| {
        it.inliner.run(body)
    })),
    optimizing(PROMOTE),
    optimizing(SELECTS),
    optimizing(THREAD),
    optimizing((NUMBER.0, NUMBER.1, |it, body| it.numbering.run(body, false))),
    optimizing(("inline", "inlines the calls that have become direct", |it, body| {
        it.inliner.run_again(body)
    })),
    optimizing(("recursion", "turns self tail calls into loops", |it, body| {
        it.tail_calls.make_loops(body)
    })),
    optimizing(SIMPLIFY),
    // and then, just once, the functions that are still needed.
    finishing(("unroll", "unrolls short loops in full, and rotates others", |it, body| {
        it.shaping.run(body)
    })),
    finishing(PROMOTE),
    finishing(("widen", "widens the counters that loops extend", |it, body| it.widening.run(body))),
    finishing(("hoist", "moves invariant work, and stores, out of loops", |it, body| {
        it.hoisting.run(body)
    })),
    finishing(NUMBER),
    finishing(THREAD),
    finishing(("stores", "removes stores that nothing reads", |it, body| it.dead_stores.run(body))),
    finishing(SELECTS),
    finishing(SIMPLIFY),
    finishing(("jumps", "turns tail calls into jumps", |it, body| it.tail_calls.make_jumps(body))),
    Pass {
        name: "legalize",
        summary: "rebuilds the graph from the types and operations that the target has",
        makes: Form::LegalGraph,
        run: Run::Output(|job, work| {
            let Workspace { legalizer, graph, legal_graph, .. } = work;
            Ok(legalizer.run(job.module, job.function, job.target, graph, legal_graph)?)
        }),
    },
    Pass {
        name: "select",
        summary: "finds loops and frequencies, and chooses instructions",
        makes: Form::Machine,
        run: Run::Output(|job, work| {
            let Workspace { selection, legal_graph, flow, mir, .. } = work;
            flow.compute(legal_graph);
            Ok(selection.run(job.module, job.function, legal_graph, flow, job.target, mir)?)
        }),
    },
    Pass {
        name: "allocate",
        summary: "gives each value a register or a stack slot",
        makes: Form::Machine,
        run: Run::Output(|job, work| {
            let Options { few_registers, verify, .. } = *job.options;
            let optimize = job.module.optimizes("splitting and hoisting");
            let options = allocate::Options { few_registers, verify, optimize };
            Ok(work.allocator.run(&mut work.mir, &work.flow, job.target, options)?)
        }),
    },
    Pass {
        name: "frame",
        summary: "places the slots, and adds the prologue and epilogues",
        makes: Form::Machine,
        run: Run::Output(|job, work| {
            let Workspace { framer, legal_graph, mir, .. } = work;
            Ok(framer.run(job.module, job.function, legal_graph, job.target, mir)?)
        }),
    },
    Pass {
        name: "describe",
        summary: "finds where each variable is, if there is debug information",
        makes: Form::Opaque,
        run: Run::Output(|job, work| {
            work.describer.run(&work.legal_graph, job.target, &mut work.mir);
            Ok(())
        }),
    },
    Pass {
        name: "layout",
        summary: "orders and aligns the blocks",
        makes: Form::Machine,
        run: Run::Output(|job, work| {
            let info = job.module.function(job.function);
            let optimize_size = info.is_some_and(|info| info.optimize_size || info.minimize_size);
            let optimize = job.module.optimizes("ordering, merging and copying blocks");
            let options = layout::Options { optimize, optimize_size };
            work.layout.run(&mut work.mir, job.target, options);
            Ok(())
        }),
    },
    Pass {
        name: "peephole",
        summary: "improves neighbouring instructions",
        makes: Form::Machine,
        run: Run::Output(|job, work| {
            if job.module.bisection.as_ref().is_none_or(|it| it.allows(|| "the whole pass".into()))
            {
                job.target.peephole(&mut work.mir);
            }
            Ok(())
        }),
    },
    Pass {
        name: "encode",
        summary: "writes bytes or text, with unwind rules, lines and tables",
        makes: Form::Opaque,
        run: Run::Output(|job, work| {
            let Workspace { encoder, legal_graph: graph, mir, code, text, .. } = work;
            let input = encode::Input { module: job.module, function: job.function, graph, mir };
            match job.assembly_names {
                Some(names) => *text = encoder.print(input, job.target, names)?,
                None => *code = job.target.encode_function(encoder, input)?,
            }
            Ok(())
        }),
    },
];

const PROMOTE: MiddlePass =
    ("promote", "turns the contents of stack slots into values", |it, body| it.promoter.run(body));
const SIMPLIFY: MiddlePass =
    ("simplify", "folds constants and branches, and merges blocks", |it, body| {
        it.simplifier.run(body)
    });
const SELECTS: MiddlePass =
    ("selects", "turns short branches into selects", |it, body| it.converter.run(body));
const THREAD: MiddlePass =
    ("thread", "leads jumps past the branches that they settle", |it, body| it.threader.run(body));
const NUMBER: MiddlePass =
    ("number", "removes the loads, checks and calls whose outcomes are known", |it, body| {
        it.numbering.run(body, true)
    });

/// The passes that each function goes through, in order. Those of the middle end run only with
/// [`Options::middle_end`], and some of them more than once.
pub fn passes() -> &'static [Pass] {
    PASSES
}

/// The name, the summary and the work of a pass of the middle end.
type MiddlePass = (&'static str, &'static str, fn(&mut sedge_opt::Passes, &mut Body<'_>));

const fn tidying((name, summary, run): MiddlePass) -> Pass {
    Pass { name, summary, makes: Form::Graph, run: Run::Middle(Stage::Tidying, run) }
}

const fn optimizing((name, summary, run): MiddlePass) -> Pass {
    Pass { name, summary, makes: Form::Graph, run: Run::Middle(Stage::Optimizing, run) }
}

const fn finishing((name, summary, run): MiddlePass) -> Pass {
    Pass { name, summary, makes: Form::Graph, run: Run::Middle(Stage::Finishing, run) }
}

/// One step in compiling a function.
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    pub(crate) makes: Form,
    run: Run,
}

enum Run {
    Input(fn(&Job<'_>, &mut Workspace) -> Result<(), Failure>),
    Middle(Stage, fn(&mut sedge_opt::Passes, &mut Body<'_>)),
    Output(fn(&Job<'_>, &mut Workspace) -> Result<(), Failure>),
}

/// A run of passes, before which the module as a whole may be looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Input,
    /// The passes of the middle end that know nothing of other functions.
    Tidying,
    /// Those that come after the same for the function's callees.
    Optimizing,
    /// Those for the functions that are left, once all inlining is done.
    Finishing,
    Output,
}

/// What a function is, after some pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Graph,
    LegalGraph,
    Machine,
    /// Something that has no dump: the input or the output.
    Opaque,
}

/// A function to compile, and all that its passes only read.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub options: &'a Options,
    pub front_end: &'a dyn FrontEnd,
    pub module: &'a Module,
    pub program: &'a Program,
    pub function: Symbol,
    pub target: &'a dyn Target,
    /// How assembly refers to each symbol, if assembly is wanted.
    pub assembly_names: Option<&'a [Box<[u8]>]>,
}

/// The function in each of its forms, and the memory of each pass. A thread reuses one.
#[derive(Default)]
pub(crate) struct Workspace {
    pub lowerer: Lowerer,
    pub tree_lowerer: sedge_tree::lower::Lowerer,
    pub graph: Graph,
    pub rebuilder: Rebuilder,
    pub remarks: Remarks,
    middle_end: Option<Box<sedge_opt::Passes>>,
    legalizer: Legalizer,
    pub legal_graph: Graph,
    flow: Flow,
    selection: Selection,
    pub mir: mir::Function,
    allocator: allocate::Allocator,
    framer: Framer,
    describer: Describer,
    layout: Layout,
    pub encoder: Encoder,
    pub code: sedge_asm::Code,
    pub text: sedge_asm::Text,
}

impl Job<'_> {
    pub fn name(&self) -> &[u8] {
        &self.module.symbols[self.function].name
    }
}

impl Workspace {
    /// Lets the middle end `work` on the graph.
    pub fn with_body<T>(
        &mut self,
        job: &Job<'_>,
        work: impl FnOnce(&mut sedge_opt::Passes, &mut Body<'_>) -> T,
    ) -> T {
        let Job { module, program, function, target, .. } = *job;
        let info = module.function(function).expect("a job is a function's");
        let remarks = job.options.remarks.then_some(&self.remarks);
        let context = Context { module, program, function, info, target, remarks };
        work(
            self.middle_end.get_or_insert_default(),
            &mut Body::new(context, &mut self.graph, &mut self.rebuilder),
        )
    }
}

impl Pass {
    /// The name by which options and messages know the pass.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What the pass does, in a few words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Whether [`Options::print_after`] may name the pass.
    pub fn can_print(&self) -> bool {
        self.makes != Form::Opaque
    }

    pub(crate) fn run(&self, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure> {
        match self.run {
            Run::Input(run) | Run::Output(run) => return run(job, work),
            Run::Middle(_, run) => work.with_body(job, |passes, body| {
                if !body.context.info.is_unoptimized && job.module.optimizes("the whole pass") {
                    run(passes, body);
                }
            }),
        }
        Ok(())
    }

    pub(crate) fn stage(&self) -> Stage {
        match self.run {
            Run::Input(_) => Stage::Input,
            Run::Middle(stage, _) => stage,
            Run::Output(_) => Stage::Output,
        }
    }

    /// Checks what the pass made. The allocator checks its own work, since that needs its input.
    pub(crate) fn verify(&self, job: &Job<'_>, work: &Workspace) -> sedge_dag::Result<()> {
        match self.makes {
            Form::Graph => sedge_dag::verify(&work.graph, job.module, None),
            Form::LegalGraph => sedge_dag::verify(&work.legal_graph, job.module, Some(job.target)),
            Form::Machine | Form::Opaque => Ok(()),
        }
    }

    /// What the pass made, as text.
    pub(crate) fn dump<'a>(&self, job: &Job<'a>, work: &'a Workspace) -> Box<dyn Display + 'a> {
        match self.makes {
            Form::Graph => Box::new(work.graph.display(job.module)),
            Form::LegalGraph => Box::new(work.legal_graph.display(job.module)),
            Form::Machine => Box::new(work.mir.display(job.target)),
            Form::Opaque => Box::new(""),
        }
    }
}
