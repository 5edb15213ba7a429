//! The sections that list the ranges of scopes, and the places of variables.

use gimli::SectionId;
use gimli::constants::*;

use super::table::{Address, Table};
use super::tree::{Expression, Value};

/// A section of lists, and the codes that version 5 gives to their entries.
pub(super) struct Lists {
    section: SectionId,
    table: Table,
    codes: Option<Codes>,
}

#[derive(Clone, Copy)]
struct Codes {
    base: u8,
    offsets: u8,
    addresses: u8,
}

impl Lists {
    pub fn of_ranges(version: u16) -> Self {
        let (base, offsets) = (DW_RLE_base_address.0, DW_RLE_offset_pair.0);
        let codes = Codes { base, offsets, addresses: DW_RLE_start_end.0 };
        Self::new(version, [SectionId::DebugRanges, SectionId::DebugRngLists], codes)
    }

    pub fn of_places(version: u16) -> Self {
        let (base, offsets) = (DW_LLE_base_address.0, DW_LLE_offset_pair.0);
        let codes = Codes { base, offsets, addresses: DW_LLE_start_end.0 };
        Self::new(version, [SectionId::DebugLoc, SectionId::DebugLocLists], codes)
    }

    fn new(version: u16, [old, new]: [SectionId; 2], codes: Codes) -> Self {
        let (section, codes) = if version >= 5 { (new, Some(codes)) } else { (old, None) };
        Self { section, table: Table::default(), codes }
    }

    /// With a `base`, the ranges are written as offsets from it.
    pub fn add_ranges(&mut self, base: Option<Address>, list: &[[Address; 2]]) -> Value<'static> {
        let start = self.begin(base);
        list.iter().for_each(|&ends| self.range(base, ends));
        self.end(start)
    }

    pub fn add_places(
        &mut self,
        base: Option<Address>,
        list: &[([Address; 2], Expression)],
        expressions: &Table,
    ) -> Value<'static> {
        let start = self.begin(base);
        for (ends, place) in list {
            // Version 4 has no way to state a longer one.
            let Ok(length) = u16::try_from(place.len()) else { continue };
            self.range(base, *ends);
            match self.codes {
                Some(_) => self.table.unsigned(length.into()),
                None => self.table.put(&length.to_le_bytes()),
            }
            self.table.copy(expressions, place.clone());
        }
        self.end(start)
    }

    fn begin(&mut self, base: Option<Address>) -> usize {
        if self.codes.is_some() && self.table.end() == 0 {
            // The length, the version, the sizes of addresses and segments, and no index of lists.
            self.table.hole();
            self.table.put(&[5, 0, super::ADDRESS_SIZE, 0, 0, 0, 0, 0]);
        }
        let start = self.table.end();
        if let Some(base) = base {
            match self.codes {
                Some(codes) => self.table.byte(codes.base),
                None => self.table.put(&u64::MAX.to_le_bytes()),
            }
            self.table.address(base);
        }
        start
    }

    fn range(&mut self, base: Option<Address>, ends: [Address; 2]) {
        if let Some(codes) = self.codes {
            self.table.byte(if base.is_some() { codes.offsets } else { codes.addresses });
        }
        for end in ends {
            match base.map(|base| end.offset.wrapping_sub(base.offset)) {
                None => self.table.address(end),
                Some(offset) if self.codes.is_some() => self.table.unsigned(offset),
                Some(offset) => self.table.put(&offset.to_le_bytes()),
            }
        }
    }

    fn end(&mut self, start: usize) -> Value<'static> {
        self.table.put(if self.codes.is_some() { &[0] } else { &[0; 16] });
        Value::Offset(self.section, start)
    }

    pub fn finish(mut self) -> (SectionId, Table) {
        if self.codes.is_some() && self.table.end() != 0 {
            self.table.fill_with_length(0);
        }
        (self.section, self.table)
    }
}
