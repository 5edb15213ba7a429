//! The module apart from its bodies: its symbols, its data, and the files of its positions.

use std::sync::Arc;

use hashbrown::HashMap;
use sedge_dag::debug::{DebugInfo, FunctionSource, SourceFile, SourceUnit};
use sedge_dag::module::{
    self, CodeModel, CpuData, Definition, FramePointer, FunctionInfo, Linkage, Reference,
    SymbolData,
};
use sedge_dag::{self as dag, TargetInfo};

use super::Unit;
use super::values::encode_float;
use crate::error::Result;
use crate::module::{Item, ItemKind};
use crate::{Data, Datum, Function, Module, Op, Promise, Symbol};

/// A large frame touches each page of the stack, so that it cannot step over the guard.
const PROBE_INTERVAL: u32 = 4096;
/// Under the medium code model, data larger than this is far.
const LARGE_DATA: u64 = 65536;

/// The choices that bear on lowering.
pub struct Settings<'a> {
    /// What all code must agree on.
    pub options: module::Options,
    /// The processor of every function.
    pub cpu: CpuData,
    /// The target for that.
    pub target: &'a dyn TargetInfo,
    /// Which functions keep a frame pointer.
    pub frame_pointer: FramePointer,
    /// Whether the target's conventions want an `i32` sign-extended to the width of its register.
    pub sign_extends_i32: bool,
    /// The register that brings an exception, unless the module names one.
    pub exception_register: &'a str,
    /// Whether a loader provides the default trap stack, for all of its modules to share.
    pub imports_trap_stack: bool,
}

impl<'m> Unit<'m> {
    /// Checks all of `trees` but its bodies, and makes its symbols and data.
    pub fn new(trees: &'m Module, settings: Settings<'_>) -> Result<(Self, dag::Module)> {
        let functions = trees.expand_functions()?;
        trees.check_declarations(&functions)?;
        let mut unit = Self {
            module: trees,
            functions,
            bodies: vec![0; trees.names.len()],
            files: HashMap::new(),
            sign_extends_i32: settings.sign_extends_i32,
        };
        let (source_name, options) = (trees.name.as_bytes().into(), settings.options.clone());
        let mut module = dag::Module { source_name, options, ..dag::Module::default() };
        let is_far = matches!(module.options.code_model, CodeModel::Medium | CodeModel::Large);
        for name in &trees.names {
            module.symbols.push(SymbolData {
                name: name.as_bytes().into(),
                is_far,
                align: 1,
                ..SymbolData::default()
            });
        }
        for item in &trees.items {
            unit.declare(item, &mut module)?;
        }
        for index in 0..unit.functions.len() {
            unit.define_function(index, settings.frame_pointer, &mut module);
        }
        unit.describe_runtime(&settings, &mut module)?;
        module.cpus.push(settings.cpu);
        if let Some(debug) = &mut module.debug {
            debug.local_entries.resize_with(trees.names.len(), Default::default);
        }
        Ok((unit, module))
    }

    fn declare(&self, item: &Item, module: &mut dag::Module) -> Result<()> {
        let (symbol, is_exported) = (item.symbol, item.placement.is_exported);
        if let ItemKind::Data(data) = &item.kind {
            self.define_data(item, data, module)?;
        } else if let ItemKind::Function(_) = item.kind {
            define(module, symbol, is_exported).align = 0;
        }
        let is_large = module.options.code_model == CodeModel::Large;
        let data = &mut module.symbols[symbol.lowered()];
        data.section = item.placement.section.as_ref().map(|name| name.as_bytes().into());
        if let Some(signature) = self.module.signature(symbol) {
            (data.is_function, data.is_far, data.behavior) = (true, is_large, signature.behavior());
        }
        Ok(())
    }

    fn define_function(
        &mut self,
        index: usize,
        frame_pointer: FramePointer,
        module: &mut dag::Module,
    ) {
        let (symbol, function) = (self.functions[index].0, &*self.functions[index].1);
        self.bodies[symbol.0 as usize] = index as u32;
        let info = FunctionInfo {
            labels: function.named_labels().iter().map(|label| label.0.lowered()).collect(),
            frame_pointer,
            probe_interval: Some(PROBE_INTERVAL),
            is_cold: function.signature.promises(Promise::Cold),
            needs_unwind_table: true,
            ..FunctionInfo::default()
        };
        for &label in &info.labels {
            let is_far = module.symbols[symbol.lowered()].is_far;
            let definition = Definition::Label { function: symbol.lowered() };
            let data = &mut module.symbols[label];
            (data.linkage, data.is_local, data.is_far, data.definition) =
                (Linkage::Private, true, is_far, definition);
        }
        if let Some((file, line)) = number_files(function, &mut self.files, module) {
            info.source.get_or_init(|| FunctionSource { unit: 0, file, line });
        }
        module.symbols[symbol.lowered()].definition = Definition::Function(info.into());
    }

