//! Atomic updates and fences.
//!
//! Loads already acquire and stores already release, so only sequential consistency costs anything:
//! it takes a locked instruction, as every update does.

use sedge_codegen::mir::{Extra, Inst, Opcode, Reg, RegSet};
use sedge_codegen::select::Moves;
use sedge_dag::{Access, Ordering, RmwOp, Type, Value};

use crate::reg::{RAX, RBX, RCX, RDX, RSP};
use crate::select::{Address, Selector, natural_width, segment};
use crate::{modifier, op};

/// Where below the stack pointer a fence works: off the cache line that the code is likely using.
const FENCE_OFFSET: i32 = -64;

fn locked(inst: Inst) -> Inst {
    Inst { modifiers: inst.modifiers | modifier::LOCK, ..inst }
}

/// The forms, with a register and with an immediate, that update memory and give no old value.
fn update_in_place(operation: RmwOp) -> Option<(Opcode, Opcode)> {
    match operation {
        RmwOp::Add => Some((op::ADD, op::ADD_IMM)),
        RmwOp::Sub => Some((op::SUB, op::SUB_IMM)),
        RmwOp::And => Some((op::AND, op::AND_IMM)),
        RmwOp::Or => Some((op::OR, op::OR_IMM)),
        RmwOp::Xor => Some((op::XOR, op::XOR_IMM)),
        _ => None,
    }
}

impl Selector<'_> {
    /// A sequentially consistent store, which is an exchange whose result is dropped.
    pub(super) fn select_ordered_store(&mut self, value: Value) {
        let stored = self.graph[value].operand(1);
        let (ty, address) = (self.graph.ty(stored), self.address_of(&self.graph[value]));
        let new = self.reg(stored);
        if ty.is_int() {
            let old = self.temporary(ty);
            self.emit_at(op::XCHG, ty.bytes() as u8, &[old, new, Reg::MEMORY], address);
        } else {
            self.store_to(ty, address, new);
            self.select_fence(self.graph[value].access());
        }
    }

    pub(super) fn select_fence(&mut self, access: Access) {
        if access.ordering() == Ordering::SequentiallyConsistent && !access.is_single_thread() {
            let offset = if self.info().no_red_zone { 0 } else { FENCE_OFFSET };
            let touch = Inst::new(op::OR_IMM, 4, &[Reg::MEMORY, Reg::MEMORY]);
            self.emit(locked(Address::at(RSP).offset(offset).apply(touch)));
        }
    }

    pub(super) fn select_atomic_rmw(&mut self, value: Value) {
        let node = &self.graph[value];
        let (operation, operand, width) =
            (node.access().rmw_op(), node.operand(1), node.ty.bytes() as u8);
        let address = self.address_of(&self.graph[value]);
        let at_address =
            |opcode, operands: &[Reg]| address.apply(Inst::new(opcode, width, operands));
        if self.cx.assigned(value).is_none()
            && let Some((with_register, with_immediate)) = update_in_place(operation)
        {
            let update = match self.immediate(operand) {
                Some(immediate) => {
                    at_address(with_immediate, &[Reg::MEMORY; 2]).with_immediate(immediate)
                }
                None => at_address(with_register, &[Reg::MEMORY, Reg::MEMORY, self.reg(operand)]),
            };
            return self.emit(locked(update));
        }

        let old = self.result(value);
        match operation {
            RmwOp::Exchange => {
                let new = self.reg(operand);
                self.emit(at_address(op::XCHG, &[old, new, Reg::MEMORY]));
            }
            RmwOp::Add | RmwOp::Sub => {
                let addend =
                    if operation == RmwOp::Add { self.reg(operand) } else { self.negated(operand) };
                self.emit(locked(at_address(op::XADD, &[Reg::MEMORY, old, addend])));
            }
            _ => {
                let operands = [self.temporary(node.ty), self.reg(operand), Reg::MEMORY];
                let written = RegSet::of(&[RAX]);
                let extra = self.cx.mir.new_extra(Extra {
                    defs: written,
                    early_defs: written,
                    ..Extra::default()
                });
                let update =
                    at_address(op::ATOMIC_LOOP, &operands).with_immediate(node.detail.into());
                self.emit(Inst { extra, ..update });
                self.copy(node.ty, old, RAX);
            }
        }
    }

    fn negated(&mut self, value: Value) -> Reg {
        let ty = self.graph.ty(value);
        let (result, width) = (self.temporary(ty), natural_width(ty));
        let negation = match self.immediate(value).filter(|&immediate| immediate != i32::MIN.into())
        {
            Some(immediate) => Inst::new(op::MOV_IMM, width, &[result]).with_immediate(-immediate),
            None => Inst::new(op::NEG, width, &[result, self.reg(value)]),
        };
        self.emit(negation);
        result
    }

    pub(super) fn select_compare_exchange(&mut self, value: Value) {
        let (ty, operands) = (self.graph.ty(value), self.graph.operands(value));
        if ty != Type::NONE {
            let (address, new) = (self.address_of(&self.graph[value]), self.reg(operands[2]));
            self.move_to(RAX, operands[1]);
            self.emit(locked(address.apply(Inst::new(
                op::CMPXCHG,
                ty.bytes() as u8,
                &[Reg::MEMORY, new],
            ))));
            if let Some(old) = self.cx.assigned(value) {
                self.copy(ty, old, RAX);
            }
            return;
        }
        // Sixteen bytes, as pairs of halves.
        let address = Address {
            modifiers: segment(self.graph[value].access()),
            ..Address::at(self.reg(operands[0]))
        };
        for (reg, &half) in [RAX, RDX, RBX, RCX].into_iter().zip(&operands[1..]) {
            self.move_to(reg, half);
        }
        self.emit(locked(address.apply(Inst::new(op::CMPXCHG16B, 0, &[Reg::MEMORY]))));
        for projection in self.cx.projections(value) {
            if let Some(old) = self.cx.assigned(projection) {
                self.copy(Type::I64, old, [RAX, RDX][self.graph[projection].detail as usize]);
            }
        }
    }
}
