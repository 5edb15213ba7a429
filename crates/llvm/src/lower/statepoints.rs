//! Statepoints, stack maps, patch points and deoptimization: calls whose records say where values
//! are.
//!
//! In LLVM IR each relocation is spelled out, so a pointer is managed only for the length of one
//! call. It is revealed again as soon as that returns or lands, which gives `gc.relocate` its value.

use hashbrown::HashMap;
use sedge_dag::runtime::{Safepoint, SafepointKind};
use sedge_dag::{AbiValue, Behavior, Call, Op, Result, Role, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::aggregates::Parts;
use super::calls::{Prepared, Site, Target};
use super::function::Lowering;
use super::{Callee, invalid, unsupported};
use crate::ir::{self, BlockId, InstId, TypeId};

/// The number that LLVM gives the record of a call with a `deopt` bundle, unless it has its own.
const DEOPTIMIZATION_ID: u64 = 0xabcd_ef0f;
/// The address space of pointers that a collector manages.
const MANAGED_SPACE: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intrinsic {
    Statepoint,
    Relocate,
    Result,
    Deoptimize,
    StackMap,
    Patchpoint,
}

/// Which of these the intrinsic `name` is, whatever types it ends in.
pub(super) fn resolve(name: &[u8]) -> Option<Intrinsic> {
    const NAMES: [(&[u8], Intrinsic); 6] = [
        (b"gc.statepoint", Intrinsic::Statepoint),
        (b"gc.relocate", Intrinsic::Relocate),
        (b"gc.result", Intrinsic::Result),
        (b"deoptimize", Intrinsic::Deoptimize),
        (b"stackmap", Intrinsic::StackMap),
        (b"patchpoint", Intrinsic::Patchpoint),
    ];
    let name = name.strip_prefix(b"llvm.experimental.")?;
    let is_named = |known: &[u8]| matches!(name.strip_prefix(known), Some([] | [b'.', ..]));
    NAMES.iter().find(|(known, _)| is_named(known)).map(|&(_, intrinsic)| intrinsic)
}

/// What ties a function's statepoints to the calls that take their tokens.
#[derive(Default)]
pub(super) struct Tokens {
    is_known: bool,
    /// The `gc.relocate`s and `gc.result`s of each statepoint and landing pad.
    users: HashMap<InstId, SmallVec<[InstId; 4]>>,
    /// The managed pointer in each lane of each `gc.relocate` whose statepoint has been lowered.
    managed: HashMap<InstId, Parts>,
}

impl Tokens {
    #[inline]
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_known) {
            self.users.clear();
            self.managed.clear();
        }
    }
}

/// The operands of a call's bundles.
#[derive(Default)]
struct Bundles<'a> {
    deopt: Option<&'a [ir::Value]>,
    live: &'a [ir::Value],
}

fn record(prepared: &mut Prepared, ty: Type, role: Role, value: Value) {
    prepared.call.signature.params.push(AbiValue { role, ..AbiValue::new(ty) });
    prepared.operands.push(value);
}

impl<'a> Lowering<'a> {
    /// Whether the call has a record in the stack map, or else bundles that nothing here knows.
    #[inline]
    pub fn is_recorded(&self, site: &Site<'_>) -> bool {
        matches!(self.callee(site.call), Callee::Runtime(_))
            || !self.body[site.call.bundles].is_empty()
    }

    /// Prepares such a call. If it is an `invoke`, it has an `unwind` block.
    #[cold]
    pub fn prepare_recorded(
        &mut self,
        site: &Site<'a>,
        unwind: Option<BlockId>,
    ) -> Result<Prepared> {
        if self.body[site.inst].flags.contains(ir::Flags::MUST_TAIL) {
            return Err(unsupported("a `musttail` call that has a record in the stack map"));
        }
        let bundles = self.bundles(site)?;
        let (mut prepared, safepoint) = match self.callee(site.call) {
            Callee::Runtime(Intrinsic::Statepoint) => self.statepoint(site, &bundles, unwind)?,
            Callee::Runtime(Intrinsic::StackMap) => self.stack_map(site)?,
            Callee::Runtime(Intrinsic::Patchpoint) => self.patchpoint(site)?,
            _ => self.deoptimizable(site, &bundles)?,
        };
        let call = &mut prepared.call;
        (call.safepoint, call.behavior) = (Some(safepoint), Behavior::UNKNOWN);
        (call.no_write, call.no_tail) = (false, true);
        Ok(prepared)
    }

