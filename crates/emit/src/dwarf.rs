//! DWARF line tables, with the entries for units and functions through which tools find them.

use gimli::write::{
    self, AttributeValue, Dwarf, EndianVec, FileId, LineProgram, LineString, Range, RangeList,
    RelocateWriter, Sections, Unit,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian};
use hashbrown::HashMap;
use sedge_asm::Line;
use sedge_dag::module::{DebugInfo, SourceFile, SourceUnit};
use sedge_dag::{Error, Module, Result, Symbol};

use crate::placement::{SectionKey, is_internal};

/// An offset from something that the caller has numbered.
#[derive(Clone, Copy, Debug)]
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

/// A function that has a source, and the line of each offset from its start.
pub(crate) struct FunctionLines {
    pub function: Symbol,
    pub start: Address,
    pub end: Address,
    pub lines: Vec<(u32, Line)>,
}

/// Who makes the line table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lines {
    Written,
    /// The assembler does, from directives. It makes only one, so there is only one unit.
    LeftToAssembler,
}

pub(crate) fn section_key(id: gimli::SectionId) -> SectionKey {
    let key = SectionKey::named(id.name().as_bytes());
    if id == gimli::SectionId::DebugStr { key.of_strings() } else { key }
}

/// The sections that describe `functions`. None refers to a later one.
pub(crate) fn write(
    module: &Module,
    debug: &DebugInfo,
    functions: &[FunctionLines],
    lines: Lines,
) -> Result<Vec<(gimli::SectionId, Table)>> {
    let mut by_unit = vec![Vec::new(); debug.units.len()];
    for function in functions {
        let source = module.function(function.function).and_then(|info| info.source.get());
        let unit = source.filter(|_| lines == Lines::Written).map_or(0, |source| source.unit);
        by_unit.get_mut(unit as usize).into_iter().for_each(|members| members.push(function));
    }
    // Version 5 adds nothing that is needed here, and binutils 2.40 misreads its file numbers.
    let encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };
    let mut dwarf = Dwarf::new();
    for (source, members) in debug.units.iter().zip(by_unit).filter(|each| !each.1.is_empty()) {
        let unit = Unit::new(encoding, line_program(encoding, &debug.files[source.file as usize]));
        let (strings, files) = (&mut dwarf.strings, HashMap::new());
        let mut writer = UnitWriter { module, debug, lines, unit, strings, files };
        writer.describe_unit(source, &members);
        members.iter().for_each(|function| writer.describe_function(function));
        dwarf.units.add(writer.unit);
    }
    let (mut sections, mut tables) = (Sections::new(Table::default()), Vec::new());
    let written = dwarf.write(&mut sections).and_then(|()| {
        sections.for_each_mut(|id, table| {
            tables.extend((!table.bytes.slice().is_empty()).then(|| (id, std::mem::take(table))));
            Ok(())
        })
    });
    written.map_err(|error| Error::Invalid(format!("cannot write the line table: {error}")))?;
    Ok(tables)
}

/// Text as DWARF can hold it: up to the first zero, and `absent` if that leaves nothing.
pub(crate) fn text_or(text: &[u8], absent: &str) -> Vec<u8> {
    let text = text.split(|&byte| byte == 0).next().filter(|text| !text.is_empty());
    text.unwrap_or(absent.as_bytes()).to_vec()
}

fn line_program(encoding: Encoding, file: &SourceFile) -> LineProgram {
    let directory = LineString::String(text_or(&file.directory, "."));
    let name = LineString::String(text_or(&file.name, "<unknown>"));
    LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None)
}

struct UnitWriter<'a> {
    module: &'a Module,
    debug: &'a DebugInfo,
    lines: Lines,
    unit: Unit,
    strings: &'a mut write::StringTable,
    files: HashMap<u32, FileId>,
}

impl UnitWriter<'_> {
    fn describe_unit(&mut self, source: &SourceUnit, members: &[&FunctionLines]) {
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
        let ranges = self.unit.ranges.add(RangeList(spans.into_iter().map(range).collect()));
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

    fn describe_function(&mut self, function: &FunctionLines) {
        let symbol = &self.module.symbols[function.function];
        let Some(source) = self.module.function(function.function).and_then(|f| f.source.get())
        else {
            return;
        };
        let (file, end) = match self.lines {
            Lines::Written => (
                AttributeValue::FileIndex(Some(self.file(source.file))),
                AttributeValue::Udata(function.end.offset - function.start.offset),
            ),
            Lines::LeftToAssembler => (
                AttributeValue::Udata(u64::from(source.file) + 1),
                AttributeValue::Address(function.end.into()),
            ),
        };
        let name =
            self.string(if source.name.is_empty() { &symbol.name } else { &source.name }, "");
        let linkage_name = (symbol.name != source.name).then(|| self.string(&symbol.name, ""));
        let id = self.unit.add(self.unit.root(), gimli::DW_TAG_subprogram);
        let entry = self.unit.get_mut(id);
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(function.start.into()));
        entry.set(gimli::DW_AT_high_pc, end);
        entry.set(gimli::DW_AT_name, name);
        linkage_name.into_iter().for_each(|name| entry.set(gimli::DW_AT_linkage_name, name));
        entry.set(gimli::DW_AT_decl_file, file);
        entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(source.line.into()));
        if !is_internal(symbol) {
            entry.set(gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
        self.add_sequence(function);
    }

    fn add_sequence(&mut self, function: &FunctionLines) {
        self.unit.line_program.begin_sequence(Some(function.start.into()));
        let mut current = None;
        for &(offset, line) in &function.lines {
            let file = match current {
                Some((index, file)) if index == line.file => file,
                _ => current.insert((line.file, self.file(line.file))).1,
            };
            let row = self.unit.line_program.row();
            (row.address_offset, row.file, row.prologue_end) =
                (offset.into(), file, line.ends_prologue);
            (row.line, row.column) = (line.line.into(), line.column.into());
            self.unit.line_program.generate_row();
        }
        self.unit.line_program.end_sequence(function.end.offset - function.start.offset);
    }

    fn file(&mut self, index: u32) -> FileId {
        *self.files.entry(index).or_insert_with(|| {
            let (file, program) = (&self.debug.files[index as usize], &mut self.unit.line_program);
            let directory = match text_or(&file.directory, "") {
                none if none.is_empty() => program.default_directory(),
                directory => program.add_directory(LineString::String(directory)),
            };
            program.add_file(LineString::String(text_or(&file.name, "<unknown>")), directory, None)
        })
    }

    fn string(&mut self, text: &[u8], absent: &str) -> AttributeValue {
        match self.lines {
            Lines::Written => AttributeValue::StringRef(self.strings.add(text_or(text, absent))),
            // Assembly could reach into a table of merged strings only by a label for each.
            Lines::LeftToAssembler => AttributeValue::String(text_or(text, absent)),
        }
    }
}
