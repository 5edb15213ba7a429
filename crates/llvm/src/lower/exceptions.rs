//! Calls that may unwind, the pads at which they land, and the types that those catch.

use sedge_dag::{
    AbiValue, Call, Clause, ExceptionType, LandingPad, Node, Op, Result, Signature, Type,
};

use super::function::Lowering;
use super::{Callee, invalid, unsupported};
use crate::ir::{self, BlockId, CallId, Constant, InstId};

/// The most types in one filter.
const FILTERED_TYPES: u64 = 1 << 16;

impl Lowering<'_> {
    pub fn invoke(
        &mut self,
        inst: InstId,
        call: CallId,
        normal: BlockId,
        unwind: BlockId,
    ) -> Result<()> {
        let site = self.site(inst, call);
        if !matches!(self.callee(site.call), Callee::Library(_)) && self.expand_call(&site)? {
            return self.continue_at(normal);
        }
        let is_recorded = self.is_recorded(&site);
        let mut prepared = match is_recorded {
            true => self.prepare_recorded(&site, Some(unwind))?,
            false => self.prepare_call(&site)?,
        };
        prepared.call.no_unwind = false;
        let returned = self.builder.new_block();
        let edges = [
            self.builder.edge(returned, &[], self.weight(inst, 0)),
            self.edge_to(unwind, self.weight(inst, 1))?,
        ];
        let node = self.builder.call_node(Op::Invoke, prepared.call, &prepared.operands);
        let node = self.builder.terminate(node, &edges);
        self.builder.begin_block(returned);
        if is_recorded {
            self.receive_recorded(&site, node, prepared.result_address, prepared.error_slot)?;
        } else {
            self.receive_results(&site, node, prepared.result_address, prepared.error_slot);
        }
        self.continue_at(normal)
    }

    /// If the current block is a landing pad, says so at once after its parameters.
    #[inline]
    pub fn open_landing_pad(&mut self) -> Result<()> {
        if self.function.personality.is_none() {
            return Ok(());
        }
        let body = self.body;
        let mut ops = body.block_insts(self.block).map(|inst| (inst, body[inst].op));
        match ops.find(|(_, op)| !matches!(op, ir::Op::Phi(_))) {
            Some((inst, ir::Op::LandingPad { clauses })) => self.landing_pad(inst, &body[clauses]),
            _ => Ok(()),
        }
    }

    fn landing_pad(&mut self, inst: InstId, clauses: &[ir::Value]) -> Result<()> {
        let clauses = clauses.iter().map(|&clause| self.clause(clause)).collect::<Result<_>>()?;
        let pads = &mut self.builder.graph.landing_pads;
        pads.push(LandingPad {
            clauses,
            cleanup: self.body[inst].flags.contains(ir::Flags::CLEANUP),
            handler: None,
        });
        let node = Node::new(Op::Landing, Type::NONE, &[]).with_detail(pads.len() as u32 - 1);
        let node = self.builder.add(node);
        if matches!(self.source[self.body[inst].ty], ir::Type::Token) {
            return self.relocate(inst);
        }
        let mut results = [(0, Type::ADDRESS), (1, Type::I32)]
            .map(|(index, ty)| self.builder.project(node, index, ty));
        let types = self.result_types(inst)?;
        if types.len() > results.len() || !types.iter().all(|ty| ty.is_int()) {
            return Err(unsupported(
                "a landing pad that gives more than an exception and a selector",
            ));
        }
        for (result, &ty) in results.iter_mut().zip(&types) {
            *result = self.builder.resize(Op::ZExt, ty, *result);
        }
        self.define(inst.into(), &results[..types.len()]);
        Ok(())
    }

    fn clause(&mut self, clause: ir::Value) -> Result<Clause> {
        let ir::Type::Array { len, .. } = self.source[self.type_of(clause)] else {
            return self.type_id(clause).map(Clause::Catch);
        };
        Ok(Clause::Filter(match self.body.constant(self.source, clause) {
            Some(Constant::Aggregate(types)) => {
                types.iter().map(|&ty| self.type_id(ty)).collect::<Result<_>>()?
            }
            _ => (0..len.min(FILTERED_TYPES)).map(|_| self.number_type(None)).collect(),
        }))
    }

    /// The selector for exceptions whose type has the descriptor `descriptor`, or any if that is null.
    pub fn type_id(&mut self, mut descriptor: ir::Value) -> Result<u32> {
        loop {
            match (descriptor.as_global(), self.body.constant(self.source, descriptor)) {
                (Some(global), _) => return Ok(self.number_type(Some(self.map.symbol(global)))),
                (_, Some(Constant::Zero)) => return Ok(self.number_type(None)),
                (_, Some(Constant::Cast { value, .. })) => descriptor = value,
                _ => return Err(invalid("the type of an exception must be a global or null")),
            }
        }
    }

    fn number_type(&mut self, ty: ExceptionType) -> u32 {
        *self.state.exception_types.entry(ty).or_insert_with(|| {
            self.builder.graph.exception_types.push(ty);
            self.builder.graph.exception_types.len() as u32
        })
    }

    pub fn resume(&mut self, operand: ir::Value) -> Result<()> {
        let parts = self.parts(operand)?;
        let [exception, selector] = [0, 1]
            .map(|index| parts.get(index).copied().filter(|&it| self.builder.ty(it).is_int()));
        let exception =
            exception.ok_or_else(|| invalid("`resume` needs the address of an exception"))?;
        let mut operands = vec![
            self.builder.runtime("_Unwind_Resume"),
            self.builder.resize(Op::ZExt, Type::ADDRESS, exception),
        ];
        // Where this body is inlined under an `invoke`, the caller's pad needs the selector too.
        if self.builder.module.options.middle_end {
            let selector = selector.unwrap_or_else(|| self.builder.zero(Type::I32));
            operands.push(self.builder.resize(Op::ZExt, Type::I32, selector));
        }
        let params = operands[1..].iter().map(|&it| AbiValue::new(self.builder.ty(it))).collect();
        let signature = Signature { params, ..Signature::default() };
        let call = Call { signature, no_return: true, cold: true, ..Call::default() };
        let node = self.builder.call_node(Op::Call, call, &operands);
        self.builder.add(node);
        self.builder.unreachable();
        Ok(())
    }
}
