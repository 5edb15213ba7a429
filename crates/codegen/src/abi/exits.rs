//! The ways out of a function: returns and tail calls, and the canary that guards both.

use sedge_dag::runtime::SafepointKind;
use sedge_dag::{Convention, Error, Op, Result, Role, Type, Value};
use smallvec::SmallVec;

use super::calls::{Calls, Copies};
use super::convention::Place;
use super::safepoints::Safepoints;
use super::{Abi, Contract, STACK_ALIGN};
use crate::mir::{Anchor, Extra, Inst, Reg, RegSet};
use crate::select::{Address, incoming};

impl<'a, S: Abi<'a>> Exits<'a> for S {}

/// Selecting returns and tail calls.
pub trait Exits<'a>: Abi<'a> {
    fn select_return(&mut self, value: Value) -> Result<()> {
        let results = self.graph.operands(value);
        for (index, &result) in results.iter().enumerate().rev() {
            if self.abi.own.results.places[index] == Place::Stacked {
                let reg = self.reg(result);
                self.push_stacked(self.graph.ty(result), reg);
            }
        }
        for (index, &result) in results.iter().enumerate() {
            if let Place::Register(reg) = self.abi.own.results.places[index] {
                self.move_to(reg, result);
            }
        }
        self.emit_return()
    }

    /// Returns, with the results in their places already.
    fn emit_return(&mut self) -> Result<()> {
        let mut uses = self.abi.own.results.registers;
        let returned_address = self.rules(self.graph.signature.convention).returned_address;
        if let Some(((_, address), reg)) = self.abi.result_address.zip(returned_address) {
            self.copy(Type::ADDRESS, reg, address);
            uses = uses.with(reg);
        }
        let ret = self.return_inst()?;
        self.emit_exit(ret, Extra { uses, ..Extra::default() });
        Ok(())
    }

    /// Leaves the function by `exit`, once the canary has been compared.
    fn emit_exit(&mut self, exit: Inst, extra: Extra) {
        if let Some(canary) = self.mir.frame.canary {
            let guard = self.load_guard();
            self.compare_canary(guard, Address::anchored(Anchor::Slot(canary)));
        }
        let extra = self.mir.new_extra(extra);
        self.emit(Inst { extra, ..exit });
    }

    fn set_canary(&mut self) {
        if let Some(canary) = self.mir.frame.canary {
            let guard = self.load_guard();
            self.store_to(Type::I64, Address::anchored(Anchor::Slot(canary)), guard);
        }
    }

    /// Whether the `TailCall` node `value` can be a jump. It is an error if it must, and cannot.
    fn can_jump(&self, value: Value, callee: &Contract) -> Result<bool> {
        match self.obstacle(value, callee) {
            Some(obstacle) if self.call_at(value).must_tail => {
                Err(Error::Unsupported(format!("a required tail call that {obstacle}")))
            }
            obstacle => Ok(obstacle.is_none()),
        }
    }

    /// Why that call cannot be a jump, as the end of a sentence.
    fn obstacle(&self, value: Value, callee: &Contract) -> Option<&'static str> {
        let (graph, call, own) = (self.graph, self.call_at(value), &self.abi.own);
        let arguments = &graph.operands(value)[1..];
        let passes_own = |argument: Value, is_right: &dyn Fn(usize) -> bool| {
            graph[argument].op == Op::Argument && is_right(graph[argument].detail as usize)
        };
        if call.safepoint.is_some_and(|site| site.kind != SafepointKind::Roots) {
            return Some("has a record in the stack map");
        }
        if graph.signature.convention == Convention::Interrupt {
            return Some("leaves an interrupt handler");
        }
        if self.mir.returns_twice && !call.must_tail {
            return Some("leaves a frame that may be resumed");
        }
        if self.abi.starts_variadic_list && !call.must_tail {
            return Some("leaves a frame that holds unnamed arguments");
        }
        if !(self.mir.callee_saved - callee.preserved - RegSet::if_physical(Self::PLATFORM.link))
            .is_empty()
        {
            return Some("preserves fewer registers than its caller");
        }
        if callee.stack_align.unwrap_or(STACK_ALIGN) > own.stack_align.unwrap_or(STACK_ALIGN) {
            return Some("needs a stack that is better aligned than its caller's");
        }
        let is_ignored =
            own.results.places.is_empty() && !callee.results.places.contains(&Place::Stacked);
        if own.results != callee.results && !is_ignored {
            return Some("returns its results in other places than its caller");
        }
        let fits = match (own.popped_bytes, callee.popped_bytes) {
            (0, 0) => callee.arguments.stack_bytes <= own.arguments.stack_bytes,
            // The return address moves by the difference, which must leave the stack aligned.
            (own, popped) => {
                (own - popped) % STACK_ALIGN as i32 == 0
                    && callee.arguments.stack_bytes <= popped as u64
            }
        };
        // A required call may leave wide vectors misaligned, which Sedge's callees do not mind.
        let is_aligned =
            callee.arguments.stack_align <= own.arguments.stack_align.max(STACK_ALIGN.into());
        if !fits || !(is_aligned || call.must_tail) {
            return Some("needs more stack for its arguments than its caller has");
        }

