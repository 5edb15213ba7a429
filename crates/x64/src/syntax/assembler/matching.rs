//! Finds the forms of an instruction that take its operands, and writes the shortest.

use iced_x86::{
    Code, ConstantOffsets, Encoder, EncodingKind, Instruction, MemorySize,
    OpCodeOperandKind as Kind, OpKind, Register,
};
use sedge_asm::parse::Value;
use sedge_asm::{Buffer, Expression, Formula, Output, Relocation, Result, Target};

use super::catalogue::{self, Form};
use super::fail;
use super::mnemonics::Reading;
use super::operands::{Memory, Operand, general_size};
use crate::architecture::{ARCHITECTURE, relocations};
use crate::encode::sign_extend;
use crate::syntax::OFFSET_TABLE;

/// A form that fits, and its bytes.
struct Match {
    form: &'static Form,
    instruction: Instruction,
    bytes: Vec<u8>,
    offsets: ConstantOffsets,
}

/// Writes the first of `readings` that some form fits. `written` is the mnemonic in the source.
pub(super) fn assemble(written: &str, readings: &[Reading], out: &mut Buffer) -> Result<()> {
    for reading in readings {
        let forms = catalogue::forms(&reading.mnemonic).iter();
        let mut matches: Vec<Match> = forms.filter_map(|form| try_form(form, reading)).collect();
        choose_size(&mut matches, reading)?;
        if let Some(best) = matches.into_iter().min_by_key(|found| cost(found, reading)) {
            return write(best, reading, out);
        }
    }
    if readings.iter().all(|reading| catalogue::forms(&reading.mnemonic).is_empty()) {
        fail!("unknown instruction `{written}`");
    }
    fail!("`{written}` does not take such operands")
}

/// As in other assemblers, EVEX is the last resort, except where its form came first.
fn cost(found: &Match, reading: &Reading) -> (bool, usize) {
    let is_evex_older = ["vpdpbusd", "vpdpwssd", "vpmadd52", "vcvtneps2bf16"]
        .iter()
        .any(|stem| reading.mnemonic.starts_with(stem));
    ((found.form.encoding == EncodingKind::EVEX) != is_evex_older, found.bytes.len())
}

/// Keeps the matches of the size that is meant, where the operands leave several.
fn choose_size(matches: &mut Vec<Match>, reading: &Reading) -> Result<()> {
    let memory_size = |found: &Match| found.form.memory_size.size();
    let is_undecided = |matches: &[Match]| {
        reading.operands.memory().is_some()
            && matches.iter().any(|found| memory_size(found) != memory_size(&matches[0]))
    };
    let usual = match reading.mnemonic.as_str() {
        "push" | "pop" | "call" | "jmp" if !reading.is_far => Some(8),
        "call" | "jmp" => Some(reading.size.unwrap_or(4) + 2),
        "nop" | "bt" | "bts" | "btr" | "btc" => Some(4),
        "fldenv" | "fstenv" | "fnstenv" => Some(28),
        "frstor" | "fsave" | "fnsave" => Some(108),
        _ => None,
    };
    if is_undecided(matches) {
        let meant = if reading.is_far { usual } else { reading.size.or(usual) };
        matches.retain(|found| Some(memory_size(found)) == meant);
        if matches.is_empty() {
            fail!("the size of the memory operand is ambiguous");
        }
    }
    // Nothing but a suffix or an operand asks for 16 bits.
    if reading.size != Some(2) && matches.iter().any(|found| found.form.operand_size != 16) {
        matches.retain(|found| found.form.operand_size != 16);
    }
    Ok(())
}

