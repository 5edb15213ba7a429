//! Choosing the sizes of branches, padding and LEB128 distances.
//!
//! Branches start short and only grow, a sweep at a time, until all are in reach. A chain in which
//! each one pushes the next out of reach would take a sweep for each link, so after a few sweeps
//! every branch that could still be pushed is made long. The time is thus linear.

use cranelift_entity::EntityRef;

use crate::{
    Architecture, Branch, BranchForm, Chunk, Error, Expression, Fixup, Label, Result, Section,
    Target,
};

const EXACT_SWEEPS: usize = 8;
/// The most bytes that a 32-bit number takes as LEB128.
const LONGEST_DISTANCE: u32 = 5;

/// A place in a stream whose gaps have no size yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub stream: u32,
    pub offset: u32,
    /// How many gaps come before it.
    pub gaps: u32,
}

/// Something of unknown size that comes before the byte at `offset`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub offset: u32,
    pub size: u32,
    pub kind: GapKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum GapKind {
    Branch {
        branch: Branch,
        target: Target,
    },
    /// Filled with no-ops if there is no `fill`.
    Padding {
        log2: u8,
        fill: Option<u8>,
        limit: u32,
    },
    Distance {
        from: Label,
        to: Label,
    },
}

/// What has been written to one section.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    pub section: Section,
    pub align_log2: u8,
    pub bytes: Vec<u8>,
    pub gaps: Vec<Gap>,
    /// Each with the number of gaps before it.
    pub fixups: Vec<(u32, Fixup)>,
    /// For each number of gaps, the total size of that many.
    shifts: Vec<u32>,
}

type Labels<'a> = &'a [Option<Position>];

