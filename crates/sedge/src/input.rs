//! What there is to compile, and opening it: finding its target, and declaring its symbols.

use std::borrow::Cow;

use sedge_dag::Module;
use sedge_dag::module::{self, CodeModel, CpuData, Definition, TlsModel};
use sedge_tree::lower::Unit;

use crate::error::Failure;
use crate::front_end::{FrontEnd, Llvm};
use crate::targets::Family;
use crate::{Compiler, Error, ErrorKind, RelocationModel, tree};

/// One module: the contents of a file, or a reference to [trees](tree::Module).
#[derive(Clone, Copy, Debug)]
pub struct Input<'a>(Form<'a>);

#[derive(Clone, Copy, Debug)]
enum Form<'a> {
    Bytes { bytes: &'a [u8], name: &'a str },
    Trees(&'a tree::Module),
}

impl<'a> Input<'a> {
    /// LLVM text, LLVM bitcode or the text of trees, told apart by content. Messages call it `name`.
    pub fn new(bytes: &'a (impl AsRef<[u8]> + ?Sized), name: &'a str) -> Self {
        Self(Form::Bytes { bytes: bytes.as_ref(), name })
    }

    pub(crate) fn trees(self) -> Option<&'a tree::Module> {
        match self.0 {
            Form::Trees(trees) => Some(trees),
            Form::Bytes { .. } => None,
        }
    }
}

impl<'a> From<&'a tree::Module> for Input<'a> {
    fn from(trees: &'a tree::Module) -> Self {
        Self(Form::Trees(trees))
    }
}

/// Where the code is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    Linker,
    ThisProcess,
    OtherProcess,
}

/// What a front end makes of a module before any body is read.
pub(crate) struct Declared<'a> {
    pub name: &'a str,
    pub front_end: Box<dyn FrontEnd + 'a>,
    pub module: Module,
    pub family: &'static Family,
}

