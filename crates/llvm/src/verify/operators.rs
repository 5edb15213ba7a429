//! The typing rules of the operators that are both instructions and constant expressions.

use super::{ensure, expect, mismatch};
use crate::error::Fallible;
use crate::ir::{BinaryOp, Body, CastOp, Module, POISON_LANE, Type, TypeId, Value};

/// What the lanes of a type are, or the type itself if it is a scalar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Int,
    Float,
    Pointer,
    Other,
}

/// Applies the rules to the values of a body, or with an empty body to those of a module.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub module: &'a Module<'a>,
    pub body: &'a Body,
}

impl Rules<'_> {
    #[inline(always)]
    pub fn type_of(self, value: Value) -> TypeId {
        self.body.type_of(self.module, value)
    }

    /// The class of `ty`, and its number of lanes if it is a vector.
    #[inline(always)]
    pub fn shape(self, ty: TypeId) -> (Class, Option<u32>) {
        let class = |ty: &Type| match ty {
            Type::Int(_) => Class::Int,
            Type::Float(_) => Class::Float,
            Type::Ptr { .. } => Class::Pointer,
            _ => Class::Other,
        };
        match self.module[ty] {
            Type::Vector { element, len } => (class(&self.module[element]), Some(len)),
            ref scalar => (class(scalar), None),
        }
    }

    #[inline(always)]
    pub fn expect(self, value: Value, wanted: TypeId) -> Fallible<()> {
        expect(self.module, self.type_of(value), wanted)
    }

    /// Fails, saying that something `wanted` was expected, unless `ty` `fits`.
    #[inline(always)]
    pub fn require(self, fits: bool, wanted: &str, ty: TypeId) -> Fallible<()> {
        if fits { Ok(()) } else { Err(mismatch(self.module, &wanted, ty)) }
    }

    #[inline(always)]
    pub fn expect_pointer(self, value: Value) -> Fallible<()> {
        let ty = self.type_of(value);
        self.require(ty == TypeId::PTR || self.shape(ty) == (Class::Pointer, None), "a pointer", ty)
    }

    pub fn expect_integer(self, value: Value) -> Fallible<()> {
        let ty = self.type_of(value);
        self.require(self.shape(ty) == (Class::Int, None), "an integer", ty)
    }

    #[inline(always)]
    pub fn expect_sized(self, ty: TypeId) -> Fallible<()> {
        self.require(self.module.types.layout(ty).sized, "a type that has a size", ty)
    }

    #[inline(always)]
    pub fn binary(self, op: BinaryOp, lhs: Value, rhs: Value, result: TypeId) -> Fallible<()> {
        let (class, wanted) =
            if op.is_float() { (Class::Float, "floats") } else { (Class::Int, "integers") };
        self.require(self.shape(result).0 == class, wanted, result)?;
        self.expect(lhs, result)?;
        self.expect(rhs, result)
    }

    pub fn cast(self, op: CastOp, value: Value, to: TypeId) -> Fallible<()> {
        use Class::*;
        let (types, from) = (&self.module.types, self.type_of(value));
        let ((from_class, from_lanes), (to_class, to_lanes)) = (self.shape(from), self.shape(to));
        let widths = types.layout(from).bits.cmp(&types.layout(to).bits);
        let is_same_lane = || types.lanes(from).0 == types.lanes(to).0;
        let fits = match (op, from_class, to_class) {
            (CastOp::Bitcast, Int | Float, Int | Float) => widths.is_eq(),
            (CastOp::Bitcast, Pointer, Pointer) => widths.is_eq() && is_same_lane(),
            _ if from_lanes != to_lanes => false,
            (CastOp::Trunc, Int, Int) | (CastOp::FpTrunc, Float, Float) => widths.is_gt(),
            (CastOp::ZExt | CastOp::SExt, Int, Int) | (CastOp::FpExt, Float, Float) => {
                widths.is_lt()
            }
            (CastOp::FpToUi | CastOp::FpToSi, Float, Int)
            | (CastOp::UiToFp | CastOp::SiToFp, Int, Float)
            | (CastOp::PtrToInt | CastOp::PtrToAddr, Pointer, Int)
            | (CastOp::IntToPtr, Int, Pointer) => true,
            (CastOp::AddrSpaceCast, Pointer, Pointer) => !is_same_lane(),
            _ => false,
        };
        ensure!(
            fits,
            "`{}` cannot convert a `{}` to a `{}`",
            op.keyword(),
            types.display(from),
            types.display(to)
        );
        Ok(())
    }

    #[inline(always)]
    pub fn element_address(
        self,
        source: TypeId,
        base: Value,
        indices: &[Value],
        result: TypeId,
    ) -> Fallible<()> {
        let types = &self.module.types;
        self.expect_sized(source)?;
        let (class, lanes) = self.shape(result);
        self.require(class == Class::Pointer, "a pointer", result)?;
        if self.type_of(base) != result {
            self.expect(base, types.lanes(result).0)?;
        }
        let mut walk = types.walk(source);
        for &index in indices {
            let (class, index_lanes) = self.shape(self.type_of(index));
            let fits = class == Class::Int && (index_lanes.is_none() || index_lanes == lanes);
            self.require(
                fits,
                "an index that is an integer, or one for each lane",
                self.type_of(index),
            )?;
            let step = walk.step(|| self.body.splat_int(self.module, index));
            ensure!(
                step.is_some(),
                "an index of `getelementptr` names no member of `{}`",
                types.display(source)
            );
        }
        Ok(())
    }

    /// The type of a lane of `vector`, and the number of lanes.
    fn lanes_of(self, vector: Value) -> Fallible<(TypeId, u32)> {
        let types = &self.module.types;
        match types.lanes(self.type_of(vector)) {
            (lane, Some(len)) => Ok((lane, len)),
            (ty, None) => Err(mismatch(self.module, &"a vector", ty)),
        }
    }

    #[inline(always)]
    pub fn compare_ints(self, lhs: Value, rhs: Value, result: TypeId) -> Fallible<()> {
        self.compare([lhs, rhs], result, &[Class::Int, Class::Pointer], "integers or pointers")
    }

    pub fn compare_floats(self, lhs: Value, rhs: Value, result: TypeId) -> Fallible<()> {
        self.compare([lhs, rhs], result, &[Class::Float], "floats")
    }

    #[inline(always)]
    fn compare(
        self,
        [lhs, rhs]: [Value; 2],
        result: TypeId,
        classes: &[Class],
        wanted: &str,
    ) -> Fallible<()> {
        let ty = self.type_of(lhs);
        let (class, lanes) = self.shape(ty);
        self.require(classes.contains(&class) && lanes == self.shape(result).1, wanted, ty)?;
        self.expect(rhs, ty)
    }

    pub fn select(
        self,
        condition: Value,
        if_true: Value,
        if_false: Value,
        result: TypeId,
    ) -> Fallible<()> {
        let (lane, lanes) = self.module.types.lanes(self.type_of(condition));
        let fits = lane == TypeId::I1 && (lanes.is_none() || lanes == self.shape(result).1);
        self.require(fits, "an `i1`, or one for each lane", self.type_of(condition))?;
        self.expect_sized(result)?;
        self.expect(if_true, result).and_then(|()| self.expect(if_false, result))
    }

    pub fn extract_element(self, vector: Value, index: Value, result: TypeId) -> Fallible<()> {
        expect(self.module, self.lanes_of(vector)?.0, result)?;
        self.expect_integer(index)
    }

    pub fn insert_element(
        self,
        vector: Value,
        element: Value,
        index: Value,
        result: TypeId,
    ) -> Fallible<()> {
        self.expect(vector, result)?;
        self.extract_element(vector, index, self.type_of(element))
    }

    pub fn shuffle(
        self,
        first: Value,
        second: Value,
        mask: &[u32],
        result: TypeId,
    ) -> Fallible<()> {
        let (lane, len) = self.lanes_of(first)?;
        self.expect(second, self.type_of(first))?;
        let fits = self.module.types.lanes(result) == (lane, Some(mask.len() as u32));
        self.require(fits, "a vector as long as the mask", result)?;
        let is_in_range = mask.iter().all(|&index| index == POISON_LANE || index < 2 * len);
        ensure!(is_in_range, "the mask of `shufflevector` names a lane that does not exist");
        Ok(())
    }
}
