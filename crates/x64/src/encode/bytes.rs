//! Turns one row's instruction, on physical registers, into its shortest encoding.

use sedge_asm::{Buffer, Expression, Target};
use sedge_codegen::mir::{Inst, Reg, Traits};

use crate::architecture::relocations;
use crate::table::{self, Form, Row, Size, UNUSED};
use crate::{Relocation, modifier, op, reg};

/// The bits of a REX prefix. VEX has the same ones, inverted.
const REX: u8 = 0x40;
const W: u8 = 8;
const R: u8 = 4;
const X: u8 = 2;
const B: u8 = 1;

/// In ModRM.rm, a SIB byte follows; in SIB.index, there is no index.
const ESCAPE: u8 = 4;
/// With mode 0 in ModRM.rm, the base is `rip`; in SIB.base, there is no base.
const NO_BASE: u8 = 5;

/// An instruction being put together. It has room to write any field whole.
struct Bytes<'a> {
    bytes: &'a mut [u8; 24],
    size: usize,
}

impl Bytes<'_> {
    #[inline]
    fn push(&mut self, byte: u8) {
        self.push_if(true, byte);
    }

    #[inline]
    fn push_if(&mut self, condition: bool, byte: u8) {
        self.bytes[self.size & 15] = byte;
        self.size += usize::from(condition);
    }

    /// Appends the low `size` bytes of `value`.
    #[inline]
    fn number(&mut self, value: i64, size: u8) {
        self.bytes[self.size & 15..][..8].copy_from_slice(&value.to_le_bytes());
        self.size += usize::from(size);
    }

    /// Appends the immediate, and says how much room is left.
    #[inline]
    fn finish(mut self, fields: &Fields) -> usize {
        self.number(fields.immediate, fields.immediate_size);
        self.bytes.len() - self.size
    }
}

/// What the operands and the width make of a row.
struct Fields {
    opcode: u8,
    /// The position of the operand in ModRM.rm, or [`UNUSED`].
    rm_position: u8,
    /// Register numbers, or the opcode's extension.
    reg: u8,
    vvvv: u8,
    immediate: i64,
    immediate_size: u8,
}

/// The number by which encodings know the register at `position`.
#[inline]
fn number(inst: &Inst, position: u8) -> u8 {
    inst.regs[usize::from(position & 3)].number() & 15
}

/// Appends `inst`, whose anchor is `anchor`.
#[inline]
pub fn encode(inst: &Inst, anchor: Target, out: &mut Buffer) {
    let row = Row::of(inst.opcode);
    if row.form.contains(Form::PLAIN) && !matches!(inst.width, 1 | 2) && inst.modifiers == 0 {
        encode_as::<true>(inst, row, anchor, out);
    } else {
        encode_as::<false>(inst, row, anchor, out);
    }
}

/// Most instructions are `PLAIN`: they have no prefix but REX, and no byte or word operands. They
/// get a copy of the encoder without the tests for all that.
#[inline(never)]
fn encode_as<const PLAIN: bool>(inst: &Inst, row: &Row, anchor: Target, out: &mut Buffer) {
    let mut fields = Fields::new::<PLAIN>(inst, row);
    let mut bytes = Bytes { bytes: out.room(), size: 0 };
    if !PLAIN && inst.modifiers != 0 {
        modifier_prefixes(inst.modifiers, &mut bytes);
    }
    let rm = inst.regs.get(usize::from(fields.rm_position));
    if rm == Some(&Reg::MEMORY) || row.form.intersects(Form::MEMORY_ONLY | Form::GATHER) {
        let address = Address::new(inst, anchor);
        let has_rex = opcode::<PLAIN>(inst, row, &fields, address.rex(), &mut bytes);
        address.encode(fields.reg, &mut bytes);
        let unused = bytes.finish(&fields);
        out.give_back(unused);
        if address.is_anchored {
            address_fixup(inst, anchor, has_rex, fields.immediate_size, out);
        }
        return;
    }
    if rm.is_some() {
        let mut rm = number(inst, fields.rm_position);
        if !PLAIN && rm >= 8 && row.vvvv == 1 && fields.vvvv < 8 && is_commutative(inst) {
            // Only VEX.vvvv reaches the upper registers in the two-byte prefix.
            (rm, fields.vvvv) = (fields.vvvv, rm);
        }
        opcode::<PLAIN>(inst, row, &fields, rm >> 3, &mut bytes);
        bytes.push(0xc0 | (fields.reg & 7) << 3 | rm & 7);
    } else {
        let register = if row.in_opcode == UNUSED { 0 } else { number(inst, row.in_opcode) };
        fields.opcode += register & 7;
        opcode::<PLAIN>(inst, row, &fields, register >> 3, &mut bytes);
        bytes.push_if(!PLAIN && row.form.contains(Form::FIXED_MODRM), row.extension);
    }
    let unused = bytes.finish(&fields);
    out.give_back(unused);
}