impl Stream {
    pub fn new(section: Section) -> Self {
        Self { section, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.align_log2 = 0;
        self.bytes.clear();
        self.gaps.clear();
        self.fixups.clear();
    }

    #[inline]
    pub fn final_offset(&self, position: Position) -> u32 {
        position.offset + self.shifts[position.gaps as usize]
    }

    /// Gives each gap its size. This stream comes just after `earlier`, which are done.
    pub fn relax(&mut self, earlier: &[Stream], labels: Labels) -> Result<()> {
        self.start_small(earlier.len() as u32, labels)?;
        for _ in 0..EXACT_SWEEPS {
            self.sum_sizes();
            if !self.grow(earlier, labels) {
                return Ok(());
            }
        }
        self.sum(|gap, _| gap.kind.largest_size());
        self.grow(earlier, labels);
        self.sum_sizes();
        Ok(())
    }

    fn start_small(&mut self, stream: u32, labels: Labels) -> Result<()> {
        let stream_of = |label: Label| labels[label.index()].map(|position| position.stream);
        let mut largest_total = self.bytes.len() as u64;
        for gap in &mut self.gaps {
            largest_total += u64::from(gap.kind.largest_size());
            gap.size = match gap.kind {
                GapKind::Branch { branch, target: Target::Label(label) }
                    if stream_of(label) == Some(stream) =>
                {
                    branch.forms[0].size.into()
                }
                GapKind::Branch { branch, .. } => branch.longest().size.into(),
                GapKind::Padding { .. } => 0,
                GapKind::Distance { from, to } => match stream_of(from) {
                    Some(home) if home <= stream && stream_of(to) == Some(home) => 1,
                    _ => return Err(Error("a LEB128 distance between sections is unknown".into())),
                },
            };
        }
        match i32::try_from(largest_total) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error("the code is larger than 2 GiB".into())),
        }
    }

    /// Fills `shifts`, given the size of a gap that starts at some offset.
    #[inline]
    fn sum(&mut self, mut size: impl FnMut(&mut Gap, u32) -> u32) {
        let mut shift = 0;
        self.shifts.clear();
        self.shifts.push(0);
        self.shifts.extend(self.gaps.iter_mut().map(|gap| {
            shift += size(gap, gap.offset + shift);
            shift
        }));
    }

    fn sum_sizes(&mut self) {
        self.sum(|gap, start| {
            if let GapKind::Padding { log2, limit, .. } = gap.kind {
                let needed = start.wrapping_neg() & ((1 << log2) - 1);
                gap.size = if needed <= limit { needed } else { 0 };
            }
            gap.size
        });
    }

    /// Enlarges the gaps that are too small for the present `shifts`, and says if there were any.
    fn grow(&mut self, earlier: &[Stream], labels: Labels) -> bool {
        let mut has_grown = false;
        for index in 0..self.gaps.len() {
            let gap = &self.gaps[index];
            let needed = match gap.kind {
                GapKind::Branch { branch, target } => {
                    let Some(distance) = self.displacement(index, target, earlier, labels) else {
                        continue;
                    };
                    let reaches =
                        |form: &&BranchForm| form.reaches(distance - i64::from(form.origin));
                    branch.forms.iter().find(reaches).unwrap_or(branch.longest()).size.into()
                }
                GapKind::Distance { from, to } => {
                    let bits = self.distance(from, to, earlier, labels).max(1).ilog2() + 1;
                    bits.div_ceil(7)
                }
                GapKind::Padding { .. } => continue,
            };
            if needed > gap.size {
                self.gaps[index].size = needed;
                has_grown = true;
            }
        }
        has_grown
    }

    /// The distance from the start of a gap to `target`, if that is a label in this stream.
    #[inline]
    fn displacement(
        &self,
        gap: usize,
        target: Target,
        earlier: &[Stream],
        labels: Labels,
    ) -> Option<i64> {
        let Target::Label(label) = target else { return None };
        let position = labels[label.index()].filter(|at| at.stream as usize == earlier.len())?;
        let start = self.gaps[gap].offset + self.shifts[gap];
        Some(i64::from(self.final_offset(position)) - i64::from(start))
    }

    fn distance(&self, from: Label, to: Label, earlier: &[Stream], labels: Labels) -> u32 {
        let offset = |label: Label| {
            let position = labels[label.index()].expect("checked before the first sweep");
            earlier.get(position.stream as usize).unwrap_or(self).final_offset(position)
        };
        offset(to).wrapping_sub(offset(from))
    }

    /// Writes out the relaxed stream with its gaps filled.
    pub fn assemble(
        &self,
        earlier: &[Stream],
        labels: Labels,
        architecture: &Architecture,
    ) -> Result<Chunk> {
        let mut bytes = vec![0; self.bytes.len() + self.shifts[self.gaps.len()] as usize];
        let shifted = |&(gaps, fixup): &(u32, Fixup)| Fixup {
            offset: fixup.offset + self.shifts[gaps as usize],
            ..fixup
        };
        let mut fixups: Vec<Fixup> = self.fixups.iter().map(shifted).collect();
        let (mut read, mut written) = (0, 0);
        for (index, gap) in self.gaps.iter().enumerate() {
            let plain = &self.bytes[read..gap.offset as usize];
            let (copy, rest) = bytes[written..].split_at_mut(plain.len());
            copy.copy_from_slice(plain);
            let hole = &mut rest[..gap.size as usize];
            (read, written) = (gap.offset as usize, written + plain.len() + hole.len());
            match gap.kind {
                GapKind::Branch { branch, target } => {
                    let form = branch.forms.iter().find(|form| u32::from(form.size) == gap.size);
                    let form = form.expect("a branch has the size of one of its forms");
                    let distance = match self.displacement(index, target, earlier, labels) {
                        Some(distance) => distance - i64::from(form.origin),
                        None => {
                            fixups.push(branch_fixup(form, (written - hole.len()) as u32, target));
                            0
                        }
                    };
                    if !form.reaches(distance) {
                        return Err(Error(format!("no branch reaches across {distance} bytes")));
                    }
                    (form.write)(branch.code, distance as i32, hole);
                }
                GapKind::Padding { fill: Some(fill), .. } => hole.fill(fill),
                GapKind::Padding { fill: None, .. } => (architecture.fill_with_nops)(hole),
                GapKind::Distance { from, to } => {
                    store_leb128(hole, self.distance(from, to, earlier, labels));
                }
            }
        }
        bytes[written..].copy_from_slice(&self.bytes[read..]);
        Ok(Chunk { section: self.section.clone(), align: 1 << self.align_log2, bytes, fixups })
    }
}

impl GapKind {
    fn largest_size(self) -> u32 {
        match self {
            Self::Branch { branch, .. } => branch.longest().size.into(),
            Self::Padding { log2, limit, .. } => limit.min((1 << log2) - 1),
            Self::Distance { .. } => LONGEST_DISTANCE,
        }
    }
}

