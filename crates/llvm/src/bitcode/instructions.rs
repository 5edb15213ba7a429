//! The records of instructions.
//!
//! Fields are taken in the order in which the expressions here are written.

use super::function::FunctionReader;
use super::module::optional_align;
use super::operators::{self, ORDERINGS, fast_math_flags, flag_if};
use super::stream::{Fields, choose, malformed};
use crate::error::{Error, Fallible};
use crate::ir::{
    Align, AttributeList, BlockId, Call, CallId, CallingConvention, Case, Flags, Incoming, Inst,
    List, Op, Ordering, Type, TypeId,
};

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const INVOKE: u64 = 13;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const VA_ARG: u64 = 23;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const INDIRECT_BRANCH: u64 = 31;
const CALL: u64 = 34;
const FENCE: u64 = 36;
const RESUME: u64 = 39;
const ATOMIC_LOAD: u64 = 41;
const ADDRESS: u64 = 43;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const COMPARE_EXCHANGE: u64 = 46;
const LANDING_PAD: u64 = 47;
const FIRST_FUNCLET: u64 = 48;
const LAST_FUNCLET: u64 = 52;
const NEGATE: u64 = 56;
const CALL_BRANCH: u64 = 57;
const FREEZE: u64 = 58;
const ATOMIC_RMW: u64 = 59;

/// The intrinsic whose metadata operand only the middle end looks at.
const SCOPE_DECLARATION: &[u8] = b"llvm.experimental.noalias.scope.decl";
const CONVENTION_MASK: u64 = 0x3ff;

#[inline(always)]
fn inst(op: Op, ty: TypeId, flags: Flags) -> Fallible<Inst> {
    Ok(Inst { op, ty, flags, hints: 0 })
}

#[inline(always)]
fn plain(op: Op, ty: TypeId) -> Fallible<Inst> {
    inst(op, ty, Flags::empty())
}

/// Takes the ordering of an atomic access and its scope, of which the first is the single thread.
fn atomicity(fields: &mut Fields<'_>) -> Fallible<(Ordering, Flags)> {
    Ok((fields.choose(&ORDERINGS)?, flag_if((fields.next()? == 0).into(), Flags::SINGLE_THREAD)))
}