fn is_commutative(inst: &Inst) -> bool {
    table::info(inst.opcode).traits.contains(Traits::COMMUTATIVE)
}

impl Fields {
    #[inline(always)]
    fn new<const PLAIN: bool>(inst: &Inst, row: &Row) -> Self {
        let mut opcode = row.opcode[usize::from(inst.width == 8)];
        let (mut reg_position, mut rm_position) = (row.reg, row.rm);
        if row.form.contains(Form::DIRECTION) && inst.regs[usize::from(row.rm & 3)] != Reg::MEMORY {
            (opcode, reg_position, rm_position) = (opcode ^ 2, row.rm, row.reg);
        }
        if row.form.contains(Form::CONDITION) {
            opcode += inst.condition;
        }
        let mut fields = Self {
            opcode,
            rm_position,
            reg: if reg_position == UNUSED {
                row.extension & 7
            } else {
                number(inst, reg_position)
            },
            vvvv: if PLAIN || row.vvvv == UNUSED { 0 } else { number(inst, row.vvvv) },
            immediate: 0,
            immediate_size: 0,
        };
        if let Some(size) = row.immediate {
            fields.choose_immediate(inst, row, size);
        } else if !PLAIN && row.in_immediate != UNUSED {
            fields.immediate = i64::from(number(inst, row.in_immediate) << 4);
            fields.immediate_size = 1;
        }
        if !PLAIN
            && inst.width == 1
            && row.form & (Form::INTEGER | Form::CONDITION) == Form::INTEGER
        {
            fields.opcode &= !1;
        }
        fields
    }

    #[inline(always)]
    fn choose_immediate(&mut self, inst: &Inst, row: &Row, size: Size) {
        self.immediate_size = size.of_immediate(inst.width);
        self.immediate = super::sign_extend(inst.immediate, self.immediate_size);
        let fits_byte = self.immediate_size > 1 && i8::try_from(self.immediate).is_ok();
        if row.form.contains(Form::SHORT_IMMEDIATE) && fits_byte {
            (self.opcode, self.immediate_size) = (self.opcode | 2, 1);
        } else if row.form.contains(Form::ACCUMULATOR) && inst.regs[0] == reg::RAX {
            (self.opcode, self.rm_position) = (row.short_opcode, UNUSED);
            self.reg = 0;
        } else if row.form.contains(Form::BY_ONE) && self.immediate == 1 {
            (self.opcode, self.immediate_size) = (row.short_opcode, 0);
        }
    }
}

#[inline]
fn modifier_prefixes(modifiers: u16, bytes: &mut Bytes) {
    bytes.push_if(modifiers & modifier::FS != 0, 0x64);
    bytes.push_if(modifiers & modifier::GS != 0, 0x65);
    bytes.push_if(modifiers & modifier::NO_TRACK != 0, 0x3e);
    bytes.push_if(modifiers & modifier::LOCK != 0, 0xf0);
}

/// Appends the row's prefixes and its opcode, given the bits `X` and `B`. Says if there is a REX.
#[inline(always)]
fn opcode<const PLAIN: bool>(
    inst: &Inst,
    row: &Row,
    fields: &Fields,
    mut rex: u8,
    bytes: &mut Bytes,
) -> bool {
    let is_eight = inst.width == 8;
    let prefix = row.prefix[usize::from(is_eight)];
    let sets_w = if is_eight { Form::W | Form::W_IF_DOUBLE | Form::INTEGER } else { Form::W };
    rex |= u8::from(row.form.intersects(sets_w)) * W;
    rex |= (fields.reg >> 3) * R;
    if PLAIN {
        bytes.push_if(rex != 0, REX | rex);
        bytes.push_if(row.map != 0, 0x0f);
        bytes.push(fields.opcode);
        return rex != 0;
    }
    if row.form.contains(Form::VEX) {
        let is_long = inst.width == 32 || row.form.contains(Form::LONG);
        let last = (!fields.vvvv & 15) << 3 | u8::from(is_long) << 2 | prefix;
        if row.map == 1 && rex & (W | X | B) == 0 {
            bytes.push(0xc5);
            bytes.push((!rex & R) << 5 | last);
        } else {
            bytes.push(0xc4);
            bytes.push((!rex & 7) << 5 | row.map);
            bytes.push((rex & W) << 4 | last);
        }
        bytes.push(fields.opcode);
        return false;
    }
    bytes.push_if(inst.width == 2 && row.form.contains(Form::INTEGER), 0x66);
    bytes.push_if(prefix != 0, [0, 0x66, 0xf3, 0xf2][usize::from(prefix & 3)]);
    let byte_registers = row.byte_registers[usize::from(inst.width == 1)];
    let has_rex = rex != 0 || byte_registers != 0 && needs_rex_for_byte(inst, byte_registers);
    bytes.push_if(has_rex, REX | rex);
    bytes.push_if(row.map != 0, 0x0f);
    bytes.push_if(row.map > 1, if row.map == 2 { 0x38 } else { 0x3a });
    bytes.push(fields.opcode);
    has_rex
}

