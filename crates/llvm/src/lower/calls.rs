//! Calls of functions and of inline assembly.

use sedge_dag::{
    Access, AsmDialect, Behavior, Call, Edge, InlineAsm, Node, Op, Result, Type, Value,
};
use smallvec::SmallVec;

use super::aggregates::Parts;
use super::function::{Lowering, Outcome};
use super::statepoints::Intrinsic;
use super::{Callee, invalid, unsupported};
use crate::ir::{
    self, AsmFlags, Attributes, BlockId, CallId, Constant, FunctionFlags, InstId, MemoryEffects,
    ParamAttributes, ParamFlags,
};

/// A call together with what its callee's declaration says.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub inst: InstId,
    pub call: &'a ir::Call,
    pub arguments: &'a [ir::Value],
    pub own: Attributes<'a>,
    declared: Attributes<'a>,
}

impl<'a> Site<'a> {
    pub fn has(&self, flags: FunctionFlags) -> bool {
        (self.own.function.flags | self.declared.function.flags).intersects(flags)
    }

    pub fn memory(&self) -> MemoryEffects {
        self.own.function.memory & self.declared.function.memory
    }

    pub fn writes_memory(&self) -> bool {
        self.memory().intersects(MemoryEffects::WRITE)
    }

    pub fn result_flags(&self) -> ParamFlags {
        self.own.result().flags | self.declared.result().flags
    }

    #[inline(always)]
    pub fn param(&self, position: usize) -> ParamAttributes {
        let (own, declared) = (self.own.param(position), self.declared.param(position));
        ParamAttributes {
            flags: own.flags | declared.flags,
            pointee: own.pointee.or(declared.pointee),
            align: own.align.or(declared.align),
            ..*own
        }
    }

    /// The alignment in bytes that is promised of the pointer at `position`.
    pub fn align(&self, position: usize) -> Option<u64> {
        self.param(position).align.map(ir::Align::bytes)
    }
}

/// What a call really calls, which for some intrinsics is named among their arguments.
pub(super) struct Target {
    pub callee: Value,
    pub result: ir::TypeId,
    /// The positions of its arguments; and that of the first unnamed one, if it is variadic.
    pub arguments: std::ops::Range<usize>,
    pub named: Option<usize>,
}

/// A call whose operands have been made.
pub(super) struct Prepared {
    pub call: Call,
    pub operands: SmallVec<[Value; 8]>,
    /// Where the callee stores a large result.
    pub result_address: Option<Value>,
    /// Where the `swifterror` result goes.
    pub error_slot: Option<Value>,
}

