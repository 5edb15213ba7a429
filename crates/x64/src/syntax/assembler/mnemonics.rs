//! What a mnemonic may mean in the terms of Intel's manuals: AT&T's suffixes and names, aliases,
//! and operands that may be left out or added.

use iced_x86::Register;
use sedge_asm::parse::Value;

use super::operands::{Memory, Operand, Operands};
use crate::Condition;

/// One way to understand an instruction.
#[derive(Clone, Debug)]
pub(super) struct Reading<'a> {
    pub mnemonic: String,
    pub operands: Operands<'a>,
    /// The operand size that a suffix states.
    pub size: Option<usize>,
    /// Whether it is a far jump or call.
    pub is_far: bool,
    /// Whether its immediate or address must take eight bytes.
    pub is_absolute: bool,
}

/// Other names for instructions.
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("cbtw", "cbw"), ("cwtl", "cwde"), ("cltq", "cdqe"), ("cwtd", "cwd"), ("cltd", "cdq"), ("cqto", "cqo"),
    ("sal", "shl"), ("movabs", "mov"), ("lcall", "call"), ("ljmp", "jmp"), ("lret", "retf"), ("retn", "ret"),
    ("retfq", "retf"), ("pushf", "pushfq"), ("popf", "popfq"), ("iret", "iretd"), ("iretl", "iretd"),
    ("xlat", "xlatb"), ("ud2a", "ud2"), ("ud2b", "ud1"), ("icebp", "int1"), ("fwait", "wait"),
    ("fcompi", "fcomip"), ("fucompi", "fucomip"), ("fcmovz", "fcmove"), ("fcmovnz", "fcmovne"),
    ("fcmova", "fcmovnbe"), ("fcmovae", "fcmovnb"), ("fcmovna", "fcmovbe"), ("fcmovnae", "fcmovb"),
    ("fxsaveq", "fxsave64"), ("fxrstorq", "fxrstor64"), ("xsaveq", "xsave64"), ("xrstorq", "xrstor64"),
    ("xsaveoptq", "xsaveopt64"), ("pcmpestriq", "pcmpestri64"), ("pcmpestrmq", "pcmpestrm64"),
    ("vpcmpestriq", "vpcmpestri64"), ("vpcmpestrmq", "vpcmpestrm64"),
];

/// The names of the predicates of float comparisons, by number.
const FLOAT_PREDICATES: &str = "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true \
    eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq \
    gt_oq true_us";

/// Mnemonics that spell out an immediate: the start, the spellings by number, and the endings.
const SPELLED_IMMEDIATES: &[(&str, &str, &[&str])] = &[
    ("cmp", "eq lt le unord neq nlt nle ord", &["ps", "pd", "ss", "sd"]),
    ("vcmp", FLOAT_PREDICATES, &["ps", "pd", "ss", "sd", "ph", "sh"]),
    ("vpcmp", "eq lt le false neq nlt nle true", &["ub", "uw", "ud", "uq", "b", "w", "d", "q"]),
];

/// The readings of an instruction, likeliest first.
pub(super) fn readings<'a>(name: &str, operands: Operands<'a>, is_intel: bool) -> Vec<Reading<'a>> {
    let whole =
        Reading { mnemonic: name.into(), operands, size: None, is_far: false, is_absolute: false };
    let mut spellings = vec![whole.clone()];
    spellings.extend(with_spelled_immediate(&whole));
    if !is_intel {
        spellings.extend(as_extension(&whole));
        spellings.extend(without_memory_suffix(&whole));
        spellings.extend(without_size_suffix(&whole));
    }
    let mut readings = Vec::new();
    for mut reading in spellings {
        reading.rename(name);
        reading.fill_in_operands();
        if !is_intel {
            reading.undo_reversal();
        }
        let others = reading.alternatives();
        readings.push(reading);
        readings.extend(others);
    }
    readings
}

