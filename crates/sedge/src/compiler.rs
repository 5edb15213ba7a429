//! Compiling a module: opening it, and gathering what the [stages](crate::stages) make.

use std::io::{self, Write};
use std::mem;
use std::sync::{Arc, Mutex, PoisonError};

use sedge_asm::Demands;
use sedge_codegen::encode::assemble_module;
use sedge_codegen::target::Target;
use sedge_dag::{AsmDialect, Bisection, Module};
use sedge_emit::{AssemblyWriter, Environment, ObjectBuilder};

use crate::error::{Failure, Site};
use crate::explain::Explanation;
use crate::front_end::FrontEnd;
use crate::input::{Declared, Destination};
use crate::passes::{PASSES, Workspace};
use crate::schedule::Pool;
use crate::targets::Family;
use crate::timing::Timings;
use crate::{AssemblySyntax, Error, ErrorKind, Image, Input, Options, Program, Remote, Safepoint};

/// Compiles one module.
pub struct Compiler<'a> {
    pub(crate) options: &'a Options,
    log: Option<Mutex<&'a mut (dyn Write + Send)>>,
    pub(crate) timings: Timings,
    pub(crate) workspaces: Arc<Pool<Workspace>>,
    /// Present while a function is being explained.
    pub(crate) explanation: Option<Box<Explanation>>,
}

/// A module's machine code and data, not yet linked.
pub struct Object(sedge_emit::Object);

/// A module that is ready for its functions to be compiled.
pub(crate) struct Opened<'a> {
    pub name: &'a str,
    pub front_end: Box<dyn FrontEnd + 'a>,
    pub module: Module,
    pub family: &'static Family,
    /// For each of the module's processors.
    pub targets: Vec<Box<dyn Target>>,
    /// Holds the graphs once the middle end has made them.
    pub program: sedge_opt::Program,
}

impl Opened<'_> {
    /// All that the processors of its functions ask for. Without any function, the module's own
    /// processors decide.
    fn demands(&self) -> Demands {
        let Self { module, targets, .. } = self;
        let each: Vec<Demands> = targets.iter().map(|it| it.demands(&module.options)).collect();
        let of_all = each.iter().copied().fold(Demands::default(), Demands::union);
        if each.iter().all(|&own| own == of_all) {
            return of_all;
        }
        let functions = module.symbols.keys().filter_map(|symbol| module.function(symbol));
        let used = functions.map(|info| each[info.cpu.as_u32() as usize]);
        used.reduce(Demands::union).unwrap_or(of_all)
    }
}

impl Object {
    /// Writes a relocatable ELF file.
    pub fn write_elf(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.write_elf(out)
    }

    /// Each safepoint, with the name of its function.
    pub fn safepoints(&self) -> Vec<(&[u8], Safepoint)> {
        self.0.safepoints()
    }
}

impl<'a> Compiler<'a> {
    /// A compiler with these options, and no log.
    pub fn new(options: &'a Options) -> Self {
        Self::with_workspaces(options, Arc::default())
    }

    pub(crate) fn with_workspaces(options: &'a Options, workspaces: Arc<Pool<Workspace>>) -> Self {
        let timings = Timings::new(options.time_passes);
        Self { options, log: None, timings, workspaces, explanation: None }
    }

    /// Sends warnings, and the dumps and times that the options ask for, to `log`.
    pub fn with_log(self, log: &'a mut (dyn Write + Send)) -> Self {
        Self { log: Some(Mutex::new(log)), ..self }
    }

