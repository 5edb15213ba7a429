//! Handlers whose records are in the frame, and raising to them; see [`sedge_dag::runtime`].
//!
//! Each call that may raise writes the address of its own landing pad into the innermost record.

use sedge_dag::runtime::HandlerChain;
use sedge_dag::{Block, Error, Op, Result, Type, Value};

use super::Abi;
use super::calls::Calls;
use super::client::physical;
use crate::mir::{Anchor, Extra, Inst, RegSet};
use crate::select::Address;

/// The most handlers that a function may have pushed at once.
const MAX_DEPTH: u32 = 1 << 16;

impl<'a, S: Abi<'a>> Handlers<'a> for S {}

/// Selecting the records of handlers, their entries and raising.
pub(super) trait Handlers<'a>: Abi<'a> {
    fn chain(&self) -> Result<HandlerChain> {
        let module = self.module;
        if module.options.protect_returns {
            return Err(Error::Unsupported("a chain of handlers with protected returns".into()));
        }
        module.runtime.handlers.ok_or_else(|| Error::Internal("no chain of handlers".into()))
    }

    /// Makes the slot for records down to `depth`, once the frame's registers are chosen.
    fn reserve_records(&mut self, depth: u32) -> Result<()> {
        if depth >= MAX_DEPTH {
            return Err(Error::Unsupported(format!("more than {MAX_DEPTH} nested handlers")));
        } else if self.mir.frame.grows {
            return Err(Error::Unsupported("a handler in a frame whose size varies".into()));
        }
        let records = (depth + 1) * self.chain()?.record_size;
        let has_pointer = self.mir.frame.frame_pointer.is_some();
        let slot = self.new_slot(u64::from(records) + if has_pointer { 8 } else { 0 }, 8);
        let mir = &mut *self.mir;
        (mir.runtime.handler_records, mir.runtime.frame_pointer_offset) = (Some(slot), records);
        (mir.frame.acts_as_caller, mir.frame.spans_function) = (true, true);
        Ok(())
    }

    /// The place `offset` bytes into the slot of records.
    fn in_records(&self, offset: u32) -> Address {
        let slot = self.mir.runtime.handler_records.expect("the survey made the slot");
        Address::anchored(Anchor::Slot(slot)).offset(offset as i32)
    }

    /// Where in that slot the record of `depth` ends.
    fn record_end(&self, chain: &HandlerChain, depth: u32) -> u32 {
        self.mir.runtime.frame_pointer_offset - depth * chain.record_size
    }

    fn select_handler_record(&mut self, value: Value) -> Result<()> {
        let (chain, result) = (self.chain()?, self.result(value));
        let start = self.record_end(&chain, self.graph[value].detail) - chain.record_size;
        self.emit(self.address_taker(result, self.in_records(start)));
        Ok(())
    }

    /// The landing pad of `invoke` and the depth of its record, if it is a handler.
    fn handler_of(&self, invoke: Value) -> Option<(Block, u32)> {
        let graph = self.graph;
        self.mir.runtime.handler_records.filter(|_| graph[invoke].op == Op::Invoke)?;
        let pad = graph.edges_from(graph.home(invoke)?)[1].target;
        let landing = graph.block_values(pad).find(|&value| graph[value].op == Op::Landing)?;
        Some((pad, graph.landing_pads[graph[landing].detail as usize].handler?))
    }

    /// Makes the record of `depth` lead to `pad`.
    fn aim_record(&mut self, (pad, depth): (Block, u32)) -> Result<()> {
        let chain = self.chain()?;
        let start = self.record_end(&chain, depth) - chain.record_size;
        let code = self.take_address(Address::anchored(Anchor::Block(pad)));
        self.store_to(Type::ADDRESS, self.in_records(start + chain.code_offset), code);
        if let Some(pointer) = self.mir.frame.frame_pointer {
            let keeper = self.in_records(self.mir.runtime.frame_pointer_offset);
            self.store_to(Type::ADDRESS, keeper, pointer);
        }
        Ok(())
    }

    /// Selects the `Landing` node `value` of a handler, whose record has this `depth`.
    fn select_handler(&mut self, value: Value, depth: u32) -> Result<()> {
        let chain = self.chain()?;
        let entry = (self.block(), self.record_end(&chain, depth));
        self.mir.runtime.handlers.push(entry);
        for projection in self.projections(value) {
            if let Some(reg) = self.assigned(projection) {
                self.copy(Type::ADDRESS, reg, physical(chain.exception));
            }
        }
        Ok(())
    }

    /// Selects a call that raises, given a record that is unlinked already.
    fn select_raise(&mut self, value: Value) -> Result<()> {
        let (chain, operands) = (self.chain()?, self.graph.operands(value));
        let handler = self.handler_of(value);
        if let Some(handler) = handler {
            self.aim_record(handler)?;
        } else if self.graph[value].op != Op::Call {
            return Err(Error::Unsupported("raising past an unwinder's landing pad".into()));
        }
        let (record, code) = (self.reg(operands[0]), self.temporary(Type::ADDRESS));
        self.load_from(Type::ADDRESS, code, Address::at(record).offset(chain.code_offset as i32));
        let exception = physical(chain.exception);
        self.move_to(exception, operands[1]);
        let defs = if handler.is_some() { self.clobbers(RegSet::EMPTY) } else { RegSet::EMPTY };
        let (uses, detail) = (RegSet::of(&[exception]), self.graph[value].detail);
        let extra = self.mir.new_extra(Extra { uses, defs, detail, ..Extra::default() });
        let raise = Inst::new(Self::PLATFORM.opcodes.raise, 8, &[record, code]);
        self.emit(Inst { extra, ..raise.with_immediate(chain.record_size.into()) });
        Ok(())
    }
}
