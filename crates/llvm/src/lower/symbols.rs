//! The module apart from its bodies: symbols, with their linkage and definitions.

use std::cell::Cell;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use sedge_dag::module::{
    CodeModel, Comdat, ComdatData, Cpu, Definition, Freedom, Linkage, Structor, SymbolData,
    TlsModel, Visibility,
};
use sedge_dag::{Error, Module, Result, Symbol};

use super::data::Constants;
use super::options::options;
use super::{
    Callee, MappedGlobal, ModuleMap, Settings, debug, intrinsics, invalid, library, unsupported,
};
use crate::ir::{self, Constant, FunctionFlags, Global, GlobalId, GlobalKind};

/// Under the medium code model, variables larger than this are far unless the module says otherwise.
const LARGE_DATA_THRESHOLD: u64 = 65536;
/// A variable that states no alignment and is larger than this is aligned to it, for vector code.
const WIDE_ACCESS: u64 = 16;

/// Makes the symbols and data of `source`. Symbol `n` is global `n`; the labels of blocks follow.
pub fn lower_module(source: &ir::Module<'_>, settings: &Settings) -> Result<(Module, ModuleMap)> {
    if source.types.data_layout().big_endian || source.types.data_layout().pointer_bits(0) != 64 {
        return Err(unsupported("a data layout that is not little-endian with 64-bit pointers"));
    }
    let producers = source.named_metadata("llvm.ident").filter_map(|node| node.operands().first());
    let mut module = Module {
        source_name: (*source.source_file_name).into(),
        assembly: source.assembly.clone(),
        producers: producers.map(|&name| source.metadata(name).text().into()).collect(),
        options: options(source, settings)?,
        ..Module::default()
    };
    module.producers.dedup();
    let mut lowering = ModuleLowering {
        source,
        settings,
        module,
        map: ModuleMap::default(),
        cpus: HashMap::new(),
        is_interposing: source.int_flag("SemanticInterposition").is_some_and(|value| value != 0),
        initializer_bytes: Cell::new(0),
    };
    lowering.declare()?;
    for (id, global) in source.globals.iter() {
        lowering.define(id, global).map_err(|error| in_global(global, error))?;
    }
    let ModuleLowering { mut module, mut map, .. } = lowering;
    map.debug = debug::describe(source, &mut module);
    Ok((module, map))
}

/// `error`, with the name of the global in which it lies.
fn in_global(global: &Global<'_>, error: Error) -> Error {
    let name = global.display_name();
    match error {
        Error::Unsupported(what) => unsupported(format_args!("{what}, in `@{name}`")),
        Error::Invalid(what) => invalid(format_args!("in `@{name}`: {what}")),
        internal => internal,
    }
}

/// The name in the object file. A leading byte 1 only says that nothing is to be added to it.
fn object_name<'a>(global: &'a Global<'_>) -> &'a [u8] {
    global.name.strip_prefix(b"\x01").unwrap_or(&global.name)
}

/// Whether this module's object file holds the global.
fn is_emitted(global: &Global<'_>) -> bool {
    !global.is_declaration()
        && !matches!(global.linkage, ir::Linkage::AvailableExternally | ir::Linkage::Appending)
        && global.section.as_deref() != Some(b"llvm.metadata")
}

/// A module that is being lowered.
pub(super) struct ModuleLowering<'a> {
    pub source: &'a ir::Module<'a>,
    pub settings: &'a Settings,
    pub module: Module,
    pub map: ModuleMap,
    /// By the values of the attributes that choose a processor.
    pub cpus: HashMap<[Option<&'a [u8]>; 3], Cpu>,
    /// Whether a definition that is not local may give way to one that means something else.
    is_interposing: bool,
    initializer_bytes: Cell<u64>,
}