    /// Compiles `input` to machine code.
    pub fn object<'i>(self, input: impl Into<Input<'i>>) -> Result<Object, Error> {
        self.open(input.into(), Destination::Linker, |opened| self.gather_object(opened))
            .map(Object)
    }

    /// Compiles `input` to text for the GNU assembler.
    pub fn assembly<'i>(self, input: impl Into<Input<'i>>) -> Result<Vec<u8>, Error> {
        self.open(input.into(), Destination::Linker, |opened| self.gather_assembly(opened))
    }

    /// Compiles `input` into this process's memory. What it leaves undefined is looked for in the
    /// process and in the system's C and C++ libraries. For several modules, see [`Jit`](crate::Jit).
    pub fn load<'i>(self, input: impl Into<Input<'i>>) -> Result<Program, Error> {
        self.load_among(
            input.into(),
            Environment { find: &mut |_| None, tells_debugger: true, pages: None },
        )
    }

    /// Compiles and links `input` as [`load`](Self::load) does, but for the memory of another
    /// process, which may be on any of the targets.
    pub fn image<'i>(
        self,
        input: impl Into<Input<'i>>,
        remote: &mut dyn Remote,
    ) -> Result<Image, Error> {
        self.open(input.into(), Destination::OtherProcess, |opened| {
            let (name, object) = (opened.name, self.gather_object(opened)?);
            self.step(name, "load", || object.image(remote))
        })
    }

    pub(crate) fn load_among(
        self,
        input: Input<'_>,
        environment: Environment<'_>,
    ) -> Result<Program, Error> {
        self.open(input, Destination::ThisProcess, |opened| {
            let (name, object) = (opened.name, self.gather_object(opened)?);
            self.step(name, "load", || object.load_among(environment))
        })
    }

    pub(crate) fn assembly_dialect(
        &self,
        Opened { module, family, .. }: &Opened<'_>,
    ) -> AsmDialect {
        if self.options.assembly_syntax == AssemblySyntax::Usual {
            return AsmDialect::Default;
        }
        let mut names = module.symbols.values().map(|symbol| &*symbol.name);
        let Some(name) = names.find(|name| (family.is_alternate_keyword)(name)) else {
            return AsmDialect::Alternate;
        };
        let name = name.escape_ascii();
        self.log(format_args!(
            "warning: the syntax asked for cannot name the symbol `{name}`, so the usual one is written\n"
        ));
        AsmDialect::Default
    }

    fn gather_assembly(&self, mut opened: Opened<'_>) -> Result<Vec<u8>, Error> {
        opened.module.options.assembly_dialect = self.assembly_dialect(&opened);
        let name = opened.name;
        let (module, architecture) = (&opened.module, opened.family.architecture);
        let names =
            self.step(name, "emit", || sedge_emit::reference_names(module, architecture))?;
        let mut writer =
            self.step(name, "emit", || AssemblyWriter::new(module, architecture, &names))?;
        let product =
            |work: &mut Workspace| (mem::take(&mut work.text), work.encoder.outline.take());
        let gather = |function, (text, outline)| writer.add_function(function, text, outline);
        self.compile_all(&opened, Some(&names), product, gather)?;
        let text = self.step(name, "emit", || writer.finish())?;
        self.log(format_args!("{}", self.timings));
        Ok(text)
    }

    fn gather_object(&self, opened: Opened<'_>) -> Result<sedge_emit::Object, Error> {
        let (name, module, family) = (opened.name, &opened.module, opened.family);
        let mut builder = self.step(name, "emit", || {
            let mut builder = ObjectBuilder::new(module, family.architecture, opened.demands());
            if !module.assembly.is_empty() {
                builder.add_assembly(&assemble_module(module, &*(family.target)("", ""))?)?;
            }
            Ok::<_, Failure>(builder)
        })?;
        let product =
            |work: &mut Workspace| (mem::take(&mut work.code), work.encoder.outline.take());
        self.compile_all(&opened, None, product, |function, (code, outline)| {
            builder.add_function(function, code, outline)
        })?;
        let object = self.step(name, "emit", || builder.finish())?;
        self.log(format_args!("{}", self.timings));
        Ok(object)
    }

    /// Declares `input`, runs the middle end if it is wanted, and gives the module to `work`.
    pub(crate) fn open<T>(
        &self,
        input: Input<'_>,
        destination: Destination,
        work: impl FnOnce(Opened<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let can_print = |name| PASSES.iter().any(|pass| pass.can_print() && pass.name() == name);
        if let Some(unknown) =
            self.options.print_after.iter().find(|name| !can_print(name.as_str()))
        {
            return Err(Error::new(ErrorKind::Invalid, format!("no pass `{unknown}` can print")));
        }
        self.declare(input, destination, |Declared { name, front_end, mut module, family }| {
            module.bisection = self.options.bisect_limit.map(Bisection::new);
            if let Some(explanation) = &self.explanation {
                explanation.begin(&mut module, name)?;
            }
            let abi = module.options.abi.as_str();
            if !abi.is_empty() && !family.abis.contains(&abi) {
                let message = format!("{name}: the ABI `{abi}` is not supported on this target");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            let targets = module.cpus.values().map(|cpu| (family.target)(&cpu.name, &cpu.features));
            let (targets, program) = (targets.collect(), sedge_opt::Program::default());
            let mut opened = Opened { name, front_end, module, family, targets, program };
            self.optimize(&mut opened)?;
            work(opened)
        })
    }

    /// Does some work for the whole module.
    pub(crate) fn step<T, E: Into<Failure>>(
        &self,
        file: &str,
        name: &'static str,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error> {
        self.timings.time(name, || Site { file, function: None, pass: name }.attempt(work))
    }

    pub(crate) fn log(&self, text: std::fmt::Arguments<'_>) {
        if let Some(log) = &self.log {
            let text = text.to_string();
            // A log that cannot be written is no reason to give up on the module.
            let _ = log.lock().unwrap_or_else(PoisonError::into_inner).write_all(text.as_bytes());
        }
    }
}
