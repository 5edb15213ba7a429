//! The operands of each instruction.

use super::operators::{Class, Rules};
use super::{Checker, ensure, expect};
use crate::error::{Fallible, bail};
use crate::ir::{BinaryOp, Call, Case, Constant, InstId, Op, Ordering, RmwOp, Type, TypeId, Value};

impl<'a> Checker<'a> {
    #[inline]
    fn rules(&self) -> Rules<'a> {
        Rules { module: self.module, body: self.body }
    }

    /// Checks the types of the operands of `inst`, and notes their uses.
    ///
    /// The commonest instructions do both at once, as telling them apart is most of the cost.
    #[inline(always)]
    pub(super) fn check_operands(&mut self, inst: InstId) -> Fallible<()> {
        let (rules, body) = (self.rules(), self.body);
        let ty = body[inst].ty;
        match body[inst].op {
            Op::Binary { op, lhs, rhs } => {
                self.note_uses(&[lhs, rhs]);
                rules.binary(op, lhs, rhs, ty)
            }
            Op::Cast { op, value } => {
                self.note_uses(&[value]);
                rules.cast(op, value, ty)
            }
            Op::ICmp { lhs, rhs, .. } => {
                self.note_uses(&[lhs, rhs]);
                rules.compare_ints(lhs, rhs, ty)
            }
            Op::GetElementPtr { source, base, indices } => {
                self.note_uses(&[base]);
                self.note_uses(&body[indices]);
                rules.element_address(source, base, &body[indices], ty)
            }
            Op::Load { address, ordering: Ordering::NotAtomic, .. } => {
                self.note_uses(&[address]);
                rules.expect_pointer(address).and_then(|()| rules.expect_sized(ty))
            }
            Op::Store { address, value, ordering: Ordering::NotAtomic, .. } => {
                self.note_uses(&[address, value]);
                rules.expect_pointer(address).and_then(|()| rules.expect_sized(self.type_of(value)))
            }
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let call = &body[call];
                self.note_uses(&[call.callee]);
                self.note_uses(&body[call.arguments]);
                body[call.bundles].iter().for_each(|bundle| self.note_uses(&body[bundle.operands]));
                self.check_call(call, ty)
            }
            // The values of a phi are used on its edges.
            Op::Phi(incoming) => {
                rules.expect_sized(ty)?;
                body[incoming].iter().try_for_each(|entry| rules.expect(entry.value, ty))
            }
            Op::CondBr { condition, .. } => {
                self.note_uses(&[condition]);
                rules.expect(condition, TypeId::I1)
            }
            Op::Br(_) | Op::Unreachable => Ok(()),
            _ => self.check_rarer_operands(inst),
        }
    }

    #[inline(never)]
    fn check_rarer_operands(&mut self, inst: InstId) -> Fallible<()> {
        let (rules, body) = (self.rules(), self.body);
        let ty = body[inst].ty;
        body.for_each_operand(&body[inst].op, |operand| self.note_uses(&[operand]));
        match body[inst].op {
            Op::FNeg(value) => rules.binary(BinaryOp::FSub, value, value, ty),
            Op::Freeze(value) => rules.expect_sized(ty).and_then(|()| rules.expect(value, ty)),
            Op::FCmp { lhs, rhs, .. } => rules.compare_floats(lhs, rhs, ty),
            Op::Select { condition, if_true, if_false } => {
                rules.select(condition, if_true, if_false, ty)
            }
            Op::ExtractElement { vector, index } => rules.extract_element(vector, index, ty),
            Op::InsertElement { vector, element, index } => {
                rules.insert_element(vector, element, index, ty)
            }
            Op::ShuffleVector { first, second, mask } => {
                rules.shuffle(first, second, &body[mask], ty)
            }
            Op::ExtractValue { aggregate, indices } => {
                self.check_member(aggregate, &body[indices], ty)
            }
            Op::InsertValue { aggregate, member, indices } => {
                rules.expect(aggregate, ty)?;
                self.check_member(aggregate, &body[indices], self.type_of(member))
            }
            Op::Alloca { allocated, count, .. } => {
                rules.expect_sized(allocated).and_then(|()| rules.expect_integer(count))
            }
            Op::Load { .. }
            | Op::Store { .. }
            | Op::AtomicRmw { .. }
            | Op::CmpXchg { .. }
            | Op::Fence(_) => self.check_access(inst),
            Op::VaArg(list) => rules.expect_pointer(list).and_then(|()| rules.expect_sized(ty)),
            Op::LandingPad { clauses } => {
                ensure!(
                    body[clauses].iter().all(|clause| clause.is_constant()),
                    "a clause must be a constant"
                );
                Ok(())
            }
            Op::Ret(value) => expect(
                self.module,
                value.map_or(TypeId::VOID, |value| self.type_of(value)),
                self.result,
            ),
            Op::Switch { value, cases, .. } => self.check_switch(value, &body[cases]),
            Op::IndirectBr { address, .. } => rules.expect_pointer(address),
            Op::Resume(value) => rules.expect_sized(self.type_of(value)),
            _ => unreachable!("the commoner instructions are checked by the caller"),
        }
    }

    fn check_member(&self, aggregate: Value, indices: &[u32], member: TypeId) -> Fallible<()> {
        ensure!(!indices.is_empty(), "a member must be named by at least one index");
        self.rules().expect_sized(self.type_of(aggregate))?;
        expect(self.module, member, self.module.types.member_at(self.type_of(aggregate), indices)?)
    }

    #[inline]
    fn check_access(&self, inst: InstId) -> Fallible<()> {
        use Ordering::*;
        let (rules, inst) = (self.rules(), &self.body[inst]);
        let (address, ty, ordering, is_allowed) = match inst.op {
            Op::Load { address, ordering, .. } => {
                (address, inst.ty, ordering, !matches!(ordering, Release | AcquireRelease))
            }
            Op::Store { address, value, ordering, .. } => (
                address,
                self.type_of(value),
                ordering,
                !matches!(ordering, Acquire | AcquireRelease),
            ),
            Op::AtomicRmw { op, address, value, ordering, .. } => {
                rules.expect(value, inst.ty)?;
                match op {
                    RmwOp::Xchg => {}
                    _ if op.is_float() => {
                        rules.require(rules.shape(inst.ty).0 == Class::Float, "floats", inst.ty)?
                    }
                    _ => rules.expect_integer(value)?,
                }
                (address, inst.ty, ordering, ordering >= Monotonic)
            }
            Op::CmpXchg { address, expected, new, success, failure, .. } => {
                let ty = self.module.types.member(inst.ty, 0).unwrap_or(inst.ty);
                rules.require(
                    matches!(rules.shape(ty), (Class::Int | Class::Pointer, None)),
                    "an integer or a pointer",
                    ty,
                )?;
                rules.expect(expected, ty).and_then(|()| rules.expect(new, ty))?;
                let is_load = matches!(failure, Monotonic | Acquire | SequentiallyConsistent);
                ensure!(is_load, "a `cmpxchg` that fails cannot be `{}`", failure.keyword());
                (address, ty, success, success >= Monotonic)
            }
            Op::Fence(ordering) if ordering < Acquire => {
                bail!("a fence cannot be `{}`", ordering.keyword())
            }
            _ => return Ok(()),
        };
        ensure!(is_allowed, "this access cannot be `{}`", ordering.keyword());
        rules.expect_pointer(address)?;
        rules.expect_sized(ty)?;
        if ordering != NotAtomic {
            let bits = self.module.types.layout(ty).bits;
            let fits = rules.shape(ty).0 != Class::Other && bits >= 8 && bits.is_power_of_two();
            rules.require(fits, "a scalar or vector whose size is a power of two bytes", ty)?;
        }
        Ok(())
    }

    fn check_call(&self, call: &Call, result: TypeId) -> Fallible<()> {
        let (rules, types, arguments) =
            (self.rules(), &self.module.types, &self.body[call.arguments]);
        rules.expect_pointer(call.callee)?;
        let Type::Function(signature) = &types[call.signature] else {
            return rules.require(false, "a function type", call.signature);
        };
        expect(self.module, result, signature.result)?;
        let (named, given) = (signature.params.len(), arguments.len());
        let fits = given == named || signature.variadic && given > named;
        ensure!(
            fits,
            "a `{}` cannot be called with {given} arguments",
            types.display(call.signature)
        );
        arguments
            .iter()
            .zip(&signature.params)
            .try_for_each(|(&argument, &ty)| rules.expect(argument, ty))?;
        arguments[named..].iter().try_for_each(|&argument| {
            let ty = self.type_of(argument);
            if ty == TypeId::METADATA { Ok(()) } else { rules.expect_sized(ty) }
        })
    }

    fn check_switch(&mut self, value: Value, cases: &[Case]) -> Fallible<()> {
        let (rules, body, module) = (self.rules(), self.body, self.module);
        rules.expect_integer(value)?;
        cases.iter().try_for_each(|case| rules.expect(case.value, rules.type_of(value)))?;
        // Words that are left out are zero, so equal numbers have equal keys.
        let key = |&case: &Value| match body.constant(module, case)? {
            Constant::Int(bits) => Some((bits, &[][..])),
            Constant::WideInt(words) => Some((
                0,
                &words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)],
            )),
            _ => None,
        };
        let sorted = &mut self.scratch.cases;
        sorted.clear();
        sorted.extend(cases.iter().map(|case| case.value));
        sorted.sort_unstable_by_key(key);
        ensure!(
            sorted.first().is_none_or(|least| key(least).is_some()),
            "a case must be an integer constant"
        );
        ensure!(sorted.is_sorted_by(|a, b| key(a) < key(b)), "two cases have the same value");
        Ok(())
    }
}