/// The fixup of a branch that lies at `start` and leaves its stream.
fn branch_fixup(form: &BranchForm, start: u32, target: Target) -> Fixup {
    let value = Expression::new(target, i64::from(form.field) - i64::from(form.origin));
    Fixup { offset: start + u32::from(form.field), relocation: form.relocation, value }
}

/// Spreads `value` over all of `bytes`, even if fewer would do.
fn store_leb128(bytes: &mut [u8], value: u32) {
    let last = bytes.len() - 1;
    for (index, byte) in bytes.iter_mut().enumerate() {
        *byte = (value >> (7 * index)) as u8 & 0x7f | u8::from(index != last) << 7;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::toy::TOY;
    use crate::{Buffer, Code, Formula, Output, Relocation};

    const NEAR: Relocation = Relocation::new(1, 1, Formula::Relative);
    const FAR: Relocation = Relocation::new(2, 4, Formula::Relative);
    const SHORT_JUMP: u8 = 0xeb;
    const LONG_JUMP: u8 = 0xe9;
    static JUMP: [BranchForm; 2] = [
        BranchForm {
            size: 2,
            origin: 2,
            reach: 8,
            field: 1,
            relocation: NEAR,
            write: |_, distance, bytes| bytes.copy_from_slice(&[SHORT_JUMP, distance as u8]),
        },
        BranchForm {
            size: 5,
            origin: 5,
            reach: 32,
            field: 1,
            relocation: FAR,
            write: |_, distance, bytes| {
                bytes[0] = LONG_JUMP;
                bytes[1..].copy_from_slice(&distance.to_le_bytes());
            },
        },
    ];

    /// Assembles blocks, each an alignment, a jump to some block and a number of plain bytes, and
    /// checks where they lie and where the jumps lead.
    fn assemble_and_check(blocks: &[(u8, usize, usize)]) -> Code {
        let mut buffer = Buffer::new(&TOY);
        let labels: Vec<Label> = blocks.iter().map(|_| buffer.new_label()).collect();
        for (&(log2, destination, size), &label) in blocks.iter().zip(&labels) {
            buffer.align(log2);
            buffer.bind(label);
            buffer.branch(
                Branch { forms: &JUMP, code: 0 },
                Target::Label(labels[destination % blocks.len()]),
            );
            buffer.fill(size, 0);
        }
        let code = buffer.finish().unwrap();
        let offset =
            |block: usize| code.labels[labels[block % blocks.len()]].unwrap().offset as i32;
        for (block, &(log2, destination, _)) in blocks.iter().enumerate() {
            let distance = match code.chunks[0].bytes[offset(block) as usize..] {
                [SHORT_JUMP, field, ..] => 2 + i32::from(field as i8),
                [LONG_JUMP, a, b, c, d, ..] => 5 + i32::from_le_bytes([a, b, c, d]),
                _ => panic!("block {block} does not start with its jump"),
            };
            assert_eq!(offset(block) + distance, offset(destination));
            assert_eq!(offset(block) % (1 << log2), 0);
        }
        code
    }

    #[test]
    fn a_branch_is_short_exactly_when_it_reaches() {
        let size = |filler| assemble_and_check(&[(0, 1, filler), (0, 1, 0)]).chunks[0].bytes.len();
        assert_eq!((size(127), size(128)), (2 + 127 + 2, 5 + 128 + 2));
    }

    #[test]
    fn a_chain_of_branches_that_push_each_other_out_of_reach_settles() {
        let mut blocks: Vec<_> = (0..100_000).map(|block| (0, block + 2, 62)).collect();
        blocks.extend([(0, 0, 0), (0, 0, 0)]);
        assemble_and_check(&blocks);
    }

    #[test]
    fn a_distance_may_span_itself() {
        let mut buffer = Buffer::new(&TOY);
        let (start, end) = (buffer.label_here(), buffer.new_label());
        buffer.leb128_distance(start, end);
        buffer.fill(127, 0);
        buffer.bind(end);
        assert_eq!(buffer.finish().unwrap().chunks[0].bytes[..2], [0x81, 0x01]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn branches_reach_their_labels(
            blocks in prop::collection::vec((0..5u8, 0..40usize, 0..50usize), 1..40)
        ) {
            assemble_and_check(&blocks);
        }
    }
}