impl<'a> ModuleLowering<'a> {
    /// Makes every symbol, without its definition.
    fn declare(&mut self) -> Result<()> {
        let source = self.source;
        for comdat in source.comdats.values() {
            if !matches!(comdat.kind, ir::ComdatKind::Any | ir::ComdatKind::NoDeduplicate) {
                return Err(unsupported("a comdat that is neither `any` nor `nodeduplicate`"));
            }
            let deduplicate = comdat.kind == ir::ComdatKind::Any;
            self.module.comdats.push(ComdatData { name: (*comdat.name).into(), deduplicate });
        }
        // The first processor is that of whatever names none, such as module-level assembly.
        self.cpu([None; 3]);
        self.module.symbols.reserve(source.globals.len());
        for global in source.globals.values() {
            let symbol = self.module.symbols.push(self.symbol_data(global));
            let callee = if let Some(intrinsic) = super::statepoints::resolve(&global.name) {
                self.module.runtime.has_managed_pointers = true;
                Callee::Runtime(intrinsic)
            } else if global.is_intrinsic() {
                intrinsics::resolve(source, global)
                    .map_or(Callee::TargetIntrinsic, Callee::Intrinsic)
            } else {
                library::resolve(source, global).map_or(Callee::Plain, Callee::Library)
            };
            let body_size = global.as_function().map_or(0, ir::Function::body_size);
            self.map.globals.push(MappedGlobal { symbol, callee, body_size });
        }
        for (id, function) in source.definitions() {
            for &block in &function.address_taken {
                let label = self.module.symbols.push(SymbolData {
                    linkage: Linkage::Private,
                    is_local: true,
                    is_far: self.module.options.code_model == CodeModel::Large,
                    align: 1,
                    definition: Definition::Label { function: self.map.symbol(id) },
                    ..SymbolData::default()
                });
                self.map.labels.insert((id, block), label);
            }
        }
        self.declare_stack_guard();
        self.merge_namesakes()
    }

    /// Finds or makes the symbol that the module names as its stack protector's guard.
    fn declare_stack_guard(&mut self) {
        let flag = self.source.flag("stack-protector-guard-symbol");
        let Some(name) = flag.map(|flag| flag.text()).filter(|name| !name.is_empty()) else {
            return;
        };
        let Module { symbols, options, .. } = &mut self.module;
        let known = symbols.iter().find(|(_, data)| *data.name == *name).map(|(symbol, _)| symbol);
        let symbol = known.unwrap_or_else(|| {
            let is_local = !options.position_independent;
            symbols.push(SymbolData { name: name.into(), is_local, align: 1, ..Default::default() })
        });
        symbols[symbol].freedom.has_hidden_uses = true;
        options.stack_guard.symbol = Some(symbol);
    }

    /// Makes `@name` and `@"\01name"` one symbol, as they are in the object file.
    fn merge_namesakes(&mut self) -> Result<()> {
        let globals = || {
            self.source.globals.iter().filter(|(_, global)| global.linkage != ir::Linkage::Private)
        };
        let marked = globals().filter(|(_, global)| global.name.starts_with(b"\x01"));
        let marked: HashMap<&[u8], GlobalId> =
            marked.map(|(id, global)| (object_name(global), id)).collect();
        if marked.is_empty() {
            return Ok(());
        }
        for (id, global) in globals() {
            let Some(&twin) = marked.get(&*global.name) else { continue };
            match (is_emitted(global), is_emitted(&self.source[twin])) {
                (true, true) => {
                    return Err(invalid(format_args!(
                        "`{}` is defined twice",
                        global.display_name()
                    )));
                }
                (false, true) => self.map.globals[id].symbol = self.map.symbol(twin),
                (_, false) => self.map.globals[twin].symbol = self.map.symbol(id),
            }
        }
        Ok(())
    }

