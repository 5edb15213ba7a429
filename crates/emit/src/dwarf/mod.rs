//! DWARF 4 and 5: line tables, and the entries of types, functions, scopes and variables.
//!
//! Each unit gets its own copy of the entries that it needs, and only of those.

mod entries;
mod expressions;
mod functions;
mod lines;
mod lists;
mod table;
mod tree;

use std::ffi::CStr;

use gimli::SectionId;
use gimli::write::DebugLine;
use hashbrown::{HashMap, HashSet};
use sedge_asm::Line;
use sedge_dag::debug::{DebugInfo, EntryId, Outline, SourceUnit};
use sedge_dag::{Error, Module, Result, Symbol};

use self::lines::LineTable;
use self::lists::Lists;
pub(crate) use self::table::{Address, Recorder, Table};
use self::tree::{Abbreviations, Node, Tree, Value};
use crate::placement::{Placement, SectionKey};

const ADDRESS_SIZE: u8 = 8;
/// The lengths from here on are reserved, for the 64-bit format among others.
const MAX_SECTION_BYTES: usize = 0xffff_fff0;

/// A function that has a source.
pub(crate) struct Function {
    pub symbol: Symbol,
    pub start: Address,
    pub end: Address,
    /// The line of each offset from the start.
    pub lines: Vec<(u32, Line)>,
    pub outline: Box<Outline>,
    /// Those of the outline's labels, and of those of its calls.
    pub addresses: Vec<Address>,
    pub return_addresses: Vec<Address>,
}

/// Who knows the distances between labels, and so makes the line table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lines {
    Written,
    /// The assembler does, from directives. It makes only one table, so there is only one unit.
    LeftToAssembler,
}

impl Function {
    /// `address_of` gives the address of a label, by its number.
    pub fn new(
        symbol: Symbol,
        [start, end]: [Address; 2],
        outline: Box<Outline>,
        mut address_of: impl FnMut(u32) -> Result<Address>,
    ) -> Result<Self> {
        let addresses =
            outline.labels.iter().map(|&label| address_of(label)).collect::<Result<_>>()?;
        let calls = outline.calls.iter().map(|call| address_of(call.label));
        let return_addresses = calls.collect::<Result<_>>()?;
        Ok(Self { symbol, start, end, lines: Vec::new(), outline, addresses, return_addresses })
    }
}

pub(crate) fn section_key(id: SectionId) -> SectionKey {
    let key = SectionKey::named(id.name().as_bytes());
    if id == SectionId::DebugStr { key.of_strings() } else { key }
}

/// The sections that describe the module and its `functions`. None refers to a later one.
pub(crate) fn write(
    Placement { module, architecture }: Placement<'_>,
    debug: &DebugInfo,
    functions: &[Function],
    lines: Lines,
) -> Result<Vec<(SectionId, Table)>> {
    let units_in_one = if lines == Lines::Written { 1 } else { debug.units.len().max(1) };
    let mut by_unit = vec![Vec::new(); debug.units.len()];
    for function in functions {
        let source = module.function(function.symbol).and_then(|info| info.source.get());
        by_unit[source.map_or(0, |source| source.unit as usize) / units_in_one].push(function);
    }
    let version = module.options.dwarf_version.unwrap_or(debug.version).clamp(4, 5);
    let mut sections = Sections::new(version);
    for (sources, members) in debug.units.chunks(units_in_one).zip(by_unit) {
        if members.is_empty()
            && sources.iter().all(|it| it.roots.is_empty() && it.globals.is_empty())
        {
            continue;
        }
        let main_file = &debug.files[sources[0].file as usize];
        let scopes = members.iter().flat_map(|function| &function.outline.scopes);
        let mut writer = UnitWriter {
            module,
            debug,
            lines,
            finds_thread_locals: architecture.thread_local_offset.is_some(),
            keeps_to_version_4: version < 5 && module.options.strict_dwarf,
            sections: &mut sections,
            tree: Tree::new(),
            line_table: LineTable::new(version, &debug.files, main_file),
            inlined: scopes.filter(|scope| scope.call.is_some()).map(|scope| scope.entry).collect(),
            made: HashMap::new(),
            unfilled: Vec::new(),
            callees: HashMap::new(),
        };
        writer.describe_unit(&sources[0], &members);
        writer.describe_functions(&members);
        sources.iter().for_each(|source| writer.describe_statics(source));
        writer.finish()?;
    }
    sections.finish()
}

/// Text as DWARF can hold it: up to the first zero, and `absent` if that leaves nothing.
pub(crate) fn text_or<'t>(text: &'t [u8], absent: &'t str) -> &'t [u8] {
    match CStr::from_bytes_until_nul(text).map_or(text, CStr::to_bytes) {
        [] => absent.as_bytes(),
        text => text,
    }
}

/// What all units append to.
struct Sections<'a> {
    version: u16,
    abbreviations: Abbreviations,
    strings: Table,
    string_offsets: HashMap<&'a [u8], usize>,
    lines: DebugLine<Recorder>,
    ranges: Lists,
    places: Lists,
    info: Table,
}

