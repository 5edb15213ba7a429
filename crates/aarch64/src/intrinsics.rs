//! The `llvm.aarch64.*` intrinsics. A few are other operations in disguise. The rest are one
//! instruction each, written as inline assembly whose arrangements come from the operands' types.

use sedge_dag::{AssemblyIntrinsic, Builder, NamedRegister, Op, Type, Value};

use crate::syntax;

/// The processor's number for a rounding mode is one less than C's.
#[rustfmt::skip]
const SYSTEM: &[(&str, &str, &str)] = &[
    ("get.rounding", "mrs ${0:x}, fpcr\n\tadd ${0:w}, ${0:w}, #0x400000\n\tubfx ${0:w}, ${0:w}, #22, #2", "=r"),
    ("set.rounding", "mrs x16, fpcr\n\tsub w17, ${0:w}, #1\n\tbfi x16, x17, #22, #2\n\tmsr fpcr, x16", "r,~{x17}"),
    ("readcyclecounter", "mrs $0, cntvct_el0", "=r"),
    ("readsteadycounter", "mrs $0, cntvct_el0", "=r"),
    ("aarch64.get.fpcr", "mrs $0, fpcr", "=r"),
    ("aarch64.set.fpcr", "msr fpcr, $0", "r"),
    ("aarch64.get.fpsr", "mrs $0, fpsr", "=r"),
    ("aarch64.set.fpsr", "msr fpsr, $0", "r"),
    ("aarch64.hint", "hint #$0", "i"),
    ("aarch64.dmb", "dmb #$0", "i,~{memory}"),
    ("aarch64.dsb", "dsb #$0", "i,~{memory}"),
    ("aarch64.isb", "isb #$0", "i,~{memory}"),
    ("aarch64.clrex", "clrex", "~{memory}"),
    ("aarch64.cls", "cls ${0:w}, ${1:w}", "=r,r"),
    ("aarch64.cls64", "cls $0, $1", "=r,r"),
    ("aarch64.neon.pmull64", "pmull $0.1q, $1.1d, $2.1d", "=w,w,w"),
    ("aarch64.crypto.sha1h", "sha1h ${0:s}, ${1:s}", "=w,w"),
    ("aarch64.crypto.sha1c", "sha1c ${0:q}, ${2:s}, $3.4s", "=w,0,w,w"),
    ("aarch64.crypto.sha1p", "sha1p ${0:q}, ${2:s}, $3.4s", "=w,0,w,w"),
    ("aarch64.crypto.sha1m", "sha1m ${0:q}, ${2:s}, $3.4s", "=w,0,w,w"),
    ("aarch64.crypto.sha256h", "sha256h ${0:q}, ${2:q}, $3.4s", "=w,0,w,w"),
    ("aarch64.crypto.sha256h2", "sha256h2 ${0:q}, ${2:q}, $3.4s", "=w,0,w,w"),
];

/// Instructions whose operands are those of the intrinsic, after its result.
const PLAIN: &str = "addhn addp aesimc aesmc cls fabd facge facgt faddp fcvtas fcvtau fcvtms \
    fcvtmu fcvtns fcvtnu fcvtps fcvtpu fcvtxn fcvtzs fcvtzu fmax fmaxnm fmaxnmp fmaxp fmin fminnm fminnmp \
    fminp fmulx frecpe frecps frsqrte frsqrts pmul pmull raddhn rshrn rsubhn sabd saddlp scvtf shadd \
    shsub smaxp sminp sqabs sqdmulh sqdmull sqneg sqrdmulh sqrshl sqrshrn sqrshrun sqshl sqshrn \
    sqshrun sqxtn sqxtun srhadd srshl sshl subhn uabd uaddlp ucvtf uhadd uhsub umaxp uminp uqrshl uqrshrn \
    uqshl uqshrn uqxtn urecpe urshl ursqrte ushl";

/// Those whose result is also their first operand.
const ACCUMULATING: &str = "aesd aese sdot sha1su0 sha1su1 sha256su0 sha256su1 sli sqrdmlah sqrdmlsh sri suqadd udot usqadd";

