//! What line tables need: source files, compile units, and the location of each node.

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use sedge_dag::module::{DebugInfo, FunctionSource, SourceFile, SourceUnit};
use sedge_dag::{Location, Module, SourceLocation, Symbol};

use super::function::Lowering;
use crate::ir::{self, EmissionKind, InstId, MetadataId};

/// The numbers that the module gives to files and compile units.
#[derive(Debug, Default)]
pub(super) struct DebugMap {
    files: FileNumbers,
    units: HashMap<ir::MetadataRef, u32>,
}

/// The index of each file among the module's, by directory and then by name.
#[derive(Debug, Default)]
struct FileNumbers(HashMap<Vec<u8>, HashMap<Vec<u8>, u32>>);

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

/// Gives `module` its compile units and files.
pub(super) fn describe(source: &ir::Module<'_>, module: &mut Module) -> DebugMap {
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
    if !units.is_empty() {
        source.for_each_source_file(|file| _ = files.insert(Some(file), &mut debug));
        module.debug = Some(debug);
    }
    DebugMap { files, units }
}

impl Lowering<'_> {
    /// Gives the function its place in the source, and says whether it has one.
    pub(super) fn describe_function(&mut self) -> bool {
        let Some((scope, subprogram)) = self.body.subprogram(self.source) else { return false };
        let info = self.builder.module.function(Symbol::new(self.id.index()));
        let Some((info, &unit)) = info.zip(self.map.debug.units.get(&subprogram.unit)) else {
            return false;
        };
        info.source.get_or_init(|| FunctionSource {
            unit,
            file: self.file_number(scope),
            line: subprogram.line,
            name: self.body.metadata(self.source, subprogram.name).text().into(),
        });
        true
    }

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
            file.and_then(|file| self.map.debug.files.get(file)).unwrap_or(0)
        })
    }
}