    fn define_data(&self, item: &Item, data: &Data, module: &mut dag::Module) -> Result<()> {
        let (mut contents, mut align, mut aliases) =
            (module::Data::default(), data.align, Vec::new());
        let (whole, too_large) =
            (item.symbol.lowered(), || self.module.fail(item.origin, "this data is too large"));
        for datum in &data.contents {
            let (offset, number) = (contents.size, number_in(datum));
            let bytes = match datum {
                Datum::Int(_, ty) | Datum::Float(_, ty) => &number[..ty.bits() as usize / 8],
                Datum::Bytes(bytes) => bytes,
                _ => &[],
            };
            let mut refer = |target: Symbol, size, addend, base| {
                let target = target.lowered();
                contents.references.push(Reference {
                    offset,
                    size,
                    target,
                    addend,
                    base,
                    accepts_stub: false,
                });
                u64::from(size)
            };
            let size = match *datum {
                Datum::Address(target, addend) => refer(target, 8, addend, None),
                Datum::Relative(target) => refer(target, 4, -(offset as i64), Some(whole)),
                Datum::Zeros(count) => count,
                Datum::Align(wanted) => {
                    align = align.max(wanted);
                    offset.next_multiple_of(wanted.into()) - offset
                }
                Datum::Symbol(symbol) | Datum::ExportedSymbol(symbol) => {
                    aliases.push((symbol, matches!(datum, Datum::ExportedSymbol(_)), offset));
                    0
                }
                _ => bytes.len() as u64,
            };
            contents.size = offset.saturating_add(size);
            if contents.size > i64::MAX as u64 {
                return too_large();
            } else if !bytes.is_empty() {
                let Ok(window) = contents.bytes.window(offset, bytes.len()) else {
                    return too_large();
                };
                window.copy_from_slice(bytes);
            }
        }
        let model = module.options.code_model;
        let is_far =
            model == CodeModel::Large || model == CodeModel::Medium && contents.size > LARGE_DATA;
        for (symbol, is_exported, offset) in aliases {
            let definition = Definition::Alias {
                target: whole,
                offset: offset as i64,
                size: contents.size - offset,
            };
            let alias = define(module, symbol, is_exported);
            (alias.is_far, alias.definition) = (is_far, definition);
        }
        let symbol = define(module, item.symbol, item.placement.is_exported);
        (symbol.is_far, symbol.align) = (is_far, align.into());
        symbol.definition = Definition::Variable { contents, is_constant: data.constant };
        Ok(())
    }
}

/// Makes `symbol` the module's own.
fn define(module: &mut dag::Module, symbol: Symbol, is_exported: bool) -> &mut SymbolData {
    let data = &mut module.symbols[symbol.lowered()];
    data.linkage = if is_exported { Linkage::External } else { Linkage::Internal };
    // A shared library reaches what it exports as others do.
    data.is_local = !is_exported || module.options.executable;
    data
}

/// The bytes of a number, lowest first.
fn number_in(datum: &Datum) -> [u8; 16] {
    match *datum {
        Datum::Int(number, _) => number.to_le_bytes(),
        Datum::Float(number, ty) => encode_float(number, ty).to_le_bytes(),
        _ => [0; 16],
    }
}

/// Gives the module the files of the positions in `function`, and says where that starts.
fn number_files(
    function: &Function,
    numbers: &mut HashMap<Arc<str>, u32>,
    module: &mut dag::Module,
) -> Option<(u32, u32)> {
    let nodes = function.nodes.values().filter(|_| function.contents.positions);
    let positions =
        nodes.filter_map(|node| if let Op::At(at) = &node.op { Some(at) } else { None });
    let places = positions.map(|position| {
        let new = || DebugInfo { units: vec![SourceUnit::default()], ..DebugInfo::default() };
        let files = &mut module.debug.get_or_insert_with(new).files;
        let number = numbers.entry(position.file.clone()).or_insert_with(|| {
            files.push(SourceFile {
                name: position.file.as_bytes().into(),
                ..SourceFile::default()
            });
            files.len() as u32 - 1
        });
        (*number, position.line)
    });
    // A node comes after its children, so the last position is an outermost one.
    places.reduce(|earlier, later| if earlier.0 == later.0 { earlier.min(later) } else { later })
}
