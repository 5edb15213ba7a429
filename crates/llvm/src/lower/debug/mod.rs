//! Debug information: the module's files, units and static variables here, and the rest below.

mod entries;
mod expressions;
mod function;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use sedge_dag::debug::{DebugInfo, EntryId, SourceFile, SourceUnit, Step};
use sedge_dag::{Module, Symbol};

pub(super) use self::function::DebugState;
use crate::ir::{self, Body, DebugKind, DebugNode, Key, Metadata, MetadataId, MetadataRef};

/// The numbers that the module gives to files and compile units.
#[derive(Debug, Default)]
pub(super) struct DebugMap {
    /// By directory and then by name.
    files: HashMap<Vec<u8>, HashMap<Vec<u8>, u32>>,
    units: HashMap<MetadataId, u32>,
}

/// Looks up the metadata of the module and, if there is an `owner`, of that function's body.
#[derive(Clone, Copy)]
struct Nodes<'a> {
    source: &'a ir::Module<'a>,
    body: &'a Body,
    owner: Option<Symbol>,
    map: &'a DebugMap,
}

impl DebugMap {
    fn add_file(&mut self, file: Option<ir::SourceFile<'_>>, debug: &mut DebugInfo) -> u32 {
        let ir::SourceFile { directory, name } =
            file.unwrap_or(ir::SourceFile { name: b"<unknown>", directory: b"" });
        *self.files.entry_ref(directory).or_default().entry_ref(name).or_insert_with(|| {
            debug.files.push(SourceFile { directory: directory.into(), name: name.into() });
            debug.files.len() as u32 - 1
        })
    }
}

/// Gives `module` what its functions share of debug information, if there is any.
pub(super) fn describe(source: &ir::Module<'_>, module: &mut Module) -> DebugMap {
    let (mut map, mut debug, body) = (DebugMap::default(), DebugInfo::default(), &Body::default());
    let units = source.compile_units().filter(|(_, unit)| unit.number(Key::Emission) != 0);
    let units: Vec<_> = units.filter(|(id, _)| map.units.try_insert(*id, 0).is_ok()).collect();
    if units.is_empty() {
        return map;
    }
    for &(id, unit) in &units {
        let file = source.metadata(unit.node(Key::File)).debug();
        let file = map.add_file(file.and_then(|file| body.source_file(source, file)), &mut debug);
        map.units.insert(id, debug.units.len() as u32);
        debug.units.push(SourceUnit {
            file,
            producer: source.metadata(unit.node(Key::Producer)).text().into(),
            // The top bit marks a name from DWARF 6, which is not a `DW_LANG_` code.
            language: u16::try_from(unit.number(Key::Language)).unwrap_or(0),
            ..SourceUnit::default()
        });
    }
    source.for_each_source_file(|file| _ = map.add_file(Some(file), &mut debug));
    let nodes = Nodes { source, body, owner: None, map: &map };
    debug.entries = entries::convert(nodes, &source.metadata);
    let symbols: HashMap<MetadataId, Symbol> = source
        .described_globals
        .iter()
        .map(|&(global, node)| (node, Symbol::new(global.index())))
        .collect();
    for (described, (_, unit)) in debug.units.iter_mut().zip(units) {
        let lists = [Key::Enums, Key::Retained, Key::Imports].map(|key| nodes.list(unit, key));
        described.roots = lists.into_iter().flatten().filter_map(|&it| nodes.entry(it)).collect();
        nodes.describe_globals(unit, &symbols, described);
    }
    debug.version = source.int_flag("Dwarf Version").unwrap_or(0) as u16;
    debug.local_entries.resize_with(source.globals.len(), Default::default);
    module.debug = Some(debug);
    map
}

impl<'a> Nodes<'a> {
    fn get(&self, node: MetadataRef) -> Metadata<'a> {
        self.body.metadata(self.source, node)
    }

    fn debug(&self, node: MetadataRef) -> Option<DebugNode<'a>> {
        self.get(node).debug()
    }

    fn list(&self, node: DebugNode<'_>, key: Key) -> &'a [MetadataRef] {
        self.get(node.node(key)).operands()
    }

    /// The number of the file in which `node` is written.
    fn file(&self, node: DebugNode<'_>) -> Option<u32> {
        let file = self.body.source_file(self.source, self.debug(node.node(Key::File))?)?;
        self.map.files.get(file.directory)?.get(file.name).copied()
    }

    /// The entry for `node`, if that is something in the source. Entries are numbered as the debug
    /// nodes of their pools are.
    fn entry(&self, mut node: MetadataRef) -> Option<EntryId> {
        // Such blocks nest only as deep as files include each other.
        for _ in 0..256 {
            let found = self.debug(node)?;
            match found.kind {
                DebugKind::LexicalBlockFile => node = found.node(Key::Scope),
                DebugKind::File | DebugKind::CompileUnit | DebugKind::Location => break,
                _ => {
                    let is_local = node?.as_u32() >= self.source.metadata.end();
                    return Some(EntryId {
                        owner: self.owner.filter(|_| is_local),
                        index: found.index,
                    });
                }
            }
        }
        None
    }

    /// `symbols` has the symbol that each description of a variable is attached to.
    fn describe_globals(
        &self,
        unit: DebugNode<'_>,
        symbols: &HashMap<MetadataId, Symbol>,
        out: &mut SourceUnit,
    ) {
        let (mut positions, mut steps) = (HashMap::new(), Vec::new());
        for &id in self.list(unit, Key::Globals).iter().flatten() {
            let Some(node) = self.debug(Some(id)) else { continue };
            let Some(entry) = self.entry(node.node(Key::Variable)) else { continue };
            let position = *positions.entry(entry).or_insert_with(|| {
                out.globals.push((entry, Vec::new()));
                out.globals.len() - 1
            });
            let address = symbols.get(&id).map(|&symbol| Some(Step::Address(symbol, 0)));
            let expression = self.get(node.node(Key::Expression));
            let (fragment, _) =
                expressions::translate(expression, address.as_slice(), true, &mut steps);
            if !steps.is_empty() {
                out.globals[position].1.push((fragment, steps.drain(..).collect()));
            }
        }
    }
}
