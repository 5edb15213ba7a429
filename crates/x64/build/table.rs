//! Reads the instruction table, whose format `table/README.md` describes.

/// One opcode. An `SSE` line gives two.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub name: String,
    pub mnemonic: String,
    /// The letters of the widths; empty if the width is ignored.
    pub widths: String,
    /// In Intel's order.
    pub operands: Vec<Operand>,
    pub encoding: Encoding,
    /// The names of `Traits`, in lower case.
    pub traits: Vec<String>,
    pub uses: Vec<String>,
    pub defs: Vec<String>,
    pub needs: Vec<String>,
    /// The features that only the 32-byte form needs.
    pub wide_needs: Vec<String>,
    pub meaning: String,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    Def,
    EarlyDef,
    /// Takes two positions: the result, and then the source.
    Tied,
}

/// A size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// The instruction's width, divided by this.
    Fraction(u8),
    Fixed(u8),
}

/// What an operand is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Int(Size),
    Vector(Size),
    Memory,
    /// Memory whose index is a vector of this size.
    Gather(Size),
    Immediate(Size),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub kind: Kind,
    pub role: Role,
    /// The size of the memory that the operand may be.
    pub memory: Option<Size>,
    /// The (first) index in `Inst::regs`, if it has one.
    pub position: Option<u8>,
    /// The letter of its field in the encoding.
    pub field: Option<char>,
}

/// The bytes of an instruction. Pairs hold the choices for the widths `s` and `d`.
#[derive(Clone, Debug, Default)]
pub struct Encoding {
    /// The names of `Form`'s flags.
    pub form: Vec<&'static str>,
    /// As VEX numbers prefixes: none, `66`, `F3`, `F2`.
    pub prefix: [u8; 2],
    /// As VEX numbers maps: none, `0F`, `0F38`, `0F3A`.
    pub map: u8,
    pub opcode: [u8; 2],
    /// The digit in ModRM.reg, or the whole byte.
    pub extension: u8,
    /// The opcode for the accumulator, or for an immediate of one.
    pub short_opcode: u8,
}

impl Row {
    /// Whether `Form` has the flag of this name.
    pub fn has(&self, flag: &str) -> bool {
        self.encoding.form.contains(&flag)
    }
}

/// The rows of one file. An error names the line.
pub fn parse(text: &str) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let line = line.split('#').next().unwrap_or_default().trim();
        if line.is_empty() {
            continue;
        }
        let mut row = parse_row(line).map_err(|error| format!("{number}: {error}"))?;
        let twin = row.has("HAS_TWIN").then(|| vex_twin(&row));
        if twin.is_some() {
            row.widths.retain(|width| width != 'y');
            row.mnemonic.retain(|letter| letter != '~');
        }
        rows.push(row);
        rows.extend(twin);
    }
    Ok(rows)
}

fn parse_row(line: &str) -> Result<Row, String> {
    let mut columns = line.splitn(6, '|').map(str::trim);
    let [name, widths, operands, encoding, properties, meaning] =
        std::array::from_fn(|_| columns.next().unwrap_or_default());
    let widths = widths.trim_matches('-');
    let is_within = |letters: &str| widths.chars().all(|width| letters.contains(width));
    if !["bwlq", "sd", "xy"].into_iter().any(is_within) {
        return Err(format!("bad widths `{widths}`"));
    }
    let stem = name.split('_').next().unwrap_or_default();
    let mut row = Row {
        name: name.into(),
        mnemonic: if is_within("xy") { stem.into() } else { format!("{stem}*") },
        widths: widths.into(),
        operands: parse_operands(operands)?,
        meaning: meaning.into(),
        ..Row::default()
    };
    parse_encoding(&mut row, encoding)?;
    if !widths.is_empty() && is_within("bwlq") {
        row.encoding.form.push("INTEGER");
    }
    for property in properties.split_whitespace() {
        let list = |names: &str| names.split(',').map(String::from).collect::<Vec<_>>();
        match property.split_once('=') {
            Some(("as", mnemonic)) => row.mnemonic = mnemonic.into(),
            Some(("uses", names)) => row.uses = list(names),
            Some(("defs", names)) => row.defs = list(names),
            Some(("needs", names)) => row.needs.extend(list(names)),
            Some(("wide", names)) => row.wide_needs = list(names),
            Some(_) => return Err(format!("unknown property `{property}`")),
            None if property == "unaligned" => row.encoding.form.push("UNALIGNED"),
            None if property == "merges" => row.encoding.form.push("MERGES"),
            None => row.traits.push(property.into()),
        }
    }
    if row.operands.iter().any(|operand| operand.kind == Kind::Memory && operand.role != Role::Use)
    {
        row.traits.push("side_effect".into());
    }
    Ok(row)
}

