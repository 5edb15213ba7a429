//! A unit's line table, and the files that it names.

use gimli::write::{AttributeValue, FileId, LineProgram, LineString};
use gimli::{Encoding, LineEncoding};
use sedge_dag::debug::SourceFile;

use super::{Function, Lines, UnitWriter, text_or};

pub(super) fn program(encoding: Encoding, file: &SourceFile, lines: Lines) -> LineProgram {
    let directory = LineString::String(text_or(&file.directory, "."));
    let name = LineString::String(text_or(&file.name, "<unknown>"));
    let mut program =
        LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None);
    if encoding.version >= 5 {
        // A sequence starts in file 1, which binutils 2.40 takes for file 0. So none stays there.
        program.add_file(LineString::String(b"<none>".into()), program.default_directory(), None);
    }
    if lines == Lines::LeftToAssembler {
        // Only a unit whose table holds something refers to it.
        program.begin_sequence(None);
        program.end_sequence(0);
    }
    program
}

impl UnitWriter<'_> {
    pub(super) fn add_sequence(&mut self, function: &Function) {
        if self.lines == Lines::LeftToAssembler {
            return;
        }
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

    /// The value of an attribute that names the module's file `index`.
    pub(super) fn file_attribute(&mut self, index: u32) -> AttributeValue {
        match self.lines {
            Lines::Written => AttributeValue::FileIndex(Some(self.file(index))),
            Lines::LeftToAssembler => AttributeValue::Udata(u64::from(index) + 1),
        }
    }
}
