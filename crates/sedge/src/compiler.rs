//! Compiling a module: opening it, sending each function through the passes, and gathering.

use std::io::{self, Write};
use std::mem;
use std::sync::{Mutex, PoisonError};

use sedge_codegen::encode::assemble_module;
use sedge_codegen::target::Target;
use sedge_dag::module::{self, CodeModel, Definition, TlsModel};
use sedge_dag::{Bisection, Module, Symbol};
use sedge_emit::{AssemblyWriter, ObjectBuilder, Program};
use sedge_llvm::{ModuleMap, Settings};

use crate::error::{Failure, Site};
use crate::passes::{Job, PASSES, Workspace};
use crate::targets::Family;
use crate::timing::Timings;
use crate::{Error, ErrorKind, Options, RelocationModel, schedule};

/// Compiles one module of LLVM text or bitcode.
pub struct Compiler<'a> {
    options: &'a Options,
    log: Option<Mutex<&'a mut (dyn Write + Send)>>,
    timings: Timings,
}

/// A module's machine code and data, not yet linked.
pub struct Object(sedge_emit::Object);

/// A module that is ready for its functions to be compiled.
struct Opened<'a> {
    name: &'a str,
    source: sedge_llvm::Module<'a>,
    module: Module,
    map: ModuleMap,
    family: &'static Family,
    /// For each of the module's processors.
    targets: Vec<Box<dyn Target>>,
}

impl Object {
    /// Writes a relocatable ELF file.
    pub fn write_elf(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.write_elf(out)
    }
}

impl<'a> Compiler<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, log: None, timings: Timings::new(options.time_passes) }
    }

    /// Sends warnings, and the dumps and times that the options ask for, to `log`.
    pub fn with_log(self, log: &'a mut (dyn Write + Send)) -> Self {
        Self { log: Some(Mutex::new(log)), ..self }
    }

    /// Compiles `input`, which messages call `name`, to machine code.
    pub fn object(self, input: &[u8], name: &str) -> Result<Object, Error> {
        self.gather_object(&self.open(input, name)?).map(Object)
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
        let object = self.gather_object(&opened)?;
        self.step(name, "load", || object.load())
    }

    /// Compiles `input`, which messages call `name`, to text for the GNU assembler.
    pub fn assembly(self, input: &[u8], name: &str) -> Result<Vec<u8>, Error> {
        let opened = self.open(input, name)?;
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

    fn gather_object(&self, opened: &Opened<'_>) -> Result<sedge_emit::Object, Error> {
        let (name, module, family) = (opened.name, &opened.module, opened.family);
        let mut builder = self.step(name, "emit", || {
            let mut builder = ObjectBuilder::new(module, family.architecture);
            if !module.assembly.is_empty() {
                builder.add_assembly(&assemble_module(module, &*(family.target)("", ""))?)?;
            }
            Ok::<_, Failure>(builder)
        })?;
        let product = |work: &mut Workspace| mem::take(&mut work.code);
        self.functions(opened, None, product, |function, code| {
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
        let (family, mut module, map) = self.step(name, "declare", || {
            let own_triple = String::from_utf8_lossy(&source.triple);
            let family = Family::of(self.options.triple.as_deref().unwrap_or(&own_triple))?;
            let (module, map) = sedge_llvm::lower_module(&source, &self.settings(&source, family))?;
            Ok::<_, Failure>((family, module, map))
        })?;
        module.bisection = self.options.bisect_limit.map(Bisection::new);
        let targets = module.cpus.values().map(|cpu| (family.target)(&cpu.name, &cpu.features));
        Ok(Opened { name, targets: targets.collect(), source, module, map, family })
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

    /// Compiles each function, and gives its `product` to `gather`, in the module's order.
    fn functions<T: Send>(
        &self,
        opened: &Opened<'_>,
        assembly_names: Option<&[Box<[u8]>]>,
        product: impl Fn(&mut Workspace) -> T + Sync,
        mut gather: impl FnMut(Symbol, T) -> sedge_dag::Result<()> + Send,
    ) -> Result<(), Error> {
        let (Opened { name: file, source, module, map, targets, .. }, options) =
            (opened, self.options);
        let bodies = module.symbols.iter().filter_map(|(symbol, data)| match &data.definition {
            Definition::Function(info) => Some((symbol, &*targets[info.cpu.as_u32() as usize])),
            _ => None,
        });
        let functions: Vec<(Symbol, &dyn Target)> = bodies.collect();
        let sizes: Vec<usize> = functions.iter().map(|each| map.body_size(each.0)).collect();
        // Dumps and steps are in order only if one thread makes them.
        let is_ordered = !options.print_after.is_empty() || module.bisection.is_some();
        let threads = options.threads.filter(|_| !is_ordered).map_or(1, usize::from);
        let compile = |work: &mut Workspace, index: usize| {
            let (function, target) = functions[index];
            let job = Job { options, source, map, module, function, target, assembly_names };
            self.run_passes(file, &job, work).map(|()| product(work))
        };
        schedule::run(&sizes, threads, compile, |index, product| {
            let function = functions[index].0;
            let site = Site { file, function: Some(&module.symbols[function].name), pass: "emit" };
            self.timings.time(site.pass, || site.attempt(|| gather(function, product)))
        })?;
        if let Some(bisection) = &module.bisection {
            self.log(format_args!("bisect: there were {} steps\n", bisection.steps()));
        }
        Ok(())
    }

    fn run_passes(&self, file: &str, job: &Job<'_, '_>, work: &mut Workspace) -> Result<(), Error> {
        let Options { print_after, print_functions, verify, .. } = self.options;
        let name = &*job.module.symbols[job.function].name;
        let is_shown =
            print_functions.is_empty() || print_functions.iter().any(|f| f.as_bytes() == name);
        for pass in &PASSES {
            Site { file, function: Some(name), pass: pass.name() }.attempt(|| {
                self.timings.time(pass.name(), || pass.run(job, work))?;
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
        Ok(())
    }

    /// Does some work for the whole module.
    fn step<T, E: Into<Failure>>(
        &self,
        file: &str,
        name: &'static str,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error> {
        self.timings.time(name, || Site { file, function: None, pass: name }.attempt(work))
    }

    fn log(&self, text: std::fmt::Arguments<'_>) {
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
        symbol.is_local = !matches!(symbol.definition, Definition::Elsewhere);
        symbol.thread_local = symbol.thread_local.and(Some(TlsModel::GeneralDynamic));
    }
}