fn try_form(form: &'static Form, reading: &Reading) -> Option<Match> {
    let operands = &reading.operands;
    if !suits(form, reading) {
        return None;
    }
    let mut instruction = Instruction::default();
    instruction.set_code(form.code);
    let mut given = operands.list.iter();
    for (&kind, position) in form.kinds().iter().zip(0..) {
        match kind {
            Kind::seg_rDI => instruction.set_op_kind(position, OpKind::MemorySegRDI),
            Kind::seg_rBX_al => {
                instruction.set_op_kind(position, OpKind::Memory);
                instruction.set_memory_base(Register::RBX);
                instruction.set_memory_index(Register::AL);
                match given.next() {
                    Some(Operand::Memory(table)) if table.base == Register::RBX => {
                        instruction.set_segment_prefix(table.segment);
                    }
                    Some(_) => return None,
                    None => {}
                }
            }
            _ => set_operand(&mut instruction, position, kind, given.next()?, reading)?,
        }
    }
    if given.next().is_some() {
        return None;
    }
    instruction.set_op_mask(operands.mask);
    instruction.set_zeroing_masking(operands.is_zeroing);
    instruction.set_is_broadcast(operands.broadcast.is_some());
    instruction.set_rounding_control(operands.rounding);
    instruction.set_suppress_all_exceptions(operands.suppresses_exceptions);
    let mut encoder = Encoder::new(64);
    encoder.encode(&instruction, 0).ok()?;
    let offsets = encoder.get_constant_offsets();
    Some(Match { form, instruction, bytes: encoder.take_buffer(), offsets })
}

/// Whether a form agrees with all of a reading but the kinds of its operands.
fn suits(form: &Form, reading: &Reading) -> bool {
    let operands = &reading.operands;
    let is_decorated = operands.mask != Register::None
        || operands.is_zeroing
        || operands.broadcast.is_some()
        || operands.suppresses_exceptions
        || operands.rounding != Default::default();
    let encoding = if is_decorated { Some(EncodingKind::EVEX) } else { operands.encoding };
    let is_far = matches!(
        form.memory_size,
        MemorySize::SegPtr16 | MemorySize::SegPtr32 | MemorySize::SegPtr64
    );
    let is_wide = |kind: &Kind| matches!(kind, Kind::imm64 | Kind::mem_offs);
    // This form of `xchg eax, eax` is `nop`, which would not clear the upper half.
    let is_nop =
        form.code == Code::Xchg_r32_EAX && operands.list == [Operand::Register(Register::EAX); 2];
    form.is_usable
        && !is_nop
        && encoding.is_none_or(|encoding| encoding == form.encoding)
        && (is_far == reading.is_far || !matches!(reading.mnemonic.as_str(), "call" | "jmp"))
        && (!reading.is_absolute || form.kinds().iter().any(is_wide))
        && reading.size.is_none_or(|size| reading.is_far || has_size(form, reading, size))
        && operands.memory().is_none_or(|memory| has_memory(form, memory, operands.broadcast))
}

/// Whether a size suffix describes an operand, or else the operation.
fn has_size(form: &Form, reading: &Reading, size: usize) -> bool {
    let operands = reading.operands.list.iter().zip(form.kinds());
    let size_of = |(operand, kind): (&Operand, &Kind)| match operand {
        Operand::Register(register) if !matches!(kind, Kind::cl | Kind::dx) => {
            general_size(*register)
        }
        Operand::Memory(_) => Some(form.memory_size.size()).filter(|size| size.is_power_of_two()),
        _ => None,
    };
    let sizes: Vec<usize> = operands.filter_map(size_of).collect();
    let is_vector = |operand: &Operand| match operand {
        Operand::Register(register) => register.is_vector_register() || register.is_st(),
        _ => false,
    };
    match sizes[..] {
        [] if reading.operands.list.iter().any(is_vector) => false,
        [] => [0, 8 * size].contains(&usize::from(form.operand_size)),
        _ => sizes.contains(&size),
    }
}

fn has_memory(form: &Form, memory: &Memory, broadcast: Option<usize>) -> bool {
    let (whole, element) = (form.memory_size.size(), form.broadcast_size.size());
    match broadcast {
        Some(lanes) => {
            element.checked_mul(lanes) == Some(whole) && memory.size.is_none_or(|s| s == element)
        }
        // Assemblers disagree on the sizes of bare addresses, saved state, tables and gathers.
        None => memory.size.is_none_or(|size| {
            let is_table = form.memory_size == MemorySize::Fword10;
            size == whole
                || whole == 0
                || whole > 64
                || is_table
                || memory.index.is_vector_register()
        }),
    }
}

