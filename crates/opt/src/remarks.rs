//! What the passes tell the user of their choices, a line for each, as compilers write warnings.

use std::cell::RefCell;
use std::fmt::Write;

use sedge_dag::{Graph, Module, Symbol, Value};

/// The remarks of one thread that are yet to be shown.
#[derive(Default)]
pub struct Remarks(RefCell<String>);

impl Remarks {
    pub fn take(&mut self) -> String {
        self.0.take()
    }

    #[cold]
    pub(crate) fn add(
        &self,
        module: &Module,
        function: Symbol,
        graph: &Graph,
        at: Value,
        text: &str,
    ) {
        let lossy = String::from_utf8_lossy;
        let location = graph.place(graph.location(at));
        let place = match &module.debug {
            Some(debug) if location.line != 0 => {
                let file = lossy(&debug.files[location.file as usize].name);
                format!("{file}:{}:{}", location.line, location.column)
            }
            _ => lossy(&module.source_name).into_owned(),
        };
        let (name, colon) =
            (lossy(&module.symbols[function].name), if place.is_empty() { "" } else { ": " });
        // Writing to a string cannot fail.
        let _ = writeln!(self.0.borrow_mut(), "{place}{colon}remark: in `{name}`: {text}");
    }
}
