//! A unit's line table, and the files that it names.

use gimli::write::{DebugLine, FileId, LineProgram, LineString};
use gimli::{Encoding, Format, LineEncoding};
use hashbrown::HashMap;
use sedge_dag::debug::SourceFile;
use sedge_dag::{Error, Result};

use super::table::Recorder;
use super::{ADDRESS_SIZE, Function, text_or};

pub(super) struct LineTable<'a> {
    sources: &'a [SourceFile],
    program: LineProgram,
    /// The table's file for each of the module's, and its position among the table's.
    files: HashMap<u32, (FileId, usize)>,
    positions: HashMap<FileId, usize>,
}

fn line_string(text: &[u8], absent: &str) -> LineString {
    LineString::String(text_or(text, absent).to_vec())
}

impl<'a> LineTable<'a> {
    pub fn new(version: u16, sources: &'a [SourceFile], main: &SourceFile) -> Self {
        let encoding = Encoding { format: Format::Dwarf32, version, address_size: ADDRESS_SIZE };
        let (directory, name) =
            (line_string(&main.directory, "."), line_string(&main.name, "<unknown>"));
        let mut program =
            LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None);
        if version >= 5 {
            // A sequence starts in file 1, which binutils 2.40 takes for file 0. So none stays there.
            program.add_file(line_string(b"", "<none>"), program.default_directory(), None);
        }
        let positions = program.files().map(|file| file.0).zip(0..).collect();
        Self { sources, program, files: HashMap::new(), positions }
    }

    pub fn add_sequence(&mut self, function: &Function) {
        self.program.begin_sequence(Some(function.start.into()));
        let mut current = None;
        for &(offset, line) in &function.lines {
            let file = match current {
                Some((index, file)) if index == line.file => file,
                _ => current.insert((line.file, self.file(line.file).0)).1,
            };
            let row = self.program.row();
            (row.address_offset, row.file, row.prologue_end) =
                (offset.into(), file, line.ends_prologue);
            (row.line, row.column) = (line.line.into(), line.column.into());
            self.program.generate_row();
        }
        self.program.end_sequence(function.end.offset - function.start.offset);
    }

    fn file(&mut self, index: u32) -> (FileId, usize) {
        *self.files.entry(index).or_insert_with(|| {
            let (file, program) = (&self.sources[index as usize], &mut self.program);
            let directory = match text_or(&file.directory, "") {
                [] => program.default_directory(),
                directory => program.add_directory(LineString::String(directory.to_vec())),
            };
            let id = program.add_file(line_string(&file.name, "<unknown>"), directory, None);
            let unused = self.positions.len();
            (id, *self.positions.entry(id).or_insert(unused))
        })
    }

    /// What entries call the module's file `index`. Version 4 counts from 1.
    pub fn number(&mut self, index: u32) -> u64 {
        self.file(index).1 as u64 + u64::from(self.program.version() < 5)
    }

    /// Appends the table to `out`, and says where.
    pub fn write(&self, out: &mut DebugLine<Recorder>) -> Result<usize> {
        let (names, strings) = (&mut Default::default(), &mut Default::default());
        let start = self.program.write(out, self.program.encoding(), names, strings);
        let failure = |error| Error::Invalid(format!("cannot write a line table: {error}"));
        start.map(|start| start.0).map_err(failure)
    }
}