    fn bundles(&self, site: &Site<'_>) -> Result<Bundles<'a>> {
        let (body, mut bundles) = (self.body, Bundles::default());
        for bundle in &body[site.call.bundles] {
            match &body[bundle.tag] {
                b"deopt" => bundles.deopt = Some(&body[bundle.operands]),
                b"gc-live" => bundles.live = &body[bundle.operands],
                // No collector that a target here knows needs code for a transition.
                b"gc-transition" => {}
                tag => {
                    let tag = tag.escape_ascii();
                    return Err(unsupported(format_args!("the operand bundle `{tag}`")));
                }
            }
        }
        Ok(bundles)
    }

    /// The constant argument at `position`.
    fn number_at(&self, site: &Site<'_>, position: usize) -> Result<u64> {
        let number = site.arguments.get(position).and_then(|&it| self.body.int(self.source, it));
        number.ok_or_else(|| {
            let name = self.callee_name(site).escape_ascii();
            invalid(format_args!("argument {} of `{name}` must be a constant", position + 1))
        })
    }

    /// The safepoint whose number and patch bytes are the first two arguments.
    fn numbered(&self, site: &Site<'_>, kind: SafepointKind) -> Result<Safepoint> {
        let patch_bytes = self.number_at(site, 1)?.try_into().unwrap_or(u32::MAX);
        Ok(Safepoint { tag: self.number_at(site, 0)?, kind, patch_bytes })
    }

    /// The call of the third argument, with as many from `first` on as the fourth says.
    fn wrapped(&mut self, site: &Site<'_>, first: usize, result: TypeId) -> Result<Target> {
        let end =
            usize::try_from(self.number_at(site, 3)?).ok().and_then(|it| it.checked_add(first));
        let Some(end) = end.filter(|&end| end <= site.arguments.len()) else {
            return Err(invalid("a statepoint or patch point has fewer arguments than it says"));
        };
        if !matches!(self.source[self.type_of(site.arguments[2])], ir::Type::Ptr { .. }) {
            return Err(invalid("the target of a statepoint or patch point must be a pointer"));
        }
        let callee = self.address(site.arguments[2], 1)?.0;
        Ok(Target { callee, result, arguments: first..end, named: None })
    }

    fn stack_map(&mut self, site: &Site<'_>) -> Result<(Prepared, Safepoint)> {
        let safepoint = self.numbered(site, SafepointKind::Marker)?;
        let call = Call { no_unwind: true, ..Call::default() };
        let operands = smallvec![self.builder.zero(Type::ADDRESS)];
        let mut prepared = Prepared { call, operands, result_address: None, error_slot: None };
        site.arguments[2..]
            .iter()
            .try_for_each(|&value| self.record_value(&mut prepared, value))?;
        Ok((prepared, safepoint))
    }

    fn patchpoint(&mut self, site: &Site<'_>) -> Result<(Prepared, Safepoint)> {
        let safepoint = self.numbered(site, SafepointKind::Patchpoint)?;
        let target = self.wrapped(site, 4, self.body[site.inst].ty)?;
        let live = &site.arguments[target.arguments.end..];
        let mut prepared = self.prepare_target(site, target)?;
        live.iter().try_for_each(|&value| self.record_value(&mut prepared, value))?;
        Ok((prepared, safepoint))
    }

    /// A call of `llvm.experimental.deoptimize`, or an ordinary one with a `deopt` bundle.
    fn deoptimizable(
        &mut self,
        site: &Site<'_>,
        bundles: &Bundles,
    ) -> Result<(Prepared, Safepoint)> {
        let Some(deopt) = bundles.deopt else {
            return Err(unsupported("a call with operand bundles, but none that is `deopt`"));
        };
        let mut prepared = if matches!(self.callee(site.call), Callee::Runtime(_)) {
            let (callee, arguments) =
                (self.builder.runtime("__llvm_deoptimize"), 0..site.arguments.len());
            self.prepare_target(
                site,
                Target { callee, result: TypeId::VOID, arguments, named: None },
            )?
        } else {
            self.prepare_call(site)?
        };
        self.record_heading(&mut prepared, site, 0, deopt.len());
        deopt.iter().try_for_each(|&value| self.record_value(&mut prepared, value))?;
        let stated = |key| str::from_utf8(site.own.function.string(key)?).ok()?.parse::<u64>().ok();
        let tag = stated("statepoint-id").unwrap_or(DEOPTIMIZATION_ID);
        let patch_bytes =
            stated("statepoint-num-patch-bytes").unwrap_or(0).try_into().unwrap_or(u32::MAX);
        Ok((prepared, Safepoint { tag, kind: SafepointKind::Statepoint, patch_bytes }))
    }

    fn statepoint(
        &mut self,
        site: &Site<'a>,
        bundles: &Bundles<'a>,
        unwind: Option<BlockId>,
    ) -> Result<(Prepared, Safepoint)> {
        let safepoint = self.numbered(site, SafepointKind::Statepoint)?;
        let callee_type = site.param(2).pointee.and_then(|ty| self.source.types.signature(ty));
        let callee_type =
            callee_type.ok_or_else(|| invalid("a statepoint's target needs an `elementtype`"))?;
        let target = self.wrapped(site, 5, callee_type.result)?;
        let (flags, end) = (self.number_at(site, 4)?, target.arguments.end);
        if self.number_at(site, end)? != 0 || self.number_at(site, end + 1)? != 0 {
            return Err(invalid("a statepoint takes its further values in operand bundles"));
        }
        let named = callee_type.variadic.then_some(5 + callee_type.params.len());
        let mut prepared = self.prepare_target(site, Target { named, ..target })?;

        let deopt = bundles.deopt.unwrap_or_default();
        self.record_heading(&mut prepared, site, flags, deopt.len());
        let mut pairs = self.relocated_pairs(site, bundles.live, unwind)?;
        for &value in deopt {
            let ty = &self.source[self.type_of(value)];
            if matches!(ty, ir::Type::Ptr { address_space: MANAGED_SPACE }) {
                // It must still be right when the frame is taken over.
                let pointer = self.managed_lanes(value)?[0];
                record(&mut prepared, Type::MANAGED, Role::Recorded, pointer);
                pairs.push([pointer; 2]);
            } else {
                self.record_value(&mut prepared, value)?;
            }
        }
        let mut seen = hashbrown::HashSet::new();
        for pointer in pairs.into_iter().filter(|&[_, derived]| seen.insert(derived)).flatten() {
            record(&mut prepared, Type::MANAGED, Role::Relocated, pointer);
        }
        for &value in bundles.live {
            if value.as_inst().is_some_and(|it| matches!(self.body[it].op, ir::Op::Alloca { .. })) {
                self.record_value(&mut prepared, value)?;
            }
        }
        Ok((prepared, safepoint))
    }

    /// The three constants that open the record of a statepoint.
    fn record_heading(
        &mut self,
        prepared: &mut Prepared,
        site: &Site<'_>,
        flags: u64,
        count: usize,
    ) {
        for number in [site.call.convention.0.into(), flags, count as u64] {
            record(prepared, Type::I64, Role::Recorded, self.builder.int(Type::I64, number));
        }
    }

    /// Records `value`, which must have one place to itself.
    fn record_value(&mut self, prepared: &mut Prepared, value: ir::Value) -> Result<()> {
        let source_type = self.type_of(value);
        let ty = self.ty(source_type)?;
        let ty = if ty.is_word() { Type::int(ty.bits().next_power_of_two().max(8)) } else { ty };
        if !self.builder.target.is_legal_type(ty) {
            let name = self.source.types.display(source_type);
            return Err(unsupported(format_args!("a value of type `{name}` in a stack map")));
        }
        let value = self.value(value)?;
        record(prepared, ty, Role::Recorded, self.builder.convert(Op::ZExt, ty, value));
        Ok(())
    }

    /// The managed pointer for the pointer `value`, or for each of its lanes.
    fn managed_lanes(&mut self, value: ir::Value) -> Result<Parts> {
        let value = self.value(value)?;
        let ty = self.builder.ty(value);
        if ty.element() != Type::ADDRESS {
            return Err(unsupported("a relocation of something other than 64-bit pointers"));
        }
        let lane = |lane| {
            let bits = if ty.is_vector() { self.builder.extract(value, lane) } else { value };
            self.builder.manage(bits)
        };
        Ok((0..ty.lanes()).map(lane).collect())
    }

    /// The base and the derived pointer of each relocation of the statepoint, among those `live`.
    fn relocated_pairs(
        &mut self,
        site: &Site<'_>,
        live: &[ir::Value],
        unwind: Option<BlockId>,
    ) -> Result<Vec<[Value; 2]>> {
        let mut relocations = self.users_of(site.inst, Intrinsic::Relocate);
        if let Some(unwind) = unwind {
            let is_pad = |&inst: &InstId| matches!(self.body[inst].op, ir::Op::LandingPad { .. });
            let pad = self.body.block_insts(unwind).find(is_pad);
            let landed = pad.map(|pad| self.users_of(pad, Intrinsic::Relocate)).unwrap_or_default();
            if !landed.is_empty() && self.body.cfg.predecessors(unwind).len() > 1 {
                return Err(invalid("a landing pad with relocations must have one predecessor"));
            }
            relocations.extend(landed);
        }
        let mut pairs = Vec::new();
        for relocation in relocations {
            let mut lanes = |position| {
                let index = usize::try_from(self.number_at(&relocation, position)?).ok();
                let value = index.and_then(|index| live.get(index));
                self.managed_lanes(
                    *value.ok_or_else(|| invalid("a relocation of no `gc-live` value"))?,
                )
            };
            let (bases, derived) = (lanes(1)?, lanes(2)?);
            let ty = self.ty(self.body[relocation.inst].ty)?;
            if bases.len() != derived.len()
                || ty.element() != Type::ADDRESS
                || ty.lanes() as usize != derived.len()
            {
                return Err(invalid("a relocation's pointers have different types"));
            }
            pairs.extend(bases.iter().zip(&derived).map(|(&base, &derived)| [base, derived]));
            self.state.tokens.managed.insert(relocation.inst, derived);
        }
        Ok(pairs)
    }

    /// The calls of `intrinsic` that take the result of `token`.
    fn users_of(&mut self, token: InstId, intrinsic: Intrinsic) -> Vec<Site<'a>> {
        let body = self.body;
        if !std::mem::replace(&mut self.state.tokens.is_known, true) {
            for (inst, data) in body.insts.iter() {
                if let ir::Op::Call(call) = data.op
                    && let Callee::Runtime(Intrinsic::Relocate | Intrinsic::Result) =
                        self.callee(&body[call])
                    && let Some(token) =
                        body[body[call].arguments].first().and_then(|it| it.as_inst())
                {
                    self.state.tokens.users.entry(token).or_default().push(inst);
                }
            }
        }
        let users = self.state.tokens.users.get(&token).into_iter().flatten();
        let sites = users.filter_map(|&inst| Some(self.site(inst, body[inst].op.call()?)));
        sites
            .filter(|site| matches!(self.callee(site.call), Callee::Runtime(it) if it == intrinsic))
            .collect()
    }