fn parse_operands(text: &str) -> Result<Vec<Operand>, String> {
    let mut operands = Vec::new();
    let mut next_position = 0;
    for text in text.split(',').map(str::trim).filter(|text| !text.is_empty()) {
        let mut operand = parse_operand(text).ok_or_else(|| format!("bad operand `{text}`"))?;
        if matches!(operand.kind, Kind::Int(_) | Kind::Vector(_) | Kind::Memory) {
            operand.position = Some(next_position);
            next_position += if operand.role == Role::Tied { 2 } else { 1 };
        }
        operands.push(operand);
    }
    if next_position > 4 { Err("more than four operands".into()) } else { Ok(operands) }
}

fn parse_operand(text: &str) -> Option<Operand> {
    let (role, text) = [("=&", Role::EarlyDef), ("=", Role::Def), ("+", Role::Tied)]
        .into_iter()
        .find_map(|(mark, role)| Some((role, text.strip_prefix(mark)?)))
        .unwrap_or((Role::Use, text));
    let (kind, memory) = if text.starts_with('%') {
        (Kind::Text(text.into()), None)
    } else if let Some(size) = text.strip_prefix("vsib") {
        (Kind::Gather(parse_size(size)?), None)
    } else if let Some(size) = text.strip_prefix('i') {
        (Kind::Immediate(parse_size(size)?), None)
    } else if let Some(size) = text.strip_prefix('m') {
        (Kind::Memory, Some(parse_size(size)?))
    } else {
        let (register, memory) = match text.split_once("/m") {
            Some((register, size)) => (register, Some(parse_size(size)?)),
            None => (text, None),
        };
        let (class, size) = register.split_at_checked(1)?;
        let size = memory.filter(|_| size.is_empty()).or_else(|| parse_size(size))?;
        match class {
            "r" => (Kind::Int(size), memory),
            "x" => (Kind::Vector(size), memory),
            _ => return None,
        }
    };
    Some(Operand { kind, role, memory, position: None, field: None })
}

fn parse_size(text: &str) -> Option<Size> {
    Some(match text.strip_prefix(':') {
        _ if text.is_empty() => Size::Fraction(1),
        Some(divisor) => Size::Fraction(divisor.parse().ok()?),
        None => Size::Fixed((text.parse::<u16>().ok()? / 8) as u8),
    })
}

