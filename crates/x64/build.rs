//! Generates Rust from the instruction table, the selection rules and the assembler's forms.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use sedge_rules::Source;

#[path = "build/forms.rs"]
mod forms;
#[path = "build/opcodes.rs"]
mod opcodes;
#[path = "build/table.rs"]
mod table;

fn main() -> Result<(), Box<dyn Error>> {
    sedge_rules::build(sedge_rules::Kind::Selection, "rules");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut rows = Vec::new();
    println!("cargo::rerun-if-changed=table");
    for Source { name, text } in sedge_rules::read_files("table".as_ref(), "table")? {
        rows.extend(table::parse(&text).map_err(|error| format!("{name}:{error}"))?);
    }
    fs::write(out.join("opcodes.rs"), opcodes::constants(&rows))?;
    fs::write(out.join("rows.rs"), opcodes::tables(&rows))?;
    fs::write(out.join("forms.rs"), forms::table())?;
    Ok(())
}
