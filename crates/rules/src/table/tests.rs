//! What the table reader makes of small tables, and what it refuses.

use super::*;
use crate::Source;

fn read(text: &str) -> Result<Table> {
    let fields = "register r = R\nfield i = I\nmap s = 4:w 8:x\n";
    parse(&[Source { name: "test".into(), text: format!("{fields}{text}") }])
}

#[test]
fn loops_widths_and_maps_make_forms() {
    let text = "for $op $opcode in inc 1,\r\n dec 2 {\n$op | 4 8 | $op<s> {+r}, {{{i}}} | <A0,B0> $opcode@8 | short | r = a | i\n}";
    let table = read(text).unwrap();
    let row = table.rows.last().unwrap();
    let forms: Vec<_> = row.forms.iter().map(|it| (&*it.mnemonic, it.bits, it.size)).collect();
    assert_eq!(forms, [("decw", 0x2a0, 2), ("decx", 0x2b0, 2)]);
    assert_eq!((&*row.forms[0].syntax, &*row.meaning), ("\u{1}, {\u{1}}", "r = a | i"));
    assert_eq!(
        row.operands[..3].iter().flatten().map(|it| it.0).collect::<Vec<_>>(),
        [Role::TiedDef, Role::Use]
    );
}

#[test]
fn the_first_line_replaces_a_common_row_and_later_ones_add_to_it() {
    let table = read("add | - | one {=r} | 1\nadd | - | two {=r} | 2").unwrap();
    assert_eq!(table.rows.iter().find(|row| row.name == "add").unwrap().forms.len(), 2);
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    for text in ["x | - | x {q} | 0", "x | 2 | x<s> | 0", "x | - | x | G", "for $a in 1 {", "x | -"]
    {
        assert!(read(text).unwrap_err().to_string().starts_with("test:4: "), "{text}");
    }
}