fn parse_encoding(row: &mut Row, text: &str) -> Result<(), String> {
    let encoding = &mut row.encoding;
    if text == "pseudo" {
        encoding.form.push("PSEUDO");
        return Ok(());
    }
    let mut words = text.split_whitespace().peekable();
    let fields = words.next_if(|word| word.chars().all(|letter| "RMVOL".contains(letter)));
    assign_fields(&mut row.operands, fields.unwrap_or_default())?;
    match words.next_if(|word| matches!(*word, "VEX" | "SSE")) {
        Some("VEX") => {
            encoding.form.push("VEX");
            if row.name.starts_with('v') {
                row.needs.push("avx".into());
            }
        }
        Some(_) => encoding.form.push("HAS_TWIN"),
        None => {}
    }
    let prefix = |word: &str| ["NP", "66", "F3", "F2"].iter().position(|&name| name == word);
    if let Some(pair) = words.peek().and_then(|word| parse_pair(word, |half| prefix(half))) {
        encoding.prefix = pair.map(|number| number as u8);
        words.next();
    }
    let maps = ["0F", "0F38", "0F3A"];
    if let Some(map) = words.peek().and_then(|word| maps.iter().position(|name| name == word)) {
        encoding.map = map as u8 + 1;
        words.next();
    }
    let byte = |word: &str| u8::from_str_radix(word, 16).ok().filter(|_| word.len() == 2);
    encoding.opcode = words.next().and_then(|word| parse_pair(word, byte)).ok_or("no opcode")?;
    for word in words {
        let unknown = || format!("unknown encoding word `{word}`");
        let flag = match word {
            "W0" => continue,
            "W1" => "W",
            "W0/W1" => "W_IF_DOUBLE",
            "L1" => "LONG",
            "cc" => "CONDITION",
            "d" => "DIRECTION",
            "s" => "SHORT_IMMEDIATE",
            _ if word.starts_with('/') => {
                encoding.extension = word[1..].parse().map_err(|_| unknown())?;
                continue;
            }
            _ if word.starts_with("acc=") || word.starts_with("one=") => {
                encoding.short_opcode = byte(&word[4..]).ok_or_else(unknown)?;
                if word.starts_with("acc") { "ACCUMULATOR" } else { "BY_ONE" }
            }
            _ => {
                encoding.extension = byte(word).ok_or_else(unknown)?;
                "FIXED_MODRM"
            }
        };
        encoding.form.push(flag);
    }
    Ok(())
}

/// One value for both float widths, or `single/double`.
fn parse_pair<T>(word: &str, parse: impl Fn(&str) -> Option<T>) -> Option<[T; 2]> {
    let (single, double) = word.split_once('/').unwrap_or((word, word));
    Some([parse(single)?, parse(double)?])
}

/// Gives each operand that is encoded its letter. A gather's address may go without one.
fn assign_fields(operands: &mut [Operand], fields: &str) -> Result<(), String> {
    let is_gather = |operand: &Operand| matches!(operand.kind, Kind::Gather(_));
    let gathers = operands.iter().any(is_gather);
    let mut letters = fields.chars().filter(|&letter| !(gathers && letter == 'M'));
    for operand in operands.iter_mut().filter(|operand| operand.position.is_some()) {
        operand.field = Some(letters.next().ok_or("an operand has no field")?);
    }
    letters.next().map_or(Ok(()), |letter| Err(format!("no operand for the field `{letter}`")))
}

/// The VEX form of an `SSE` row, with the same positions.
fn vex_twin(legacy: &Row) -> Row {
    let mut row = legacy.clone();
    row.name.insert(0, 'v');
    row.mnemonic.insert(0, 'v');
    row.needs.push("avx".into());
    row.encoding.form.retain(|&flag| flag != "HAS_TWIN");
    row.encoding.form.push("VEX");
    match legacy.operands.first() {
        Some(tied) if tied.role == Role::Tied => {
            // The result keeps ModRM.reg if it had it, and the source keeps ModRM.rm.
            let (result, source) = if tied.field == Some('R') { ('R', 'V') } else { ('V', 'M') };
            let result = Operand { role: Role::Def, field: Some(result), ..tied.clone() };
            let source =
                Operand { role: Role::Use, field: Some(source), position: Some(1), ..tied.clone() };
            row.operands.splice(..1, [result, source]);
        }
        // The register that gives the rest of the result is chosen after allocation.
        Some(result) if legacy.has("MERGES") => {
            let rest =
                Operand { role: Role::Use, field: Some('V'), position: Some(3), ..result.clone() };
            row.operands.insert(1, rest);
        }
        _ => {}
    }
    row
}