    fn symbol_data(&self, global: &Global<'_>) -> SymbolData {
        use ir::Linkage::*;
        let attributes =
            global.as_function().map(|function| self.source.attributes(function.attributes));
        SymbolData {
            name: object_name(global).into(),
            linkage: match global.linkage {
                External | AvailableExternally | Appending => Linkage::External,
                ExternWeak | LinkOnce | LinkOnceOdr | Weak | WeakOdr => Linkage::Weak,
                Common => Linkage::Common,
                Internal => Linkage::Internal,
                Private => Linkage::Private,
            },
            visibility: match global.visibility {
                ir::Visibility::Default => Visibility::Default,
                ir::Visibility::Hidden => Visibility::Hidden,
                ir::Visibility::Protected => Visibility::Protected,
            },
            // The code that an ifunc stands for is found when the program is loaded.
            is_local: global.dso_local && !matches!(global.kind, GlobalKind::IFunc { .. }),
            is_function: self.source.types.signature(global.value_type).is_some(),
            is_mergeable: global.unnamed_addr == ir::UnnamedAddr::Global,
            is_far: self.is_far(global),
            bind_eagerly: attributes
                .is_some_and(|it| it.function.flags.contains(FunctionFlags::NON_LAZY_BIND)),
            thread_local: global.thread_local.map(|stated| self.tls_model(global, stated)),
            align: self.alignment(global),
            section: global.section.as_deref().map(Into::into),
            comdat: global
                .comdat
                .filter(|_| is_emitted(global))
                .map(|comdat| Comdat::new(comdat.index())),
            associated: global.associated.map(|other| Symbol::new(other.index())),
            freedom: Freedom {
                has_equal_copies: matches!(
                    global.linkage,
                    LinkOnceOdr | WeakOdr | AvailableExternally
                ),
                is_optional: matches!(global.linkage, LinkOnce | LinkOnceOdr),
                is_borrowed: self.is_borrowed(global),
                has_hidden_uses: matches!(&global.kind, GlobalKind::Variable(it) if it.externally_initialized),
                is_interposable: self.is_interposing && !global.dso_local,
            },
            ..SymbolData::default()
        }
    }

    /// Whether the global is a copy of another module's that the middle end may look into.
    fn is_borrowed(&self, global: &Global<'_>) -> bool {
        self.module.options.middle_end
            && global.linkage == ir::Linkage::AvailableExternally
            && global.as_function().is_some_and(|function| function.address_taken.is_empty())
    }

    /// The quickest model that the kind of output allows, or the stated one if that is quicker.
    fn tls_model(&self, global: &Global<'_>, stated: ir::TlsModel) -> TlsModel {
        let allowed = match (self.module.options.executable, global.dso_local) {
            (true, true) => TlsModel::LocalExec,
            (true, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::GeneralDynamic,
        };
        allowed.max(match stated {
            ir::TlsModel::GeneralDynamic => TlsModel::GeneralDynamic,
            ir::TlsModel::LocalDynamic => TlsModel::LocalDynamic,
            ir::TlsModel::InitialExec => TlsModel::InitialExec,
            ir::TlsModel::LocalExec => TlsModel::LocalExec,
        })
    }

    fn is_far(&self, global: &Global<'_>) -> bool {
        let model = self.module.options.code_model;
        let GlobalKind::Variable(variable) = &global.kind else {
            let is_data = self.source.types.signature(global.value_type).is_none();
            return model == CodeModel::Large || model == CodeModel::Medium && is_data;
        };
        match (variable.code_model, model) {
            _ if global.thread_local.is_some() => false,
            (Some(stated), _) => stated == ir::CodeModel::Large,
            (None, CodeModel::Small | CodeModel::Kernel) => false,
            (None, CodeModel::Large) => true,
            (None, CodeModel::Medium) => {
                let threshold =
                    self.source.int_flag("Large Data Threshold").unwrap_or(LARGE_DATA_THRESHOLD);
                // A variable of no size may be an array whose length is not known here.
                !(1..=threshold).contains(&self.source.types.layout(global.value_type).size)
            }
        }
    }

    fn alignment(&self, global: &Global<'_>) -> u64 {
        let layout = self.source.types.layout(global.value_type);
        // Another module's definition promises only what the ABI does, and the variables in a named
        // section may be meant to form an array.
        let is_ours = is_emitted(global)
            && (global.linkage == ir::Linkage::External || global.linkage.is_local())
            && global.section.is_none();
        match (&global.kind, global.align) {
            (_, Some(stated)) => stated.bytes(),
            (GlobalKind::Function(_), None) => 0,
            (GlobalKind::Variable(_), None) if is_ours && layout.size > WIDE_ACCESS => {
                layout.preferred_align.bytes().max(WIDE_ACCESS)
            }
            (GlobalKind::Variable(_), None) if is_ours => layout.preferred_align.bytes(),
            (GlobalKind::Variable(_), None) => layout.align.bytes(),
            (GlobalKind::Alias { .. } | GlobalKind::IFunc { .. }, None) => 1,
        }
    }

    pub fn constants(&self) -> Constants<'_> {
        Constants { source: self.source, map: &self.map, spent: &self.initializer_bytes }
    }

