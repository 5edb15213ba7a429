//! The buffer that machine code is written to.
//!
//! What has no size yet (a branch, padding, a LEB128 distance) takes up no bytes, and is noted as a
//! gap. A position is an offset together with the number of gaps before it, so nothing has to move
//! until [`Buffer::finish`] has chosen every size.

use std::mem;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

use crate::parse;
use crate::relax::{Gap, GapKind, Position, Stream};
use crate::{
    Architecture, Binding, Branch, Code, Expression, Fixup, Label, Line, Literals, Name, NameData,
    NameValue, Output, Place, Relocation, Result, Section, Target, Unwind,
};

/// Collects one function at a time, and keeps its memory for the next.
#[derive(Debug)]
pub struct Buffer {
    /// Whether assembly is kept from reading files.
    pub forbids_includes: bool,
    architecture: &'static Architecture,
    /// The stream being written. It is taken out of `streams`, where an empty one holds its place.
    current: Stream,
    current_index: u32,
    streams: Vec<Stream>,
    stream_indices: HashMap<Section, u32>,
    labels: PrimaryMap<Label, Option<Position>>,
    symbols: Vec<(u32, Label)>,
    names: PrimaryMap<Name, NameData>,
    name_indices: HashMap<Box<[u8]>, Name>,
    literals: Literals,
    unwind: Vec<(Position, Unwind)>,
    lines: Vec<(Position, Line)>,
    parser_state: Option<Box<parse::State>>,
}

impl Buffer {
    pub fn new(architecture: &'static Architecture) -> Self {
        Self {
            forbids_includes: false,
            architecture,
            current: Stream::default(),
            current_index: 0,
            streams: vec![Stream::default()],
            stream_indices: HashMap::new(),
            labels: PrimaryMap::new(),
            symbols: Vec::new(),
            names: PrimaryMap::new(),
            name_indices: HashMap::new(),
            literals: Literals::default(),
            unwind: Vec::new(),
            lines: Vec::new(),
            parser_state: None,
        }
    }

