//! Which calls are the last thing that their function does.
//!
//! Whether such a call can really be a jump is for the target to say, from the two signatures.

use sedge_dag::{AbiValue, Extension, Result, Type};

use super::calls::{Prepared, Site};
use super::function::Lowering;
use super::invalid;
use super::signatures::extension;
use crate::ir::{self, BlockId, Constant, FunctionFlags, InstId};

/// How many instructions after a call are searched for the return.
const SEARCHED_INSTRUCTIONS: usize = 64;

impl Lowering<'_> {
    /// Whether the call is to end the function; if so, it is changed to give the function's results.
    pub fn become_tail_call(&mut self, site: &Site<'_>, prepared: &mut Prepared) -> Result<bool> {
        let flags = self.body[site.inst].flags;
        if flags.contains(ir::Flags::MUST_TAIL) {
            if self.returned_after(site.inst).is_none()
                || self.body[site.inst].ty != self.signature.result
            {
                return Err(invalid(
                    "a `musttail` call must be followed by a return of its result",
                ));
            }
            if let Some(address) = self.result_address {
                prepared.operands[1] = address;
            }
            return Ok(true);
        }
        let is_indirect =
            [prepared.result_address, prepared.error_slot, self.result_address, self.error_slot]
                .iter()
                .any(Option::is_some);
        if !flags.contains(ir::Flags::TAIL) || is_indirect {
            return Ok(false);
        }
        let results = &mut prepared.call.signature.results;
        match self.returned_after(site.inst) {
            Some(Returned::Result) => {
                let promised = extension(self.attributes.result().flags);
                let is_kept =
                    promised == Extension::None || promised == extension(site.result_flags());
                Ok(is_kept && self.allows_tail_calls())
            }
            Some(Returned::Nothing) if may_be_ignored(results) && self.allows_tail_calls() => {
                results.clear();
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// What the function returns if it does nothing else after `call`, in this block or in one
    /// that this one jumps to.
    fn returned_after(&mut self, call: InstId) -> Option<Returned> {
        let body = self.body;
        let rest = (call.as_u32() + 1..=body.terminator(self.block).as_u32()).map(InstId::from_u32);
        let value = match *self.first_action(rest)? {
            ir::Op::Ret(value) => value,
            ir::Op::Br(target) => match *self.first_action(body.block_insts(target))? {
                ir::Op::Ret(value) => value.map(|value| self.seen_from_here(value, target)),
                _ => return None,
            },
            _ => return None,
        };
        let Some(value) = value else { return Some(Returned::Nothing) };
        let is_undefined =
            matches!(body.constant(self.source, value), Some(Constant::Undef | Constant::Poison));
        (value == call.into() || is_undefined && body[call].ty == self.signature.result)
            .then_some(Returned::Result)
    }

    /// The first of `insts` that does something.
    fn first_action<'b>(&self, insts: impl Iterator<Item = InstId>) -> Option<&'b ir::Op>
    where
        Self: 'b,
    {
        let body = self.body;
        let mut ops = insts.take(SEARCHED_INSTRUCTIONS).map(|inst| &body[inst].op);
        ops.find(|op| !matches!(op, ir::Op::Phi(_)) && !self.is_marker(op))
    }

    /// What `value` is in `target` when that is entered from the current block.
    fn seen_from_here(&mut self, value: ir::Value, target: BlockId) -> ir::Value {
        let mut inputs = self.body.block_insts(target).zip(self.phi_inputs(target));
        inputs.find(|&(phi, _)| value == phi.into()).map_or(value, |(_, input)| input)
    }

    fn allows_tail_calls(&mut self) -> bool {
        let allows = self.allows_tail_calls.unwrap_or_else(|| {
            let returns_twice = |(inst, data): (InstId, &ir::Inst)| {
                data.op
                    .call()
                    .is_some_and(|call| self.site(inst, call).has(FunctionFlags::RETURNS_TWICE))
            };
            self.attributes.function.string("disable-tail-calls") != Some(b"true")
                && !self.body.insts.iter().any(returns_twice)
        });
        *self.allows_tail_calls.insert(allows)
    }
}

/// Whether a caller that expects nothing can be left with `results`. One in a plain register does
/// no harm, unlike one that has to be popped from a stack of registers.
fn may_be_ignored(results: &[AbiValue]) -> bool {
    const PLAIN: [Type; 7] =
        [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
    results.len() <= 1 && results.iter().all(|result| PLAIN.contains(&result.ty))
}

/// What a function returns after a call.
enum Returned {
    Nothing,
    /// The result of the call, or a value that may as well be that.
    Result,
}
