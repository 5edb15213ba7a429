//! Generates Rust from the instruction table, the selection rules and the assembler's forms.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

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
    for path in files_in("table", "table")? {
        let text = fs::read_to_string(&path)?;
        rows.extend(table::parse(&text).map_err(|error| format!("{}:{error}", path.display()))?);
    }
    fs::write(out.join("opcodes.rs"), opcodes::constants(&rows))?;
    fs::write(out.join("rows.rs"), opcodes::tables(&rows))?;
    fs::write(out.join("forms.rs"), forms::table())?;
    Ok(())
}

/// The files in a folder that have this extension, in order of name.
fn files_in(folder: impl AsRef<Path>, extension: &str) -> std::io::Result<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed={}", folder.as_ref().display());
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}