impl FunctionReader<'_> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, code: u64, fields: &mut Fields<'_>) -> Fallible<Inst> {
        match code {
            BINARY => self.binary(fields),
            COMPARE => self.compare(fields),
            CAST => {
                let (value, ty) = (self.typed_operand(fields)?.0, self.ty(fields)?);
                let op = fields.choose(&operators::CASTS)?;
                inst(Op::Cast { op, value }, ty, operators::cast_flags(op, fields.optional()))
            }
            NEGATE => {
                let ((value, ty), _operator) = (self.typed_operand(fields)?, fields.next()?);
                inst(Op::FNeg(value), ty, fast_math_flags(fields.optional()))
            }
            FREEZE => {
                self.typed_operand(fields).and_then(|(value, ty)| plain(Op::Freeze(value), ty))
            }
            SELECT => {
                let ((if_true, ty), if_false) =
                    (self.typed_operand(fields)?, self.operand(fields)?);
                let condition = self.typed_operand(fields)?.0;
                inst(
                    Op::Select { condition, if_true, if_false },
                    ty,
                    fast_math_flags(fields.optional()),
                )
            }
            PHI => self.phi(fields),
            EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE => self.vector_operation(code, fields),
            EXTRACT_VALUE | INSERT_VALUE => self.aggregate_operation(code, fields),

            ALLOCA => self.alloca(fields),
            ADDRESS => self.address(fields),
            LOAD | ATOMIC_LOAD => {
                let (address, ty) = (self.typed_operand(fields)?.0, self.ty(fields)?);
                let (align, ordering, flags) = self.access(ty, code == ATOMIC_LOAD, fields)?;
                inst(Op::Load { address, align, ordering }, ty, flags)
            }
            STORE | ATOMIC_STORE => {
                let (address, (value, ty)) =
                    (self.typed_operand(fields)?.0, self.typed_operand(fields)?);
                let (align, ordering, flags) = self.access(ty, code == ATOMIC_STORE, fields)?;
                inst(Op::Store { address, value, align, ordering }, TypeId::VOID, flags)
            }
            ATOMIC_RMW => self.read_modify_write(fields),
            COMPARE_EXCHANGE => self.compare_exchange(fields),
            FENCE => atomicity(fields)
                .and_then(|(ordering, scope)| inst(Op::Fence(ordering), TypeId::VOID, scope)),
            VA_ARG => {
                let _list_type = fields.next()?;
                plain(Op::VaArg(self.operand(fields)?), self.ty(fields)?)
            }

            CALL => self.plain_call(fields),
            INVOKE | CALL_BRANCH => self.branching_call(code, fields),
            LANDING_PAD => self.landing_pad(fields),
            _ => plain(self.terminator(code, fields)?, TypeId::VOID),
        }
    }

    #[inline(always)]
    fn ty(&self, fields: &mut Fields<'_>) -> Fallible<TypeId> {
        self.bitcode.ty(fields.next()?)
    }

    #[inline(always)]
    fn binary(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let ((lhs, ty), rhs) = (self.typed_operand(fields)?, self.operand(fields)?);
        let types = &self.module.types;
        let op =
            operators::binary(fields.next()?, matches!(types[types.lanes(ty).0], Type::Float(_)))?;
        inst(Op::Binary { op, lhs, rhs }, ty, operators::binary_flags(op, fields.optional()))
    }

    #[inline(always)]
    fn compare(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let ((lhs, operand_type), rhs) = (self.typed_operand(fields)?, self.operand(fields)?);
        let ty = self.module.types.comparison_type(operand_type)?;
        let (code, flags) = (fields.next()?, fields.optional());
        if let Some(code) = code.checked_sub(operators::FIRST_INT_PREDICATE) {
            let predicate = choose(&operators::INT_PREDICATES, code)?;
            inst(Op::ICmp { predicate, lhs, rhs }, ty, flag_if(flags & 1, Flags::SAME_SIGN))
        } else {
            let predicate = choose(&operators::FLOAT_PREDICATES, code)?;
            inst(Op::FCmp { predicate, lhs, rhs }, ty, fast_math_flags(flags))
        }
    }

    fn phi(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (ty, start) = (self.ty(fields)?, self.body.incoming.len());
        while fields.0.len() >= 2 {
            let entry =
                Incoming { value: self.value_at(fields.signed()?).0, block: self.block(fields)? };
            self.body.incoming.push(entry);
        }
        inst(
            Op::Phi(List::since(start, &self.body.incoming)),
            ty,
            fast_math_flags(fields.optional()),
        )
    }

    fn vector_operation(&mut self, code: u64, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (vector, ty) = self.typed_operand(fields)?;
        let lane = self.module.types.lanes(ty).0;
        if code == EXTRACT_ELEMENT {
            return plain(
                Op::ExtractElement { vector, index: self.typed_operand(fields)?.0 },
                lane,
            );
        }
        let (second, third) = (self.operand(fields)?, self.typed_operand(fields)?.0);
        if code == INSERT_ELEMENT {
            return plain(Op::InsertElement { vector, element: second, index: third }, ty);
        }
        let mask = self.body.shuffle_mask(self.module, third)?;
        let ty = self.module.types.with_lanes(lane, Some(mask.len() as u32))?;
        plain(Op::ShuffleVector { first: vector, second, mask }, ty)
    }

    fn aggregate_operation(&mut self, code: u64, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (aggregate, ty) = self.typed_operand(fields)?;
        let member = if code == INSERT_VALUE { Some(self.typed_operand(fields)?.0) } else { None };
        let indices =
            List::append(&mut self.body.numbers, fields.0.iter().map(|&index| index as u32));
        match member {
            Some(member) => plain(Op::InsertValue { aggregate, member, indices }, ty),
            None => plain(
                Op::ExtractValue { aggregate, indices },
                self.module.types.member_at(ty, &self.body[indices])?,
            ),
        }
    }

    fn alloca(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (allocated, _count_type) = (self.ty(fields)?, fields.next()?);
        let (count, packed) = (self.absolute_operand(fields)?, fields.next()?);
        // The alignment is split around three flags.
        let align = optional_align(packed & 0x1f | (packed >> 8 & 7) << 5)?;
        let align = align.unwrap_or_else(|| self.module.types.layout(allocated).preferred_align);
        let flags = flag_if(packed & 1 << 5, Flags::IN_ALLOCA)
            | flag_if(packed & 1 << 7, Flags::SWIFT_ERROR);
        let ty = match fields.optional() as u32 {
            0 => TypeId::PTR,
            address_space => self.module.types.intern(Type::Ptr { address_space })?,
        };
        inst(Op::Alloca { allocated, count, align }, ty, flags)
    }

    #[inline(always)]
    fn address(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (flags, source) = (operators::address_flags(fields.next()?), self.ty(fields)?);
        let (base, mut ty) = self.typed_operand(fields)?;
        let start = self.body.values.len();
        while !fields.is_empty() {
            let (index, index_type) = self.typed_operand(fields)?;
            ty = self.module.types.indexed_pointer_type(ty, index_type)?;
            self.body.values.push(index);
        }
        inst(
            Op::GetElementPtr { source, base, indices: List::since(start, &self.body.values) },
            ty,
            flags,
        )
    }

    /// Takes the alignment of an access to a `ty`.
    #[inline(always)]
    fn align(&self, ty: TypeId, fields: &mut Fields<'_>) -> Fallible<Align> {
        Ok(optional_align(fields.next()?)?.unwrap_or_else(|| self.module.types.layout(ty).align))
    }

    /// Takes what follows the operands of a load or store of a `ty`.
    #[inline(always)]
    fn access(
        &self,
        ty: TypeId,
        is_atomic: bool,
        fields: &mut Fields<'_>,
    ) -> Fallible<(Align, Ordering, Flags)> {
        let (align, volatile) = (self.align(ty, fields)?, flag_if(fields.next()?, Flags::VOLATILE));
        let (ordering, scope) =
            if is_atomic { atomicity(fields)? } else { (Ordering::NotAtomic, Flags::empty()) };
        Ok((align, ordering, volatile | scope))
    }

    fn read_modify_write(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (address, (value, ty)) = (self.typed_operand(fields)?.0, self.typed_operand(fields)?);
        let (op, volatile) =
            (fields.choose(&operators::RMW_OPS)?, flag_if(fields.next()?, Flags::VOLATILE));
        let ((ordering, scope), align) = (atomicity(fields)?, self.align(ty, fields)?);
        inst(Op::AtomicRmw { op, address, value, align, ordering }, ty, volatile | scope)
    }

    fn compare_exchange(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (address, (expected, ty)) =
            (self.typed_operand(fields)?.0, self.typed_operand(fields)?);
        let (new, volatile) = (self.operand(fields)?, flag_if(fields.next()?, Flags::VOLATILE));
        let ((success, scope), failure) = (atomicity(fields)?, fields.choose(&ORDERINGS)?);
        let (weak, align) = (flag_if(fields.next()?, Flags::WEAK), self.align(ty, fields)?);
        let op = Op::CmpXchg { address, expected, new, align, success, failure };
        inst(op, self.module.types.exchange_type(ty)?, volatile | scope | weak)
    }

    fn plain_call(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (attributes, packed) = (fields.choose(&self.bitcode.attribute_lists)?, fields.next()?);
        // `musttail` sets the bit of `tail` too.
        let mut flags = match (packed & 1 << 16, packed & 1 << 14) {
            (0, 0) => flag_if(packed & 1, Flags::TAIL),
            (0, _) => Flags::MUST_TAIL,
            _ => Flags::NO_TAIL,
        };
        if packed & 1 << 17 != 0 {
            flags |= fast_math_flags(fields.next()?);
        }
        let (call, ty) = self.call(attributes, packed >> 1, fields)?;
        inst(Op::Call(call), ty, flags)
    }

    fn branching_call(&mut self, code: u64, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (attributes, packed) = (fields.choose(&self.bitcode.attribute_lists)?, fields.next()?);
        let normal = self.block(fields)?;
        if code == INVOKE {
            let (unwind, (call, ty)) =
                (self.block(fields)?, self.call(attributes, packed, fields)?);
            return plain(Op::Invoke { call, normal, unwind }, ty);
        }
        let count = fields.next()?;
        let targets = self.targets(Fields(fields.take(count)?))?;
        let (call, ty) = self.call(attributes, packed >> 1, fields)?;
        plain(Op::CallBr { call, fallthrough: normal, targets }, ty)
    }

    /// Takes the signature, callee and arguments of any call, and returns it with its result type.
    fn call(
        &mut self,
        attributes: AttributeList,
        convention: u64,
        fields: &mut Fields<'_>,
    ) -> Fallible<(CallId, TypeId)> {
        let (signature, callee) = (self.ty(fields)?, self.typed_operand(fields)?.0);
        let Some(types) = self.module.types.signature(signature) else {
            return Err(malformed("a call does not have a function type"));
        };
        let start = self.body.values.len();
        for &ty in &types.params {
            let argument = if ty == TypeId::METADATA {
                let name = callee.as_global().map(|callee| &*self.module[callee].name);
                self.uses_metadata |=
                    self.body.reads_alias_hints || name != Some(SCOPE_DECLARATION);
                self.metadata_operand(fields)?
            } else {
                self.operand(fields)?
            };
            self.body.values.push(argument);
        }
        while !fields.is_empty() {
            let argument = self.typed_operand(fields)?.0;
            self.body.values.push(argument);
        }
        let call = self.body.calls.push(Call {
            callee,
            signature,
            arguments: List::since(start, &self.body.values),
            convention: CallingConvention((convention & CONVENTION_MASK) as u16),
            attributes,
            bundles: List::since(self.first_bundle, &self.body.bundles),
        });
        self.first_bundle = self.body.bundles.len();
        Ok((call, types.result))
    }

    fn landing_pad(&mut self, fields: &mut Fields<'_>) -> Fallible<Inst> {
        let (ty, cleanup) = (self.ty(fields)?, flag_if(fields.next()?, Flags::CLEANUP));
        let start = self.body.values.len();
        for _ in 0..fields.next()? {
            let (_is_filter, clause) = (fields.next()?, self.typed_operand(fields)?.0);
            self.body.values.push(clause);
        }
        inst(Op::LandingPad { clauses: List::since(start, &self.body.values) }, ty, cleanup)
    }

    #[inline(always)]
    fn terminator(&mut self, code: u64, fields: &mut Fields<'_>) -> Fallible<Op> {
        Ok(match code {
            BRANCH if fields.0.len() == 1 => Op::Br(self.block(fields)?),
            BRANCH => Op::CondBr {
                if_true: self.block(fields)?,
                if_false: self.block(fields)?,
                condition: self.operand(fields)?,
            },
            RETURN if fields.is_empty() => Op::Ret(None),
            RETURN => Op::Ret(Some(self.typed_operand(fields)?.0)),
            SWITCH => self.switch(fields)?,
            INDIRECT_BRANCH => {
                let _address_type = fields.next()?;
                Op::IndirectBr { address: self.operand(fields)?, targets: self.targets(*fields)? }
            }
            RESUME => Op::Resume(self.typed_operand(fields)?.0),
            UNREACHABLE => Op::Unreachable,
            FIRST_FUNCLET..=LAST_FUNCLET => {
                return Err(Error::unsupported("Windows exception handling with funclets"));
            }
            _ => return Err(malformed("an unknown instruction")),
        })
    }

    fn switch(&mut self, fields: &mut Fields<'_>) -> Fallible<Op> {
        let _value_type = fields.next()?;
        let (value, default) = (self.operand(fields)?, self.block(fields)?);
        let start = self.body.cases.len();
        while !fields.is_empty() {
            let case = Case {
                value: self.numbering.expect_constant(fields.next()?)?,
                block: self.block(fields)?,
            };
            self.body.cases.push(case);
        }
        Ok(Op::Switch { value, default, cases: List::since(start, &self.body.cases) })
    }

    /// Takes all of `fields` as blocks.
    fn targets(&mut self, mut fields: Fields<'_>) -> Fallible<List<BlockId>> {
        let start = self.body.targets.len();
        while !fields.is_empty() {
            let target = self.block(&mut fields)?;
            self.body.targets.push(target);
        }
        Ok(List::since(start, &self.body.targets))
    }
}
