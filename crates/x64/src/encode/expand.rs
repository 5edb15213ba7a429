//! Turns shared and pseudo opcodes into real instructions, now that the registers are known.

use sedge_asm::{Expression, Label, Target};
use sedge_codegen::encode::Context;
use sedge_codegen::mir::{Anchor, Inst, Opcode, Reg};
use sedge_codegen::select::Address;
use sedge_dag::{Error, Result};

use super::{Sink, sign_extend};
use crate::table::{self, Form, Row};
use crate::{Condition, Features, Relocation, X64, op, reg};

/// Indices of `Context::local_labels`.
const LOOP_START: usize = 0;
const SKIP_END: usize = 1;

/// The predicate of `vcmpps` that always holds.
const ALWAYS: i64 = 15;

impl X64 {
    /// Writes the instructions that `inst` stands for.
    #[inline(always)]
    pub(super) fn write(&self, inst: &Inst, context: &Context, out: &mut impl Sink) -> Result<()> {
        if Row::of(inst.opcode).form.intersects(Form::PSEUDO | Form::MERGES) {
            return self.expand(inst, context, out);
        }
        let anchor =
            if inst.anchor == Anchor::None { Target::None } else { context.target(inst.anchor) };
        out.row(inst, anchor);
        Ok(())
    }

    #[inline(never)]
    fn expand(&self, inst: &Inst, context: &Context, out: &mut impl Sink) -> Result<()> {
        let anchor = context.target(inst.anchor);
        if self.expand_data(inst, anchor, out) {
            return Ok(());
        }
        expand_control(inst, anchor, context, out)
    }

    /// Writes `inst` if it is one of those that compute a value, and says whether it was.
    #[inline]
    pub(super) fn expand_data(&self, inst: &Inst, anchor: Target, out: &mut impl Sink) -> bool {
        let [result, source, ..] = inst.regs;
        let real = match inst.opcode {
            Opcode::COPY if result == source => return true,
            Opcode::COPY => match self.copy(inst) {
                Some(real) => real,
                None => return false,
            },
            op::MOV_IMM => move_immediate(inst),
            op::ADD_OR_LEA => add_or_lea(inst),
            op::ADD_OR_LEA_IMM => add_or_lea_immediate(inst),
            op::ZERO => Inst::new(op::XOR, 4, &[result; 3]),
            op::CARRY_MASK => Inst::new(op::SBB, inst.width, &[result; 3]),
            op::ZERO_VECTOR => self.zero_vector(result),
            op::ONES_VECTOR if inst.width == 32 && !self.has(Features::AVX2) => {
                out.row(&self.zero_vector(result), Target::None);
                Inst::new(op::VCMPPS_TRUE, 32, &[result; 3]).with_immediate(ALWAYS)
            }
            op::ONES_VECTOR => Inst::new(self.pick(op::PCMPEQD), inst.width, &[result; 3]),
            opcode if Row::of(opcode).form.contains(Form::MERGES) => {
                // The rest of the result must not wait for whatever was last in its register.
                let is_vex = Row::of(opcode).form.contains(Form::VEX);
                let mut real = *inst;
                real.regs[3] = source;
                if !(reg::VECTORS.contains(source) && (is_vex || source == result)) {
                    out.row(&self.zero_vector(result), Target::None);
                    real.regs[3] = result;
                }
                real
            }
            _ => return false,
        };
        out.row(&real, anchor);
        true
    }

