//! Pseudo-instructions, and instructions with too large an immediate, as real ones.

use sedge_asm::Expression;
use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::risc::{ACQUIRE, RELEASE, Sink, Writer, reach};
use sedge_codegen::select::Address;

use crate::architecture::relocations::TLSDESC_CALL;
use crate::architecture::{
    DESCRIPTOR_LOW, DESCRIPTOR_PAGE, ENTRY_LOW, LOW, OFFSET_LOW, OFFSET_PAGE,
};
use crate::branch::{self, Condition};
use crate::reg::*;
use crate::{Aarch64, op};

type Out<'a, O> = Writer<'a, Aarch64, O>;

pub(crate) fn expand<O: Sink>(out: &mut Out<'_, O>, inst: &Inst, value: Expression) -> bool {
    let [result, source, ..] = inst.regs;
    let load = |to, base| Address::at(base).apply(Inst::new(op::LOAD, 8, &[to]));
    match inst.opcode {
        op::ADDRESS if inst.relocation == reach::PLAIN => {
            out.relocated(Inst::new(op::ADRP, 8, &[result]), reach::PLAIN, value);
            out.relocated(Inst::new(op::ADD_IMM, 8, &[result, result]), LOW.code, value);
        }
        op::ADDRESS | op::LOAD_IMM if inst.relocation != 0 => {
            let entry = Expression { addend: 0, ..value };
            out.relocated(Inst::new(op::ADRP, 8, &[result]), reach::ENTRY, entry);
            out.relocated(load(result, result), ENTRY_LOW.code, entry);
            if value.addend != 0 {
                out.op(op::ADD_IMM, 8, &[result, result], value.addend);
            }
        }
        op::LOAD | op::LOAD_SIGNED | op::LOAD_FLOAT | op::STORE | op::STORE_FLOAT
            if inst.relocation == reach::PLAIN =>
        {
            let page = Out::<O>::spare_for(inst);
            out.relocated(Inst::new(op::ADRP, 8, &[page]), reach::PLAIN, value);
            out.relocated(Address::at(page).apply(*inst), LOW.code, value);
        }
        op::NUMBER => make_number(out, result, inst.immediate as u64),
        op::MOV_IMM | op::LOAD_IMM => {
            out.op(
                op::NUMBER,
                8,
                &[result],
                if inst.width == 4 { inst.immediate & 0xffff_ffff } else { inst.immediate },
            );
        }
        op::FLOAT_BITS => {
            out.op(op::NUMBER, 8, &[X16], inst.immediate);
            out.op(op::TO_FLOAT, inst.width, &[result, X16], 0);
        }
        op::ADD_IMM if inst.width == 8 && inst.relocation == 0 => add_large(out, inst),
        op::ALIGN_DOWN => out.op(op::AND_IMM, 8, &[result, source], -1 << inst.immediate),
        op::STRIP_SIGN => {
            out.op(op::MOV, 8, &[LR, source], 0);
            out.op(op::STRIP_LINK, 0, &[], 0);
            out.op(op::MOV, 8, &[result, LR], 0);
        }
        op::THREAD_OFFSET => {
            out.relocated(Inst::new(op::ADRP, 8, &[result]), OFFSET_PAGE.code, value);
            out.relocated(load(result, result), OFFSET_LOW.code, value);
        }
        op::THREAD_DESCRIPTOR => {
            out.relocated(Inst::new(op::ADRP, 8, &[X0]), DESCRIPTOR_PAGE.code, value);
            out.relocated(load(X1, X0), DESCRIPTOR_LOW.code, value);
            out.relocated(Inst::new(op::ADD_IMM, 8, &[X0, X0]), DESCRIPTOR_LOW.code, value);
            out.sink.abbreviated(".tlsdesccall", TLSDESC_CALL, value, &[]);
            out.op(op::CALL_INDIRECT, 8, &[X1], 0);
        }
        op::VSELECT => select_bits(out, inst),
        op::UPDATE_IN_LOOP | op::EXCHANGE_IN_LOOP => exclusive_loop(out, inst),
        op::EXCHANGE_PAIR => exchange_pair(out),
        _ => return false,
    }
    true
}

/// Starts from all zeros or all ones, and puts in each 16 bits that differ.
fn make_number<O: Sink>(out: &mut Out<'_, O>, to: Reg, number: u64) {
    let width = if number >> 32 == 0 { 4 } else { 8 };
    let pieces = || (0..8 * width).step_by(16).map(|shift| (number >> shift & 0xffff, shift));
    let count = |wanted| pieces().filter(|piece| piece.0 == wanted).count();
    let (fill, mut opcode) =
        if count(0xffff) > count(0) { (0xffff, op::MOVN) } else { (0, op::MOVZ) };
    for (piece, shift) in pieces().filter(|piece| piece.0 != fill) {
        let immediate = if opcode == op::MOVN { piece ^ 0xffff } else { piece } as i64;
        out.put(Inst {
            modifiers: shift.into(),
            ..Inst::new(opcode, width, &[to]).with_immediate(immediate)
        });
        opcode = op::MOVK;
    }
}