        let mut hands_on_address = false;
        let params = call.signature.params.iter().zip(&callee.arguments.passings);
        for (index, ((param, passing), &argument)) in params.zip(arguments).enumerate() {
            let own_passing = |index| own.arguments.passings.get(index);
            hands_on_address |= param.role == Role::ResultAddress
                && passes_own(argument, &|index| graph.signature.params[index].role == param.role);
            // The epilogue would put the caller's value back.
            if matches!(passing.place, Place::Register(reg) if own.preserved.contains(reg))
                && !passes_own(argument, &|index| own_passing(index) == Some(passing))
            {
                return Some("changes an argument in a register that its caller must preserve");
            }
            if passing.by_reference && !(call.must_tail && own_passing(index) == Some(passing)) {
                return Some("passes the address of a copy");
            }
            if matches!(param.role, Role::ByValue { .. })
                && !call.must_tail
                && !self.is_in_place(argument, passing.place, callee)
            {
                return Some("passes a copy");
            }
        }
        let returns_address = self.rules(graph.signature.convention).returned_address.is_some()
            && graph.signature.params.iter().any(|param| param.role == Role::ResultAddress);
        let callee_returns_address =
            self.rules(call.signature.convention).returned_address.is_some();
        (returns_address && !call.must_tail && !(hands_on_address && callee_returns_address))
            .then_some("does not return its caller's result address")
    }

    /// Whether a tail call passes `argument` in the very stack memory that it came in.
    fn is_in_place(&self, argument: Value, place: Place, callee: &Contract) -> bool {
        let (node, own) = (&self.graph[argument], &self.abi.own);
        let shift = own.popped_bytes - callee.popped_bytes;
        let Place::Stack(offset) = place else { return false };
        node.op == Op::Argument && {
            let index = node.detail as usize;
            let passing = own.arguments.passings[index];
            !passing.by_reference
                && passing.place == Place::Stack(offset.wrapping_add_signed(shift.into()))
        }
    }

    /// The parameters of the tail call `value` that must be stored, each with its offset.
    fn stored_arguments(&self, value: Value, callee: &Contract) -> SmallVec<[(usize, i64); 4]> {
        let shift = i64::from(self.abi.own.popped_bytes - callee.popped_bytes);
        let params = &self.call_at(value).signature.params;
        let arguments = callee.arguments.passings.iter().zip(&self.graph.operands(value)[1..]);
        let stored = arguments.enumerate().filter_map(|(index, (passing, &argument))| {
            let Place::Stack(offset) = passing.place else { return None };
            let stays = self.is_in_place(argument, passing.place, callee)
                && self.graph.signature.params[self.graph[argument].detail as usize].role
                    == params[index].role;
            (!stays && !passing.by_reference).then_some((index, offset as i64 + shift))
        });
        stored.collect()
    }

    /// Whether jumping to the tail call `value` writes over the function's own stack arguments.
    fn overwrites_arguments(&self, value: Value, callee: &Contract) -> bool {
        self.abi.own.popped_bytes != callee.popped_bytes
            || !self.stored_arguments(value, callee).is_empty()
    }

    fn select_tail_call(&mut self, value: Value, callee: &Contract) -> Result<()> {
        if !self.can_jump(value, callee)? {
            return self.call_and_return(value, callee);
        }
        let (call, target) = (self.call_at(value), self.graph.operands(value)[0]);
        let shift = self.abi.own.popped_bytes - callee.popped_bytes;
        let copies = if callee.arguments.uses_memory {
            self.replace_arguments(value, callee)
        } else {
            Copies::new()
        };

        let mut uses = self.pass_registers(value, callee, &copies);
        if call.must_tail && call.signature.named_params.is_some() {
            for index in 0..self.abi.forwarded.len() {
                let (reg, keeper, ty) = self.abi.forwarded[index];
                if !uses.contains(reg) && !self.abi.own.preserved.contains(reg) {
                    self.copy(ty, reg, keeper);
                    uses = uses.with(reg);
                }
            }
        } else {
            uses |= self.announce_unnamed(call, callee);
        }

        let opcodes = &Self::PLATFORM.opcodes;
        let mut jump = match self.direct_call(target) {
            Some(call) if call.opcode == opcodes.call => Inst { opcode: opcodes.tail, ..call },
            Some(call) => Inst { opcode: opcodes.tail_indirect, ..call },
            None => {
                let may_load = !callee.arguments.uses_memory;
                Inst::new(opcodes.tail_indirect, 8, &[self.load_target(target, uses, may_load)?])
            }
        };
        if call.untracked && jump.opcode == opcodes.tail_indirect {
            jump.modifiers |= Self::PLATFORM.untracked;
        }
        let extra = Extra { uses, detail: self.graph[value].detail, ..Extra::default() };
        self.emit_exit(jump.with_immediate(shift.into()), extra);
        Ok(())
    }

    /// Puts the address to jump to into a register that the epilogue leaves alone.
    fn load_target(&mut self, target: Value, taken: RegSet, may_load: bool) -> Result<Reg> {
        let free = Self::PLATFORM.tail_targets - taken - self.abi.own.preserved - self.mir.reserved;
        let Some(reg) = free.first() else {
            return Err(Error::Unsupported(
                "a tail call with no register left for its callee".to_owned(),
            ));
        };
        if may_load && self.can_fold_load(target) {
            let address = self.address_of(target);
            self.load_from(Type::ADDRESS, reg, address);
        } else {
            self.move_to(reg, target);
        }
        Ok(reg)
    }

    /// Writes a tail call's stack arguments over the function's own, and moves any return address
    /// on the stack to just below them. Everything in that area is read before anything is written.
    fn replace_arguments(&mut self, value: Value, callee: &Contract) -> Copies {
        let params = &self.call_at(value).signature.params;
        let arguments = &self.graph.operands(value)[1..];
        let shift = self.abi.own.popped_bytes - callee.popped_bytes;
        let pushed = Self::PLATFORM.pushed_bytes();
        let return_address = (shift != 0 && pushed != 0).then(|| {
            let address = self.temporary(Type::ADDRESS);
            self.load_from(Type::ADDRESS, address, incoming((-pushed).into()));
            address
        });
        // Arguments that reach further down cover the return address, so unwinders get a copy.
        let growth = self.mir.frame.tail_growth as i32;
        if let Some(address) = return_address.filter(|_| shift < 0) {
            self.store_to(Type::ADDRESS, incoming((-growth - pushed).into()), address);
            self.note_moved_return();
        }

        let mut writes = SmallVec::<[(usize, Address); 4]>::new();
        writes.extend(
            self.stored_arguments(value, callee)
                .iter()
                .map(|&(index, offset)| (index, incoming(offset))),
        );
        let mut copies = Copies::new();
        for index in
            (0..params.len()).filter(|&index| callee.arguments.passings[index].by_reference)
        {
            let keeper = self.temporary(Type::ADDRESS);
            self.abi.references.push((index, keeper));
            writes.push((index, Address::at(keeper)));
            copies.push(keeper);
        }

        let mut staged = SmallVec::<[(Address, Address, u32); 2]>::new();
        for &(index, place) in &writes {
            if let Role::ByValue { size } = params[index].role {
                let stage = Address::anchored(Anchor::Slot(self.new_slot(size.into(), 8)));
                self.store_argument(&params[index], stage, arguments[index]);
                staged.push((place, stage, size));
            }
        }
        for &(index, place) in &writes {
            if !matches!(params[index].role, Role::ByValue { .. }) {
                self.store_argument(&params[index], place, arguments[index]);
            }
        }
        for (place, stage, size) in staged {
            self.copy_memory(place, stage, size);
        }
        if let Some(address) = return_address.filter(|_| shift != -growth) {
            self.store_to(Type::ADDRESS, incoming((shift - pushed).into()), address);
        }
        copies
    }

    /// Selects a tail call that cannot be a jump.
    fn call_and_return(&mut self, value: Value, callee: &Contract) -> Result<()> {
        let (signature, own) = (&self.call_at(value).signature, &self.graph.signature.results);
        let mut results = SmallVec::<[Option<Reg>; 4]>::from_elem(None, signature.results.len());
        for (index, result) in own.iter().enumerate().take(results.len()) {
            results[index] = Some(self.temporary(result.ty));
        }
        self.emit_call(value, callee)?;
        self.take_results(signature, callee, &results);
        self.keep_recorded(value);
        for (index, result) in own.iter().enumerate().rev() {
            let Some(&Some(from)) = results.get(index) else {
                return Err(Error::Internal("a tail call with too few results".to_owned()));
            };
            match self.abi.own.results.places[index] {
                Place::Register(reg) => self.copy(result.ty, reg, from),
                _ => self.push_stacked(result.ty, from),
            }
        }
        self.emit_return()
    }
}