    /// Gives their values to the relocations of `token`, whose call has just returned or landed.
    pub fn relocate(&mut self, token: InstId) -> Result<()> {
        for Site { inst, .. } in self.users_of(token, Intrinsic::Relocate) {
            let managed = self.state.tokens.managed.remove(&inst);
            let managed =
                managed.ok_or_else(|| invalid("`gc.relocate` needs a statepoint's token"))?;
            let lanes: Parts = managed.iter().map(|&lane| self.builder.reveal(lane)).collect();
            let is_vector = self.ty(self.body[inst].ty)?.is_vector();
            let value = if is_vector { self.builder.build_vector(&lanes) } else { lanes[0] };
            self.set(inst, value);
        }
        Ok(())
    }

    /// Takes the results of the call `node`, at the start of the block in which they exist.
    #[cold]
    pub fn receive_recorded(
        &mut self,
        site: &Site<'_>,
        node: Value,
        result_address: Option<Value>,
        error_slot: Option<Value>,
    ) -> Result<()> {
        match self.callee(site.call) {
            Callee::Runtime(Intrinsic::Statepoint) => {
                let mut results = self.project_call(node, error_slot);
                results.extend(result_address);
                let callee_type =
                    site.param(2).pointee.and_then(|ty| self.source.types.signature(ty));
                for Site { inst, .. } in self.users_of(site.inst, Intrinsic::Result) {
                    if callee_type.is_none_or(|callee| callee.result != self.body[inst].ty) {
                        return Err(invalid(
                            "`gc.result` must have the type that the target returns",
                        ));
                    }
                    self.define(inst.into(), &results);
                }
                self.relocate(site.inst)
            }
            // The runtime takes the frame over, and so the return that follows is never reached.
            Callee::Runtime(Intrinsic::Deoptimize) => {
                self.builder.add(sedge_dag::Node::new(Op::Trap, Type::NONE, &[]));
                self.define_undefined(site.inst)
            }
            _ => {
                self.receive_results(site, node, result_address, error_slot);
                Ok(())
            }
        }
    }

    /// Lowers a `gc.relocate` or a `gc.result`, which has its value unless it can never run.
    pub fn token_user(&mut self, site: &Site<'_>) -> Result<()> {
        let Some(token) = site.arguments.first().and_then(|token| token.as_inst()) else {
            return self.define_undefined(site.inst);
        };
        let is_right = match self.body[token].op {
            ir::Op::LandingPad { .. } => {
                matches!(self.callee(site.call), Callee::Runtime(Intrinsic::Relocate))
            }
            op => op.call().is_some_and(|call| {
                matches!(self.callee(&self.body[call]), Callee::Runtime(Intrinsic::Statepoint))
            }),
        };
        if !is_right || !matches!(self.body[site.inst].op, ir::Op::Call(_)) {
            return Err(invalid("`gc.relocate` and `gc.result` are calls on a statepoint's token"));
        }
        Ok(())
    }

    fn define_undefined(&mut self, inst: InstId) -> Result<()> {
        let types = self.result_types(inst)?;
        let parts: Parts = types.into_iter().map(|ty| self.builder.undef(ty)).collect();
        self.define(inst.into(), &parts);
        Ok(())
    }
}
