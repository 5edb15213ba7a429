//! The sequences that cannot be spelled out before allocation: those with control flow inside,
//! those with two slots, and those that depend on the frame's size.

use sedge_codegen::frame::Frame;
use sedge_codegen::mir::{Anchor, Function, Inst, Opcode, Reg, ReturnAddress, Slot, UnwindRule};
use sedge_dag::{Access, RmwOp};

use super::{adjust, based, conditional, probe_down_to};
use crate::abi::SYSTEM_V;
use crate::reg::{RAX, RBP, RCX, RDI, RSP};
use crate::{Condition, X64, modifier, op};

impl X64 {
    pub(super) fn expand_deferred(&self, frame: &Frame, inst: Inst, function: &mut Function) {
        let insts = &mut function.insts;
        match inst.opcode {
            Opcode::COPY_SLOT => {
                let source = Anchor::Slot(Slot::from_u32(inst.immediate as u32));
                insts.push(Inst::new(op::FLD80, 0, &[Reg::MEMORY]).with_anchor(source));
                insts.push(Inst::new(op::FSTP80, 0, &[Reg::MEMORY]).with_anchor(inst.anchor));
            }
            op::STACK_ALLOCATE => allocate(frame, inst, insts),
            op::SAVE_VECTORS => self.save_vectors(inst, insts),
            op::ATOMIC_LOOP => update_atomically(inst, insts),
            op::CLOBBER => {}
            op::MOVED_RETURN => {
                let return_address = ReturnAddress::Moved;
                insts.push(UnwindRule { return_address, ..function.unwind.framed }.to_inst());
            }
            op::LONG_JUMP => long_jump(insts),
            _ => unreachable!("every deferred row is listed here"),
        }
    }

    fn save_vectors(&self, inst: Inst, insts: &mut Vec<Inst>) {
        insts
            .extend([Inst::new(op::TEST, 1, &[RAX, RAX]), conditional(op::SKIP, Condition::Equal)]);
        for (number, &reg) in (0..).zip(SYSTEM_V.vector_arguments).skip(inst.immediate as usize) {
            let store = Inst::new(self.pick(op::MOVAPS_STORE), 16, &[Reg::MEMORY, reg]);
            insts.push(Inst {
                displacement: inst.displacement + 16 * number,
                ..store.with_anchor(inst.anchor)
            });
        }
        insts.push(Inst::new(op::SKIP_END, 0, &[]));
    }
}

/// From the moment that `rbp` is the resumed function's, that function counts as the caller.
fn long_jump(insts: &mut Vec<Inst>) {
    for (reg, offset) in [(RAX, 8), (RCX, 16), (RBP, 0)] {
        insts.push(based(Inst::new(op::LOAD, 8, &[reg, Reg::MEMORY]), RDI, offset));
    }
    let return_address = ReturnAddress::In(RAX);
    insts.push(UnwindRule { base: RCX, return_address, ..UnwindRule::default() }.to_inst());
    insts.extend([Inst::copy(8, RSP, RCX), Inst::new(op::JMP_INDIRECT, 8, &[RAX])]);
}

/// The new memory takes the place of the area for arguments, which moves below it.
fn allocate(frame: &Frame, inst: Inst, insts: &mut Vec<Inst>) {
    let [address, size, ..] = inst.regs;
    let outgoing = frame.needs.outgoing_bytes as i32;
    insts.extend([Inst::copy(8, address, RSP), Inst::new(op::SUB, 8, &[address, address, size])]);
    let align = inst.immediate.max(frame.needs.outgoing_align.into());
    let offset = |by: i32| (by != 0).then(|| adjust(op::ADD_IMM, address, by.into()));
    insts.extend(offset(outgoing));
    insts.push(adjust(op::AND_IMM, address, -align));
    match frame.probe_interval {
        Some(interval) => {
            insts.extend(offset(-outgoing));
            probe_down_to(address, interval, insts);
            insts.extend(offset(outgoing));
        }
        None => insts.push(based(Inst::new(op::LEA, 8, &[RSP, Reg::MEMORY]), address, -outgoing)),
    }
}

fn update_atomically(inst: Inst, insts: &mut Vec<Inst>) {
    let [new, operand, ..] = inst.regs;
    let at_address = |opcode, operands: [Reg; 2], modifiers| {
        let mut access = Inst { opcode, immediate: 0, extra: 0, ..inst };
        access.regs[..3].copy_from_slice(&[operands[0], operands[1], Reg::NONE]);
        Inst { modifiers: inst.modifiers | modifiers, ..access }
    };
    let wide = inst.width.max(4);
    let combine = |opcode| Inst::new(opcode, wide, &[new, new, operand]);
    let replace_if = |condition: Condition| {
        let replace = Inst { condition: condition as u8, ..combine(op::CMOV) };
        [Inst::new(op::CMP, inst.width, &[new, operand]), replace]
    };
    insts.push(at_address(op::LOAD, [RAX, Reg::MEMORY], 0));
    insts.extend([Inst::new(op::LOOP_START, 0, &[]), Inst::copy(wide, new, RAX)]);
    match Access::from_detail(inst.immediate as u32).rmw_op() {
        RmwOp::Exchange => insts.push(Inst::copy(wide, new, operand)),
        RmwOp::Add => insts.push(combine(op::ADD)),
        RmwOp::Sub => insts.push(combine(op::SUB)),
        RmwOp::And => insts.push(combine(op::AND)),
        RmwOp::Or => insts.push(combine(op::OR)),
        RmwOp::Xor => insts.push(combine(op::XOR)),
        RmwOp::Nand => insts.extend([combine(op::AND), Inst::new(op::NOT, wide, &[new, new])]),
        RmwOp::SMax => insts.extend(replace_if(Condition::Less)),
        RmwOp::SMin => insts.extend(replace_if(Condition::Greater)),
        RmwOp::UMax => insts.extend(replace_if(Condition::Below)),
        RmwOp::UMin => insts.extend(replace_if(Condition::Above)),
    }
    insts.push(at_address(op::CMPXCHG, [Reg::MEMORY, new], modifier::LOCK));
    insts.push(conditional(op::REPEAT, Condition::NotEqual));
}
