//! Checking the nodes that take one value from each operand, and then act.

use super::Checker;
use super::control::{ACTS, NO_VALUES, Outcome};
use crate::error::Result;
use crate::function::NodeId;
use crate::operator::Kind;
use crate::{
    Access, BitField, Call, Coeffect, Conversion, Effect, Effects, Op, Operator, Overflow, Promise,
    Register, Signature, Symbol, Type,
};

/// The effects of what only computes, but may give another value at any time.
const WATCHES: Effects = Effects::new(Effect::None, Coeffect::Arbitrary);

impl Checker<'_> {
    /// A number whose type is `usual` unless its user calls for another.
    #[inline]
    pub(super) fn literal(&mut self, node: NodeId, usual: Type) -> Outcome {
        self.facts.literals.push(node);
        (Some(self.open_place(usual)), Effects::NONE)
    }

    /// The outcome of a node whose operands all return.
    pub(super) fn leave_value(&mut self, node: NodeId) -> Result<Outcome> {
        let (op, operands) = (self.function.op(node), self.function.children(node));
        let (ty, effects) = match *op {
            Op::Float(_, None) => return Ok(self.literal(node, Type::F64)),
            Op::Convert(conversion, to) => (to, self.convert(node, conversion, to)?),
            Op::ToInt(to, _, overflow) | Op::ToUInt(to, _, overflow) => {
                let (from, traps) = (self.type_of(operands[0])?, overflow == Overflow::Trap);
                let is_proper = from.element().is_float()
                    && to.element().is_int()
                    && from.lanes() == to.lanes();
                self.require_conversion(node, is_proper && !(traps && to.is_vector()), from, to)?;
                (to, if traps { Effects::RAISES } else { Effects::NONE })
            }
            Op::Load(ty, access) => (ty, self.access(node, ty, access)?),
            Op::Atomic(_) => {
                let ty = self
                    .expect(operands[0], Type::DERIVED)
                    .and_then(|()| self.common_type(&operands[1..]))?;
                self.require_operand(node, ty.is_word(), ty)?;
                (ty, Effects::ARBITRARY)
            }
            Op::Bits => {
                self.expect(operands[0], Type::DERIVED)?;
                let may_move = self.type_of(operands[0])?.is_pointer();
                (Type::I64, if may_move { Effects::READS } else { Effects::NONE })
            }
            Op::Register(register) => {
                (Type::I64, self.check_register(node, register).map(|()| WATCHES)?)
            }
            Op::Opaque => (self.type_of(operands[0])?, WATCHES),
            _ => match self.pure_type(node)? {
                Some(ty) => (ty, Effects::NONE),
                None => return self.leave_statement(node),
            },
        };
        Ok((Some(self.new_places([ty])), effects))
    }

    /// The type of `node`, if it gives one value and never has an effect.
    #[inline(never)]
    fn pure_type(&mut self, node: NodeId) -> Result<Option<Type>> {
        let (op, operands) = (self.function.op(node), self.function.children(node));
        Ok(Some(match *op {
            Op::Int(number, Some(ty)) => {
                let fits = (ty.element().is_int() || ty.is_pointer()) && ty.holds(number);
                self.require(node, fits, format_args!("the integer {number} does not fit `{ty}`"))
                    .map(|()| ty)?
            }
            Op::Float(_, Some(ty)) => self
                .require(node, ty.element().is_float(), format_args!("a float cannot be `{ty}`"))
                .map(|()| ty)?,
            Op::Bool(_) => Type::COND,
            Op::Address(symbol) => self.check_symbol(node, symbol).map(|()| Type::I64)?,
            Op::Slot(_, align) => self.require_alignment(node, align).map(|()| Type::I64)?,
            Op::Select => {
                let (test, ty) = (self.type_of(operands[0])?, self.common_type(&operands[1..])?);
                self.expect(operands[0], if test.is_vector() { ty.tested() } else { Type::COND })
                    .map(|()| ty)?
            }
            Op::Slice(field) | Op::SignedSlice(field) | Op::Deposit(field) => {
                self.bit_field(node, field)?
            }
            Op::Offset => {
                self.expect_each(node, operands, &[Type::DERIVED, Type::I64])?;
                if self.type_of(operands[0])?.is_pointer() { Type::DERIVED } else { Type::I64 }
            }
            Op::Vector(ty) => {
                self.require(node, ty.is_vector(), format_args!("`{ty}` is no vector"))?;
                operands
                    .iter()
                    .try_for_each(|&lane| self.expect(lane, ty.element()))
                    .map(|()| ty)?
            }
            Op::Lane(lane) => self.vector(node, &operands[..1], &[lane])?.element(),
            Op::WithLane(lane) => {
                let ty = self.vector(node, &operands[..1], &[lane])?;
                self.expect(operands[1], ty.element()).map(|()| ty)?
            }
            Op::Shuffle(ref lanes) => {
                let (element, count) = (self.vector(node, operands, lanes)?.element(), lanes.len());
                let Some(ty) = element.by(count as u32) else {
                    return self
                        .fail(node, format_args!("{count} lanes of `{element}` make no vector"));
                };
                ty
            }
            Op::Sum => {
                let ty = self.vector(node, operands, &[])?;
                self.require_operand(node, ty.element().is_int(), ty).map(|()| ty.element())?
            }
            _ => return Ok(None),
        }))
    }

    /// The outcome of a node that need not give one value.
    #[inline(never)]
    fn leave_statement(&mut self, node: NodeId) -> Result<Outcome> {
        let (op, operands) = (self.function.op(node), self.function.children(node));
        let effects = match op {
            Op::Values => return Ok((Some(self.gather(operands)?), Effects::NONE)),
            Op::Call(callee, call) => return self.call(node, *callee, call),
            Op::Apply(signature, call) => {
                self.expect(operands[0], Type::I64)?;
                self.check_arguments(&operands[1..])?;
                return self.finish_call(node, signature, call, operands.len() - 1);
            }
            Op::Extension(extension) => {
                operands.iter().try_for_each(|&operand| self.type_of(operand).map(drop))?;
                return Ok((Some(self.new_places(extension.results())), extension.effects()));
            }
            Op::Exit(..) | Op::Jump(_) | Op::Return(_) => {
                return self.check_departure(node).map(|()| (None, Effects::RAISES));
            }
            Op::Raise | Op::Trap | Op::Unreachable => {
                operands
                    .first()
                    .map_or(Ok(()), |&exception| self.expect(exception, Type::MANAGED))?;
                operands.iter().try_for_each(|&extra| self.type_of(extra).map(drop))?;
                return Ok((None, Effects::RAISES));
            }
            &Op::Store(ty, access) => self.access(node, ty, access)?,
            Op::Copy => self
                .expect_each(node, operands, &[Type::DERIVED, Type::DERIVED, Type::I64])
                .map(|()| Effects::ARBITRARY)?,
            Op::Fill => self
                .expect_each(node, operands, &[Type::DERIVED, Type::I8, Type::I64])
                .map(|()| ACTS)?,
            Op::SetRegister(register) => {
                self.check_register(node, *register)?;
                self.expect(operands[0], Type::I64).map(|()| ACTS)?
            }
            Op::KeepAlive => operands
                .iter()
                .try_for_each(|&value| self.type_of(value).map(drop))
                .map(|()| ACTS)?,
            Op::Check(failure) => {
                self.require(node, failure.exists(), "a client's failures are numbered up to 25")?;
                self.expect(operands[0], Type::COND)?;
                self.check_arguments(&operands[1..]).map(|()| Effects::RAISES)?
            }
            Op::CheckNull => self.expect(operands[0], Type::DERIVED).map(|()| Effects::RAISES)?,
            Op::CheckBounds => {
                let ty = self.common_type(operands)?;
                self.require_operand(node, ty.is_int(), ty).map(|()| Effects::RAISES)?
            }
            _ => return self.fail(node, format_args!("`{}` cannot stand here", op.word())),
        };
        Ok((NO_VALUES, effects))
    }

    #[inline(always)]
    pub(super) fn compute(&mut self, node: NodeId, operator: Operator) -> Result<Outcome> {
        let ty = self.common_type(self.function.children(node))?;
        self.require_operand(node, operator.takes(ty), ty)?;
        let (ty, effects) = match operator.kind() {
            // Where objects lie, and so their order, changes at safepoints.
            Kind::Test if ty.is_pointer() && !matches!(operator, Operator::Eq | Operator::Ne) => {
                (Type::COND, Effects::READS)
            }
            Kind::Test => (ty.tested(), Effects::NONE),
            Kind::Traps if ty.is_int() => (ty, Effects::RAISES),
            Kind::Traps | Kind::Plain => (ty, Effects::NONE),
        };
        Ok((Some(self.new_places([ty])), effects))
    }

    #[inline(never)]
    fn convert(&mut self, node: NodeId, conversion: Conversion, to: Type) -> Result<Effects> {
        let operand = self.function.children(node)[0];
        if conversion == Conversion::Splat {
            self.expect(operand, to.element())?;
        }
        let from = self.type_of(operand)?;
        let (source, result, is_lanewise) =
            (from.element(), to.element(), from.lanes() == to.lanes());
        let is_integral = |ty: Type| ty.is_int() || ty == Type::COND;
        let resizes = is_lanewise && is_integral(source) && is_integral(result);
        let is_proper = match conversion {
            Conversion::SignExtend | Conversion::ZeroExtend => {
                resizes && source.bits() <= result.bits()
            }
            Conversion::Truncate => resizes && source.bits() >= result.bits(),
            Conversion::TruncateTrap | Conversion::UTruncateTrap => {
                from.is_int() && to.is_int() && from.bits() >= to.bits()
            }
            Conversion::Bitcast if to.is_pointer() => from.suits(Type::DERIVED),
            Conversion::Bitcast => from.bits() == to.bits() && !from.is_pointer(),
            Conversion::Float => {
                is_lanewise && result.is_float() && (source.is_int() || source.is_float())
            }
            Conversion::UFloat => is_lanewise && result.is_float() && source.is_int(),
            Conversion::Splat => to.is_vector(),
        };
        self.require_conversion(node, is_proper, from, to)?;
        Ok(match conversion {
            Conversion::TruncateTrap | Conversion::UTruncateTrap => Effects::RAISES,
            // An address that waited over a safepoint would be stale.
            Conversion::Bitcast if to.is_pointer() && !from.is_pointer() => Effects::READS,
            _ => Effects::NONE,
        })
    }

    fn bit_field(&mut self, node: NodeId, BitField { low, width }: BitField) -> Result<Type> {
        let ty = self.common_type(self.function.children(node))?;
        self.require_operand(node, ty.element().is_int(), ty)?;
        let is_within = width > 0 && low.saturating_add(width) <= ty.element().bits();
        self.require(node, is_within, format_args!("`{ty}` has no {width} bits from bit {low} up"))
            .map(|()| ty)
    }

    /// The type of the `vectors` of `node`, which between them have these lanes.
    fn vector(&mut self, node: NodeId, vectors: &[NodeId], lanes: &[u32]) -> Result<Type> {
        let ty = self.common_type(vectors)?;
        self.require_operand(node, ty.is_vector(), ty)?;
        match lanes.iter().find(|&&lane| lane >= ty.lanes() * vectors.len() as u32) {
            Some(lane) => self.fail(node, format_args!("there is no lane {lane}")),
            None => Ok(ty),
        }
    }

    /// Checks a load or a store.
    fn access(&mut self, node: NodeId, ty: Type, access: Access) -> Result<Effects> {
        let operands = self.function.children(node);
        self.require(node, ty != Type::DERIVED, "a `derived` cannot be in memory")?;
        self.require_alignment(node, access.align.max(1))?;
        let is_scalar = !ty.is_vector() && ty.bits() <= 64;
        self.require(node, is_scalar || !access.atomic, format_args!("`{ty}` cannot be atomic"))?;
        self.expect_each(node, operands, &[Type::DERIVED, ty][..operands.len()])?;
        Ok(match access {
            Access { volatile: true, .. } | Access { atomic: true, .. } => Effects::ARBITRARY,
            _ if operands.len() == 2 => ACTS,
            Access { immutable: true, .. } => Effects::NONE,
            _ => Effects::READS,
        })
    }

    fn call(&mut self, node: NodeId, callee: Symbol, call: &Call) -> Result<Outcome> {
        let (name, arguments) = (self.module.symbol_name(callee), self.function.children(node));
        let Some(signature) = self.module.signature(callee) else {
            return self.fail(
                node,
                format_args!("`{name}` has no signature: define it, import it or use `apply`"),
            );
        };
        self.require(node, call.variadic.is_none(), "only `apply` can be variadic")?;
        self.expect_each(node, arguments, &signature.params)?;
        self.facts.repeats |= call.tail && self.symbol == Some(callee);
        self.finish_call(node, signature, call, arguments.len())
    }

    fn finish_call(
        &mut self,
        node: NodeId,
        signature: &Signature,
        call: &Call,
        argument_count: usize,
    ) -> Result<Outcome> {
        if let Some(fault) = self.module.signature_fault(signature) {
            return self.fail(node, fault);
        }
        let has_named = call.variadic.is_none_or(|named| named as usize <= argument_count);
        self.require(node, has_named, "there are fewer arguments than named parameters")?;
        if call.tail {
            let (given, wanted) = (&*signature.results, &*self.function.signature.results);
            let agree =
                given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| a.suits(*b));
            self.require(
                node,
                agree,
                format_args!(
                    "a tail call gives {given:?}, but the function's results are {wanted:?}"
                ),
            )?;
            return Ok((None, Effects::ARBITRARY));
        }
        let returns = !signature.promises(Promise::NeverReturns);
        Ok((
            returns.then(|| self.new_places(signature.results.iter().copied())),
            signature.effects(),
        ))
    }

    /// Checks arguments that are passed as the types that they have.
    fn check_arguments(&mut self, arguments: &[NodeId]) -> Result<()> {
        arguments.iter().try_for_each(|&argument| {
            let ty = self.type_of(argument)?;
            self.require(
                argument,
                ty != Type::DERIVED,
                "a `derived` cannot be passed to a function",
            )
        })
    }

    pub(super) fn check_symbol(&self, node: NodeId, symbol: Symbol) -> Result<()> {
        self.require(node, self.module.has_symbol(symbol), "this is a symbol of another module")
    }

    fn check_register(&self, node: NodeId, register: Register) -> Result<()> {
        self.require(
            node,
            self.module.has_register(register),
            "this is a register of another module",
        )
    }

    fn require_alignment(&self, node: NodeId, align: u32) -> Result<()> {
        self.require(
            node,
            align.is_power_of_two(),
            format_args!("the alignment {align} is no power of two"),
        )
    }

    fn require_operand(&self, node: NodeId, holds: bool, ty: Type) -> Result<()> {
        let word = || self.function.op(node).word();
        let advice = if ty.is_pointer() { "; use `offset` or `bits`" } else { "" };
        if holds {
            Ok(())
        } else {
            self.fail(node, format_args!("`{}` cannot take `{ty}`{advice}", word()))
        }
    }

    fn require_conversion(&self, node: NodeId, holds: bool, from: Type, to: Type) -> Result<()> {
        let word = self.function.op(node).word();
        self.require(node, holds, format_args!("this `{word}` cannot turn `{from}` into `{to}`"))
    }
}