    /// A move, spill or reload. None of them keeps a part of the register that it writes.
    #[inline]
    fn copy(&self, inst: &Inst) -> Option<Inst> {
        let [to, from, ..] = inst.regs;
        let (opcode, width) = if reg::INTS.contains(to) || reg::INTS.contains(from) {
            match inst.width {
                width if to == Reg::MEMORY => (op::STORE, width),
                1 if from == Reg::MEMORY => (op::MOVZX8, 4),
                2 if from == Reg::MEMORY => (op::MOVZX16, 4),
                width => (op::MOV, width.max(4)),
            }
        } else {
            let (opcode, width) = match (to == Reg::MEMORY, from == Reg::MEMORY, inst.width) {
                // Only ModRM.reg reaches the upper registers in VEX's two-byte prefix.
                (false, false, width) if from >= reg::XMM8 => (op::MOVAPS_STORE, width.max(16)),
                (false, false, width) => (op::MOVAPS, width.max(16)),
                (true, false, width @ (4 | 8)) => (op::MOVS_STORE, width),
                (false, true, width @ (4 | 8)) => (op::MOVS_LOAD, width),
                (true, false, width @ (16 | 32)) => (op::MOVUPS_STORE, width),
                (false, true, width @ (16 | 32)) => (op::MOVUPS, width),
                _ => return None,
            };
            (self.pick(opcode), width)
        };
        Some(Inst { opcode, width, ..*inst })
    }

    fn zero_vector(&self, result: Reg) -> Inst {
        Inst::new(self.pick(op::XORPS), 16, &[result; 3])
    }
}

#[inline]
fn move_immediate(inst: &Inst) -> Inst {
    let (opcode, width) = match inst.immediate {
        _ if inst.regs[0] == Reg::MEMORY => (op::STORE_IMM, inst.width),
        value if inst.width < 8 || u32::try_from(value).is_ok() => (op::MOV_IMM32, 4),
        value if i32::try_from(value).is_ok() => (op::MOV_SIGNED, 8),
        _ => (op::MOVABS, 8),
    };
    Inst { opcode, width, ..*inst }
}

#[inline]
fn lea(width: u8, result: Reg, address: Address) -> Inst {
    address.apply(Inst::new(op::LEA, width, &[result, Reg::MEMORY]))
}

#[inline]
fn add_or_lea(inst: &Inst) -> Inst {
    let [result, a, b, ..] = inst.regs;
    if result == a || result == b {
        return Inst::new(op::ADD, inst.width, &[result, result, if result == a { b } else { a }]);
    }
    lea(inst.width, result, Address::at(a).indexed(b, 1))
}

#[inline]
fn add_or_lea_immediate(inst: &Inst) -> Inst {
    let ([result, source, ..], addend) = (inst.regs, sign_extend(inst.immediate, 4));
    if result != source {
        return lea(inst.width, result, Address::at(source).offset(addend as i32));
    }
    let (opcode, immediate) = match addend {
        1 => (op::INC, 0),
        -1 => (op::DEC, 0),
        128 => (op::SUB_IMM, -128),
        _ => (op::ADD_IMM, addend),
    };
    Inst { opcode, immediate, ..*inst }
}

/// Writes an instruction that refers to labels or symbols.
fn expand_control(
    inst: &Inst,
    anchor: Target,
    context: &Context<'_>,
    out: &mut impl Sink,
) -> Result<()> {
    let local_label = |index: usize| {
        let label = context.local_labels[index].get();
        label.ok_or_else(|| Error::Internal("a jump within a block has no label".into()))
    };
    match inst.opcode {
        Opcode::JUMP => out.jump(None, context.destination),
        op::JCC => branch(inst, context.destination, out),
        op::CALL | op::TAIL_JUMP => {
            let callee = Expression::new(anchor, inst.displacement.into());
            out.call(inst.opcode == op::TAIL_JUMP, callee, Relocation::from_code(inst.relocation));
        }
        op::MOV_ADDRESS => out.move_address(inst, anchor),
        op::LOOP_START => context.local_labels[LOOP_START].set(Some(out.label_here())),
        op::REPEAT => branch(inst, local_label(LOOP_START)?, out),
        op::SKIP => {
            let end = local_label(SKIP_END).unwrap_or_else(|_| out.new_label());
            context.local_labels[SKIP_END].set(Some(end));
            branch(inst, end, out);
        }
        op::SKIP_END => {
            out.bind(local_label(SKIP_END)?);
            context.local_labels[SKIP_END].set(None);
        }
        op::TLS_GENERAL | op::TLS_LOCAL => find_thread_local(inst, anchor, out),
        op::GOT_BASE => {
            let ([result, distance, ..], here) = (inst.regs, out.label_here());
            out.row(&Inst::new(op::LEA, 8, &[result, Reg::MEMORY]), Target::Label(here));
            out.move_table_distance(distance, here);
            out.row(&Inst::new(op::ADD, 8, &[result, result, distance]), Target::None);
        }
        op::PATCH => patch(inst, anchor, out),
        op::RAISE => {
            let past = Address::at(inst.regs[0]).offset(inst.immediate as i32);
            out.row(&lea(8, reg::RSP, past), Target::None);
            out.row(&Inst::new(op::JMP_INDIRECT, 8, &inst.regs[1..2]), Target::None);
        }
        op::RESUME_POINT => resume_point(context, out),
        op::INLINE_ASM => out.inline_assembly(inst, context)?,
        opcode => {
            let (name, width) = (table::info(opcode).name, inst.width);
            return Err(Error::Internal(format!("`{name}` of {width} bytes has no encoding")));
        }
    }
    Ok(())
}

