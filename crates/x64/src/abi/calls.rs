//! The caller's side of a call that returns.

use sedge_codegen::convention::{Passing, Place};
use sedge_codegen::mir::{Anchor, Extra, Inst, Reg, RegSet};
use sedge_dag::module::{CodeModel, Definition};
use sedge_dag::{AbiValue, Call, Error, Op, Result, Role, Signature, Type, Value};
use smallvec::SmallVec;

use super::conventions::{Contract, SYSTEM_V, rules};
use super::moves::moved_bytes;
use crate::frame::adjust;
use crate::reg::{INTS, R11, RAX, RSP, VECTORS};
use crate::select::{Address, Selector};
use crate::{Relocation, modifier, op};

/// For each parameter that is passed by reference, in order, the address of its copy.
pub(super) type Copies = SmallVec<[Reg; 2]>;

impl<'a> Selector<'a> {
    /// The description of the call node `value`.
    #[inline]
    pub(super) fn call_at(&self, value: Value) -> &'a Call {
        &self.graph.calls[self.graph[value].detail as usize]
    }

    #[inline]
    pub(super) fn contract(&self, signature: &Signature) -> Result<Contract> {
        Contract::of(&self.cx.module.runtime, signature)
    }

    /// Selects a `Call`, an `Invoke` or a `TailCall`.
    pub(crate) fn select_call(&mut self, value: Value) -> Result<()> {
        let call = self.call_at(value);
        if call.is_raise {
            return self.select_raise(value);
        } else if self.leaves_registers(value) {
            return self.select_in_place(value);
        }
        let (signature, contract) = (&call.signature, self.contract(&call.signature)?);
        match self.graph[value].op {
            Op::TailCall => return self.select_tail_call(value, &contract),
            Op::Invoke => self.emit_call(value, &contract)?,
            _ => {
                self.emit_call(value, &contract)?;
                self.receive_results(value, signature, &contract, self.cx.projections(value));
            }
        }
        Ok(())
    }

    /// Passes the arguments and calls, leaving the results where the callee puts them.
    pub(super) fn emit_call(&mut self, value: Value, contract: &Contract) -> Result<()> {
        let (graph, call) = (self.graph, self.call_at(value));
        let (callee, arguments) = (graph.operands(value)[0], &graph.operands(value)[1..]);
        let mut copies = Copies::new();
        if contract.arguments.uses_memory {
            self.reserve_outgoing(contract);
            let params = call.signature.params.iter().zip(&contract.arguments.passings);
            for ((param, passing), &argument) in params.zip(arguments) {
                if passing.by_reference {
                    let copy = self.slot_for(param);
                    self.store_argument(param, copy, argument);
                    copies.push(self.take_address(copy));
                }
                if let Place::Stack(offset) = passing.place {
                    let place = Address::at(RSP).offset(offset as i32);
                    match copies.last().filter(|_| passing.by_reference) {
                        Some(&copy) => self.store_to(Type::ADDRESS, place, copy),
                        None => self.store_argument(param, place, argument),
                    }
                }
            }
        }
        let is_invoke = graph[value].op == Op::Invoke;
        if let Some(slot) = self.abi.landing_stack.filter(|_| is_invoke) {
            self.store_to(Type::ADDRESS, Address::anchored(Anchor::Slot(slot)), RSP);
        }
        let handler = self.handler_of(value);
        handler.map_or(Ok(()), |handler| self.aim_record(handler))?;
        // An unwinder brings back only the registers that System V preserves, and raising none.
        let mut preserved = match handler {
            Some(_) => RegSet::EMPTY,
            None if is_invoke => contract.preserved & SYSTEM_V.callee_saved,
            None => contract.preserved,
        };
        let (mut safepoint, mut patch) = (0, None);
        if let Some(site) = call.safepoint {
            let recorded = self.list_recorded(value, self.cx.mir.runtime.reported.len());
            patch = self.patch(site, callee)?;
            if patch.is_some() {
                preserved = preserved.without(R11);
            }
            safepoint = self.new_safepoint(site, contract, recorded, &mut preserved);
        }

        let mut inst = patch.or_else(|| self.direct_callee(callee)).unwrap_or_else(|| {
            // Passing the arguments writes no memory that the program can see.
            if self.cx.can_fold_load(callee) {
                self.address_of(&self.graph[callee]).apply(Inst::new(
                    op::CALL_INDIRECT,
                    8,
                    &[Reg::MEMORY],
                ))
            } else {
                Inst::new(op::CALL_INDIRECT, 8, &[self.reg(callee)])
            }
        });
        let uses =
            self.pass_registers(value, contract, &copies) | self.count_vectors(call, contract);
        if inst.opcode == op::PATCH && inst.immediate != 0 && uses.contains(R11) {
            return Err(Error::Unsupported("a patch point with an argument in `r11`".into()));
        }
        let defs = self.clobbers(preserved);
        inst.extra = self.cx.mir.new_extra(Extra {
            uses,
            defs,
            safepoint,
            detail: graph[value].detail,
            ..Extra::default()
        });
        if call.untracked && inst.opcode == op::CALL_INDIRECT {
            inst.modifiers |= modifier::NO_TRACK;
        }
        self.emit(inst);
        Ok(())
    }

    /// The registers that are lost across a call whose callee gives back `preserved`.
    #[inline]
    pub(crate) fn clobbers(&self, preserved: RegSet) -> RegSet {
        let kept = if self.abi.has_wide_vectors { preserved - VECTORS } else { preserved };
        (INTS.without(RSP) | VECTORS) - kept
    }

    fn reserve_outgoing(&mut self, contract: &Contract) {
        let frame = &mut self.cx.mir.frame;
        frame.outgoing_align = frame.outgoing_align.max(contract.arguments.stack_align as u32);
        frame.outgoing_bytes = frame.outgoing_bytes.max(contract.arguments.stack_bytes as u32);
        if frame.is_dynamic {
            frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(frame.outgoing_align);
        }
    }

    /// A new slot that can hold a copy of the argument.
    pub(super) fn slot_for(&mut self, param: &AbiValue) -> Address {
        let (size, align) = match param.role {
            Role::ByValue { size } => (size, param.align),
            _ => (moved_bytes(param.ty).into(), moved_bytes(param.ty).into()),
        };
        Address::anchored(Anchor::Slot(self.new_slot(size.into(), align.max(8).into())))
    }

    /// Writes the argument to `place`: itself, or what it points to if that is passed by value.
    pub(super) fn store_argument(&mut self, param: &AbiValue, place: Address, argument: Value) {
        match param.role {
            Role::ByValue { size } => {
                let from = match self.graph[argument].op {
                    Op::Slot => self.address(argument),
                    _ => Address::at(self.reg(argument)),
                };
                self.copy_memory(place, from, size);
            }
            _ if self.graph[argument].op == Op::Undef => {}
            _ => self.store_value(place, argument),
        }
    }

    /// The call of `callee` by its name, if it has one and lies within reach.
    pub(super) fn direct_callee(&self, callee: Value) -> Option<Inst> {
        let (node, module) = (&self.graph[callee], self.cx.module);
        let (anchor, is_local, bind_eagerly) = match node.op {
            _ if module.options.code_model == CodeModel::Large => return None,
            Op::Runtime => {
                (Anchor::Runtime(node.detail), false, module.options.bind_runtime_eagerly)
            }
            Op::Symbol if node.bits() == 0 => {
                let symbol = &module.symbols[node.symbol()];
                let is_resolved_late = matches!(symbol.definition, Definition::Indirect { .. });
                if symbol.is_far && !symbol.is_function {
                    return None;
                }
                (
                    Anchor::Symbol(node.symbol()),
                    symbol.is_local && !is_resolved_late,
                    symbol.bind_eagerly,
                )
            }
            _ => return None,
        };
        let (inst, relocation) = match (is_local, bind_eagerly) {
            (true, _) => (Inst::new(op::CALL, 8, &[]), Relocation::Direct),
            (false, false) => (Inst::new(op::CALL, 8, &[]), Relocation::Plt),
            (false, true) => {
                (Inst::new(op::CALL_INDIRECT, 8, &[Reg::MEMORY]), Relocation::GotPcRel)
            }
        };
        Some(Inst { anchor, relocation: relocation as u8, ..inst })
    }

    /// Fills the argument registers, and says which they are.
    pub(super) fn pass_registers(
        &mut self,
        call: Value,
        contract: &Contract,
        copies: &[Reg],
    ) -> RegSet {
        let graph = self.graph;
        let arguments = || contract.arguments.passings.iter().zip(&graph.operands(call)[1..]);
        let mut copies = copies.iter();
        // Constants come last, when the registers that hold the other arguments are free again.
        for (passing, &argument) in arguments() {
            let copy = if passing.by_reference { copies.next() } else { None };
            match (passing.place, copy) {
                (Place::Register(reg), Some(&copy)) => self.copy(Type::ADDRESS, reg, copy),
                (_, None) if graph.home(argument).is_some() => {
                    self.pass_register(passing, argument)
                }
                _ => {}
            }
        }
        for (passing, &argument) in arguments() {
            if graph.home(argument).is_none() && !passing.by_reference {
                self.pass_register(passing, argument);
            }
        }
        contract.arguments.registers
    }

    #[inline]
    fn pass_register(&mut self, passing: &Passing, argument: Value) {
        let Place::Register(reg) = passing.place else { return };
        self.move_to(reg, argument);
        if self.cx.mir.tracking.is_on {
            let call = self.cx.root();
            self.cx.mir.tracking.passed.push((call, reg, argument));
        }
        if let Some(twin) = passing.twin {
            self.emit_plain(self.target.pick(op::MOVD_TO_INT), &[twin, reg]);
        }
    }

    /// Tells a variadic callee, in `al`, how many vector registers hold arguments.
    pub(super) fn count_vectors(&mut self, call: &Call, contract: &Contract) -> RegSet {
        if call.signature.named_params.is_none()
            || rules(call.signature.convention).is_positional
            || contract.arguments.registers.contains(RAX)
        {
            return RegSet::EMPTY;
        }
        self.emit(match contract.arguments.vectors_used {
            0 => Inst::new(op::ZERO, 4, &[RAX]),
            count => Inst::new(op::MOV_IMM, 4, &[RAX]).with_immediate(count as i64),
        });
        RegSet::of(&[RAX])
    }

    /// Puts the stack back after a call, and moves the results into their projections' registers.
    pub(super) fn receive_results(
        &mut self,
        call: Value,
        signature: &Signature,
        contract: &Contract,
        projections: impl Iterator<Item = Value>,
    ) {
        let mut targets = SmallVec::<[Option<Reg>; 4]>::from_elem(None, signature.results.len());
        for projection in projections {
            targets[self.graph[projection].detail as usize] = self.cx.assigned(projection);
        }
        self.take_results(signature, contract, &targets);
        if self.call_at(call).safepoint.is_some() {
            self.keep_recorded(call);
        }
    }

    /// As [`Selector::receive_results`], given a register for each result that is wanted.
    pub(super) fn take_results(
        &mut self,
        signature: &Signature,
        contract: &Contract,
        targets: &[Option<Reg>],
    ) {
        if contract.popped_bytes != 0 {
            self.emit(adjust(op::SUB_IMM, RSP, contract.popped_bytes.into()));
        }
        let results = signature.results.iter().zip(&contract.results.places);
        for ((result, place), &target) in results.zip(targets) {
            match (*place, target) {
                (Place::Register(reg), Some(target)) => self.copy(result.ty, target, reg),
                (Place::Stacked, Some(target)) => self.x87_pop(result.ty, target),
                (Place::Stacked, None) => self.emit_plain(op::FPOP, &[]),
                _ => {}
            }
        }
    }
}
