//! What opens a block: the function's arguments, or what the terminator before it left behind.

use sedge_dag::{Block, Error, Op, Result, Role, Type, Value};

use super::Abi;
use super::calls::Calls;
use super::convention::Place;
use super::exits::Exits;
use super::handlers::Handlers;
use crate::inline_asm::Operands;
use crate::mir::{Anchor, Reg};
use crate::select::{Address, incoming};

impl<'a, S: Abi<'a>> Entry<'a> for S {}

/// Selecting what opens blocks.
pub trait Entry<'a>: Abi<'a> {
    /// The `Argument` nodes, each with its parameter's number.
    fn argument_nodes(&self) -> impl Iterator<Item = (Value, usize)> + use<'a, Self> {
        let graph = self.graph;
        let nodes =
            graph.block_values(Block::ENTRY).filter(|&value| graph[value].op == Op::Argument);
        nodes.take(graph.signature.params.len()).map(|value| (value, graph[value].detail as usize))
    }

    /// Gives registers to the arguments that need no copy of their own: the result's address, and
    /// those that can be fetched from the stack wherever they are used.
    fn prepare_arguments(&mut self, are_overwritten: bool) {
        let signature = &self.graph.signature;
        let returns_address = self.rules(signature.convention).returned_address.is_some()
            && signature.results.iter().all(|result| result.role == Role::SwiftError);
        let address = signature.params.iter().position(|param| param.role == Role::ResultAddress);
        if let Some(index) = address.filter(|_| returns_address && !self.info().is_naked) {
            self.abi.result_address = Some((index, self.temporary(Type::ADDRESS)));
        } else if self.abi.own.arguments.stack_bytes == 0 {
            return;
        }
        for (value, index) in self.argument_nodes() {
            let (param, passing) =
                (signature.params[index], self.abi.own.arguments.passings[index]);
            let reg = match (passing.place, self.abi.result_address) {
                (_, Some((kept, reg))) if kept == index => reg,
                (Place::Stack(offset), _) if !passing.by_reference => {
                    let place = incoming(offset as i64);
                    let maker = match param.role {
                        Role::ByValue { .. } => self.address_taker(Reg::NONE, place),
                        _ if are_overwritten || param.ty == Type::F80 => continue,
                        _ => self.loader(param.ty, Reg::NONE, place),
                    };
                    let (class, size) = Self::home_of(param.ty);
                    self.mir.new_constant(class, size, maker)
                }
                _ => continue,
            };
            self.alias(value, reg);
        }
    }

    /// Emits what opens `block`.
    #[inline]
    fn begin_block(&mut self, block: Block) -> Result<()> {
        if block == Block::ENTRY && self.info().is_naked {
            self.refuse_arguments()?;
        } else if block == Block::ENTRY {
            self.select_arguments();
        } else if self.abi.has_result_edges
            && let &[from] = self.flow.cfg.predecessors(block)
        {
            let terminator = self.graph.terminator(from);
            let projections = self.projections_in(block, terminator);
            match self.graph[terminator].op {
                Op::Invoke if self.graph.edges_from(from)[0].target == block => {
                    let signature = &self.call_at(terminator).signature;
                    self.receive_results(
                        terminator,
                        signature,
                        &self.contract(signature)?,
                        projections,
                    );
                }
                Op::AsmGoto => self.receive_asm_results(terminator, projections)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Fails if any argument would take code to receive, which a naked function has none of.
    fn refuse_arguments(&self) -> Result<()> {
        let mut received = self.argument_nodes().filter_map(|(value, _)| self.assigned(value));
        if received.any(|reg| self.mir.is_variable(reg))
            || !self.abi.forwarded.is_empty()
            || !self.abi.references.is_empty()
        {
            return Err(Error::Invalid("a naked function cannot use its parameters".into()));
        }
        Ok(())
    }

    fn select_arguments(&mut self) {
        if let Some(keeper) = self.abi.return_address {
            self.copy(Type::ADDRESS, keeper, Self::PLATFORM.link);
        }
        for index in 0..self.abi.forwarded.len() {
            let (reg, keeper, ty) = self.abi.forwarded[index];
            self.copy(ty, keeper, reg);
        }
        if self.abi.starts_variadic_list {
            self.save_unnamed_registers();
        }
        if let Some((index, keeper)) = self.abi.result_address {
            self.receive_argument(index, keeper);
        }
        // Registers first, so that none is kept waiting while memory is read.
        for in_register in [true, false] {
            for (value, index) in self.argument_nodes() {
                let place = self.abi.own.arguments.passings[index].place;
                if let Some(reg) = self.assigned(value)
                    && matches!(place, Place::Register(_)) == in_register
                    && self.mir.is_variable(reg)
                    && self.abi.result_address != Some((index, reg))
                {
                    self.receive_argument(index, reg);
                }
            }
            if self.abi.own.arguments.stack_bytes == 0 {
                break;
            }
        }
        for index in 0..self.abi.references.len() {
            let (param, keeper) = self.abi.references[index];
            self.fetch(self.abi.own.arguments.passings[param].place, Type::ADDRESS, keeper);
        }
        self.set_canary();
    }

    fn receive_argument(&mut self, index: usize, to: Reg) {
        let (param, passing) =
            (self.graph.signature.params[index], self.abi.own.arguments.passings[index]);
        if passing.by_reference && !matches!(param.role, Role::ByValue { .. }) {
            let address = self.temporary(Type::ADDRESS);
            self.fetch(passing.place, Type::ADDRESS, address);
            self.load_from(param.ty, to, Address::at(address));
        } else {
            self.fetch(passing.place, param.ty, to);
        }
    }

    /// Puts what arrived at `place` into `to`.
    fn fetch(&mut self, place: Place, ty: Type, to: Reg) {
        match place {
            Place::Register(reg) => self.copy(ty, to, reg),
            Place::Stack(offset) => self.load_from(ty, to, incoming(offset as i64)),
            Place::Stacked | Place::Recorded => unreachable!("no parameter arrives there"),
        }
    }

    /// Takes the exception's address and the selector from where the unwinder leaves them.
    fn select_landing(&mut self, value: Value) -> Result<()> {
        if let Some(depth) = self.graph.landing_pads[self.graph[value].detail as usize].handler {
            return self.select_handler(value, depth);
        }
        for projection in self.projections(value) {
            if let Some(reg) = self.assigned(projection) {
                let node = self.graph[projection];
                self.copy(node.ty, reg, Self::PLATFORM.exception[node.detail as usize]);
            }
        }
        if let Some(slot) = self.abi.landing_stack {
            let stack = self.temporary(Type::ADDRESS);
            self.load_from(Type::ADDRESS, stack, Address::anchored(Anchor::Slot(slot)));
            self.emit_plain(Self::PLATFORM.opcodes.copy, &[Self::PLATFORM.stack_pointer, stack]);
        }
        Ok(())
    }
}
