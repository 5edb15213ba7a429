//! Pseudo-instructions, and instructions with too large an immediate, as real ones.

use sedge_asm::{Expression, Target};
use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::risc::{Isa, Sink, Writer, reach};
use sedge_codegen::select::Address;
use sedge_dag::IntCondition;

use crate::architecture::relocations::CALL_PLT;
use crate::architecture::{GOT_HI, Operator, PCREL_HI, PCREL_LO, TLS_GD_HI, TLS_IE_HI};
use crate::reg::T1;
use crate::{Riscv64, branch, layout, number, op};

type Out<'a, O> = Writer<'a, Riscv64, O>;

/// `auipc ra, 0; jalr ra`, and the same through `t1`, with no link.
const CALL: [u8; 8] = [0x97, 0, 0, 0, 0xe7, 0x80, 0, 0];
pub(crate) const TAIL: [u8; 8] = [0x17, 3, 0, 0, 0x67, 0, 3, 0];

/// A number that takes more instructions than this is loaded from memory.
const MAX_STEPS: usize = 4;

pub(crate) fn expand<O: Sink>(out: &mut Out<'_, O>, inst: &Inst, value: Expression) -> bool {
    let [result, source, ..] = inst.regs;
    let (sum, load) =
        (Inst::new(op::ADD_IMM, 8, &[result, result]), Inst::new(op::LOAD, 8, &[result]));
    match inst.opcode {
        op::CALL => out.sink.abbreviated("call", CALL_PLT, value, &CALL),
        op::TAIL => out.sink.abbreviated("tail", CALL_PLT, value, &TAIL),
        op::ADDRESS if inst.relocation == reach::PLAIN => {
            by_distance(out, &PCREL_HI, value, result, sum)
        }
        op::ADDRESS | op::ENTRY => by_distance(out, &GOT_HI, value, result, load),
        op::THREAD_OFFSET => by_distance(out, &TLS_IE_HI, value, result, load),
        op::THREAD_PAIR => by_distance(out, &TLS_GD_HI, value, result, sum),
        op::LOAD | op::LOAD_SIGNED | op::LOAD_FLOAT | op::STORE | op::STORE_FLOAT
            if inst.relocation == reach::PLAIN =>
        {
            let spare = if matches!(inst.opcode, op::LOAD | op::LOAD_SIGNED) { result } else { T1 };
            by_distance(out, &PCREL_HI, value, spare, *inst);
        }
        op::NUMBER | op::LI => make_number(out, result, inst.immediate, inst.opcode == op::NUMBER),
        op::ADD_IMM if inst.width == 8 && inst.relocation == 0 => add_large(out, inst),
        op::ALIGN_DOWN if inst.immediate < 12 => {
            out.op(op::AND_IMM, 8, &[result, source], -1 << inst.immediate)
        }
        op::ALIGN_DOWN => {
            out.op(op::SRL_IMM, 8, &[T1, source], inst.immediate);
            out.op(op::SLL_IMM, 8, &[result, T1], inst.immediate);
        }
        op::MOVE_IF => move_if(out, inst, op::MOV),
        op::MOVE_FLOAT_IF => move_if(out, inst, op::MOV_FLOAT),
        op::NUMBER_IF => move_if(out, inst, op::NUMBER),
        op::COMPARE_EXCHANGE => compare_exchange(out, inst),
        _ => return false,
    }
    true
}

/// Puts the upper part of the distance to `value` in `base`, and lets `user` add the lower.
fn by_distance<O: Sink>(
    out: &mut Out<'_, O>,
    upper: &Operator,
    value: Expression,
    base: Reg,
    mut user: Inst,
) {
    let here = Expression::new(Target::Label(out.sink.label_here()), 0);
    out.relocated(Inst::new(op::AUIPC, 8, &[base]), upper.code, value);
    user.regs[Inst::BASE] = base;
    out.relocated(user, PCREL_LO.code, here);
}

fn make_number<O: Sink>(out: &mut Out<'_, O>, to: Reg, number: i64, may_load: bool) {
    let steps = number::steps(number, out.target.features);
    if steps.len() > MAX_STEPS && may_load {
        let literal = Expression::new(out.sink.literal(&number.to_le_bytes()), 0);
        return out.relocated(Inst::new(op::LOAD, 8, &[to]), reach::PLAIN, literal);
    }
    steps
        .into_iter()
        .for_each(|(opcode, width, immediate)| out.op(opcode, width, &[to, to], immediate));
}

/// The result is written once only, as it may be the stack pointer.
fn add_large<O: Sink>(out: &mut Out<'_, O>, sum: &Inst) {
    let ([result, source, ..], spare) = (sum.regs, Out::<O>::spare_for(sum));
    let first = sum.immediate.clamp(-2048, 2047);
    if layout::I_TYPE.fits(sum.immediate - first) {
        out.op(op::ADD_IMM, 8, &[spare, source], first);
        out.op(op::ADD_IMM, 8, &[result, spare], sum.immediate - first);
    } else {
        out.op(op::NUMBER, 8, &[spare], sum.immediate);
        out.op(op::ADD, 8, &[result, source, spare], 0);
    }
}

fn move_if<O: Sink>(out: &mut Out<'_, O>, choice: &Inst, opcode: Opcode) {
    let [result, _, new, a, b, _] = choice.regs;
    let if_not =
        Riscv64::negate(&Inst { condition: choice.condition, ..Inst::new(op::BRANCH, 8, &[a, b]) });
    out.unless(if_not, |out| out.op(opcode, 8, &[result, new], choice.immediate));
}

/// The condition orders the reservation, and the immediate the store.
fn compare_exchange<O: Sink>(out: &mut Out<'_, O>, exchange: &Inst) {
    let [old, expected, new, _, base, _] = exchange.regs;
    let access = |opcode, regs: &[Reg], condition| {
        Address::at(base).apply(Inst { condition, ..Inst::new(opcode, exchange.width, regs) })
    };
    let again = out.sink.label_here();
    out.put(access(op::LR, &[old], exchange.condition));
    out.unless(branch::on(IntCondition::Ne, old, expected), |out| {
        out.put(access(op::SC, &[T1, new], exchange.immediate as u8));
        out.branch(branch::on(IntCondition::Ne, T1, Reg::NONE), again, 0);
    });
}

/// Calls an address of 48 bits, in seven instructions whatever it is.
pub(crate) fn far_call<O: Sink>(out: &mut Out<'_, O>, address: i64) {
    let (top, rest) = (address >> 22, [address >> 11 & 0x7ff, address & 0x7ff]);
    out.op(op::LUI, 8, &[T1], number::high_part(top));
    out.op(op::ADD_IMM, 4, &[T1, T1], number::low_part(top));
    for bits in rest {
        out.op(op::SLL_IMM, 8, &[T1, T1], 11);
        out.op(op::ADD_IMM, 8, &[T1, T1], bits);
    }
    out.op(op::CALL_INDIRECT, 8, &[T1], 0);
}