    pub fn architecture(&self) -> &'static Architecture {
        self.architecture
    }

    /// The section being written.
    pub fn section(&self) -> &Section {
        &self.current.section
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.current.bytes.push(byte);
    }

    /// Appends the first `size` of `bytes`; quicker than [`Output::bytes`], as the copy is fixed.
    #[inline]
    pub fn first_bytes<const N: usize>(&mut self, bytes: &[u8; N], size: usize) {
        let end = self.current.bytes.len() + size;
        self.current.bytes.extend_from_slice(bytes);
        self.current.bytes.truncate(end);
    }

    /// Appends `N` zeros to be written in place. [`Self::give_back`] returns those left over.
    #[inline]
    pub fn room<const N: usize>(&mut self) -> &mut [u8; N] {
        self.current.bytes.extend_from_slice(&[0; N]);
        self.current.bytes.last_chunk_mut().expect("they were just appended")
    }

    /// Removes the last `count` bytes.
    #[inline]
    pub fn give_back(&mut self, count: usize) {
        self.current.bytes.truncate(self.current.bytes.len() - count);
    }

    /// Appends `count` copies of `byte`.
    pub fn fill(&mut self, count: usize, byte: u8) {
        self.current.bytes.resize(self.current.bytes.len() + count, byte);
    }

    /// Asks for `value` to be stored in a field that starts `ahead` bytes from here, among the bytes
    /// that are appended next. As in ELF, a relative one is counted from the field's start.
    #[inline]
    pub fn fixup(&mut self, ahead: usize, relocation: Relocation, value: Expression) {
        self.fixup_at(self.current.bytes.len() + ahead, relocation, value);
    }

    /// The same, for a field that starts `behind` bytes back, among those that were just appended.
    #[inline]
    pub fn fixup_behind(&mut self, behind: usize, relocation: Relocation, value: Expression) {
        self.fixup_at(self.current.bytes.len() - behind, relocation, value);
    }

    #[inline]
    fn fixup_at(&mut self, offset: usize, relocation: Relocation, value: Expression) {
        let (stream, offset) = (&mut self.current, offset as u32);
        stream.fixups.push((stream.gaps.len() as u32, Fixup { offset, relocation, value }));
    }

    /// Appends a field that is to hold `value`.
    #[inline]
    pub fn field(&mut self, relocation: Relocation, value: Expression) {
        self.fixup(0, relocation, value);
        self.first_bytes(&[0; 8], usize::from(relocation.size));
    }

    /// Appends a branch. It takes its longest form unless `target` is a label or a local name in
    /// the same section.
    #[inline]
    pub fn branch(&mut self, branch: Branch, target: Target) {
        self.gap(GapKind::Branch { branch, target });
    }

    /// Pads to a multiple of two to the power `log2`, unless that takes over `limit` bytes.
    /// Without `fill`, code is padded with no-ops and data with zeros.
    pub fn align_with(&mut self, log2: u8, fill: Option<u8>, limit: u32) {
        self.current.align_log2 = self.current.align_log2.max(log2);
        let fill = fill.or_else(|| (!self.current.section.is_code()).then_some(0));
        self.gap(GapKind::Padding { log2, fill, limit });
    }

    /// The name that is spelled `text`.
    pub fn name(&mut self, text: &[u8]) -> Name {
        if let Some(&name) = self.name_indices.get(text) {
            return name;
        }
        let name = self.names.push(NameData { text: text.into(), ..NameData::default() });
        self.name_indices.insert(text.into(), name);
        name
    }

    /// What is known of `name`, for directives to read and change.
    pub fn name_data(&mut self, name: Name) -> &mut NameData {
        &mut self.names[name]
    }

    pub fn is_bound(&self, label: Label) -> bool {
        self.labels[label].is_some()
    }

    /// The distance between two labels, if both are bound and nothing between them can change size.
    pub fn distance(&self, from: Label, to: Label) -> Option<i64> {
        let (from, to) = (self.labels[from]?, self.labels[to]?);
        (from.stream == to.stream && from.gaps == to.gaps)
            .then(|| i64::from(to.offset) - i64::from(from.offset))
    }

    /// Chooses every size, and hands over all that was written since the buffer was cleared.
    pub fn finish(&mut self) -> Result<Code> {
        self.switch_to(Section::Main);
        mem::swap(&mut self.current, &mut self.streams[0]);
        let code = self.assemble();
        mem::swap(&mut self.current, &mut self.streams[0]);
        self.clear();
        code
    }

    /// Forgets all that was written.
    pub fn clear(&mut self) {
        self.switch_to(Section::Main);
        self.current.clear();
        self.streams.truncate(1);
        self.stream_indices.clear();
        self.labels.clear();
        self.symbols.clear();
        self.names.clear();
        self.name_indices.clear();
        self.literals = Literals::default();
        self.unwind.clear();
        self.lines.clear();
        self.parser_state = None;
    }

    pub(crate) fn parser_state(&mut self) -> &mut parse::State {
        self.parser_state.get_or_insert_default()
    }

    fn assemble(&mut self) -> Result<Code> {
        self.parser_state.as_deref().map_or(Ok(()), parse::State::check_complete)?;
        if self.names.values().any(|name| name.value.is_some()) {
            self.aim_branches_at_labels();
        }
        let labels = self.labels.values().as_slice();
        let mut chunks = Vec::with_capacity(self.streams.len());
        for index in 0..self.streams.len() {
            let (earlier, rest) = self.streams.split_at_mut(index);
            rest[0].relax(earlier, labels)?;
            chunks.push(rest[0].assemble(earlier, labels, self.architecture)?);
        }
        let place = |position: Position| Place {
            chunk: position.stream,
            offset: self.streams[position.stream as usize].final_offset(position),
        };
        Ok(Code {
            chunks,
            stack_map: None,
            expansion: self.parser_state.as_ref().map_or(0, |state| state.expansion),
            labels: labels.iter().map(|position| position.map(place)).collect(),
            symbols: mem::take(&mut self.symbols),
            names: mem::take(&mut self.names),
            literals: mem::take(&mut self.literals),
            unwind: self.unwind.iter().map(|&(at, change)| (place(at), change)).collect(),
            lines: self.lines.iter().map(|&(at, line)| (place(at).offset, line)).collect(),
        })
    }

    /// Lets branches to names that are defined here, and that nothing can replace, be short.
    fn aim_branches_at_labels(&mut self) {
        for gap in self.streams.iter_mut().flat_map(|stream| &mut stream.gaps) {
            if let GapKind::Branch { target, .. } = &mut gap.kind
                && let Target::Name(name) = *target
                && let NameData { value: Some(NameValue::Equal(value)), binding, .. } =
                    self.names[name]
                && matches!(binding, None | Some(Binding::Local))
                && value == Expression::new(value.target, 0)
            {
                *target = value.target;
            }
        }
    }

    #[inline]
    fn position(&self) -> Position {
        Position {
            stream: self.current_index,
            offset: self.current.bytes.len() as u32,
            gaps: self.current.gaps.len() as u32,
        }
    }

    #[inline]
    fn gap(&mut self, kind: GapKind) {
        self.current.gaps.push(Gap { offset: self.current.bytes.len() as u32, size: 0, kind });
    }
}

impl Output for Buffer {
    #[inline]
    fn new_label(&mut self) -> Label {
        self.labels.push(None)
    }

    #[inline]
    fn bind(&mut self, label: Label) {
        debug_assert!(!self.is_bound(label));
        self.labels[label] = Some(self.position());
    }

    fn bind_symbol(&mut self, symbol: u32) {
        let label = self.label_here();
        self.symbols.push((symbol, label));
    }

    fn named(&mut self, name: &[u8]) -> Target {
        Target::Name(self.name(name))
    }

    fn literal(&mut self, bytes: &[u8]) -> Target {
        Target::Literal(self.literals.push(bytes))
    }

    fn switch_to(&mut self, section: Section) {
        if section == self.current.section {
            return;
        }
        mem::swap(&mut self.current, &mut self.streams[self.current_index as usize]);
        self.current_index = match section {
            Section::Main => 0,
            _ => *self.stream_indices.entry(section).or_insert_with_key(|section| {
                self.streams.push(Stream::new(section.clone()));
                self.streams.len() as u32 - 1
            }),
        };
        mem::swap(&mut self.current, &mut self.streams[self.current_index as usize]);
    }

    fn align(&mut self, log2: u8) {
        self.align_with(log2, None, u32::MAX);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.current.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn value(&mut self, size: u8, value: Expression) {
        self.field(self.architecture.absolute[size.ilog2() as usize], value);
    }

    fn leb128_distance(&mut self, from: Label, to: Label) {
        self.gap(GapKind::Distance { from, to });
    }

    #[inline]
    fn unwind(&mut self, change: Unwind) {
        self.unwind.push((self.position(), change));
    }

    #[inline]
    fn line(&mut self, line: Line) {
        if self.current_index == 0 {
            self.lines.push((self.position(), line));
        }
    }
}