#[inline]
fn branch(inst: &Inst, destination: Label, out: &mut impl Sink) {
    match Condition::from_code(inst.condition) {
        Condition::UnequalOrUnordered => {
            out.jump(Some(Condition::NotEqual), destination);
            out.jump(Some(Condition::Parity), destination);
        }
        Condition::EqualAndOrdered => {
            let onward = out.new_label();
            out.jump(Some(Condition::NotEqual), onward);
            out.jump(Some(Condition::NoParity), destination);
            out.bind(onward);
        }
        condition => out.jump(Some(condition), destination),
    }
}

fn patch(inst: &Inst, callee: Target, out: &mut impl Sink) {
    if callee != Target::None {
        out.call(false, Expression::new(callee, 0), Relocation::Plt);
    } else if inst.immediate != 0 {
        let address = Inst::new(op::MOVABS, 8, &[reg::R11]).with_immediate(inst.immediate);
        out.row(&address, Target::None);
        out.row(&Inst::new(op::CALL_INDIRECT, 8, &[reg::R11]), Target::None);
    }
    let mut nops = vec![0; inst.displacement as usize];
    (crate::architecture::ARCHITECTURE.fill_with_nops)(&mut nops);
    out.bytes(&nops);
}

/// The second word of the buffer at `rdi` is where a long jump resumes.
fn resume_point(context: &Context<'_>, out: &mut impl Sink) {
    let (resume, onward) = (out.new_label(), out.new_label());
    let store = Inst::new(op::STORE, 8, &[Reg::MEMORY, reg::RAX]);
    out.row(&Inst::new(op::LEA, 8, &[reg::RAX, Reg::MEMORY]), Target::Label(resume));
    out.row(&Address::at(reg::RDI).offset(8).apply(store), Target::None);
    out.row(&Inst::new(op::XOR, 4, &[reg::RAX; 3]), Target::None);
    out.jump(None, onward);
    out.bind(resume);
    if context.module.options.protect_branches {
        out.row(&Inst::new(op::ENDBR64, 0, &[]), Target::None);
    }
    out.row(&Inst::new(op::MOV_IMM32, 4, &[reg::RAX]).with_immediate(1), Target::None);
    out.bind(onward);
}

/// The call of `__tls_get_addr`. Prefixes pad the general form to the size that linkers rewrite.
fn find_thread_local(inst: &Inst, variable: Target, out: &mut impl Sink) {
    let (is_general, relocation) = (inst.opcode == op::TLS_GENERAL, inst.relocation);
    if is_general {
        out.bytes(&[0x66]);
    }
    out.row(&Inst { relocation, ..Inst::new(op::LEA, 8, &[reg::RDI, Reg::MEMORY]) }, variable);
    if is_general {
        out.bytes(&[0x66, 0x66, 0x48]);
    }
    let routine = out.named(b"__tls_get_addr");
    out.call(false, Expression::new(routine, 0), Relocation::Plt);
}
