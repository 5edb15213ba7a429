//! DWARF 4 and 5: line tables, and the entries of types, functions, scopes and variables.
//!
//! Each unit gets its own copy of the entries that it needs, and only of those.

mod entries;
mod expressions;
mod functions;
mod lines;

use gimli::write::{
    self, AttributeValue, Dwarf, EndianVec, FileId, Range, RangeList, RelocateWriter, Sections,
    Unit, UnitEntryId,
};
use gimli::{Encoding, Format, LittleEndian};
use hashbrown::{HashMap, HashSet};
use sedge_asm::Line;
use sedge_dag::debug::{DebugInfo, EntryId, Outline, SourceUnit};
use sedge_dag::{Error, Module, Result, Symbol};

use crate::placement::SectionKey;

/// An offset from something that the caller has numbered. The module's symbols keep their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub symbol: usize,
    pub offset: u64,
}

impl From<Address> for write::Address {
    fn from(Address { symbol, offset }: Address) -> Self {
        Self::Symbol { symbol, addend: offset as i64 }
    }
}

/// The contents of a section, as gimli writes them.
#[derive(Clone)]
pub(crate) struct Table {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<write::Relocation>,
}

impl Default for Table {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Table {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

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

pub(crate) fn section_key(id: gimli::SectionId) -> SectionKey {
    let key = SectionKey::named(id.name().as_bytes());
    if id == gimli::SectionId::DebugStr { key.of_strings() } else { key }
}

/// The sections that describe the module and its `functions`. None refers to a later one.
pub(crate) fn write(
    module: &Module,
    debug: &DebugInfo,
    functions: &[Function],
    lines: Lines,
) -> Result<Vec<(gimli::SectionId, Table)>> {
    let units_in_one = if lines == Lines::Written { 1 } else { debug.units.len().max(1) };
    let mut by_unit = vec![Vec::new(); debug.units.len()];
    for function in functions {
        let source = module.function(function.symbol).and_then(|info| info.source.get());
        by_unit[source.map_or(0, |source| source.unit as usize) / units_in_one].push(function);
    }
    let version = module.options.dwarf_version.unwrap_or(debug.version).clamp(4, 5);
    let encoding = Encoding { format: Format::Dwarf32, version, address_size: 8 };
    let mut dwarf = Dwarf::new();
    for (sources, members) in debug.units.chunks(units_in_one).zip(by_unit) {
        if members.is_empty()
            && sources.iter().all(|it| it.roots.is_empty() && it.globals.is_empty())
        {
            continue;
        }
        let program = lines::program(encoding, &debug.files[sources[0].file as usize], lines);
        let scopes = members.iter().flat_map(|function| &function.outline.scopes);
        let mut writer = UnitWriter {
            module,
            debug,
            lines,
            is_limited: version < 5 && module.options.strict_dwarf,
            unit: Unit::new(encoding, program),
            strings: &mut dwarf.strings,
            files: HashMap::new(),
            inlined: scopes.filter(|scope| scope.call.is_some()).map(|scope| scope.entry).collect(),
            made: HashMap::new(),
            unfilled: Vec::new(),
            callees: HashMap::new(),
        };
        writer.describe_unit(&sources[0], &members);
        writer.describe_functions(&members);
        sources.iter().for_each(|source| writer.describe_statics(source));
        dwarf.units.add(writer.unit);
    }
    let (mut sections, mut tables) = (Sections::new(Table::default()), Vec::new());
    let written = dwarf.write(&mut sections).and_then(|()| {
        sections.for_each_mut(|id, table| {
            tables.extend((!table.bytes.slice().is_empty()).then(|| (id, std::mem::take(table))));
            Ok(())
        })
    });
    written.map_err(|error| Error::Invalid(format!("cannot write debug information: {error}")))?;
    Ok(tables)
}

/// Text as DWARF can hold it: up to the first zero, and `absent` if that leaves nothing.
pub(crate) fn text_or(text: &[u8], absent: &str) -> Vec<u8> {
    let text = text.split(|&byte| byte == 0).next().filter(|text| !text.is_empty());
    text.unwrap_or(absent.as_bytes()).to_vec()
}

struct UnitWriter<'a> {
    module: &'a Module,
    debug: &'a DebugInfo,
    lines: Lines,
    /// Whether nothing is allowed that came after version 4.
    is_limited: bool,
    unit: Unit,
    strings: &'a mut write::StringTable,
    files: HashMap<u32, FileId>,
    /// The functions that are inlined somewhere in the unit, and whose entries are thus abstract.
    inlined: HashSet<EntryId>,
    made: HashMap<EntryId, UnitEntryId>,
    /// Those that are yet to get their attributes and children.
    unfilled: Vec<(EntryId, UnitEntryId)>,
    /// What the calls of each function refer to.
    callees: HashMap<Symbol, UnitEntryId>,
}

impl UnitWriter<'_> {
    fn describe_unit(&mut self, source: &SourceUnit, members: &[&Function]) {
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
        let range =
            |[start, end]: [Address; 2]| Range::StartEnd { begin: start.into(), end: end.into() };
        let ranges = RangeList(spans.into_iter().filter(|[a, b]| a != b).map(range).collect());
        let ranges = self.unit.ranges.add(ranges);
        let file = &self.debug.files[source.file as usize];
        let attributes = [
            (gimli::DW_AT_producer, self.string(&source.producer, "Sedge")),
            (gimli::DW_AT_language, AttributeValue::Language(gimli::DwLang(source.language))),
            (gimli::DW_AT_name, self.string(&file.name, "<unknown>")),
            (gimli::DW_AT_comp_dir, self.string(&file.directory, ".")),
            (gimli::DW_AT_low_pc, AttributeValue::Address(write::Address::Constant(0))),
            (gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges)),
        ];
        let root = self.unit.get_mut(self.unit.root());
        attributes.into_iter().for_each(|(name, value)| root.set(name, value));
    }

    fn describe_statics(&mut self, source: &SourceUnit) {
        for (entry, parts) in &source.globals {
            let mut parts: Vec<_> =
                parts.iter().map(|(fragment, steps)| (*fragment, &**steps)).collect();
            if let Some((made, place)) = self.entry(*entry).zip(self.place_of_parts(&mut parts)) {
                self.set(made, gimli::DW_AT_location, AttributeValue::Exprloc(place));
            }
        }
        source.roots.iter().for_each(|&root| _ = self.entry(root));
        self.fill_all();
    }

    fn set(&mut self, entry: UnitEntryId, name: gimli::DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(name, value);
    }

    fn string(&mut self, text: &[u8], absent: &str) -> AttributeValue {
        match self.lines {
            Lines::Written => AttributeValue::StringRef(self.strings.add(text_or(text, absent))),
            // Assembly could reach into a table of merged strings only by a label for each.
            Lines::LeftToAssembler => AttributeValue::String(text_or(text, absent)),
        }
    }
}
