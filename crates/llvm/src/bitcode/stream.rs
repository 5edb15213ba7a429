//! The bitstream container: nested blocks of records, some of them abbreviated.
//!
//! A block is read in place, and one that nobody enters is skipped by its length. Every count is
//! checked against the bits that are left before anything is read or allocated for it.

use std::ops::Range;

use crate::error::{Error, Fallible};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
/// The widest fixed field, chunk of a variable field, or abbreviation id.
const WIDEST_CHUNK: u64 = 32;
/// Literal fields take no bits of a record, so their number must be bounded. LLVM uses some thirty.
const LONGEST_ABBREVIATION: usize = 128;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// The error for bitcode that no LLVM wrote.
#[cold]
pub(super) fn malformed(what: &str) -> Error {
    Error::invalid(format_args!("malformed bitcode: {what}"))
}

/// A position in a run of bits. Bits past the end of the data read as zeros, so callers check
/// [`Bits::check`] once after a group of reads.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    data: &'a [u8],
    /// The next bits, of which `available` are valid.
    window: u64,
    available: usize,
    /// The position just past the window.
    loaded: usize,
    end: usize,
}

impl<'a> Bits<'a> {
    /// How many bits a load of eight bytes gives, wherever in the first it starts.
    const WINDOW: usize = 57;

    pub fn new(data: &'a [u8]) -> Self {
        Self::within(data, 0..data.len())
    }

    fn within(data: &'a [u8], bytes: Range<usize>) -> Self {
        Self { data, window: 0, available: 0, loaded: bytes.start * 8, end: bytes.end * 8 }
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.loaded - self.available
    }

    fn seek(&mut self, position: usize) {
        (self.loaded, self.available) = (position, 0);
    }

    #[inline(always)]
    fn refill(&mut self) {
        let position = self.position();
        let byte = position / 8;
        let word = match self.data.get(byte..byte + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().unwrap_or_default()),
            None => last_word(self.data, byte),
        };
        self.window = word >> (position % 8);
        (self.loaded, self.available) = (position + Self::WINDOW, Self::WINDOW);
    }

    /// Moves on by `width` bits, and gives them with whatever lies above.
    #[inline(always)]
    fn advance(&mut self, width: u8) -> u64 {
        if self.available < width.into() {
            std::hint::cold_path();
            self.refill();
        }
        let bits = self.window;
        self.window >>= width;
        self.available -= usize::from(width);
        bits
    }

    #[inline(always)]
    fn fixed(&mut self, width: u8) -> u64 {
        self.advance(width) & ((1 << width) - 1)
    }

    /// Reads chunks of `width` bits, of which the highest says whether another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u8) -> u64 {
        let first = self.fixed(width);
        if first < 1 << (width - 1) { first } else { self.further_chunks(first, width) }
    }

    #[inline(always)]
    fn further_chunks(&mut self, first: u64, width: u8) -> u64 {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (first - more, 0);
        loop {
            shift += u32::from(width - 1);
            let chunk = self.advance(width);
            value |= (chunk & (more - 1)).wrapping_shl(shift);
            if chunk & more == 0 || shift >= u64::BITS {
                return value;
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: &Scalar) -> u64 {
        let chunk = self.advance(encoding.width) & encoding.mask;
        if chunk < encoding.plain_below {
            chunk | encoding.literal
        } else if encoding.plain_below == Scalar::CHAR6.plain_below {
            CHAR6[chunk as usize % CHAR6.len()].into()
        } else {
            self.further_chunks(chunk, encoding.width)
        }
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.end.saturating_sub(self.position())
    }

    /// Reads the number of items that follow, each of which takes a bit at least.
    #[inline(always)]
    fn count(&mut self, width: u8) -> Fallible<usize> {
        match usize::try_from(self.variable(width)) {
            Ok(count) if count <= self.remaining() => Ok(count),
            _ => Err(malformed("a record is longer than its block")),
        }
    }

    #[inline(always)]
    fn blob(&mut self) -> Fallible<&'a [u8]> {
        let len = self.count(6)?;
        self.align();
        let start = self.position() / 8;
        self.seek((start + len) * 8);
        self.align();
        Ok(self.data.get(start..start + len).unwrap_or_default())
    }

    fn align(&mut self) {
        self.seek(self.position().next_multiple_of(32));
    }

    /// Fails if more was read than there is.
    #[inline(always)]
    pub fn check(&self) -> Fallible<()> {
        if self.position() <= self.end {
            Ok(())
        } else {
            Err(malformed("a record is longer than its block"))
        }
    }
}

#[cold]
fn last_word(data: &[u8], start: usize) -> u64 {
    let bytes = data.get(start..).unwrap_or_default();
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How one field is encoded. All encodings have one form, so that most fields are read alike.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    /// The width of the field or of its chunks, and that many ones.
    width: u8,
    mask: u64,
    /// A first chunk below this is the whole value.
    plain_below: u64,
    /// The value of a field that takes no bits, or else zero.
    literal: u64,
}

