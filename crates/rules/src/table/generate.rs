//! Writing a table as the statics that `sedge_codegen::risc` runs.
//!
//! Forms hold indices and no pointers, so that a program need not relocate them when it starts.

use super::{FieldKind, Form, MAX_FIELDS, Role, Row, Table};

/// How many opcodes all targets share.
const SHARED_OPCODES: usize = 7;

/// The Rust for `table`: the module `op`, `COMMON` and `TABLE`.
pub fn generate(table: &Table) -> String {
    let (mut opcodes, mut infos, mut rows) = (String::new(), String::new(), String::new());
    let mut forms: Vec<(usize, &Form)> = Vec::new();
    for shared in 0..SHARED_OPCODES {
        infos += &format!("InstInfo::SHARED[{shared}],\n");
        rows += "Row { forms: [0, 0], takes_zero: 0, gives_vector: false },\n";
    }
    for (row, opcode) in table.rows.iter().zip(SHARED_OPCODES..) {
        opcodes += &format!("pub const {}: Opcode = Opcode({opcode});\n", row.name.to_uppercase());
        infos += &info(row);
        let first = forms.len();
        forms.extend(row.forms.iter().map(|form| (opcode, form)));
        let takes_zero = |at: &usize| row.operands[*at] == Some((Role::Use, FieldKind::Register));
        rows += &format!(
            "Row {{ forms: [{first}, {}], takes_zero: {}, gives_vector: {} }},\n",
            forms.len(),
            (0..row.operands.len()).filter(takes_zero).map(|at| 1 << at).sum::<u8>(),
            matches!(row.operands[0], Some((_, FieldKind::Vector))),
        );
    }
    forms.extend(table.unnamed.iter().map(|form| (0, form)));
    let mut by_mnemonic: Vec<usize> = (0..forms.len()).collect();
    // What is written as it is comes before what is expanded.
    by_mnemonic.sort_by_key(|&index| (&forms[index].1.mnemonic, forms[index].1.size == 0));
    let mut text = String::new();
    let forms: String = forms.iter().map(|&(opcode, it)| form(it, opcode, &mut text)).collect();
    let fields: String = table.fields.iter().map(|field| format!("{},\n", field.rust)).collect();
    let common: String =
        table.common.iter().map(|name| format!("{name}: op::{},\n", name.to_uppercase())).collect();
    format!(
        "// Generated from table files.\n\n\
         const _: () = assert!(InstInfo::SHARED.len() == {SHARED_OPCODES});\n\
         /// The opcodes.\npub mod op {{\nuse sedge_codegen::mir::Opcode;\n{opcodes}}}\n\
         pub const COMMON: Common = Common {{\n{common}}};\n\
         pub static TABLE: Table<Field> = Table {{\ninfos: &[\n{infos}],\nrows: &[\n{rows}],\n\
         forms: &[\n{forms}],\nfields: &[\n{fields}],\nby_mnemonic: &{by_mnemonic:?},\n\
         text: {text:?},\n}};\n"
    )
}

fn info(row: &Row) -> String {
    let roles = row.operands.map(|it| format!("Role::{:?}", it.map_or(Role::Use, |it| it.0)));
    let set = |names: &[String]| {
        format!(
            "RegSet::of(&[{}])",
            names.iter().map(|it| format!("reg::{it},")).collect::<String>()
        )
    };
    let traits: String = row.traits.iter().map(|name| format!(".union(Traits::{name})")).collect();
    let (name, roles, uses, defs) = (&row.name, roles.join(", "), set(&row.uses), set(&row.defs));
    format!("InstInfo::new({name:?}, [{roles}], Traits::empty(){traits}, {uses}, {defs}),\n")
}

/// The record of `form`, whose mnemonic and syntax are added to `text`.
fn form(form: &Form, opcode: usize, text: &mut String) -> String {
    let Form { width, mnemonic, syntax, bits, size, .. } = form;
    let start = text.len();
    text.push_str(mnemonic);
    text.push_str(syntax);
    let mut fields: Vec<[usize; 2]> = form.fields.iter().map(|&pair| pair.into()).collect();
    fields.resize(MAX_FIELDS, [0, 0]);
    let needs: String = form.needs.iter().map(|it| format!(".union(Features::{it})")).collect();
    format!(
        "Form {{ bits: {bits:#x}, needs: Features::empty(){needs}.bits(), text: {start}, \
         lengths: [{}, {}], opcode: {opcode}, width: {width}, size: {size}, count: {}, \
         fields: {fields:?} }},\n",
        mnemonic.len(),
        syntax.len(),
        form.fields.len(),
    )
}
