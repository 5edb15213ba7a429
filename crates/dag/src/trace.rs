//! Following one function through the compiler, for a person to look at.
//!
//! While a module is traced, it has no debug information. The [`SourceLocation::line`] of each node
//! of the traced function is instead its *origin*: a number, never zero, by which the front end knows
//! the part of the input that it came from.

use std::fmt::{self, Formatter};
use std::sync::{Mutex, PoisonError};

use crate::{Builder, Graph, Location, SourceLocation, Symbol};

/// What separates a line of a dump from its location, when `{:#}` asks for that.
pub const LOCATION_MARK: &str = "\t@";

#[derive(Debug)]
pub struct Trace {
    pub function: Symbol,
    /// The rules that have fired and that nobody has yet taken, with the origins of their nodes.
    rules: Mutex<Vec<(u32, &'static str)>>,
}

impl Trace {
    pub fn new(function: Symbol) -> Self {
        Self { function, rules: Mutex::default() }
    }

    #[cold]
    pub fn note_rule(&self, graph: &Graph, location: Location, rule: &'static str) {
        let mut rules = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        rules.push((graph.place(location).line, rule));
    }

    pub fn take_rules(&self) -> Vec<(u32, &'static str)> {
        std::mem::take(&mut self.rules.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Ends a line of a dump with `location`, if the format asks for it.
pub fn mark(f: &mut Formatter<'_>, location: Location) -> fmt::Result {
    if f.alternate() { write!(f, "{LOCATION_MARK}{}", location.0) } else { Ok(()) }
}

impl Builder<'_> {
    /// Gives the nodes to come this origin.
    #[cold]
    pub fn set_origin(&mut self, origin: u32) {
        self.graph
            .source_locations
            .push(SourceLocation { line: origin, ..SourceLocation::default() });
        self.location = Location(self.graph.source_locations.len() as u32);
    }

    #[inline(always)]
    pub(crate) fn note_rule(&self, rule: &'static str) {
        if let Some(trace) = &self.module.trace {
            trace.note_rule(self.graph, self.location, rule);
        }
    }
}
