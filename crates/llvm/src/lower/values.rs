//! The types and nodes of operands that are not aggregates.

use cranelift_entity::EntityRef;
use sedge_dag::{Facts, Flags, FloatFormat, Node, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::function::Lowering;
use super::{invalid, unsupported};
use crate::ir::{
    self, Constant, FloatKind, GlobalId, InstId, IntRange, ParamAttributes, ParamFlags, Retired,
    TypeId, ValueKind,
};
use crate::limits;

/// The classes of `nofpclass` that are NaNs.
const NAN_CLASSES: u16 = 0b11;

/// The integer or vector of integers shaped as `ty`, with lanes of `bits` bits.
pub(super) fn with_width(ty: Type, bits: u32) -> Result<Type> {
    if bits > Type::MAX_INT_BITS {
        return Err(unsupported(format_args!(
            "an integer of more than {} bits",
            Type::MAX_INT_BITS
        )));
    }
    Ok(ty.with_element(Type::int(bits)))
}

impl Lowering<'_> {
    /// The type of the node for a value of type `ty`.
    #[inline(always)]
    pub fn ty(&self, ty: TypeId) -> Result<Type> {
        match ty {
            TypeId::PTR | TypeId::I64 => Ok(Type::I64),
            TypeId::I32 => Ok(Type::I32),
            TypeId::I8 => Ok(Type::I8),
            _ => self.rarer_type(ty),
        }
    }

    #[inline(never)]
    fn rarer_type(&self, ty: TypeId) -> Result<Type> {
        let types = &self.source.types;
        if types.layout(ty).bits > 128 {
            self.check_growth()?;
        }
        Ok(match types[ty] {
            ir::Type::Int(_) | ir::Type::Ptr { .. } => {
                with_width(Type::I1, types.layout(ty).bits as u32)?
            }
            ir::Type::Float(FloatKind::Half) => Type::float(FloatFormat::Half),
            ir::Type::Float(FloatKind::BFloat) => Type::float(FloatFormat::Brain),
            ir::Type::Float(FloatKind::Single) => Type::float(FloatFormat::Single),
            ir::Type::Float(FloatKind::Double) => Type::float(FloatFormat::Double),
            ir::Type::Float(FloatKind::X87) => Type::float(FloatFormat::Extended),
            ir::Type::Float(FloatKind::Quad) => Type::float(FloatFormat::Quad),
            ir::Type::Vector { element, len } => {
                let (lanes, bits) = (Type::MAX_LANES, limits::VECTOR_VALUE_BITS);
                if len > lanes || types.layout(ty).bits > bits {
                    let what = format_args!("a vector of more than {lanes} lanes or {bits} bits");
                    return Err(unsupported(what));
                }
                self.ty(element)?.by(len)
            }
            _ => return Err(unsupported(format_args!("a value of type `{}`", types.display(ty)))),
        })
    }

    #[inline(always)]
    pub fn type_of(&self, value: ir::Value) -> TypeId {
        self.body.type_of(self.source, value)
    }

    /// Records the node of an instruction whose result is not an aggregate.
    #[inline]
    pub fn set(&mut self, inst: InstId, value: Value) {
        self.state.values[self.body.params.len() + inst.index()] = value;
    }

    /// The node of an operand that is not an aggregate.
    #[inline(always)]
    pub fn value(&mut self, value: ir::Value) -> Result<Value> {
        let known = if let Some(inst) = value.as_inst() {
            self.state.values[self.body.params.len() + inst.index()]
        } else if let Some(index) = value.as_local_constant() {
            self.state.local_constants[index as usize]
        } else if let ValueKind::Argument(position) = value.kind() {
            self.state.values[position as usize]
        } else {
            Value::NONE
        };
        if known.is_none() { self.make_value(value) } else { Ok(known) }
    }

    #[inline(never)]
    fn make_value(&mut self, value: ir::Value) -> Result<Value> {
        if let Some(global) = value.as_global() {
            return self.global_address(global);
        }
        let ty = self.ty(self.type_of(value))?;
        let made = match self.body.constant(self.source, value) {
            Some(Constant::Int(bits)) => self.builder.int(ty, bits),
            Some(Constant::Float(bits)) => self.builder.float(ty, bits),
            Some(Constant::Zero) => self.builder.zero(ty),
            Some(Constant::Undef | Constant::Poison) => self.builder.undef(ty),
            Some(constant) => return self.shared_constant(value, constant, ty),
            None => return Ok(self.reload(value)?[0]),
        };
        if let ValueKind::LocalConstant(index) = value.kind() {
            self.state.local_constants[index as usize] = made;
        }
        Ok(made)
    }

    /// Makes a constant of several nodes, unless those that were made before can be used here.
    #[inline(never)]
    fn shared_constant(
        &mut self,
        value: ir::Value,
        constant: Constant<'_>,
        ty: Type,
    ) -> Result<Value> {
        let here = self.builder.current_block();
        if let Some(&(made, block)) = self.state.compound_constants.get(&value)
            && (block == here || self.builder.graph.home(made).is_none())
        {
            return Ok(made);
        }
        let made = self.compound_constant(constant, self.type_of(value), ty)?;
        self.state.compound_constants.insert(value, (made, here));
        Ok(made)
    }

    fn compound_constant(
        &mut self,
        constant: Constant<'_>,
        source_type: TypeId,
        ty: Type,
    ) -> Result<Value> {
        let no_flags = Flags::empty();
        Ok(match constant {
            Constant::WideInt(words) => self.builder.wide_int(ty, words, 0),
            Constant::Data(bytes) => {
                let lanes = bytes.chunks(ty.element().bytes() as usize);
                let lanes: SmallVec<[Value; 16]> =
                    lanes.map(|lane| self.number(ty.element(), lane)).collect();
                self.builder.build_vector(&lanes)
            }
            Constant::Aggregate(lanes) => {
                let lanes: SmallVec<[Value; 16]> =
                    lanes.iter().map(|&lane| self.value(lane)).collect::<Result<_>>()?;
                self.builder.build_vector(&lanes)
            }
            Constant::Splat(lane) => {
                let lane = self.value(lane)?;
                self.builder.splat(ty, lane)
            }
            Constant::Cast { op, value } => self.cast(op, value, source_type, no_flags)?,
            Constant::Binary { op, lhs, rhs } => self.binary(op, lhs, rhs, no_flags)?,
            Constant::Retired(Retired::ICmp { predicate, lhs, rhs }) => {
                self.compare_ints(predicate, lhs, rhs)?
            }
            Constant::Retired(Retired::FCmp { predicate, lhs, rhs }) => {
                self.compare_floats(predicate, lhs, rhs, no_flags)?
            }
            Constant::Retired(Retired::Select { condition, if_true, if_false }) => {
                let operands =
                    [self.value(condition)?, self.value(if_true)?, self.value(if_false)?];
                self.builder.add(Node::new(Op::Select, ty, &operands))
            }
            Constant::Retired(Retired::FNeg(value)) => {
                let value = self.value(value)?;
                self.apply(Op::FNeg, &[value], no_flags)
            }
            Constant::GetElementPtr { source, base, indices, flags } => {
                self.element_address(source, base, indices, flags, source_type)?
            }
            Constant::ExtractElement { vector, index } => self.extract_element(vector, index)?,
            Constant::InsertElement { vector, element, index } => {
                self.insert_element(vector, element, index)?
            }
            Constant::ShuffleVector { first, second, mask } => {
                let mut lanes = Vec::new();
                let is_constant = self.body.push_mask(self.source, mask, &mut lanes);
                is_constant.ok_or_else(|| invalid("a shuffle's mask is not made of integers"))?;
                self.shuffle(first, second, &lanes)?
            }
            Constant::BlockAddress { function, block } => {
                let label = self.builder.symbol(self.map.label(function, block)?, 0);
                self.builder.resize(Op::ZExt, ty, label)
            }
            Constant::DsoLocalEquivalent(function) | Constant::NoCfi(function) => {
                self.global_address(function)?
            }
            _ => return Err(invalid("inline assembly can only be called")),
        })
    }

    /// The integer or float whose little-endian encoding is `bytes`.
    pub fn number(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        if ty.is_float() { self.builder.float(ty, bits.into()) } else { self.builder.int(ty, bits) }
    }

    fn global_address(&mut self, global: GlobalId) -> Result<Value> {
        let (symbol, global) = (self.map.symbol(global), &self.source[global]);
        if global.is_intrinsic() {
            return Err(invalid(format_args!("`{}` can only be called", global.display_name())));
        }
        let address = match global.thread_local {
            Some(_) => self
                .builder
                .add(Node::new(Op::ThreadLocal, Type::ADDRESS, &[]).with_detail(symbol.as_u32())),
            None => self.builder.symbol(symbol, 0),
        };
        if global.pointer_type == TypeId::PTR {
            return Ok(address);
        }
        Ok(self.builder.resize(Op::ZExt, self.ty(global.pointer_type)?, address))
    }

    /// Passes on what the attributes of a parameter or result promise of `value`.
    pub fn assume_attributes(&mut self, value: Value, attributes: &ParamAttributes) {
        let flags = attributes.flags;
        let (never_zero, well_defined) =
            (flags.contains(ParamFlags::NON_NULL), flags.contains(ParamFlags::NO_UNDEF));
        let mut facts =
            self.promised(value, attributes.range, attributes.align, never_zero, well_defined);
        if attributes.no_fp_class & NAN_CLASSES == NAN_CLASSES {
            facts = facts.never_nan();
        }
        self.builder.assume(value, facts);
    }

    /// Passes on what the metadata of a load or call promises of its `value`.
    #[inline(always)]
    pub fn assume_metadata(&mut self, value: Value, inst: InstId) {
        let (flags, hints) = (self.body[inst].flags, self.body.hints(inst));
        if hints.is_some() || flags.intersects(ir::Flags::NON_NULL | ir::Flags::NO_UNDEF) {
            let ir::Hints { range, align, .. } = hints.copied().unwrap_or_default();
            let facts = self.promised(
                value,
                range,
                align,
                flags.contains(ir::Flags::NON_NULL),
                flags.contains(ir::Flags::NO_UNDEF),
            );
            self.builder.assume(value, facts);
        }
    }

    fn promised(
        &self,
        value: Value,
        range: Option<IntRange>,
        align: Option<ir::Align>,
        never_zero: bool,
        well_defined: bool,
    ) -> Facts {
        let ty = self.builder.ty(value);
        let mut facts = match (range, align) {
            (Some(IntRange { low, high }), _) => Facts::from_range(ty, low, high),
            (None, Some(align)) => Facts::aligned(ty, align.bytes()),
            (None, None) => Facts::unknown(ty),
        };
        if never_zero {
            facts = facts.never_zero();
        }
        if well_defined { facts.well_defined() } else { facts }
    }
}
