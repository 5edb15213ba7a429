//! Generates Rust from the instruction table and the selection rules.

fn main() {
    sedge_rules::table::build("table");
    sedge_rules::build(sedge_rules::Kind::Selection, "rules");
}