    fn define(&mut self, id: GlobalId, global: &'a Global<'a>) -> Result<()> {
        let symbol = Symbol::new(id.index());
        self.module.symbols[symbol].definition = match &global.kind {
            GlobalKind::Variable(variable) if global.linkage == ir::Linkage::Appending => {
                return self.define_list(global, variable);
            }
            _ if !is_emitted(global) && !self.is_borrowed(global) => return Ok(()),
            GlobalKind::Variable(variable) => self.define_variable(symbol, variable)?,
            GlobalKind::Function(function) => {
                Definition::Function(self.function_info(id, function)?.into())
            }
            &GlobalKind::Alias { aliasee } => {
                let (target, offset) = self.constants().underlying(aliasee)?;
                Definition::Alias {
                    target,
                    offset,
                    size: self.source.types.layout(global.value_type).size,
                }
            }
            &GlobalKind::IFunc { resolver } => {
                Definition::Indirect { resolver: self.constants().symbol(resolver)? }
            }
        };
        Ok(())
    }

    fn define_variable(&mut self, symbol: Symbol, variable: &ir::Variable) -> Result<Definition> {
        let Some(initializer) = variable.initializer else { return Ok(Definition::Elsewhere) };
        let contents = self.constants().data(initializer)?;
        // `#pragma clang section` names a section for each kind of variable.
        let key = match (variable.constant, contents.references.is_empty()) {
            (true, true) => "rodata-section",
            (true, false) => "relro-section",
            (false, true) if contents.bytes.is_zero() => "bss-section",
            (false, _) => "data-section",
        };
        if let Some(name) = self.source.attributes(variable.attributes).function.string(key) {
            self.module.symbols[symbol].section.get_or_insert(name.into());
        }
        Ok(Definition::Variable {
            contents,
            is_constant: variable.constant && !variable.externally_initialized,
        })
    }

    /// Acts on one of the arrays through which a module speaks to the code generator.
    fn define_list(&mut self, global: &Global<'_>, variable: &ir::Variable) -> Result<()> {
        let members = |value| match self.source.constant(value) {
            Some(Constant::Aggregate(members)) => members,
            _ => &[],
        };
        let entries = variable.initializer.map_or(&[][..], members);
        match &*global.name {
            b"llvm.used" => {
                for &entry in entries {
                    let symbol = self.constants().symbol(entry)?;
                    self.module.symbols[symbol].is_retained = true;
                }
            }
            name @ (b"llvm.global_ctors" | b"llvm.global_dtors") => {
                let structors =
                    entries.iter().map_while(|&entry| self.structor(members(entry)).transpose());
                let structors = structors.collect::<Result<_>>()?;
                match name {
                    b"llvm.global_ctors" => self.module.constructors = structors,
                    _ => self.module.destructors = structors,
                }
            }
            b"llvm.compiler.used" => {
                for &entry in entries {
                    let symbol = self.constants().symbol(entry)?;
                    self.module.symbols[symbol].freedom.has_hidden_uses = true;
                }
            }
            _ if global.section.as_deref() == Some(b"llvm.metadata") => {}
            _ => {
                return Err(unsupported(
                    "appending linkage on a variable that LLVM does not define",
                ));
            }
        }
        Ok(())
    }

    /// The constructor or destructor with these fields; none for the null that ends a list.
    fn structor(&self, fields: &[ir::Value]) -> Result<Option<Structor>> {
        let &[priority, function, ref key @ ..] = fields else { return Ok(None) };
        let Some(Constant::Int(priority)) = self.source.constant(priority) else {
            return Err(invalid("a priority is not an integer"));
        };
        let constants = self.constants();
        let key = key.first().map_or(Ok(None), |&key| constants.optional_symbol(key))?;
        let priority = priority.min(u16::MAX.into()) as u32;
        Ok(constants.optional_symbol(function)?.map(|function| Structor {
            priority,
            function,
            key,
        }))
    }
}