/// The intrinsics that are not named for their instructions.
const RENAMED: [(&str, &str); 7] = [
    ("sqdmulls", "sqdmull"),
    ("vcvtfp2fxs", "fcvtzs"),
    ("vcvtfp2fxu", "fcvtzu"),
    ("vcvtfxs2fp", "scvtf"),
    ("vcvtfxu2fp", "ucvtf"),
    ("vsli", "sli"),
    ("vsri", "sri"),
];

/// Lists of registers start here, where nothing is saved for a caller.
const FIRST_OF_LIST: usize = 16;

/// The value of the intrinsic `name`, if the graph has operations for it.
pub(crate) fn restate(b: &mut Builder<'_>, name: &str, ty: Type, all: &[Value]) -> Option<Value> {
    let stem = name.strip_prefix("llvm.aarch64.neon.")?.split('.').next()?;
    let op = match (stem, all) {
        _ if !ty.element().is_int() => return None,
        ("abs", &[a]) if b.ty(a) == ty => return Some(b.unary(Op::Abs, a)),
        ("smull" | "umull", &[x, y]) if b.ty(x) == b.ty(y) && 2 * b.ty(x).bits() == ty.bits() => {
            let extension = if stem == "smull" { Op::SExt } else { Op::ZExt };
            let [x, y] = [x, y].map(|it| b.convert(extension, ty, it));
            return Some(b.binary(Op::Mul, x, y));
        }
        ("smin", _) => Op::SMin,
        ("smax", _) => Op::SMax,
        ("umin", _) => Op::UMin,
        ("umax", _) => Op::UMax,
        ("sqadd", _) => Op::SAddSat,
        ("uqadd", _) => Op::UAddSat,
        ("sqsub", _) => Op::SSubSat,
        ("uqsub", _) => Op::USubSat,
        ("urhadd", _) => Op::UAverage,
        _ => return None,
    };
    let &[x, y] = all else { return None };
    (b.ty(x) == ty && b.ty(y) == ty).then(|| b.binary(op, x, y))
}

/// The system register with this name, or with numbers such as `3:3:13:0:2`. Clang leaves the first
/// as ACLE has it, without the 2 that is always part of it.
pub(crate) fn system_register(name: &str) -> Option<NamedRegister> {
    let name = match name.split(':').collect::<Vec<_>>()[..] {
        [op0, op1, n, m, op2] => format!("s{}_{op1}_c{n}_c{m}_{op2}", op0.parse::<u8>().ok()? | 2),
        _ => name.to_owned(),
    };
    syntax::system_register(&name).map(|_| NamedRegister::Other {
        read: AssemblyIntrinsic::new(format!("mrs ${{0:x}}, {name}"), "=r"),
        write: AssemblyIntrinsic::new(format!("msr {name}, ${{0:x}}"), "r"),
    })
}

