//! Compiles the rewrite rules.

fn main() {
    sedge_rules::build(sedge_rules::Kind::Rewrite, "rules");
}
