//! The caller's side of a call that returns.

use sedge_dag::{AbiValue, Call, Error, Op, Result, Role, Signature, Type, Value};
use smallvec::SmallVec;

use super::convention::{Passing, Place};
use super::exits::Exits;
use super::handlers::Handlers;
use super::safepoints::Safepoints;
use super::{Abi, Contract, Platform};
use crate::mir::{Anchor, Extra, Reg, RegSet};
use crate::select::{Address, moved_bytes};

/// For each parameter that is passed by reference, in order, the address of its copy.
pub(super) type Copies = SmallVec<[Reg; 2]>;

impl<'a, S: Abi<'a>> Calls<'a> for S {}

/// Selecting calls.
pub trait Calls<'a>: Abi<'a> {
    /// The description of the call node `value`.
    #[inline]
    fn call_at(&self, value: Value) -> &'a Call {
        &self.graph.calls[self.graph[value].detail as usize]
    }

    /// Selects a `Call`, an `Invoke` or a `TailCall`.
    fn select_call(&mut self, value: Value) -> Result<()> {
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
                self.receive_results(value, signature, &contract, self.projections(value));
            }
        }
        Ok(())
    }

    /// Passes the arguments and calls, leaving the results where the callee puts them.
    fn emit_call(&mut self, value: Value, contract: &Contract) -> Result<()> {
        let (graph, call) = (self.graph, self.call_at(value));
        let (callee, arguments) = (graph.operands(value)[0], &graph.operands(value)[1..]);
        let (mut copies, platform) = (Copies::new(), Self::PLATFORM);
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
                    let place = Address::at(platform.stack_pointer).offset(offset as i32);
                    match copies.last().filter(|_| passing.by_reference) {
                        Some(&copy) => self.store_to(Type::ADDRESS, place, copy),
                        None => self.store_argument(param, place, argument),
                    }
                }
            }
        }
        let is_invoke = graph[value].op == Op::Invoke;
        if let Some(slot) = self.abi.landing_stack.filter(|_| is_invoke) {
            // Not every target can store the stack pointer itself, or load it.
            let stack = self.temporary(Type::ADDRESS);
            self.emit_plain(platform.opcodes.copy, &[stack, platform.stack_pointer]);
            self.store_to(Type::ADDRESS, Address::anchored(Anchor::Slot(slot)), stack);
        }
        let handler = self.handler_of(value);
        if let Some(handler) = handler {
            self.aim_record(handler)?;
        }
        // An unwinder brings back only the registers that C preserves, and raising none.
        let mut preserved = match handler {
            Some(_) => RegSet::EMPTY,
            None if is_invoke => contract.preserved & platform.callee_saved,
            None => contract.preserved,
        };
        let (mut safepoint, mut patch) = (0, None);
        if let Some(site) = call.safepoint {
            let recorded = self.list_recorded(value, self.mir.runtime.reported.len());
            patch = self.patch(site, callee)?;
            if patch.is_some() {
                preserved = preserved.without(platform.patch_scratch);
            }
            safepoint = self.new_safepoint(site, contract, recorded, &mut preserved);
        }

        let direct = patch.or_else(|| self.direct_call(callee));
        let mut inst = direct.unwrap_or_else(|| self.indirect_call(callee));
        let uses =
            self.pass_registers(value, contract, &copies) | self.announce_unnamed(call, contract);
        if patch.is_some_and(|patch| patch.immediate != 0) && uses.contains(platform.patch_scratch)
        {
            let name = (platform.name)(platform.patch_scratch);
            return Err(Error::Unsupported(format!("a patch point with an argument in `{name}`")));
        }
        let defs = self.clobbers(preserved);
        inst.extra = self.mir.new_extra(Extra {
            uses,
            defs,
            safepoint,
            detail: graph[value].detail,
            ..Extra::default()
        });
        if call.untracked && inst.opcode == platform.opcodes.call_indirect {
            inst.modifiers |= platform.untracked;
        }
        self.emit(inst);
        Ok(())
    }

    /// The registers that are lost across a call whose callee gives back `preserved`.
    #[inline]
    fn clobbers(&self, preserved: RegSet) -> RegSet {
        let Platform { ints, vectors, link, .. } = *Self::PLATFORM;
        let kept = if self.abi.has_wide_vectors { preserved - vectors } else { preserved };
        ((ints | vectors) - kept) | RegSet::if_physical(link)
    }

    /// Makes the frame's area for arguments large enough for this call.
    fn reserve_outgoing(&mut self, contract: &Contract) {
        let frame = &mut self.mir.frame;
        frame.outgoing_align = frame.outgoing_align.max(contract.arguments.stack_align as u32);
        frame.outgoing_bytes = frame.outgoing_bytes.max(contract.arguments.stack_bytes as u32);
        if frame.is_dynamic {
            frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(frame.outgoing_align);
        }
    }

    /// A new slot that can hold a copy of the argument.
    fn slot_for(&mut self, param: &AbiValue) -> Address {
        let (size, align) = match param.role {
            Role::ByValue { size } => (size, param.align),
            _ => (moved_bytes(param.ty).into(), moved_bytes(param.ty).into()),
        };
        Address::anchored(Anchor::Slot(self.new_slot(size.into(), align.max(8).into())))
    }

    /// Writes the argument to `place`: itself, or what it points to if that is passed by value.
    fn store_argument(&mut self, param: &AbiValue, place: Address, argument: Value) {
        match param.role {
            Role::ByValue { size } => {
                let from = self.plain_address(argument);
                self.copy_memory(place, from, size);
            }
            _ if self.graph[argument].op == Op::Undef => {}
            _ => self.store_value(place, argument),
        }
    }

    /// Fills the argument registers, and says which they are.
    fn pass_registers(&mut self, call: Value, contract: &Contract, copies: &[Reg]) -> RegSet {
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
        if self.mir.tracking.is_on {
            let call = self.root();
            self.mir.tracking.passed.push((call, reg, argument));
        }
        if let Some(twin) = passing.twin {
            self.move_bits(8, twin, reg);
        }
    }

    /// Puts the stack back after a call, and moves the results into their projections' registers.
    fn receive_results(
        &mut self,
        call: Value,
        signature: &Signature,
        contract: &Contract,
        projections: impl Iterator<Item = Value>,
    ) {
        let mut targets = SmallVec::<[Option<Reg>; 4]>::from_elem(None, signature.results.len());
        for projection in projections {
            targets[self.graph[projection].detail as usize] = self.assigned(projection);
        }
        self.take_results(signature, contract, &targets);
        if self.call_at(call).safepoint.is_some() {
            self.keep_recorded(call);
        }
    }

    /// As [`Calls::receive_results`], given a register for each result that is wanted.
    fn take_results(
        &mut self,
        signature: &Signature,
        contract: &Contract,
        targets: &[Option<Reg>],
    ) {
        if contract.popped_bytes != 0 {
            self.lower_stack(contract.popped_bytes);
        }
        let results = signature.results.iter().zip(&contract.results.places);
        for ((result, place), &target) in results.zip(targets) {
            match (*place, target) {
                (Place::Register(reg), Some(target)) => self.copy(result.ty, target, reg),
                (Place::Stacked, target) => self.pop_stacked(result.ty, target),
                _ => {}
            }
        }
    }
}