/// The assembly for the intrinsic `name`, if it is known and has such types.
pub(crate) fn assembly(
    name: &str,
    results: &[Type],
    operands: &[Type],
) -> Option<AssemblyIntrinsic> {
    let name = name.strip_prefix("llvm.")?;
    if let Some(&(_, template, constraints)) = SYSTEM.iter().find(|row| row.0 == name) {
        return Some(AssemblyIntrinsic::new(template, constraints));
    }
    let words: Vec<&str> = name.strip_prefix("aarch64.")?.split('.').collect();
    match (&words[..], results, operands) {
        (&[sum], _, _) if sum.starts_with("crc32") => {
            let data = if sum.ends_with('x') { 'x' } else { 'w' };
            Some(AssemblyIntrinsic::new(
                format!("{sum} ${{0:w}}, ${{1:w}}, ${{2:{data}}}"),
                "=r,r,r",
            ))
        }
        (&["neon", stem, ..], _, _) if stem.starts_with("ld") || stem.starts_with("st") => {
            access(stem, results, operands)
        }
        (&["neon", stem, ..], &[result], _) if stem.starts_with("tb") => {
            look_up(stem, result, operands)
        }
        (&["neon", stem, "lane" | "laneq", ..], &[result], &[_, source, _])
            if is_among(PLAIN, stem) =>
        {
            let (lanes, lane) = (arrangement(result)?, lane_letter(source)?);
            let template = format!(
                "dup $0.{lanes}, $2.{lane}[$3]\n\t{stem} $0.{lanes}, $1.{lanes}, $0.{lanes}"
            );
            Some(AssemblyIntrinsic::new(template, "=&w,w,w,i"))
        }
        (&["neon", "frecpx", ..], &[result], &[_]) => {
            let lane = lane_letter(result)?;
            Some(AssemblyIntrinsic::new(format!("frecpx ${{0:{lane}}}, ${{1:{lane}}}"), "=w,w"))
        }
        // Its amount comes as a vector, so negative lanes are cleared and the rest shifted by that.
        (&["neon", "sqshlu", ..], &[result], &[_, _]) => {
            let lanes = at_least_two(result)?;
            let template = format!(
                "cmlt $0.{lanes}, $1.{lanes}, #0\n\tbic $0.16b, $1.16b, $0.16b\n\t\
                 uqshl $0.{lanes}, $0.{lanes}, $2.{lanes}"
            );
            Some(AssemblyIntrinsic::new(template, "=&w,w,w"))
        }
        (&["neon", stem, ..], &[result], &[source]) if stem.ends_with('v') => {
            reduction(stem, result, source)
        }
        (&["neon", stem, ..], &[result @ (Type::I32 | Type::I64)], &[source])
            if stem.starts_with("fcvt") && is_among(PLAIN, stem) =>
        {
            let (to, from) = (if result == Type::I32 { 'w' } else { 'x' }, lane_letter(source)?);
            Some(AssemblyIntrinsic::new(format!("{stem} ${{0:{to}}}, ${{1:{from}}}"), "=r,w"))
        }
        (&["neon", "scalar", stem, ..] | &["neon" | "crypto" | "sisd", stem, ..], &[result], _) => {
            let renamed = RENAMED.iter().find(|row| row.0 == stem);
            lanewise(renamed.map_or(stem, |row| row.1), result, operands)
        }
        _ => None,
    }
}

fn is_among(list: &str, mnemonic: &str) -> bool {
    list.split(' ').any(|known| known == mnemonic)
}

fn letter_of(bytes: u32) -> Option<char> {
    "bhsd".chars().nth(bytes.checked_ilog2()? as usize)
}

fn lane_letter(ty: Type) -> Option<char> {
    letter_of(ty.element().bytes())
}

/// How assembly spells the lanes of the vector `ty`, as in `8b`.
fn arrangement(ty: Type) -> Option<String> {
    let letter = lane_letter(ty).filter(|_| matches!(ty.bits(), 64 | 128))?;
    Some(format!("{}{letter}", ty.lanes().max(1)))
}

/// The same, where a scalar or a lone lane is the first of two.
fn at_least_two(ty: Type) -> Option<String> {
    arrangement(if ty.lanes() > 1 { ty } else { ty.element().by(2) })
}

/// An instruction on registers. A last `i32` after a vector is an immediate.
fn lanewise(mnemonic: &str, result: Type, operands: &[Type]) -> Option<AssemblyIntrinsic> {
    let accumulates = is_among(ACCUMULATING, mnemonic);
    if !accumulates && !is_among(PLAIN, mnemonic) {
        return None;
    }
    let is_immediate = |at: usize| {
        at == operands.len() - 1 && operands[at] == Type::I32 && operands[0] != Type::I32
    };
    let lanes = if mnemonic.ends_with("addlp") { arrangement } else { at_least_two };
    let (mut template, mut constraints) =
        (format!("{mnemonic} $0.{}", lanes(result)?), String::from("=w"));
    for (at, &ty) in operands.iter().enumerate() {
        let (text, constraint) = match at {
            0 if accumulates => (String::new(), ",0"),
            _ if is_immediate(at) => (format!(", #${}", at + 1), ",i"),
            _ => (format!(", ${}.{}", at + 1, lanes(ty)?), ",w"),
        };
        template += &text;
        constraints += constraint;
    }
    Some(AssemblyIntrinsic::new(template, constraints))
}