/// Sets an operand, unless it is not of this kind. The encoder checks the classes of registers.
fn set_operand(
    instruction: &mut Instruction,
    position: u32,
    kind: Kind,
    operand: &Operand,
    reading: &Reading,
) -> Option<()> {
    let is_among = |registers: std::ops::RangeInclusive<Register>| matches!(operand, Operand::Register(register) if registers.contains(register));
    match operand {
        // The encoder asserts, and does not check, that a register shares the immediate's byte.
        _ if kind == Kind::xmm_is5 && !is_among(Register::XMM0..=Register::XMM15) => None,
        _ if kind == Kind::ymm_is5 && !is_among(Register::YMM0..=Register::YMM15) => None,
        Operand::Register(register) => {
            instruction.try_set_op_kind(position, OpKind::Register).ok()?;
            instruction.try_set_op_register(position, *register).ok()
        }
        Operand::Immediate(value) => set_immediate(instruction, position, kind, value),
        Operand::Memory(memory) => {
            let is_near =
                memory.displacement.as_constant().is_none_or(|at| i32::try_from(at).is_ok());
            let needs_offset = !is_near || reading.is_absolute;
            if kind == Kind::mem_offs && (!needs_offset || reading.operands.has_short_address) {
                return None;
            }
            instruction.try_set_op_kind(position, OpKind::Memory).ok()?;
            set_address(instruction, memory)
        }
    }
}

fn set_immediate(
    instruction: &mut Instruction,
    position: u32,
    kind: Kind,
    value: &Value,
) -> Option<()> {
    let follows_immediate = position > 0
        && matches!(instruction.op_kind(position - 1), OpKind::Immediate8 | OpKind::Immediate16);
    // The size of the field, and the size to which the processor extends it.
    let (op_kind, field, extended) = match kind {
        Kind::imm8 if follows_immediate => (OpKind::Immediate8_2nd, 1, 1),
        Kind::imm8 | Kind::imm4_m2z => (OpKind::Immediate8, 1, 1),
        Kind::imm8_const_1 if value.as_constant() == Some(1) => (OpKind::Immediate8, 1, 1),
        Kind::imm8sex16 => (OpKind::Immediate8to16, 1, 2),
        Kind::imm8sex32 => (OpKind::Immediate8to32, 1, 4),
        Kind::imm8sex64 => (OpKind::Immediate8to64, 1, 8),
        Kind::imm16 => (OpKind::Immediate16, 2, 2),
        Kind::imm32 => (OpKind::Immediate32, 4, 4),
        Kind::imm32sex64 => (OpKind::Immediate32to64, 4, 8),
        Kind::imm64 => (OpKind::Immediate64, 8, 8),
        _ => return None,
    };
    let fits = match value.as_constant() {
        Some(number) => {
            ARCHITECTURE.absolute[u8::ilog2(extended) as usize].fits(number)
                && sign_extend(number, field) == sign_extend(number, extended)
        }
        None => {
            let has_relocation = |suffix| relocations::by_suffix(suffix, field).is_some();
            field >= extended.min(4) && value.suffix.is_none_or(has_relocation)
        }
    };
    instruction.try_set_op_kind(position, op_kind).ok().filter(|()| fits)?;
    let number = sign_extend(value.as_constant().unwrap_or(0), field);
    instruction.try_set_immediate_i64(position, number).ok()
}

fn set_address(instruction: &mut Instruction, memory: &Memory) -> Option<()> {
    let is_usual = |it: Register| it == Register::None || it.is_gpr32() || it.is_gpr64();
    let is_valid = (is_usual(memory.base) || memory.base.is_ip())
        && (is_usual(memory.index) || memory.index.is_vector_register());
    let is_short =
        memory.base.is_gpr32() || memory.index.is_gpr32() || memory.base == Register::EIP;
    let is_long = memory.base.is_gpr64() || memory.index.is_gpr64() || memory.base == Register::RIP;
    let full_size = if is_short { 4 } else { 8 };
    let (displacement, size) = match memory.displacement.as_constant() {
        _ if is_marker(&memory.displacement) => (0, 0),
        // The encoder would take this for an absolute address; `write` fills it in.
        Some(number) if memory.base.is_ip() => {
            i32::try_from(number).map(|_| (0, full_size)).ok()?
        }
        Some(number) if memory.base == Register::None => (number, full_size),
        // The encoder widens a displacement that does not fit a byte.
        Some(number) => (number, u32::from(number != 0)),
        None => (0, full_size),
    };
    let fits = !is_short || relocations::ABS32.fits(displacement);
    let displacement = if is_short { sign_extend(displacement, 4) } else { displacement };
    instruction.set_segment_prefix(memory.segment);
    instruction.set_memory_base(memory.base);
    instruction.set_memory_index(memory.index);
    instruction.set_memory_index_scale(if memory.index == Register::None {
        1
    } else {
        1 << memory.scale
    });
    instruction.set_memory_displacement64(displacement as u64);
    instruction.set_memory_displ_size(size);
    (is_valid && fits && !(is_short && is_long)).then_some(())
}