impl Compiler<'_> {
    /// Gives the declarations of `input` to `work`.
    pub(crate) fn declare<T>(
        &self,
        input: Input<'_>,
        destination: Destination,
        work: impl FnOnce(Declared<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let parsed;
        let mut declared = match input.0 {
            Form::Trees(trees) => self.declare_trees(trees, destination)?,
            Form::Bytes { bytes, name } if tree::is_text(bytes) => {
                parsed = self.step(name, "open", || tree::Module::parse(bytes, name))?;
                self.declare_trees(&parsed, destination)?
            }
            Form::Bytes { bytes, name } => self.declare_llvm(bytes, name)?,
        };
        if destination == Destination::ThisProcess && !declared.family.is_host() {
            let message = format!("{} is for another machine", declared.name);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if destination != Destination::Linker {
            make_loadable(&mut declared.module, declared.family);
        }
        work(declared)
    }

    /// The family for a module that names `own_triple`.
    fn family(&self, own_triple: &str) -> sedge_dag::Result<&'static Family> {
        let triple = self.options.triple.as_deref().unwrap_or(own_triple);
        let system = &triple[triple.find('-').unwrap_or(triple.len())..];
        match &self.options.architecture {
            Some(architecture) => Family::of(&format!("{architecture}{system}")),
            None => Family::of(triple),
        }
    }

    fn declare_llvm<'b>(&self, bytes: &'b [u8], name: &'b str) -> Result<Declared<'b>, Error> {
        let source = self.step(name, "open", || sedge_llvm::Module::open(bytes, name))?;
        let (family, module, map) = self.step(name, "declare", || {
            let own_triple = String::from_utf8_lossy(&source.triple);
            let family = self.family(&own_triple)?;
            let (cpu, features) = self.processor(family);
            let settings = sedge_llvm::Settings {
                options: self
                    .shared_options(source.int_flag("PIC Level").is_some_and(|it| it != 0)),
                cpu: cpu.map(str::to_owned),
                features: features.into_owned(),
                code_model: self.options.code_model.map(Into::into),
                frame_pointer: self.options.frame_pointer.map(Into::into),
            };
            let (module, map) = sedge_llvm::lower_module(&source, &settings)?;
            Ok::<_, Failure>((family, module, map))
        })?;
        Ok(Declared { name, front_end: Box::new(Llvm { source, map }), module, family })
    }

    fn declare_trees<'b>(
        &self,
        trees: &'b tree::Module,
        destination: Destination,
    ) -> Result<Declared<'b>, Error> {
        self.step(trees.name(), "declare", || {
            let family = self.family("")?;
            let (cpu, features) = self.processor(family);
            let cpu = CpuData { name: cpu.unwrap_or_default().into(), features: features.into() };
            let mut options = self.shared_options(true);
            options.executable = !options.position_independent;
            options.code_model = self.options.code_model.map(Into::into).unwrap_or_default();
            let target = (family.target)(&cpu.name, &cpu.features);
            let settings = sedge_tree::lower::Settings {
                options,
                target: &*target,
                cpu,
                frame_pointer: self.options.frame_pointer.map(Into::into).unwrap_or_default(),
                sign_extends_i32: family.sign_extends_i32,
                exception_register: family.exception_register,
                imports_trap_stack: destination == Destination::ThisProcess,
            };
            let (unit, module) = Unit::new(trees, settings)?;
            target.check_runtime(&module.runtime)?;
            let (name, front_end) = (trees.name(), Box::new(unit));
            Ok::<_, Failure>(Declared { name, front_end, module, family })
        })
    }

    /// The processor and the features that the options ask for.
    fn processor(&self, family: &Family) -> (Option<&str>, Cow<'_, str>) {
        let features = &self.options.features;
        let names = features.split(',').map(|item| item.trim().trim_start_matches(['+', '-']));
        for unknown in names.filter(|name| !name.is_empty() && !(family.knows_feature)(name)) {
            self.log(format_args!("warning: the feature `{unknown}` is unknown, and ignored\n"));
        }
        match self.options.cpu.as_deref() {
            Some("native") => (None, format!("{},{features}", (family.host_features)()).into()),
            Some(unknown) if !(family.knows_processor)(unknown) => {
                self.log(format_args!(
                    "warning: the processor `{unknown}` is unknown, and ignored\n"
                ));
                (None, features.into())
            }
            cpu => (cpu, features.into()),
        }
    }

    /// `is_independent` says whether the input itself asks for position-independent code.
    fn shared_options(&self, is_independent: bool) -> module::Options {
        let options = self.options;
        let model = options.relocation_model;
        module::Options {
            opt_level: options.opt_level.into(),
            middle_end: options.runs_middle_end(),
            position_independent: model
                .map_or(is_independent, |model| model == RelocationModel::PositionIndependent),
            function_sections: options.function_sections,
            data_sections: options.data_sections,
            forbid_includes: options.forbid_includes,
            dwarf_version: options.dwarf_version,
            strict_dwarf: options.strict_dwarf,
            guarantee_tail_calls: options.guarantee_tail_calls,
            trap_unreachable: options.trap_unreachable,
            abi: options.abi.clone().unwrap_or_default(),
            ..module::Options::default()
        }
    }
}

/// Drops what `module` assumes of a linker: where it lies, and how near other modules are.
fn make_loadable(module: &mut Module, family: &Family) {
    module.options.position_independent = true;
    if module.options.code_model == CodeModel::Kernel {
        module.options.code_model = CodeModel::Small;
    }
    for cpu in module.cpus.values_mut().filter(|_| !family.unloadable_features.is_empty()) {
        cpu.features.extend([",", family.unloadable_features]);
    }
    for symbol in module.symbols.values_mut() {
        symbol.is_local =
            !matches!(symbol.definition, Definition::Elsewhere) && !symbol.freedom.is_borrowed;
        symbol.thread_local = symbol.thread_local.and(Some(TlsModel::GeneralDynamic));
    }
}