impl<'a> Lowering<'a> {
    #[inline(always)]
    pub fn site(&self, inst: InstId, call: CallId) -> Site<'a> {
        let (source, body) = (self.source, self.body);
        let call = &body[call];
        let callee = call.callee.as_global().map(|callee| &source[callee]);
        let declaration = callee
            .filter(|callee| callee.value_type == call.signature)
            .and_then(ir::Global::as_function);
        Site {
            inst,
            call,
            arguments: &body[call.arguments],
            own: body.attributes(source, call.attributes),
            declared: source
                .attributes(declaration.map(|function| function.attributes).unwrap_or_default()),
        }
    }

    pub fn callee(&self, call: &ir::Call) -> Callee {
        call.callee.as_global().map_or(Callee::Plain, |callee| self.map.globals[callee].callee)
    }

    pub fn call(&mut self, inst: InstId, call: CallId) -> Result<Outcome> {
        let site = self.site(inst, call);
        if self.expand_call(&site)? {
            return Ok(Outcome::Continues);
        }
        if self.is_recorded(&site) {
            let prepared = self.prepare_recorded(&site, None)?;
            let node = self.builder.call_node(Op::Call, prepared.call, &prepared.operands);
            let node = self.builder.add(node);
            self.receive_recorded(&site, node, prepared.result_address, prepared.error_slot)?;
            return Ok(Outcome::Continues);
        }
        let mut prepared = self.prepare_call(&site)?;
        if self.become_tail_call(&site, &mut prepared)? {
            let node = self.builder.call_node(Op::TailCall, prepared.call, &prepared.operands);
            self.builder.terminate(node, &[]);
            return Ok(Outcome::EndsBlock);
        }
        let node = self.builder.call_node(Op::Call, prepared.call, &prepared.operands);
        let node = self.builder.add(node);
        self.receive_results(&site, node, prepared.result_address, prepared.error_slot);
        Ok(Outcome::Continues)
    }

    /// Lowers a call that needs no call: of an intrinsic, a library routine or inline assembly.
    pub fn expand_call(&mut self, site: &Site<'a>) -> Result<bool> {
        match self.callee(site.call) {
            Callee::Intrinsic(intrinsic) => self.intrinsic(site, intrinsic)?,
            Callee::TargetIntrinsic => self.target_intrinsic(site)?,
            Callee::Runtime(Intrinsic::Relocate | Intrinsic::Result) => self.token_user(site)?,
            Callee::Runtime(_) => return Ok(false),
            Callee::Library(routine) => return self.library_call(site, routine),
            Callee::Plain => {
                let Some(Constant::InlineAsm(asm)) =
                    self.body.constant(self.source, site.call.callee)
                else {
                    return Ok(false);
                };
                self.inline_asm(site, asm)?;
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub fn prepare_call(&mut self, site: &Site<'_>) -> Result<Prepared> {
        let declared = self.source.types.signature(site.call.signature);
        let named = declared.filter(|it| it.variadic).map(|it| it.params.len());
        let (callee, result) = (self.address(site.call.callee, 1)?.0, self.body[site.inst].ty);
        self.prepare_target(
            site,
            Target { callee, result, arguments: 0..site.arguments.len(), named },
        )
    }

    #[inline(always)]
    pub fn prepare_target(&mut self, site: &Site<'_>, target: Target) -> Result<Prepared> {
        let Target { callee, result, arguments, named } = target;
        let mut signature =
            self.start_signature(site.call.convention, result, site.result_flags())?;
        let result_address = (!signature.params.is_empty()).then(|| self.temporary(result).0);
        let mut operands = SmallVec::from_slice(&[callee]);
        if let Some(address) = result_address {
            operands.push(address);
        }
        let mut error_slot = None;
        for (position, &argument) in (arguments.start..).zip(&site.arguments[arguments]) {
            if named == Some(position) {
                signature.named_params = Some(signature.params.len() as u32);
            }
            let (ty, attributes) = (self.type_of(argument), site.param(position));
            if self.add_plain_parameter(&mut signature, ty, &attributes)? {
                operands.push(self.value(argument)?);
                continue;
            }
            self.add_parameter(&mut signature, ty, &site.param(position))?;
            if self.source.types.is_aggregate(ty) {
                operands.extend(self.flattened(argument)?);
            } else if attributes.flags.contains(ParamFlags::SWIFT_ERROR) {
                let slot = *error_slot.insert(self.value(argument)?);
                operands.push(self.builder.load(Type::ADDRESS, slot, Access::aligned(8)));
            } else {
                operands.push(self.value(argument)?);
            }
        }
        super::signatures::check_size(&signature)?;
        signature.named_params =
            signature.named_params.or(named.map(|_| signature.params.len() as u32));
        let call = Call {
            must_tail: self.body[site.inst].flags.contains(ir::Flags::MUST_TAIL),
            no_return: site.has(FunctionFlags::NO_RETURN),
            no_unwind: site.has(FunctionFlags::NO_UNWIND),
            returns_twice: site.has(FunctionFlags::RETURNS_TWICE),
            cold: site.has(FunctionFlags::COLD),
            no_tail: self.body[site.inst].flags.contains(ir::Flags::NO_TAIL),
            no_duplicate: site.has(FunctionFlags::NO_DUPLICATE | FunctionFlags::CONVERGENT),
            inlining: super::function_info::inlining(site.own.function.flags),
            no_write: !site.writes_memory() && result_address.is_none(),
            untracked: site.has(FunctionFlags::NO_CF_CHECK),
            behavior: match self.builder.module.options.middle_end {
                true => self.behavior(site, &signature),
                false => Behavior::UNKNOWN,
            },
            signature,
            ..Call::default()
        };
        Ok(Prepared { call, operands, result_address, error_slot })
    }

    /// All the scalars and vectors of an aggregate, however large.
    fn flattened(&mut self, aggregate: ir::Value) -> Result<Parts> {
        let (ty, parts) = (self.type_of(aggregate), self.parts(aggregate)?);
        if self.leaves(ty)?.is_some() {
            return Ok(parts);
        }
        Ok(self.load_leaves(&self.passed_leaves(ty)?, parts[0], Access::aligned(1)))
    }

    /// Takes the results of the call `node`, at the start of the block in which they exist.
    pub fn receive_results(
        &mut self,
        site: &Site<'_>,
        node: Value,
        result_address: Option<Value>,
        error_slot: Option<Value>,
    ) {
        let mut results = self.project_call(node, error_slot);
        if let [only] = results[..]
            && !self.source.types.is_aggregate(self.body[site.inst].ty)
        {
            self.assume_attributes(only, site.own.result());
            self.assume_metadata(only, site.inst);
        }
        if let Some(address) = result_address {
            results.push(address);
        }
        self.define(site.inst.into(), &results);
    }

    /// The results of the call `node`, but for the one that goes to `error_slot`.
    #[inline(always)]
    pub fn project_call(&mut self, node: Value, error_slot: Option<Value>) -> Parts {
        let call = self.builder.graph[node].detail as usize;
        let mut results = Parts::new();
        while let Some(result) = self.builder.graph.calls[call].signature.results.get(results.len())
        {
            let ty = result.ty;
            results.push(self.builder.project(node, results.len() as u32, ty));
        }
        if let Some((slot, error)) = error_slot.and_then(|slot| Some((slot, results.pop()?))) {
            self.builder.store(slot, error, Access::aligned(8));
        }
        results
    }

    /// The types of the results of `inst`, which are too few to be kept in memory.
    pub fn result_types(&self, inst: InstId) -> Result<SmallVec<[Type; 4]>> {
        let leaves =
            self.leaves(self.body[inst].ty)?.ok_or_else(|| unsupported("so many results"))?;
        Ok(leaves.iter().map(|leaf| leaf.ty).collect())
    }

    pub fn project_results(&mut self, node: Value, inst: InstId) -> Result<Parts> {
        Ok((0..)
            .zip(self.result_types(inst)?)
            .map(|(index, ty)| self.builder.project(node, index, ty))
            .collect())
    }

    pub fn inline_asm(&mut self, site: &Site<'_>, asm: ir::InlineAsm<'_>) -> Result<()> {
        let node = self.asm_node(Op::InlineAsm, site, asm)?;
        let node = self.builder.add(node);
        let results = self.project_results(node, site.inst)?;
        self.define(site.inst.into(), &results);
        Ok(())
    }

    pub fn asm_node(&mut self, op: Op, site: &Site<'_>, asm: ir::InlineAsm<'_>) -> Result<Node> {
        if asm.flags.contains(AsmFlags::UNWIND) {
            return Err(unsupported("inline assembly that unwinds"));
        }
        let operands: Parts =
            site.arguments.iter().map(|&argument| self.value(argument)).collect::<Result<_>>()?;
        let pointee = |position| {
            site.param(position).pointee.and_then(|ty| self.ty(ty).ok()).unwrap_or(Type::NONE)
        };
        let space = |(position, &argument)| match site.param(position).pointee {
            Some(_) => {
                self.builder.target.address_space(self.address_space(self.type_of(argument)))
            }
            None => 0,
        };
        let description = InlineAsm {
            template: asm.template.into(),
            constraints: asm.constraints.into(),
            dialect: if asm.flags.contains(AsmFlags::INTEL_DIALECT) {
                AsmDialect::Alternate
            } else {
                AsmDialect::Default
            },
            results: self.result_types(site.inst)?.into_vec(),
            pointees: (0..operands.len()).map(pointee).collect(),
            spaces: site.arguments.iter().enumerate().map(space).collect(),
            side_effects: asm.flags.contains(AsmFlags::SIDE_EFFECT),
            align_stack: asm.flags.contains(AsmFlags::ALIGN_STACK),
        };
        Ok(self.described_asm(op, description, &operands))
    }

    pub fn described_asm(&mut self, op: Op, description: InlineAsm, operands: &[Value]) -> Node {
        let index = self.builder.graph.inline_asms.len() as u32;
        self.builder.graph.inline_asms.push(description);
        self.builder.node(op, Type::NONE, operands).with_detail(index)
    }

    /// A `callbr`. Each edge has results of its own, which meet again in a temporary.
    pub fn asm_goto(
        &mut self,
        inst: InstId,
        call: CallId,
        fallthrough: BlockId,
        targets: &[BlockId],
    ) -> Result<()> {
        let site = self.site(inst, call);
        let Some(Constant::InlineAsm(asm)) = self.body.constant(self.source, site.call.callee)
        else {
            return Err(invalid("`callbr` can only call inline assembly"));
        };
        let upgraded = with_label_constraints(asm.constraints, targets.len());
        let (mut site, mut asm) = (site, asm);
        if let Some((constraints, kept)) =
            upgraded.as_deref().zip(site.arguments.len().checked_sub(targets.len()))
        {
            (asm.constraints, site.arguments) = (constraints, &site.arguments[..kept]);
        }
        let node = self.asm_node(Op::AsmGoto, &site, asm)?;
        let ty = self.body[inst].ty;
        let leaves = self.passed_leaves(ty)?;
        let place = (!leaves.is_empty()).then(|| self.temporary(ty));
        let new_edge = |position| {
            let block = self.builder.new_block();
            self.builder.edge(block, &[], self.weight(inst, position))
        };
        let edges: Vec<Edge> = (0..=targets.len()).map(new_edge).collect();
        let node = self.builder.terminate(node, &edges);
        for (edge, &target) in edges.iter().zip(std::iter::once(&fallthrough).chain(targets)) {
            self.builder.begin_block(edge.target);
            let results = self.project_results(node, inst)?;
            if let Some((address, access)) = place {
                self.store_leaves(&leaves, &results, address, access);
                self.state.in_memory.insert(inst.into(), address);
            }
            self.jump_to(target)?;
        }
        Ok(())
    }
}

/// In LLVM 14, the labels of a `callbr` were its last arguments. If `constraints` are of that time,
/// the same with those of the last `labels` inputs marked as labels.
fn with_label_constraints(constraints: &[u8], labels: usize) -> Option<Vec<u8>> {
    let mut each: Vec<&[u8]> = constraints.split(|&byte| byte == b',').collect();
    if each.iter().any(|constraint| constraint.starts_with(b"!")) {
        return None;
    }
    let inputs = each.iter_mut().filter(|it| !matches!(it.first(), Some(b'~' | b'=')));
    inputs.rev().take(labels).for_each(|constraint| *constraint = b"!i");
    Some(each.join(&b","[..]))
}
