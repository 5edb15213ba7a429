//! Sending functions through the passes.
//!
//! Without the middle end, a function goes from input to code in one go. With it, each
//! [stage](Stage) is done for the whole module before the next.

use sedge_dag::Symbol;
use sedge_opt::{Program, Summary};

use crate::compiler::Opened;
use crate::error::{Failure, Site};
use crate::passes::{Job, PASSES, Stage, Workspace};
use crate::{Compiler, Error, Options, schedule};

/// A wave with less work than this is not worth starting threads for.
const SHARED_WAVE_SIZE: usize = 4096;

impl Compiler<'_> {
    /// Runs the middle end if it is wanted, which also takes unused definitions out of the module.
    pub(crate) fn optimize(&self, opened: &mut Opened<'_>) -> Result<(), Error> {
        if !opened.module.options.middle_end {
            return Ok(());
        }
        opened.program = self.timings.time("plan", || Program::new(&opened.module));
        loop {
            let wave = self.timings.time("plan", || opened.program.take_unread(&opened.module));
            if wave.is_empty() {
                break;
            }
            self.run_wave(opened, &wave, &[Stage::Input, Stage::Tidying])?;
        }
        for wave in self.timings.time("plan", || opened.program.plan(&mut opened.module)) {
            self.run_wave(opened, &wave, &[Stage::Optimizing])?;
        }
        self.timings.time("plan", || opened.program.prune(&mut opened.module));
        Ok(())
    }

    /// Sends functions that do not see each other through `stages`, and keeps their graphs.
    fn run_wave(
        &self,
        opened: &mut Opened<'_>,
        wave: &[Symbol],
        stages: &[Stage],
    ) -> Result<(), Error> {
        let sizes: Vec<usize> =
            wave.iter().map(|&function| opened.size(function, stages)).collect();
        let threads =
            if sizes.iter().sum::<usize>() < SHARED_WAVE_SIZE { 1 } else { self.threads() };
        let task = |work: &mut Workspace, index: usize| {
            let job = opened.job(self.options, wave[index], None);
            self.run_passes(opened.name, &job, work, stages)?;
            let site = Site { file: opened.name, function: Some(job.name()), pass: "plan" };
            let summary =
                if stages[0] == Stage::Input { Summary::tidied } else { Summary::optimized };
            let summarize = || Ok::<_, Failure>(work.with_body(&job, |_, body| summary(body)));
            self.timings.time(site.pass, || site.attempt(summarize))
        };
        let mut summaries = Vec::with_capacity(wave.len());
        schedule::run(&self.workspaces, &sizes, threads, task, |_, summary| {
            summaries.push(summary);
            Ok(())
        })?;
        self.timings.time("plan", || {
            for (&function, summary) in wave.iter().zip(summaries) {
                opened.program.put(&mut opened.module, function, summary);
            }
        });
        Ok(())
    }

    /// Compiles each function, and gives its `product` to `gather`, in the module's order.
    pub(crate) fn compile_all<T: Send>(
        &self,
        opened: &Opened<'_>,
        assembly_names: Option<&[Box<[u8]>]>,
        product: impl Fn(&mut Workspace) -> T + Sync,
        mut gather: impl FnMut(Symbol, T) -> sedge_dag::Result<()> + Send,
    ) -> Result<(), Error> {
        let Opened { name: file, module, .. } = opened;
        let stages = opened.last_stages();
        let functions: Vec<Symbol> =
            module.symbols.keys().filter(|&symbol| module.function(symbol).is_some()).collect();
        let sizes: Vec<usize> = functions.iter().map(|&each| opened.size(each, stages)).collect();
        let compile = |work: &mut Workspace, index: usize| {
            let job = opened.job(self.options, functions[index], assembly_names);
            self.run_passes(file, &job, work, stages).map(|()| product(work))
        };
        schedule::run(&self.workspaces, &sizes, self.threads(), compile, |index, product| {
            let function = functions[index];
            let site = Site { file, function: Some(&module.symbols[function].name), pass: "emit" };
            self.timings.time(site.pass, || site.attempt(|| gather(function, product)))
        })?;
        if let Some(bisection) = &module.bisection {
            self.log(format_args!("bisect: there were {} steps\n", bisection.steps()));
        }
        Ok(())
    }

    /// Compiles one function to text, and none of the others.
    pub(crate) fn compile_one(
        &self,
        opened: &Opened<'_>,
        function: Symbol,
        names: &[Box<[u8]>],
    ) -> Result<(), Error> {
        let job = opened.job(self.options, function, Some(names));
        self.run_passes(opened.name, &job, &mut Box::default(), opened.last_stages())
    }

    /// Dumps, remarks and steps are in order only if one thread makes them.
    fn threads(&self) -> usize {
        let Options { print_after, remarks, bisect_limit, threads, .. } = self.options;
        let is_ordered = !print_after.is_empty() || *remarks || bisect_limit.is_some();
        threads.filter(|_| !is_ordered && self.explanation.is_none()).map_or(1, usize::from)
    }

    fn run_passes(
        &self,
        file: &str,
        job: &Job<'_>,
        work: &mut Workspace,
        stages: &[Stage],
    ) -> Result<(), Error> {
        let Options { print_after, print_functions, verify, remarks, .. } = self.options;
        let name = job.name();
        let is_shown =
            print_functions.is_empty() || print_functions.iter().any(|f| f.as_bytes() == name);
        work.rebuilder.begin_function();
        if stages[0] != Stage::Input {
            work.rebuilder.resume(&mut work.graph, job.program.take(job.function));
        }
        for pass in PASSES.iter().filter(|pass| stages.contains(&pass.stage())) {
            Site { file, function: Some(name), pass: pass.name() }.attempt(|| {
                match &self.explanation {
                    Some(explanation) => explanation.run(pass, job, work)?,
                    None => self.timings.time(pass.name(), || pass.run(job, work))?,
                }
                if *remarks && is_shown {
                    self.log(format_args!("{}", work.remarks.take()));
                }
                if is_shown && print_after.iter().any(|wanted| wanted == pass.name()) {
                    let (name, dump) = (String::from_utf8_lossy(name), pass.dump(job, work));
                    self.log(format_args!("; {name} after {}\n{dump}\n", pass.name()));
                }
                if let Some(step) =
                    job.module.bisection.as_ref().and_then(|b| b.take_last_allowed())
                {
                    let (name, pass) = (String::from_utf8_lossy(name), pass.name());
                    self.log(format_args!(
                        "bisect: the last step was in `{name}`, {pass}: {step}\n"
                    ));
                }
                if *verify {
                    self.timings.time("verify", || pass.verify(job, work))?;
                }
                Ok::<_, Failure>(())
            })?;
        }
        work.remarks.take();
        Ok(())
    }
}

impl Opened<'_> {
    fn job<'a>(
        &'a self,
        options: &'a Options,
        function: Symbol,
        assembly_names: Option<&'a [Box<[u8]>]>,
    ) -> Job<'a> {
        let Self { front_end, module, targets, program, .. } = self;
        let cpu = module.function(function).map_or(0, |info| info.cpu.as_u32() as usize);
        let (front_end, target) = (&**front_end, &*targets[cpu]);
        Job { options, front_end, module, program, function, target, assembly_names }
    }

    /// What is left to do for each function once the module as a whole is ready.
    fn last_stages(&self) -> &'static [Stage] {
        match self.module.options.middle_end {
            true => &[Stage::Finishing, Stage::Output],
            false => &[Stage::Input, Stage::Output],
        }
    }

    /// A measure of the work of sending `function` through `stages`.
    fn size(&self, function: Symbol, stages: &[Stage]) -> usize {
        match stages[0] {
            Stage::Input => self.front_end.body_size(function),
            _ => self.program.size(function),
        }
    }
}