/// `cmpltps` as `cmpps` with an immediate, and the like.
fn with_spelled_immediate<'a>(whole: &Reading<'a>) -> Option<Reading<'a>> {
    let name = whole.mnemonic.as_str();
    let comparison = SPELLED_IMMEDIATES.iter().find_map(|&(start, spellings, endings)| {
        endings.iter().find_map(|ending| {
            let middle = name.strip_prefix(start)?.strip_suffix(ending)?;
            let number = spellings.split(' ').position(|spelling| spelling == middle)?;
            Some((format!("{start}{ending}"), number))
        })
    });
    let (mnemonic, number) = comparison.or_else(|| {
        let (start, halves) = name.strip_suffix("dq")?.split_once("pclmul")?;
        let index = ["lqlq", "hqlq", "lqhq", "hqhq"].iter().position(|&known| known == halves)?;
        Some((format!("{start}pclmulqdq"), [0, 1, 0x10, 0x11][index]))
    })?;
    let mut reading = whole.named(&mnemonic);
    reading.operands.list.push(Operand::Immediate(Value::number(number as i64)));
    Some(reading)
}

fn suffix_size(letter: u8) -> Option<usize> {
    b"bwlq".iter().position(|&known| known == letter).map(|log2| 1 << log2)
}

/// `movzbl` and the like, which state the source's size and perhaps the result's.
fn as_extension<'a>(whole: &Reading<'a>) -> Option<Reading<'a>> {
    let (stem, sizes) = whole.mnemonic.split_at_checked(4)?;
    let (source, result) = match *sizes.trim_start_matches('x').as_bytes() {
        _ if !matches!(stem, "movz" | "movs") => return None,
        [source] => (source, None),
        [source, result] => (source, Some(suffix_size(result)?)),
        _ => return None,
    };
    let reading = whole.named(&format!("{stem}x")).with_memory_size(suffix_size(source)?);
    Some(Reading { size: result, ..reading })
}

/// The suffixes that give only the size of memory: those of x87, and of vectors that narrow.
fn without_memory_suffix<'a>(whole: &Reading<'a>) -> Option<Reading<'a>> {
    let suffixes: &[(&str, usize)] = match whole.mnemonic.as_bytes() {
        [b'f', b'i', ..] => &[("ll", 8), ("q", 8), ("l", 4), ("s", 2)],
        [b'f', ..] => &[("s", 4), ("l", 8), ("t", 10)],
        [b'v', ..] => &[("x", 16), ("y", 32), ("z", 64)],
        _ => return None,
    };
    suffixes.iter().find_map(|&(suffix, size)| {
        let stem = whole.mnemonic.strip_suffix(suffix)?;
        // In `fimull`, one `l` is the mnemonic's.
        (stem != "fimu").then(|| whole.named(stem).with_memory_size(size))
    })
}

fn without_size_suffix<'a>(whole: &Reading<'a>) -> Option<Reading<'a>> {
    let (stem, suffix) = whole.mnemonic.split_at_checked(whole.mnemonic.len() - 1)?;
    let size = Some(suffix_size(suffix.as_bytes()[0])?);
    Some(Reading { size, ..whole.named(stem) })
}

impl<'a> Reading<'a> {
    fn named(&self, mnemonic: &str) -> Self {
        Self { mnemonic: mnemonic.into(), ..self.clone() }
    }

