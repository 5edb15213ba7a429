//! Debug information, from the front end to the object writer.
//!
//! A front end describes the source in [`Entries`], which are shaped as DWARF's are, and leaves
//! [notes](Note) beside a graph that say what each variable holds. Each pass that rebuilds a graph
//! restates them, and the back end turns them into an [`Outline`] of the finished code. All of that
//! is outside the nodes and their use counts, so it cannot change the code.

mod entries;
mod notes;
mod outline;

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
pub use entries::{Datum, Entries, Entry, EntryId};
pub use notes::{Fragment, Home, Note, Operand, Scope, SourceMap, Step, Variable};
pub use outline::{CallSite, Locator, Outline, Position, Stay, Storage};

use crate::module::Name;

/// What is known of the source of a whole module.
#[derive(Debug, Default)]
pub struct DebugInfo {
    /// The version of DWARF that the module asks for, or zero.
    pub version: u16,
    pub units: Vec<SourceUnit>,
    pub files: Vec<SourceFile>,
    pub entries: Entries,
    /// For each symbol that is a function, the entries that came with its body.
    pub local_entries: Vec<OnceLock<Entries>>,
}

/// One run of a front end.
#[derive(Debug, Default)]
pub struct SourceUnit {
    /// An index of [`DebugInfo::files`].
    pub file: u32,
    pub producer: Name,
    /// DWARF's code for the language.
    pub language: u16,
    /// The entries that are wanted even if nothing refers to them.
    pub roots: Vec<EntryId>,
    /// The static variables, each with the places of its parts.
    pub globals: Vec<(EntryId, Vec<(Fragment, Locator)>)>,
}

#[derive(Debug, Default)]
pub struct SourceFile {
    pub directory: Name,
    pub name: Name,
}

/// Where a function is declared.
#[derive(Debug)]
pub struct FunctionSource {
    /// An index of [`DebugInfo::units`].
    pub unit: u32,
    /// An index of [`DebugInfo::files`].
    pub file: u32,
    pub line: u32,
}

impl DebugInfo {
    /// The table that holds `entry`.
    pub fn table(&self, entry: EntryId) -> &Entries {
        let local = entry.owner.and_then(|owner| self.local_entries[owner.index()].get());
        local.unwrap_or(&self.entries)
    }
}