/// Whether a value only marks its instruction for the linker, and takes no field.
fn is_marker(value: &Value) -> bool {
    value.suffix.is_some_and(|suffix| relocations::by_suffix(suffix, 0).is_some())
}

fn write(
    Match { instruction, mut bytes, offsets, .. }: Match,
    reading: &Reading,
    out: &mut Buffer,
) -> Result<()> {
    let mut immediates = [
        (offsets.immediate_offset(), offsets.immediate_size()),
        (offsets.immediate_offset2(), offsets.immediate_size2()),
    ]
    .into_iter();
    for (operand, position) in reading.operands.list.iter().zip(0..) {
        let (value, (offset, size), usual) = match operand {
            Operand::Register(_) => continue,
            Operand::Immediate(value) => {
                let is_signed = instruction.op_kind(position) == OpKind::Immediate32to64;
                (
                    value,
                    immediates.next().unwrap_or_default(),
                    is_signed.then_some(relocations::ABS32S),
                )
            }
            Operand::Memory(memory) => {
                let field = (offsets.displacement_offset(), offsets.displacement_size());
                let usual = match memory.base.is_ip() {
                    true => Some(relocations::PC32),
                    false => {
                        (field.1 == 4 && !memory.base.is_gpr32()).then_some(relocations::ABS32S)
                    }
                };
                (&memory.displacement, field, usual)
            }
        };
        let is_rip_relative = usual == Some(relocations::PC32);
        match value.as_constant() {
            Some(number) if is_rip_relative => {
                relocations::PC32.store(number, &mut bytes[offset..]);
            }
            Some(_) => {}
            None => {
                let (relocation, mut expression) =
                    relocation(value, size as u8, usual, offset, out)?;
                if is_rip_relative {
                    expression.addend =
                        expression.addend.wrapping_sub((bytes.len() - offset) as i64);
                }
                out.fixup(offset, relocation, expression);
            }
        }
    }
    out.bytes(&bytes);
    Ok(())
}

/// How to fill a field of `size` bytes at `offset` in the instruction that starts here. Without a
/// suffix, the relocation is `usual`, or else the absolute one.
fn relocation(
    value: &Value,
    size: u8,
    usual: Option<Relocation>,
    offset: usize,
    out: &mut Buffer,
) -> Result<(Relocation, Expression)> {
    let expression = value.expression;
    if let Some(suffix) = value.suffix {
        return match relocations::by_suffix(suffix, size) {
            Some(relocation) => Ok((relocation, expression)),
            None => fail!("no relocation `@{suffix}` has {size} bytes"),
        };
    }
    let usual = usual.unwrap_or(ARCHITECTURE.absolute[size.max(1).ilog2() as usize]);
    let is_table = matches!(expression.target, Target::Name(name) if *out.name_data(name).text == *OFFSET_TABLE);
    if !is_table || size < 4 {
        return Ok((usual, expression));
    }
    // The offset table's address is only ever known as a distance: by default, from the instruction.
    let relocation = if size == 8 { relocations::GOTPC64 } else { relocations::GOTPC32 };
    let here = Target::Label(out.label_here());
    let from_field = match expression.base {
        _ if usual.formula == Formula::Relative => Some(0),
        Target::None => Some(offset as i64),
        base => out.distance_between(base, here).map(|distance| distance + offset as i64),
    };
    let Some(from_field) = from_field else { fail!("the distance to the label is not yet known") };
    Ok((relocation, Expression::new(expression.target, expression.addend.wrapping_add(from_field))))
}
