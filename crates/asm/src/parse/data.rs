//! The directives that store numbers, strings and padding.

use super::symbols::named_label;
use super::{Cursor, Parser, fail, show};
use crate::{Expression, Output, Result, Target};

/// The base-two logarithm of the largest alignment.
const LARGEST_ALIGNMENT: u32 = 24;

impl Parser<'_> {
    /// Obeys a directive that stores something, and says whether `name` is one.
    pub(super) fn data_directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<bool> {
        match name {
            ".byte" => cursor.each(|cursor| self.integer(1, cursor)),
            ".short" | ".hword" | ".2byte" | ".value" | ".word" => {
                cursor.each(|cursor| self.integer(2, cursor))
            }
            ".long" | ".int" | ".4byte" => cursor.each(|cursor| self.integer(4, cursor)),
            ".quad" | ".8byte" => cursor.each(|cursor| self.integer(8, cursor)),
            ".octa" => cursor.each(|cursor| {
                let sign = if cursor.eat(b'-') { u128::MAX } else { 1 };
                self.store(&cursor.integer()?.wrapping_mul(sign).to_le_bytes())
            }),
            ".float" | ".single" => {
                cursor.each(|cursor| self.store(&float::<f32>(cursor)?.to_le_bytes()))
            }
            ".double" => cursor.each(|cursor| self.store(&float::<f64>(cursor)?.to_le_bytes())),
            ".uleb128" | ".sleb128" => {
                cursor.each(|cursor| self.leb128(name == ".sleb128", cursor))
            }
            ".ascii" | ".asciz" | ".string" => cursor.each(|cursor| {
                self.store(&cursor.string()?)?;
                while cursor.peek() == Some(b'"') {
                    self.store(&cursor.string()?)?;
                }
                self.store(if name == ".ascii" { &[] } else { &[0] })
            }),
            ".zero" | ".skip" | ".space" => {
                let count = self.count(cursor)?;
                self.pad(count, cursor)
            }
            ".fill" => self.fill(cursor),
            ".nops" => self.nops(cursor),
            ".org" => self.advance_to(cursor),
            ".incbin" => self.include_bytes(cursor),
            ".align" | ".balign" | ".p2align" => self.align(name == ".p2align", cursor),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    fn store(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.bytes(bytes);
        Ok(())
    }

    fn integer(&mut self, size: u8, cursor: &mut Cursor) -> Result<()> {
        let value = cursor.expression(self.out)?;
        let relocation = match value.suffix {
            None => self.out.architecture().absolute[size.ilog2() as usize],
            Some(suffix) => match self.syntax.relocation(suffix, size) {
                Some(relocation) => relocation,
                None => fail!("no relocation `@{suffix}` has {size} bytes"),
            },
        };
        match value.as_constant() {
            Some(number) if !relocation.fits(number) => {
                fail!("{number} does not fit {} bits", 8 * size)
            }
            Some(number) => self.out.bytes(&number.to_le_bytes()[..size.into()]),
            None => {
                if self.depth > 1 {
                    self.spend(size_of::<crate::Fixup>())?;
                }
                self.out.field(relocation, value.expression);
            }
        }
        Ok(())
    }

    fn leb128(&mut self, is_signed: bool, cursor: &mut Cursor) -> Result<()> {
        let value = self.plain_expression(cursor)?;
        if value != Expression::new(Target::None, value.addend) {
            let mut label = |target| match target {
                Target::Label(label) => Some(label),
                Target::Name(name) => Some(named_label(name, self.out)),
                _ => None,
            };
            match (label(value.base), label(value.target)) {
                (Some(from), Some(to)) if !is_signed && value.addend == 0 => {
                    self.out.leb128_distance(from, to);
                }
                _ => fail!("a LEB128 number must be known, or the distance between two labels"),
            }
            return Ok(());
        }
        let mut rest =
            if is_signed { i128::from(value.addend) } else { (value.addend as u64).into() };
        let last = if is_signed { -64..64 } else { 0..128 };
        while !last.contains(&rest) {
            self.out.byte(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.store(&[rest as u8 & 0x7f])
    }

    /// Stores `count` bytes, whose value may follow a comma.
    fn pad(&mut self, count: usize, cursor: &mut Cursor) -> Result<()> {
        self.spend(count)?;
        let byte = self.further_constant(cursor)?.unwrap_or(0);
        self.out.fill(count, byte as u8);
        Ok(())
    }

    fn fill(&mut self, cursor: &mut Cursor) -> Result<()> {
        let count = cursor.constant(self.out)?.max(0) as usize;
        let size = self.further_constant(cursor)?.unwrap_or(1).clamp(0, 8) as usize;
        // Only the low four bytes of the value count.
        let pattern = u64::from(self.further_constant(cursor)?.unwrap_or(0) as u32).to_le_bytes();
        self.spend(count.saturating_mul(size))?;
        self.store(&pattern[..size].repeat(count))
    }

    fn nops(&mut self, cursor: &mut Cursor) -> Result<()> {
        let count = self.count(cursor)?;
        let longest = self.further_constant(cursor)?.filter(|&longest| longest > 0);
        self.spend(count)?;
        let mut bytes = vec![0; count];
        let chunks = bytes.chunks_mut(longest.map_or(usize::MAX, |longest| longest as usize));
        chunks.for_each(self.out.architecture().fill_with_nops);
        self.store(&bytes)
    }

    /// Pads up to an address that is counted from a label.
    pub(super) fn advance_to(&mut self, cursor: &mut Cursor) -> Result<()> {
        let goal = self.plain_expression(cursor)?;
        let here = Target::Label(self.out.label_here());
        let distance = self.out.distance_between(here, goal.target);
        match distance.filter(|_| goal.base == Target::None).map(|d| d.saturating_add(goal.addend))
        {
            Some(count @ 0..) => self.pad(count as usize, cursor),
            Some(_) => fail!("the location cannot move backwards"),
            None => fail!("the new location must be at a known distance from here"),
        }
    }

    fn include_bytes(&mut self, cursor: &mut Cursor) -> Result<()> {
        let contents = self.read_file(cursor)?;
        let skipped = self.further_constant(cursor)?.unwrap_or(0);
        let Some(rest) = contents.get(skipped as usize..) else {
            fail!("the file has no offset {skipped}");
        };
        let count = self.further_constant(cursor)?.map_or(usize::MAX, |count| count as usize);
        self.store(&rest[..count.min(rest.len())])
    }

    fn align(&mut self, is_logarithm: bool, cursor: &mut Cursor) -> Result<()> {
        let log2 = match self.count(cursor)? {
            log2 if is_logarithm => log2,
            size if size.max(1).is_power_of_two() => size.max(1).ilog2() as usize,
            size => fail!("the alignment {size} is no power of two"),
        };
        if log2 > LARGEST_ALIGNMENT as usize {
            fail!("an alignment may be at most 2 to the power {LARGEST_ALIGNMENT}");
        }
        self.spend(1 << log2)?;
        let fill = self.further_constant(cursor)?.map(|byte| byte as u8);
        let limit = self.further_constant(cursor)?.filter(|&limit| limit > 0);
        let limit = limit.and_then(|limit| u32::try_from(limit).ok());
        self.out.align_with(log2 as u8, fill, limit.unwrap_or(u32::MAX));
        Ok(())
    }
}

fn float<T: std::str::FromStr>(cursor: &mut Cursor) -> Result<T> {
    let text = show(cursor.take_while(|byte| byte != b',').trim_ascii());
    text.parse().or_else(|_| fail!("`{text}` is no decimal float"))
}