fn add_large<O: Sink>(out: &mut Out<'_, O>, sum: &Inst) {
    let ([result, source, ..], low) = (sum.regs, sum.immediate % 0x1000);
    if sum.immediate.unsigned_abs() >> 24 == 0 {
        // The stack pointer is written once only.
        let halfway = if result == SP { X16 } else { result };
        out.op(op::ADD_IMM, 8, &[halfway, source], sum.immediate - low);
        out.op(op::ADD_IMM, 8, &[result, halfway], low);
    } else {
        let spare = Out::<O>::spare_for(sum);
        out.op(op::NUMBER, 8, &[spare], sum.immediate);
        out.op(op::ADD, 8, &[result, source, spare], 0);
    }
}

fn select_bits<O: Sink>(out: &mut Out<'_, O>, select: &Inst) {
    let [result, mask, if_set, if_clear, ..] = select.regs;
    let (opcode, sources) = match result {
        _ if result == mask => (op::VBSL, [if_set, if_clear]),
        _ if result == if_clear => (op::VBIT, [if_set, mask]),
        _ if result == if_set => (op::VBIF, [if_clear, mask]),
        _ => {
            out.op(op::MOV_FLOAT, 16, &[result, mask], 0);
            (op::VBSL, [if_set, if_clear])
        }
    };
    out.op(opcode, 1, &[result, result, sources[0], sources[1]], 0);
}

/// The branch that is taken if an exclusive store has failed.
fn if_failed() -> Inst {
    Inst { condition: 1, ..Inst::new(op::BRANCH_ZERO, 4, &[X16]) }
}

fn exclusive_loop<O: Sink>(out: &mut Out<'_, O>, atomic: &Inst) {
    let ([old, second, third, _, base, _], width) = (atomic.regs, atomic.width);
    let access = |opcode, regs: &[Reg], order| {
        Address::at(base)
            .apply(Inst { condition: atomic.condition & order, ..Inst::new(opcode, width, regs) })
    };
    let again = out.sink.label_here();
    let store = |out: &mut Out<'_, O>, new| {
        out.put(access(op::STORE_EXCLUSIVE, &[X16, new], RELEASE));
        out.branch(if_failed(), again, 0);
    };
    out.put(access(op::LOAD_EXCLUSIVE, &[old], ACQUIRE));
    match (atomic.opcode, Opcode(atomic.immediate as u16)) {
        (op::EXCHANGE_IN_LOOP, _) => {
            let compare =
                [op::SUBS_UXTB, op::SUBS_UXTH, op::SUBS, op::SUBS][width.ilog2() as usize];
            out.op(compare, width.max(4), &[Reg::NONE, old, second], 0);
            out.unless(branch::on(!Condition::EQUAL), |out| store(out, third));
        }
        (_, op::MOV) => store(out, third),
        (_, opcode) => {
            out.op(opcode, width.max(4), &[second, old, third], 0);
            store(out, second);
        }
    }
}

/// Only a store that succeeds shows that both halves were read at once, so what differs is put back.
fn exchange_pair<O: Sink>(out: &mut Out<'_, O>) {
    let access = |opcode, regs: &[Reg], condition| {
        Address::at(X4).apply(Inst { condition, ..Inst::new(opcode, 8, regs) })
    };
    let again = out.sink.label_here();
    out.put(access(op::LOAD_EXCLUSIVE_PAIR, &[X6, X7], ACQUIRE));
    out.op(op::SUBS, 8, &[Reg::NONE, X6, X0], 0);
    out.op(op::CCMP, 8, &[X7, X1], 0);
    out.op(op::CSEL, 8, &[X8, X2, X6], 0);
    out.op(op::CSEL, 8, &[X9, X3, X7], 0);
    out.put(access(op::STORE_EXCLUSIVE_PAIR, &[X16, X8, X9], RELEASE));
    out.branch(if_failed(), again, 0);
    out.op(op::MOV, 8, &[X0, X6], 0);
    out.op(op::MOV, 8, &[X1, X7], 0);
}

/// Calls an address of 48 bits, in four instructions whatever it is.
pub(crate) fn far_call<O: Sink>(out: &mut Out<'_, O>, address: i64) {
    for (opcode, shift) in [(op::MOVZ, 32), (op::MOVK, 16), (op::MOVK, 0)] {
        out.put(Inst {
            modifiers: shift,
            ..Inst::new(opcode, 8, &[X16]).with_immediate(address >> shift & 0xffff)
        });
    }
    out.op(op::CALL_INDIRECT, 8, &[X16], 0);
}
