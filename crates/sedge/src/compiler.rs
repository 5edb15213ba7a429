//! Compiling a module: opening it, and gathering what the [stages](crate::stages) make.

use std::io::{self, Write};
use std::mem;
use std::sync::{Mutex, PoisonError};

use sedge_codegen::encode::assemble_module;
use sedge_codegen::target::Target;
use sedge_dag::module::{self, CodeModel, Definition, TlsModel};
use sedge_dag::{Bisection, Module};
use sedge_emit::{AssemblyWriter, ObjectBuilder, Program};
use sedge_llvm::Settings;

use crate::error::{Failure, Site};
use crate::front_end::{FrontEnd, Llvm};
use crate::passes::{PASSES, Workspace};
use crate::schedule::Pool;
use crate::targets::Family;
use crate::timing::Timings;
use crate::{Error, ErrorKind, Options, RelocationModel};

/// Compiles one module of LLVM text or bitcode.
pub struct Compiler<'a> {
    pub(crate) options: &'a Options,
    log: Option<Mutex<&'a mut (dyn Write + Send)>>,
    pub(crate) timings: Timings,
    pub(crate) workspaces: Pool<Workspace>,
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

impl Object {
    /// Writes a relocatable ELF file.
    pub fn write_elf(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.write_elf(out)
    }
}

impl<'a> Compiler<'a> {
    pub fn new(options: &'a Options) -> Self {
        let timings = Timings::new(options.time_passes);
        Self { options, log: None, timings, workspaces: Pool::default() }
    }

    /// Sends warnings, and the dumps and times that the options ask for, to `log`.
    pub fn with_log(self, log: &'a mut (dyn Write + Send)) -> Self {
        Self { log: Some(Mutex::new(log)), ..self }
    }

    /// Compiles `input`, which messages call `name`, to machine code.
    pub fn object(self, input: &[u8], name: &str) -> Result<Object, Error> {
        self.gather_object(self.open(input, name)?).map(Object)
    }

    /// Compiles `input`, which messages call `name`, into this process's memory. What it leaves
    /// undefined is looked for in the process and in the system's C and C++ libraries.
    pub fn load(self, input: &[u8], name: &str) -> Result<Program, Error> {
        let mut opened = self.open(input, name)?;
        if !opened.family.is_host() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("{name} is for another machine"),
            ));
        }
        make_loadable(&mut opened.module);
        let object = self.gather_object(opened)?;
        self.step(name, "load", || object.load())
    }

    /// Compiles `input`, which messages call `name`, to text for the GNU assembler.
    pub fn assembly(self, input: &[u8], name: &str) -> Result<Vec<u8>, Error> {
        let mut opened = self.open(input, name)?;
        self.optimize(&mut opened)?;
        let (module, architecture) = (&opened.module, opened.family.architecture);
        let names =
            self.step(name, "emit", || sedge_emit::reference_names(module, architecture))?;
        let mut writer =
            self.step(name, "emit", || AssemblyWriter::new(module, architecture, &names))?;
        let product = |work: &mut Workspace| mem::take(&mut work.text);
        let gather = |function, text| writer.add_function(function, text);
        self.functions(&opened, Some(&names), product, gather)?;
        let text = self.step(name, "emit", || writer.finish())?;
        self.log(format_args!("{}", self.timings));
        Ok(text)
    }

    fn gather_object(&self, mut opened: Opened<'_>) -> Result<sedge_emit::Object, Error> {
        self.optimize(&mut opened)?;
        let (name, module, family) = (opened.name, &opened.module, opened.family);
        let mut builder = self.step(name, "emit", || {
            let mut builder = ObjectBuilder::new(module, family.architecture);
            if !module.assembly.is_empty() {
                builder.add_assembly(&assemble_module(module, &*(family.target)("", ""))?)?;
            }
            Ok::<_, Failure>(builder)
        })?;
        let product = |work: &mut Workspace| mem::take(&mut work.code);
        self.functions(&opened, None, product, |function, code| {
            builder.add_function(function, code)
        })?;
        let object = self.step(name, "emit", || builder.finish())?;
        self.log(format_args!("{}", self.timings));
        Ok(object)
    }

    fn open<'b>(&self, input: &'b [u8], name: &'b str) -> Result<Opened<'b>, Error> {
        let can_print = |name| PASSES.iter().any(|pass| pass.can_print() && pass.name() == name);
        if let Some(unknown) =
            self.options.print_after.iter().find(|name| !can_print(name.as_str()))
        {
            return Err(Error::new(ErrorKind::Invalid, format!("no pass `{unknown}` can print")));
        }
        let source = self.step(name, "open", || sedge_llvm::Module::open(input, name))?;
        let (family, module, map) = self.step(name, "declare", || {
            let own_triple = String::from_utf8_lossy(&source.triple);
            let family = Family::of(self.options.triple.as_deref().unwrap_or(&own_triple))?;
            let (module, map) = sedge_llvm::lower_module(&source, &self.settings(&source, family))?;
            Ok::<_, Failure>((family, module, map))
        })?;
        Ok(self.opened(name, Box::new(Llvm { source, map }), module, family))
    }

    /// Readies the `module` that a front end has declared, for which [`module::Options::middle_end`]
    /// is [`Options::runs_middle_end`].
    fn opened<'b>(
        &self,
        name: &'b str,
        front_end: Box<dyn FrontEnd + 'b>,
        mut module: Module,
        family: &'static Family,
    ) -> Opened<'b> {
        module.bisection = self.options.bisect_limit.map(Bisection::new);
        let targets = module.cpus.values().map(|cpu| (family.target)(&cpu.name, &cpu.features));
        let program = sedge_opt::Program::default();
        Opened { name, front_end, targets: targets.collect(), module, family, program }
    }

    fn settings(&self, source: &sedge_llvm::Module<'_>, family: &Family) -> Settings {
        let options = self.options;
        let (mut cpu, mut features) = (options.cpu.clone(), options.features.clone());
        if cpu.take_if(|cpu| cpu == "native").is_some() {
            features = format!("{},{features}", (family.host_features)());
        }
        if let Some(unknown) = cpu.take_if(|cpu| !(family.knows_processor)(cpu)) {
            self.log(format_args!("warning: the processor `{unknown}` is unknown, and ignored\n"));
        }
        let position_independent = match options.relocation_model {
            Some(model) => model == RelocationModel::PositionIndependent,
            None => source.int_flag("PIC Level").is_some_and(|level| level != 0),
        };
        Settings {
            options: module::Options {
                opt_level: options.opt_level.into(),
                middle_end: options.runs_middle_end(),
                position_independent,
                function_sections: options.function_sections,
                data_sections: options.data_sections,
                forbid_includes: options.forbid_includes,
                ..module::Options::default()
            },
            cpu,
            features,
            code_model: options.code_model.map(Into::into),
            frame_pointer: options.frame_pointer.map(Into::into),
        }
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

/// Drops what `module` assumes of a linker: where it lies, and how near other modules are.
fn make_loadable(module: &mut Module) {
    module.options.position_independent = true;
    if module.options.code_model == CodeModel::Kernel {
        module.options.code_model = CodeModel::Small;
    }
    for symbol in module.symbols.values_mut() {
        symbol.is_local =
            !matches!(symbol.definition, Definition::Elsewhere) && !symbol.freedom.is_borrowed;
        symbol.thread_local = symbol.thread_local.and(Some(TlsModel::GeneralDynamic));
    }
}