/// An instruction across the lanes of `source`. Two lanes are combined as a pair.
fn reduction(stem: &str, result: Type, source: Type) -> Option<AssemblyIntrinsic> {
    let (sign, name) = stem.strip_suffix('v')?.split_at_checked(1)?;
    let (lanes, lane) = (arrangement(source)?, lane_letter(source)?);
    let (is_pair, bytes) = (source.lanes() == 2, source.element().bytes());
    let template = match (sign, name) {
        ("f", "add") if !is_pair => "faddp $0.4s, $1.4s, $1.4s\n\tfaddp ${0:s}, $0.2s".into(),
        ("f", "add" | "max" | "min" | "maxnm" | "minnm") => {
            format!("f{name}{} ${{0:{lane}}}, $1.{lanes}", if is_pair { 'p' } else { 'v' })
        }
        ("s" | "u", "add" | "addl" | "max" | "min") => {
            let mnemonic = if name == "add" { name.into() } else { format!("{sign}{name}") };
            let bytes = if name == "addl" { 2 * bytes } else { bytes };
            let total = letter_of(bytes)?;
            let combine = match (name, bytes) {
                _ if !is_pair => format!("{mnemonic}v {total}31, $1.{lanes}"),
                ("addl", _) => format!("{mnemonic}p v31.1d, $1.2s"),
                _ => format!("{mnemonic}p v31.{lanes}, $1.{lanes}, $1.{lanes}"),
            };
            let extension = if bytes < 4 { sign } else { "u" };
            let to = if bytes == 8 { 'x' } else { 'w' };
            let template = format!("{combine}\n\t{extension}mov ${{0:{to}}}, v31.{total}[0]");
            return result.is_int().then(|| AssemblyIntrinsic::new(template, "=r,w,~{v31}"));
        }
        _ => return None,
    };
    Some(AssemblyIntrinsic::new(template, "=w,w"))
}

/// A list of `count` registers, each followed by `suffix`.
fn list(count: usize, suffix: &str) -> String {
    let names: Vec<_> = (0..count).map(|at| format!("v{}.{suffix}", FIRST_OF_LIST + at)).collect();
    format!("{{ {} }}", names.join(", "))
}

/// The constraints that put `count` operands in that list.
fn in_list(count: usize, prefix: &str) -> String {
    (0..count).map(|at| format!("{prefix}{{v{}}},", FIRST_OF_LIST + at)).collect()
}

/// `tbl1` to `tbx4`.
fn look_up(stem: &str, result: Type, operands: &[Type]) -> Option<AssemblyIntrinsic> {
    let (mnemonic, lanes) = (stem.get(..3)?, arrangement(result)?);
    let kept = if mnemonic == "tbx" { "0," } else { "" };
    let (count, indices) =
        (stem[3..].parse().ok().filter(|it| (1..=4).contains(it))?, operands.len());
    let (table, places) = match count {
        1 => (format!("{{ ${}.16b }}", indices.checked_sub(1)?), "w,".into()),
        _ => (list(count, "16b"), in_list(count, "")),
    };
    let template = format!("{mnemonic} $0.{lanes}, {table}, ${indices}.{lanes}");
    Some(AssemblyIntrinsic::new(template, format!("=w,{kept}{places}w")))
}

/// A load or store of several registers: `ld1x2`, `st3`, `ld4r`, `st2lane` and their like.
fn access(stem: &str, results: &[Type], operands: &[Type]) -> Option<AssemblyIntrinsic> {
    let (mnemonic, kind) = stem.split_at_checked(3)?;
    let stored = operands.iter().take_while(|ty| ty.is_vector()).count();
    let (ty, count) = (*results.first().or(operands.first())?, results.len().max(stored));
    let address = (results.len() + operands.len()).checked_sub(1)?;
    // Single lanes have nothing to interleave.
    let whole = if ty.lanes() == 1 { format!("{}1", mnemonic.get(..2)?) } else { mnemonic.into() };
    let instruction = match kind {
        "" | "x2" | "x3" | "x4" => format!("{whole} {}", list(count, &arrangement(ty)?)),
        "r" => format!("{stem} {}", list(count, &arrangement(ty)?)),
        "lane" => format!(
            "{mnemonic} {}[${}]",
            list(count, &lane_letter(ty)?.to_string()),
            address.checked_sub(1)?
        ),
        _ => return None,
    };
    let (outputs, inputs) = (in_list(results.len(), "="), in_list(stored, ""));
    let lane = if kind == "lane" { "i," } else { "" };
    let constraints = format!("{outputs}{inputs}{lane}r,~{{memory}}");
    Some(AssemblyIntrinsic::new(format!("{instruction}, [${address}]"), constraints))
}