/// Whether an operand at one of `positions` would mean `ah`, `ch`, `dh` or `bh` without a REX.
#[inline]
fn needs_rex_for_byte(inst: &Inst, positions: u8) -> bool {
    (0..4).any(|at| positions >> at & 1 != 0 && (reg::RSP..=reg::RDI).contains(&inst.regs[at]))
}

/// An address, rearranged for the shortest encoding.
struct Address {
    base: Option<u8>,
    index: Option<u8>,
    scale: u8,
    /// Zero if there is an anchor, as the fixup then holds it.
    displacement: i32,
    is_anchored: bool,
    is_relative: bool,
}

impl Address {
    #[inline(always)]
    fn new(inst: &Inst, anchor: Target) -> Self {
        let (mut base, mut index, mut scale) =
            (inst.regs[Inst::BASE], inst.regs[Inst::INDEX], inst.scale);
        let is_anchored = anchor != Target::None;
        let displacement = if is_anchored { 0 } else { inst.displacement };
        if reg::INTS.contains(index) {
            let needs_zero = matches!(base, reg::RBP | reg::R13) && displacement == 0;
            if scale == 0 && (base == Reg::NONE || index == reg::RSP || needs_zero) {
                (base, index) = (index, base);
            } else if scale == 1 && base == Reg::NONE {
                (base, scale) = (index, 0);
            }
        }
        let number = |reg: Reg| (reg != Reg::NONE).then(|| reg.number() & 15);
        let is_relative = is_anchored && super::is_rip_relative(inst);
        let (base, index) = (number(base), number(index));
        Self { base, index, scale, displacement, is_anchored, is_relative }
    }

    /// The bits `X` and `B`.
    #[inline]
    fn rex(&self) -> u8 {
        (self.index.unwrap_or(0) >> 3) * X + (self.base.unwrap_or(0) >> 3) * B
    }

    /// Appends ModRM, SIB and the displacement.
    #[inline(always)]
    fn encode(&self, reg: u8, bytes: &mut Bytes) {
        let base = self.base.map_or(NO_BASE, |base| base & 7);
        let (mode, size) = match self.displacement {
            _ if self.base.is_none() => (0, 4),
            _ if self.is_anchored => (2, 4),
            0 if base != NO_BASE => (0, 0),
            -128..128 => (1, 1),
            _ => (2, 4),
        };
        let is_absolute = self.base.is_none() && !self.is_relative;
        let has_sib = self.index.is_some() || base == ESCAPE || is_absolute;
        bytes.push(mode << 6 | (reg & 7) << 3 | if has_sib { ESCAPE } else { base });
        let index = self.index.map_or(ESCAPE, |index| self.scale << 3 | index & 7);
        bytes.push_if(has_sib, index << 3 | base);
        bytes.number(self.displacement.into(), size);
    }
}

/// Asks for the displacement of the instruction that was just appended to be filled in.
fn address_fixup(inst: &Inst, anchor: Target, has_rex: bool, immediate_size: u8, out: &mut Buffer) {
    let is_relative = super::is_rip_relative(inst);
    let is_relaxable = inst.displacement == 0
        && matches!(inst.opcode, op::LOAD | op::MOV | op::CALL_INDIRECT | op::TAIL_INDIRECT);
    let relocation = match Relocation::from_code(inst.relocation) {
        Relocation::GotPcRel if is_relaxable && has_rex => relocations::REX_GOTPCRELX,
        Relocation::GotPcRel if is_relaxable => relocations::GOTPCRELX,
        Relocation::Direct if is_relative => relocations::PC32,
        Relocation::Direct => relocations::ABS32S,
        other => super::elf_relocation(other, 4),
    };
    let to_end = 4 + immediate_size;
    let addend = i64::from(inst.displacement) - if is_relative { to_end.into() } else { 0 };
    out.fixup_behind(to_end.into(), relocation, Expression::new(anchor, addend));
}
