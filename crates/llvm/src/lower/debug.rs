//! What line tables need: source files, compile units, and the location of each node.

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use sedge_dag::module::{DebugInfo, Definition, FunctionSource, SourceFile, SourceUnit};
use sedge_dag::{Location, Module, SourceLocation, Symbol};

use super::function::Lowering;
use crate::ir::{self, Body, EmissionKind, InstId, MetadataId};

/// The index of each file among the module's, by directory and then by name.
#[derive(Debug, Default)]
pub(super) struct FileNumbers(HashMap<Vec<u8>, HashMap<Vec<u8>, u32>>);

impl FileNumbers {
    fn get(&self, file: ir::SourceFile<'_>) -> Option<u32> {
        self.0.get(file.directory)?.get(file.name).copied()
    }

    fn insert(&mut self, file: Option<ir::SourceFile<'_>>, debug: &mut DebugInfo) -> u32 {
        let ir::SourceFile { directory, name } =
            file.unwrap_or(ir::SourceFile { name: b"<unknown>", directory: b"" });
        *self.0.entry_ref(directory).or_default().entry_ref(name).or_insert_with(|| {
            debug.files.push(SourceFile { directory: directory.into(), name: name.into() });
            debug.files.len() as u32 - 1
        })
    }
}

/// Gives `module` its compile units and files, and each function its place in the source.
///
/// Bitcode keeps what only one function refers to inside that function, so this reads every body
/// of a module that has debug information.
pub(super) fn describe(source: &ir::Module<'_>, module: &mut Module) -> FileNumbers {
    let (mut files, mut units) = (FileNumbers::default(), HashMap::new());
    let mut debug = DebugInfo::default();
    for (id, unit) in
        source.compile_units().filter(|(_, unit)| unit.emission != EmissionKind::NoDebug)
    {
        let file = files.insert(source.source_file(id), &mut debug);
        units.insert(Some(id), debug.units.len() as u32);
        debug.units.push(SourceUnit {
            file,
            producer: source.metadata(unit.producer).text().into(),
            language: unit.language,
        });
    }
    if units.is_empty() {
        return files;
    }
    let mut body = Body::default();
    for (id, _) in source.definitions() {
        // A body that cannot be read is reported when its turn comes to be compiled.
        if let Definition::Function(info) = &mut module.symbols[Symbol::new(id.index())].definition
            && source.read_body(id, &mut body).is_ok()
            && let Some((scope, subprogram)) = body.subprogram(source)
            && let Some(&unit) = units.get(&subprogram.unit)
        {
            let file = files.insert(body.source_file(source, scope), &mut debug);
            let name = body.metadata(source, subprogram.name).text().into();
            info.source = Some(FunctionSource { unit, file, line: subprogram.line, name });
            let mut last = scope;
            for location in body.insts.keys().filter_map(|inst| body.location(inst)) {
                if std::mem::replace(&mut last, location.scope) != location.scope {
                    files.insert(body.source_file(source, last), &mut debug);
                }
            }
        }
    }
    module.debug = Some(debug);
    files
}

impl Lowering<'_> {
    /// Gives the nodes to come the location of `inst`.
    pub(super) fn locate(&mut self, inst: InstId) {
        let Some(location) = self.body.location(inst) else {
            self.builder.location = Location::default();
            return;
        };
        let place = SourceLocation {
            file: self.file_number(location.scope),
            line: location.line,
            column: location.column,
        };
        let places = &mut self.builder.graph.source_locations;
        if places.last() != Some(&place) {
            places.push(place);
        }
        self.builder.location = Location(places.len() as u32);
    }

    fn file_number(&mut self, scope: MetadataId) -> u32 {
        *self.state.files.entry(scope).or_insert_with(|| {
            let file = self.body.source_file(self.source, scope);
            file.and_then(|file| self.map.files.get(file)).unwrap_or(0)
        })
    }
}