impl Scalar {
    const CHAR6: Self = Self { plain_below: 0, ..Self::fixed(6) };

    const fn fixed(width: u8) -> Self {
        Self { width, mask: (1 << width) - 1, plain_below: 1 << width, literal: 0 }
    }

    const fn variable(width: u8) -> Self {
        Self { plain_below: 1 << (width - 1), ..Self::fixed(width) }
    }

    fn literal(literal: u64) -> Self {
        Self { literal, ..Self::fixed(0) }
    }
}

/// What follows the fixed fields of an abbreviated record.
#[derive(Clone, Copy, Debug)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
    /// An array or a blob that is not last. Zig's writer defines such an abbreviation, and never uses it.
    Misplaced,
}

/// The encoding of a kind of record.
#[derive(Clone, Debug)]
pub(super) struct Abbreviation {
    code: Scalar,
    fields: Vec<Scalar>,
    tail: Tail,
}

impl Abbreviation {
    fn read(bits: &mut Bits<'_>) -> Fallible<Self> {
        let invalid = || malformed("an invalid abbreviation");
        let mut scalars = Vec::new();
        let mut tail = Tail::None;
        let count = Some(bits.count(5)?).filter(|&count| count <= LONGEST_ABBREVIATION);
        for left in (0..count.ok_or_else(invalid)?).rev() {
            if bits.fixed(1) == 1 {
                scalars.push(Scalar::literal(bits.variable(8)));
                continue;
            }
            match bits.fixed(3) {
                encoding @ (1 | 2) => scalars.push(match (encoding, bits.variable(5)) {
                    (_, 0) => Scalar::literal(0),
                    (1, width @ ..=WIDEST_CHUNK) => Scalar::fixed(width as u8),
                    (2, width @ 2..=WIDEST_CHUNK) => Scalar::variable(width as u8),
                    _ => return Err(invalid()),
                }),
                3 if left == 1 && matches!(tail, Tail::None) => tail = Tail::Array(Scalar::CHAR6),
                4 => scalars.push(Scalar::CHAR6),
                5 if left == 0 && matches!(tail, Tail::None) => tail = Tail::Blob,
                3 | 5 => tail = Tail::Misplaced,
                _ => return Err(invalid()),
            }
        }
        if let Tail::Array(element) = &mut tail {
            // Elements that take no bits would let a tiny file ask for any amount of work.
            *element = scalars.pop().filter(|scalar| scalar.width > 0).ok_or_else(invalid)?;
        }
        if scalars.is_empty() {
            return Err(invalid());
        }
        Ok(Self { code: scalars.remove(0), fields: scalars, tail })
    }
}

/// Where a block's contents are in the file.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub id: u64,
    pub start: usize,
    pub end: usize,
    id_width: u8,
}

/// A file's bits, with the abbreviations that it gives to all blocks of a kind.
#[derive(Debug)]
pub(super) struct Stream<'a> {
    data: &'a [u8],
    /// By block id.
    shared: Vec<Vec<Abbreviation>>,
}

impl<'a> Stream<'a> {
    /// Blocks with higher ids are never entered.
    const BLOCK_IDS: usize = 32;