    fn with_list(&self, list: &[Operand<'a>]) -> Self {
        let mut reading = self.clone();
        reading.operands.list = list.into();
        reading
    }

    fn with_memory_size(mut self, size: usize) -> Self {
        for operand in &mut self.operands.list {
            if let Operand::Memory(memory) = operand {
                memory.size = Some(size);
            }
        }
        self
    }

    /// Replaces an alias by the manuals' name. `written` is the mnemonic in the source.
    fn rename(&mut self, written: &str) {
        let name = self.mnemonic.as_str();
        let far_size = self.operands.memory().and_then(|memory| memory.size);
        self.is_far = matches!(name, "lcall" | "ljmp") || matches!(far_size, Some(6 | 10));
        self.is_absolute = name == "movabs";
        if written == "retfq" {
            self.size = Some(8);
        }
        let conditional = ["set", "cmov"].into_iter().find_map(|stem| {
            let condition = Condition::from_suffix(name.strip_prefix(stem)?)?;
            Some(format!("{stem}{}", condition.suffix()))
        });
        let conditional = conditional.or_else(|| {
            let condition =
                Condition::from_suffix(name.strip_prefix("cmp")?.strip_suffix("xadd")?)?;
            let suffix =
                "o no b nb z nz be nbe s ns p np l nl le nle".split(' ').nth(condition as usize)?;
            Some(format!("cmp{suffix}xadd"))
        });
        // The manuals' `pushf`, `popf` and `iret` are the forms for 16 bits.
        let is_narrow = self.size == Some(2) && matches!(name, "pushf" | "popf" | "iret");
        let alias = ALIASES.iter().find(|(alias, _)| *alias == name && !is_narrow);
        if let Some(renamed) = conditional.or(alias.map(|&(_, real)| real.into())) {
            self.mnemonic = renamed;
        }
    }

    /// Adds the operands that assemblers let one leave out, and drops those that are implicit.
    fn fill_in_operands(&mut self) {
        use Operand::{Immediate, Register as Reg};
        let (top, second) = (Reg(Register::ST0), Reg(Register::ST1));
        let name = self.mnemonic.as_str();
        let is_arithmetic = is_x87_arithmetic(name);
        let list = &mut self.operands.list;
        for operand in list.iter_mut().filter(|_| matches!(name, "in" | "out")) {
            if let Operand::Memory(Memory { base: Register::DX, .. }) = operand {
                *operand = Reg(Register::DX);
            }
        }
        *list = match (name, &list[..]) {
            ("shl" | "shr" | "sar" | "rol" | "ror" | "rcl" | "rcr", &[value]) => {
                vec![value, Immediate(Value::number(1))]
            }
            ("shld" | "shrd", &[value, fill]) => vec![value, fill, Reg(Register::CL)],
            ("imul", &[result, factor @ Immediate(_)]) => vec![result, result, factor],
            (
                "div" | "idiv",
                &[Reg(Register::AL | Register::AX | Register::EAX | Register::RAX), by],
            ) => vec![by],
            (
                "blendvps" | "blendvpd" | "pblendvb" | "sha256rnds2",
                &[a, b, Reg(Register::XMM0)],
            ) => {
                vec![a, b]
            }
            (
                "monitor" | "monitorx" | "mwait" | "mwaitx" | "clzero" | "invlpga" | "vmrun"
                | "vmload" | "vmsave" | "skinit" | "pvalidate" | "invlpgb",
                _,
            ) => Vec::new(),
            ("fnstsw" | "fstsw", []) => vec![Reg(Register::AX)],
            (_, []) if is_arithmetic => {
                self.mnemonic = format!("{}p", name.trim_end_matches('p'));
                vec![second, top]
            }
            (_, &[other @ Reg(_)]) if is_arithmetic && name.ends_with('p') => vec![other, top],
            (_, &[Reg(Register::ST0), other]) if is_arithmetic && name.ends_with('p') => {
                vec![other, top]
            }
            (
                "fxch" | "fcom" | "fcomp" | "fucom" | "fucomp" | "fcomi" | "fcomip" | "fucomi"
                | "fucomip",
                [],
            ) => vec![top, second],
            ("int", &[Immediate(vector)]) if vector.as_constant() == Some(3) => {
                self.mnemonic = "int3".into();
                Vec::new()
            }
            _ => return,
        };
    }

    /// Where an x87 difference or quotient goes to another register than the top, AT&T syntax has
    /// always had the names of the plain and the reversed forms exchanged.
    fn undo_reversal(&mut self) {
        let [Operand::Register(result), _] = self.operands.list[..] else { return };
        let Some((stem @ ("fsub" | "fdiv"), rest)) = self.mnemonic.split_at_checked(4) else {
            return;
        };
        if result != Register::ST0 || rest.ends_with('p') {
            self.mnemonic = match rest.strip_prefix('r') {
                Some(rest) => format!("{stem}{rest}"),
                None => format!("{stem}r{rest}"),
            };
        }
    }

    /// What to try if this reading fits no form.
    fn alternatives(&self) -> Option<Self> {
        Some(match (self.mnemonic.as_str(), &self.operands.list[..]) {
            ("test" | "xchg", &[a, b]) => self.with_list(&[b, a]),
            ("movd", _) => self.named("movq"),
            ("vmovd", _) => self.named("vmovq"),
            ("movsx", _) => self.named("movsxd"),
            (_, &[other @ Operand::Register(register)]) if register.is_st() => {
                self.with_list(&[Operand::Register(Register::ST0), other])
            }
            _ => return None,
        })
    }
}

/// Whether `name` is `fadd`, `fsubr`, `fdivp` or the like.
fn is_x87_arithmetic(name: &str) -> bool {
    let stem = name.strip_suffix('p').unwrap_or(name);
    matches!(stem, "fadd" | "fmul" | "fsub" | "fsubr" | "fdiv" | "fdivr")
}