impl<'a> Sections<'a> {
    fn new(version: u16) -> Self {
        Self {
            version,
            abbreviations: Abbreviations::default(),
            strings: Table::default(),
            string_offsets: HashMap::new(),
            lines: DebugLine(Recorder::default()),
            ranges: Lists::of_ranges(version),
            places: Lists::of_places(version),
            info: Table::default(),
        }
    }

    fn string(&mut self, text: &'a [u8]) -> Value<'a> {
        let offset = self.string_offsets.entry(text).or_insert_with(|| {
            let start = self.strings.end();
            self.strings.put(text);
            self.strings.byte(0);
            start
        });
        Value::Offset(SectionId::DebugStr, *offset)
    }

    fn finish(self) -> Result<Vec<(SectionId, Table)>> {
        let all = [
            (SectionId::DebugAbbrev, self.abbreviations.finish()),
            (SectionId::DebugStr, self.strings),
            (SectionId::DebugLine, self.lines.0.into()),
            self.ranges.finish(),
            self.places.finish(),
            (SectionId::DebugInfo, self.info),
        ];
        if let Some((id, _)) = all.iter().find(|(_, table)| table.end() >= MAX_SECTION_BYTES) {
            return Err(Error::Unsupported(format!("4 GiB or more of {}", id.name())));
        }
        Ok(all.into_iter().filter(|(_, table)| table.end() != 0).collect())
    }
}

struct UnitWriter<'a, 's> {
    module: &'a Module,
    debug: &'a DebugInfo,
    lines: Lines,
    /// Whether nothing is allowed that version 4 does not define.
    keeps_to_version_4: bool,
    /// Whether the place of a thread-local variable can be told.
    finds_thread_locals: bool,
    sections: &'s mut Sections<'a>,
    tree: Tree<'a>,
    line_table: LineTable<'a>,
    /// The functions that are inlined somewhere in the unit, and whose entries are thus abstract.
    inlined: HashSet<EntryId>,
    made: HashMap<EntryId, Node>,
    /// Those that are yet to get their attributes and children.
    unfilled: Vec<(EntryId, Node)>,
    /// What the calls of each function refer to.
    callees: HashMap<Symbol, Node>,
}

impl<'a> UnitWriter<'a, '_> {
    fn describe_unit(&mut self, source: &'a SourceUnit, members: &[&Function]) {
        // Functions that follow one another in a section make one range, with their padding.
        let mut spans: Vec<[Address; 2]> = Vec::new();
        for function in members {
            match spans.last_mut() {
                Some([_, end])
                    if end.symbol == function.start.symbol
                        && function.start.offset <= end.offset.next_multiple_of(16) =>
                {
                    *end = function.end;
                }
                _ => spans.push([function.start, function.end]),
            }
        }
        spans.retain(|[start, end]| start != end);
        let file = &self.debug.files[source.file as usize];
        let attributes = [
            (gimli::DW_AT_producer, self.string(&source.producer, "Sedge")),
            (gimli::DW_AT_language, Value::Unsigned(source.language.into())),
            (gimli::DW_AT_name, self.string(&file.name, "<unknown>")),
            (gimli::DW_AT_comp_dir, self.string(&file.directory, ".")),
            (gimli::DW_AT_low_pc, Value::NullAddress),
            (gimli::DW_AT_ranges, self.sections.ranges.add_ranges(None, &spans)),
        ];
        attributes.into_iter().for_each(|(name, value)| self.tree.set(Tree::ROOT, name, value));
    }

    fn describe_statics(&mut self, source: &SourceUnit) {
        for (entry, parts) in &source.globals {
            let mut parts: Vec<_> =
                parts.iter().map(|(fragment, steps)| (*fragment, &**steps)).collect();
            if let Some((made, place)) = self.entry(*entry).zip(self.place_of_parts(&mut parts)) {
                self.tree.set(made, gimli::DW_AT_location, Value::Expression(place));
            }
        }
        source.roots.iter().for_each(|&root| _ = self.entry(root));
        self.fill_all();
    }

    fn string(&mut self, text: &'a [u8], absent: &'a str) -> Value<'a> {
        match self.lines {
            Lines::Written => self.sections.string(text_or(text, absent)),
            // Assembly could reach into a table of merged strings only by a label for each.
            Lines::LeftToAssembler => Value::Text(text_or(text, absent)),
        }
    }

    /// The value of an attribute that names the module's file `index`.
    fn file(&mut self, index: u32) -> Value<'a> {
        Value::Unsigned(match self.lines {
            Lines::Written => self.line_table.number(index),
            Lines::LeftToAssembler => u64::from(index) + 1,
        })
    }

    fn finish(mut self) -> Result<()> {
        let Sections { version, abbreviations, lines, info, .. } = self.sections;
        let start = Value::Offset(SectionId::DebugLine, self.line_table.write(lines)?);
        self.tree.set(Tree::ROOT, gimli::DW_AT_stmt_list, start);
        self.tree.write(*version, abbreviations, info);
        Ok(())
    }
}