    /// `data` starts with the four bytes of the magic number.
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, shared: vec![Vec::new(); Self::BLOCK_IDS] }
    }

    /// The size of the file in bytes.
    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// The outermost blocks.
    pub fn top_level(&self) -> Fallible<Vec<Extent>> {
        let mut bits = Bits::within(self.data, 4..self.data.len());
        let mut blocks = Vec::new();
        // Archives and the wrapper may pad the file.
        while bits.remaining() > 64 && bits.fixed(2) == ENTER_BLOCK {
            let truncated =
                |_| Error::invalid("the bitcode is truncated: a block is longer than the file");
            blocks.push(skip_block(&mut bits).map_err(truncated)?);
        }
        Ok(blocks)
    }

    pub fn enter(&self, extent: Extent) -> Block<'_, 'a> {
        let shared = self.shared.get(extent.id as usize).map_or(&[][..], Vec::as_slice);
        Block::new(self.data, extent, shared)
    }

    /// Reads the block that gives abbreviations to other blocks.
    pub fn read_block_info(&mut self, extent: Extent) -> Fallible<()> {
        const SET_BLOCK_ID: u64 = 1;
        let mut block = Block::new(self.data, extent, &[]);
        let (mut fields, mut target) = (Vec::new(), None);
        loop {
            let entry = block.next()?;
            if let Some(shared) = target.and_then(|id: u64| self.shared.get_mut(id as usize)) {
                shared.append(&mut block.own);
            }
            block.own.clear();
            match entry {
                Entry::Record(code) => {
                    block.read_fields(&mut fields)?;
                    if code == SET_BLOCK_ID {
                        target = fields.first().copied();
                    }
                }
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
    }
}

/// Reads the header of a block and moves past its contents.
fn skip_block(bits: &mut Bits<'_>) -> Fallible<Extent> {
    let (id, id_width) = (bits.variable(8), bits.variable(4));
    bits.align();
    let words = bits.fixed(32) as usize;
    if !(2..=WIDEST_CHUNK).contains(&id_width) || words > bits.remaining() / 32 {
        return Err(malformed("a block does not fit in the one around it"));
    }
    let start = bits.position() / 8;
    let end = start + words * 4;
    bits.seek(end * 8);
    Ok(Extent { id, start, end, id_width: id_width as u8 })
}

/// What comes next in a block.
pub(super) enum Entry {
    /// A record with this code, whose fields must be read next.
    Record(u64),
    /// A nested block, which has been skipped.
    Block(Extent),
    End,
}

/// A block that is being read.
pub(super) struct Block<'s, 'a> {
    bits: Bits<'a>,
    id_width: u8,
    shared: &'s [Abbreviation],
    own: Vec<Abbreviation>,
    /// The abbreviation id of the record whose fields come next.
    current: u64,
    /// The blob of the last record that had one.
    pub blob: &'a [u8],
}

impl<'s, 'a> Block<'s, 'a> {
    fn new(data: &'a [u8], extent: Extent, shared: &'s [Abbreviation]) -> Self {
        let bits = Bits::within(data, extent.start..extent.end);
        Self { bits, id_width: extent.id_width, shared, own: Vec::new(), current: 0, blob: &[] }
    }

    #[inline(always)]
    pub fn next(&mut self) -> Fallible<Entry> {
        loop {
            // Most records fit one window, and then no field has to wait for a refill.
            self.bits.refill();
            self.current = self.bits.fixed(self.id_width);
            match self.current {
                END_BLOCK => return self.bits.check().map(|()| Entry::End),
                ENTER_BLOCK => return skip_block(&mut self.bits).map(Entry::Block),
                DEFINE_ABBREVIATION => self.own.push(Abbreviation::read(&mut self.bits)?),
                UNABBREVIATED => return Ok(Entry::Record(self.bits.variable(6))),
                id => {
                    let code = &abbreviation(self.shared, &self.own, id)?.code;
                    return Ok(Entry::Record(self.bits.scalar(code)));
                }
            }
        }
    }

    /// Passes each field of the current record to `take`, however many there are.
    #[inline(always)]
    pub fn for_each_field(&mut self, mut take: impl FnMut(u64)) -> Fallible<()> {
        let mut bits = self.bits;
        let (fields, tail) = self.shape()?;
        for encoding in fields {
            take(bits.scalar(encoding));
        }
        match *tail {
            Tail::None => {}
            Tail::Array(_) if self.current == UNABBREVIATED => {
                for _ in 0..bits.count(6)? {
                    take(bits.variable(6));
                }
            }
            Tail::Array(encoding) => {
                for _ in 0..bits.count(6)? {
                    take(bits.scalar(&encoding));
                }
            }
            Tail::Blob => self.blob = bits.blob()?,
            Tail::Misplaced => return Err(malformed("an invalid abbreviation")),
        }
        self.bits = bits;
        bits.check()
    }

    /// Moves past the fields of the current record.
    pub fn skip_fields(&mut self) -> Fallible<()> {
        match self.shape()? {
            ([], &Tail::Array(element)) if element.plain_below > element.mask => {
                let count = self.bits.count(6)?;
                self.bits.seek(self.bits.position() + count * usize::from(element.width));
                self.bits.check()
            }
            _ => self.for_each_field(drop),
        }
    }

    /// How the fields of the current record are encoded.
    #[inline(always)]
    fn shape(&self) -> Fallible<(&[Scalar], &Tail)> {
        if self.current == UNABBREVIATED {
            return Ok((&[], &const { Tail::Array(Scalar::variable(6)) }));
        }
        let abbreviation = abbreviation(self.shared, &self.own, self.current)?;
        Ok((&abbreviation.fields, &abbreviation.tail))
    }

    /// Puts the fields of the current record in `fields`.
    pub fn read_fields(&mut self, fields: &mut Vec<u64>) -> Fallible<()> {
        fields.clear();
        self.for_each_field(|field| fields.push(field))
    }

    /// As [`Block::next`] and then, for a record, [`Block::read_fields`]; but quicker. The fields
    /// that it gives lie in `buffer`, which may hold more.
    #[inline(always)]
    pub fn next_with_fields<'b>(
        &mut self,
        buffer: &'b mut Vec<u64>,
    ) -> Fallible<(Entry, Fields<'b>)> {
        let mut bits = self.bits;
        bits.refill();
        let id = bits.fixed(self.id_width);
        let (code, mut count);
        if id == UNABBREVIATED {
            (code, count) = (bits.variable(6), bits.count(6)?);
            for field in room(buffer, 0..count) {
                *field = bits.variable(6);
            }
        } else if let Some(abbreviation) =
            self.shared.get(id.wrapping_sub(FIRST_ABBREVIATION) as usize)
            && !matches!(abbreviation.tail, Tail::Blob | Tail::Misplaced)
        {
            (code, count) = (bits.scalar(&abbreviation.code), abbreviation.fields.len());
            for (field, encoding) in room(buffer, 0..count).iter_mut().zip(&abbreviation.fields) {
                *field = bits.scalar(encoding);
            }
            if let Tail::Array(encoding) = &abbreviation.tail {
                let start = count;
                count += bits.count(6)?;
                for field in room(buffer, start..count) {
                    *field = bits.scalar(encoding);
                }
            }
        } else {
            return self.next_in_steps(buffer).map(|entry| (entry, Fields(buffer)));
        }
        self.bits = bits;
        bits.check().map(|()| (Entry::Record(code), Fields(&buffer[..count])))
    }

    #[inline(never)]
    fn next_in_steps(&mut self, fields: &mut Vec<u64>) -> Fallible<Entry> {
        let entry = self.next()?;
        if let Entry::Record(_) = entry {
            self.read_fields(fields)?;
        }
        Ok(entry)
    }

    /// Reads the next record, passing over nested blocks, and returns its code.
    pub fn next_record(&mut self, fields: &mut Vec<u64>) -> Fallible<Option<u64>> {
        loop {
            match self.next()? {
                Entry::Record(code) => return self.read_fields(fields).map(|()| Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }
}

/// The `range` of `buffer`, which grows if it is too short.
#[inline(always)]
fn room(buffer: &mut Vec<u64>, range: Range<usize>) -> &mut [u64] {
    if buffer.len() < range.end {
        std::hint::cold_path();
        buffer.resize(range.end + 16, 0);
    }
    &mut buffer[range]
}

#[inline(always)]
fn abbreviation<'s>(
    shared: &'s [Abbreviation],
    own: &'s [Abbreviation],
    id: u64,
) -> Fallible<&'s Abbreviation> {
    let index = id.wrapping_sub(FIRST_ABBREVIATION) as usize;
    let found = shared.get(index).or_else(|| own.get(index - shared.len()));
    found.ok_or_else(|| malformed("an undefined abbreviation"))
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline(always)]
    pub fn next(&mut self) -> Fallible<u64> {
        self.0.split_off_first().copied().ok_or_else(|| malformed("a record is too short"))
    }

    /// Takes a field that older writers leave out, or that is left out when it is zero.
    #[inline(always)]
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// Takes a field whose lowest bit is its sign.
    #[inline(always)]
    pub fn signed(&mut self) -> Fallible<u64> {
        self.next().map(decode_signed)
    }

    /// Takes a field that chooses one of `choices`.
    #[inline(always)]
    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> Fallible<T> {
        choose(choices, self.next()?)
    }

    pub fn take(&mut self, count: u64) -> Fallible<&'r [u64]> {
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        self.0.split_off(..count).ok_or_else(|| malformed("a record is too short"))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The one of `choices` that `field` names.
#[inline(always)]
pub(super) fn choose<T: Copy>(choices: &[T], field: u64) -> Fallible<T> {
    let choice = usize::try_from(field).ok().and_then(|index| choices.get(index));
    choice.copied().ok_or_else(|| malformed("a field of a record is out of range"))
}

/// The two's complement of a number whose lowest bit is its sign. Minus zero is the least number.
#[inline(always)]
pub(super) fn decode_signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 0 => field >> 1,
        _ => (field >> 1).wrapping_neg(),
    }
}

/// The string of which each field is a byte.
pub(super) fn text(fields: &[u64]) -> impl Iterator<Item = u8> {
    fields.iter().map(|&field| field as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variable_fields_join_their_chunks() {
        // 27 in chunks of four bits is 1011 and then 0011.
        let mut bits = Bits::new(&[0b0011_1011, 0b101]);
        assert_eq!(bits.variable(4), 27);
        assert_eq!(bits.fixed(3), 5);
        assert!(bits.check().is_ok());
    }

    #[test]
    fn reading_past_the_end_is_noticed() {
        let mut bits = Bits::new(&[0xff; 3]);
        bits.variable(6);
        assert!(bits.check().is_err());
    }

    #[test]
    fn signs_are_in_the_lowest_bit() {
        assert_eq!([0, 6, 7, 1].map(|field| decode_signed(field) as i64), [0, 3, -3, i64::MIN]);
    }
}
