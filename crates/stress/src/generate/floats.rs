//! Floating-point arithmetic. The bits of a NaN are not defined, so they are never looked at.

use super::body::{Body, Val};
use super::types::{Scalar, Ty};

impl Body<'_> {
    pub fn float(&mut self, ty: Ty) -> Val {
        // The C library's routines for the widest formats are not what is under test.
        let is_common = ty.bits() <= 64;
        match self.rng.u8(..16) {
            0 | 1 => {
                let (op, from) = (self.pick(&["sitofp", "uitofp"]), self.convertible_integer(ty));
                let source = self.variable(from);
                self.cast(op, &source, ty)
            }
            2 | 3 => {
                let from = self.other_format(ty);
                let source = self.variable(from);
                self.cast(if from.bits() < ty.bits() { "fpext" } else { "fptrunc" }, &source, ty)
            }
            4 => {
                let a = self.variable(ty);
                if self.one_in(2) {
                    self.define(ty, format_args!("fneg {a}"))
                } else {
                    self.intrinsic("fabs", ty, a)
                }
            }
            5 => {
                let (a, b) = (self.operand(ty), self.operand(ty));
                let sign = self.without_nan(&b);
                self.intrinsic("copysign", ty, format_args!("{a}, {sign}"))
            }
            6 if is_common => {
                let name = self.pick(&["floor", "ceil", "trunc", "round", "roundeven", "rint"]);
                let a = self.variable(ty);
                self.intrinsic(name, ty, a)
            }
            7 => {
                let name = self.pick(&["minimum", "maximum", "minimumnum", "maximumnum"]);
                let (a, b) = (self.variable(ty), self.operand(ty));
                self.intrinsic(name, ty, format_args!("{a}, {b}"))
            }
            8 if is_common => {
                let (a, b, c) = (self.variable(ty), self.operand(ty), self.operand(ty));
                self.intrinsic("fma", ty, format_args!("{a}, {b}, {c}"))
            }
            9 => self.choose_by_order(ty),
            _ => {
                let op = self.pick(&["fadd", "fsub", "fmul", "fdiv"]);
                let (a, b) = (self.variable(ty), self.operand(ty));
                if self.one_in(5) {
                    self.binary(op, &b, &a.text)
                } else {
                    self.binary(op, &a, &b.text)
                }
            }
        }
    }

    fn convertible_integer(&mut self, ty: Ty) -> Ty {
        let integer = self.other_width(ty);
        integer.with(Scalar::Int(integer.bits().min(128)))
    }

    /// Floats of the shape of `ty`.
    fn other_format(&mut self, ty: Ty) -> Ty {
        let scalar = if ty.lanes.is_some() {
            Scalar::Float(self.pick(&[16, 32, 32, 64, 64]))
        } else {
            Ty::random_float(self.palette.target, self.rng).scalar
        };
        ty.with(scalar)
    }

    pub fn without_nan(&mut self, value: &Val) -> Val {
        let is_nan =
            self.private(value.ty.conditions(), format_args!("fcmp uno {value}, zeroinitializer"));
        self.select(&is_nan, &Val { text: "zeroinitializer".into(), ty: value.ty }, value)
    }

    pub fn integer_from_float(&mut self, ty: Ty) -> Val {
        if ty.bits() > 128 || ty.bits() < 2 || self.existing(Ty::is_float).is_none() {
            return self.load(ty);
        }
        let (op, from) = (self.pick(&["fptosi", "fptoui"]), self.other_format(ty));
        let source = self.variable(from);
        let name = format!("llvm.{op}.sat.{}.{}", ty.suffix(), from.suffix());
        let clamped = self.define(ty, format_args!("call {ty} @{name}({source})"));
        if self.one_in(2) {
            return clamped;
        }
        // The plain conversion is poison only where the other gives zero or a bound.
        let plain = self.private(ty, format_args!("{op} {source} to {ty}"));
        let doubled = self.binary("shl", &clamped, &ty.splat(1));
        let nudged = self.binary("add", &doubled, &ty.splat(2));
        let limit = ty.splat(2);
        let is_inside = self.private(ty.conditions(), format_args!("icmp ugt {nudged}, {limit}"));
        self.select(&is_inside, &plain, &clamped)
    }
}
