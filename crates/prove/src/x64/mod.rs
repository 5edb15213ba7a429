//! The x86-64 instruction table as terms, and what its selection rules must do.

mod execution;
pub(crate) mod handed;
mod lanes;
mod meaning;
mod reader;
pub(crate) mod selection;
mod sequence;
mod shapes;
#[path = "../../../x64/build/table.rs"]
#[allow(dead_code, reason = "the table's one reader, whose encodings are of no use here")]
pub mod table;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

pub use execution::holds;
pub use handed::check_sequence;
pub use meaning::FLAGS;
use sedge_rules::Source;
pub use sequence::Sequence;
use table::Row;

pub use crate::meaning::State;

/// The rows of the instruction table that have a meaning, by name.
pub struct Table(pub BTreeMap<String, Row>);

impl Table {
    /// Reads the `.table` files of `folder`.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut rows = BTreeMap::new();
        let sources = sedge_rules::read_files(folder, "table").map_err(io::Error::other)?;
        for Source { name, text } in sources {
            let parsed =
                table::parse(&text).map_err(|error| io::Error::other(format!("{name}:{error}")))?;
            let meaningful = parsed.into_iter().filter(|row| !row.meaning.is_empty());
            rows.extend(meaningful.map(|row| (row.name.clone(), row)));
        }
        Ok(Self(rows))
    }
}

/// The row's widths, in bits.
pub fn widths(row: &Row) -> impl Iterator<Item = u32> {
    row.widths.chars().filter_map(|letter| "bwlq".find(letter)).map(|position| 8 << position)
}

/// The bits in each lane of a vector row, unless its meaning holds for lanes of any width.
pub fn lane_width(row: &Row) -> Option<u32> {
    row.meaning.strip_prefix("lanes of ")?.split_once(':')?.0.parse().ok()
}

/// The number of bits in an operand of this size, in an instruction of `width` bits.
pub fn bits(size: table::Size, width: u32) -> u32 {
    match size {
        table::Size::Fraction(divisor) => width / u32::from(divisor),
        table::Size::Fixed(bytes) => 8 * u32::from(bytes),
    }
}
