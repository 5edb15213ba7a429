//! Writes the rows of the instruction table as Rust: opcodes, `InstInfo`s and `Row`s.

use crate::table::{Kind, Operand, Role, Row, Size};

/// The body of the module `op`.
pub fn constants(rows: &[Row]) -> String {
    let constant = |(row, number): (&Row, usize)| {
        let (name, meaning) = (row.name.to_uppercase(), &row.meaning);
        let summary = if meaning.is_empty() { &row.mnemonic } else { meaning };
        format!("/// `{summary}`\npub const {name}: Opcode = own({number});\n")
    };
    rows.iter().zip(0..).map(constant).collect()
}

/// The statics `INFOS` and `ROWS`.
pub fn tables(rows: &[Row]) -> String {
    let count = format!("InstInfo::SHARED.len() + {}", rows.len());
    let infos: String = rows.iter().map(info).collect();
    let rows: String = rows.iter().map(row).collect();
    format!(
        "pub(crate) static INFOS: [InstInfo; {count}] = join(&InstInfo::SHARED, &[\n{infos}]);\n\
         pub(crate) static ROWS: [Row; {count}] = join(&SHARED_ROWS, &[\n{rows}]);\n"
    )
}

/// The union of named flags, as a constant expression.
fn flags<T: AsRef<str>>(set: &str, names: &[T]) -> String {
    let member = |name: &T| name.as_ref().to_uppercase().replace(['.', '-'], "_");
    let unions: String = names.iter().map(|n| format!(".union({set}::{})", member(n))).collect();
    format!("{set}::empty(){unions}")
}

fn registers(names: &[String]) -> String {
    let names: Vec<_> = names.iter().map(|name| format!("reg::{}", name.to_uppercase())).collect();
    format!("RegSet::of(&[{}])", names.join(", "))
}

fn info(row: &Row) -> String {
    let mut roles = ["Role::Use"; 6];
    for operand in &row.operands {
        let Some(position) = operand.position else { continue };
        roles[usize::from(position)] = match operand.role {
            Role::Use => "Role::Use",
            Role::Def => "Role::Def",
            Role::EarlyDef => "Role::EarlyDef",
            Role::Tied => "Role::TiedDef",
        };
    }
    format!(
        "InstInfo::new({:?}, [{}], {}, {}, {}),\n",
        row.name,
        roles.join(", "),
        flags("Traits", &row.traits),
        registers(&row.uses),
        registers(&row.defs),
    )
}

fn operand(operand: &Operand) -> String {
    let kind = match &operand.kind {
        Kind::Int(size) => format!("Int(Size::{size:?})"),
        Kind::Vector(size) => format!("Vector(Size::{size:?})"),
        Kind::Memory => "Memory".into(),
        Kind::Gather(size) => format!("Gather(Size::{size:?})"),
        Kind::Immediate(size) => format!("Immediate(Size::{size:?})"),
        Kind::Text(text) => format!("Text({text:?})"),
    };
    let memory = operand.memory.map_or("None".into(), |size| format!("Some(Size::{size:?})"));
    let position = operand.position.unwrap_or(0);
    format!("Operand {{ kind: Kind::{kind}, memory: {memory}, position: {position} }}, ")
}

/// The positions of the integer registers of this size, as a mask.
fn int_positions(row: &Row, size: Size) -> u8 {
    let sized = row.operands.iter().filter(|operand| operand.kind == Kind::Int(size));
    sized.filter_map(|operand| operand.position).map(|position| 1 << position).sum()
}

fn row(row: &Row) -> String {
    let field = |letter: char| {
        let operand = row.operands.iter().find(|operand| operand.field == Some(letter));
        operand.and_then(|operand| operand.position).map_or("UNUSED".into(), |p| p.to_string())
    };
    let width = |letter: char| match letter {
        'b' => 1,
        'w' => 2,
        'l' | 's' => 4,
        'q' | 'd' => 8,
        'x' => 16,
        _ => 32,
    };
    let mut form = row.encoding.form.clone();
    let mut immediate = "None".into();
    for operand in &row.operands {
        match operand.kind {
            Kind::Immediate(size) => immediate = format!("Some(Size::{size:?})"),
            Kind::Gather(_) => form.push("GATHER"),
            Kind::Memory => form.push("MEMORY_ONLY"),
            _ => {}
        }
    }
    let encoding = &row.encoding;
    let is_unusual = ["PSEUDO", "VEX", "HAS_TWIN", "FIXED_MODRM"].iter().any(|flag| row.has(flag))
        || int_positions(row, Size::Fixed(1)) != 0;
    if !is_unusual && encoding.prefix == [0; 2] && encoding.map <= 1 {
        form.push("PLAIN");
    }
    format!(
        "Row {{ mnemonic: {:?}, operands: &[{}], widths: {}, needs: {}, wide_needs: {}, \
         form: {}, prefix: {:?}, map: {}, opcode: {:?}, extension: {}, short_opcode: {}, \
         reg: {}, rm: {}, vvvv: {}, in_opcode: {}, in_immediate: {}, immediate: {immediate}, \
         byte_registers: [{}, {}] }},\n",
        row.mnemonic,
        row.operands.iter().map(operand).collect::<String>(),
        row.widths.chars().map(width).sum::<u8>(),
        flags("Features", &row.needs),
        flags("Features", &row.wide_needs),
        flags("Form", &form),
        encoding.prefix,
        encoding.map,
        encoding.opcode,
        encoding.extension,
        encoding.short_opcode,
        field('R'),
        field('M'),
        field('V'),
        field('O'),
        field('L'),
        int_positions(row, Size::Fixed(1)),
        int_positions(row, Size::Fixed(1)) | int_positions(row, Size::Fraction(1)),
    )
}
