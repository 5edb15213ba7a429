//! Integer arithmetic and conditions, on scalars and vectors alike.

use super::body::{Body, Val};
use super::types::{Scalar, Ty, interesting_int};

const INT_CONDITIONS: [&str; 12] =
    ["eq", "eq", "ne", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_CONDITIONS: [&str; 14] = [
    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
    "une",
];

impl Body<'_> {
    pub fn integer(&mut self, ty: Ty) -> Val {
        match self.rng.u8(..26) {
            0..8 => {
                let op = self.pick(&["add", "add", "sub", "mul", "and", "and", "or", "xor"]);
                let (a, b) = (self.variable(ty), self.operand(ty));
                if self.one_in(6) {
                    self.binary(op, &b, &a.text)
                } else {
                    self.binary(op, &a, &b.text)
                }
            }
            8..12 => self.shift(ty),
            12..16 => {
                let from = self.other_width(ty);
                let source = self.variable(from);
                self.resize(&source, ty)
            }
            16 | 17 => self.divide(ty),
            18 => self.flagged(ty),
            19 => self.checked(ty).0,
            20 => self.choose_by_order(ty),
            21 => self.integer_from_float(ty),
            22 => self.through_wider(ty),
            _ => self.integer_intrinsic(ty),
        }
    }

    /// Integers of the shape of `ty`.
    pub fn other_width(&mut self, ty: Ty) -> Ty {
        let known = self.existing(|other| other.lanes == ty.lanes && !other.is_float());
        match known.filter(|_| self.one_in(2)) {
            Some(known) => known.ty,
            None => ty.with(Scalar::Int(self.pick(&[1, 8, 8, 16, 32, 32, 64]))),
        }
    }

    fn shift(&mut self, ty: Ty) -> Val {
        let (op, bits) = (self.pick(&["shl", "lshr", "ashr"]), ty.bits());
        let a = if self.one_in(8) { self.constant(ty) } else { self.variable(ty) };
        if !self.one_in(3) || bits < 3 {
            let amount = |rng: &mut fastrand::Rng| match rng.u8(..4) {
                0 => (bits - 1).to_string(),
                1 => (rng.u32(..bits) & !7).to_string(),
                _ => rng.u32(..bits).to_string(),
            };
            let amount = ty.constant_of(self.rng, amount);
            return self.binary(op, &a, &amount);
        }
        let raw = self.variable(ty);
        let amount = match self.rng.u8(..4) {
            0 => self.binary("urem", &raw, &ty.splat(bits.into())),
            1 => {
                // The shift is poison just where the select does not choose it.
                let shifted = self.private(ty, format_args!("{op} {a}, {}", raw.text));
                let limit = ty.splat(bits.into());
                let fits = self.define(ty.conditions(), format_args!("icmp ult {raw}, {limit}"));
                let otherwise = self.operand(ty);
                return self.select(&fits, &shifted, &otherwise);
            }
            2 => {
                // The same as masking, but the bits above an odd width are left as they were.
                let high = self.binary("and", &raw, &ty.splat(-1 << bits.ilog2()));
                self.binary("sub", &raw, &high.text)
            }
            _ => self.binary("and", &raw, &ty.splat((1 << bits.ilog2()) - 1)),
        };
        self.binary(op, &a, &amount.text)
    }

    fn divide(&mut self, ty: Ty) -> Val {
        let (op, a, bits) =
            (self.pick(&["udiv", "sdiv", "urem", "srem"]), self.variable(ty), ty.bits());
        if bits < 3 {
            return a;
        }
        // A divisor with a one and a zero in it is neither zero nor minus one.
        if self.one_in(3) {
            let raw = self.variable(ty);
            let cleared = self.binary("and", &raw, &ty.splat(-3));
            let divisor = self.binary("or", &cleared, &ty.splat(1));
            return self.binary(op, &a, &divisor.text);
        }
        let unused = 128u32.saturating_sub(bits);
        let divisor =
            ty.constant_of(self.rng, |rng| match interesting_int(rng, bits) << unused >> unused {
                0 | -1 => "3".to_owned(),
                divisor => divisor.to_string(),
            });
        self.binary(op, &a, &divisor)
    }

    /// An operation with a flag whose promise is kept.
    fn flagged(&mut self, ty: Ty) -> Val {
        let (a, b, bits) = (self.variable(ty), self.operand(ty), ty.bits());
        if bits < 4 {
            return a;
        }
        let narrowed =
            |body: &mut Self, op, value, by: u32| body.binary(op, value, &ty.splat(by.into()));
        let (op, shift, by) = self.pick(&[
            ("add nuw", "lshr", 1),
            ("add nsw", "ashr", 1),
            ("sub nsw", "ashr", 1),
            ("add nuw nsw", "lshr", 2),
            ("mul nuw", "lshr", bits.div_ceil(2)),
            ("mul nsw", "ashr", bits.div_ceil(2)),
            ("or disjoint", "", 0),
            ("exact", "", 0),
        ]);
        let amount = self.rng.u32(1..bits - 1);
        match op {
            "or disjoint" => {
                let high = narrowed(self, "shl", &a, amount);
                let low = narrowed(self, "lshr", &b, bits - amount);
                self.binary(op, &high, &low.text)
            }
            "exact" => {
                let (kept, undo) = self.pick(&[("lshr", "udiv exact"), ("ashr", "sdiv exact")]);
                let factor = ty.splat(self.rng.i128(1..1 << amount.min(100)));
                let small = narrowed(self, kept, &a, amount);
                let product = self.binary("mul", &small, &factor);
                self.binary(undo, &product, &factor)
            }
            _ => {
                let (a, b) = (narrowed(self, shift, &a, by), narrowed(self, shift, &b, by));
                self.binary(op, &a, &b.text)
            }
        }
    }

    /// The result of an operation, and whether it overflows.
    fn checked(&mut self, ty: Ty) -> (Val, Val) {
        let name = self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
        let (a, b, pair) =
            (self.variable(ty), self.operand(ty), format!("{{{ty}, {}}}", ty.conditions()));
        let both = self.named(format_args!(
            "call {pair} @llvm.{name}.with.overflow.{}({a}, {b})",
            ty.suffix()
        ));
        let result = self.define(ty, format_args!("extractvalue {pair} {both}, 0"));
        (result, self.define(ty.conditions(), format_args!("extractvalue {pair} {both}, 1")))
    }

    /// A select between the very values that its condition compares.
    pub fn choose_by_order(&mut self, ty: Ty) -> Val {
        let (a, b) = (self.variable(ty), self.operand(ty));
        let condition = self.compare(&a, &b);
        if self.one_in(2) {
            self.select(&condition, &a, &b)
        } else {
            self.select(&condition, &b, &a)
        }
    }

    /// Extends, computes and truncates, as high products, averages and carries are written.
    fn through_wider(&mut self, ty: Ty) -> Val {
        let (wide, extension) = (ty.with(Scalar::Int(2 * ty.bits())), self.pick(&["zext", "sext"]));
        let (a, b) = (self.variable(ty), self.operand(ty));
        let (a, b) = (self.cast(extension, &a, wide), self.cast(extension, &b, wide));
        let (op, by) =
            (self.pick(&["mul", "mul", "add", "sub"]), self.pick(&[0, 1, ty.bits(), ty.bits()]));
        let result = self.binary(op, &a, &b.text);
        let shifted = self.binary("lshr", &result, &wide.splat(by.into()));
        self.cast("trunc", &shifted, ty)
    }

    fn integer_intrinsic(&mut self, ty: Ty) -> Val {
        let (a, b) = (self.variable(ty), self.operand(ty));
        match self.rng.u8(..8) {
            0 | 1 => {
                let (name, amount) = (self.pick(&["fshl", "fshr"]), self.operand(ty));
                let low = if self.one_in(2) { &a } else { &b };
                self.intrinsic(name, ty, format_args!("{a}, {low}, {amount}"))
            }
            2 => {
                let name = self.pick(&["ctlz", "cttz", "abs"]);
                self.intrinsic(name, ty, format_args!("{a}, i1 false"))
            }
            3 => {
                let swap = if ty.bits().is_multiple_of(16) { "bswap" } else { "ctpop" };
                let name = self.pick(&["ctpop", "bitreverse", swap, swap]);
                self.intrinsic(name, ty, a)
            }
            4 if ty.bits() > 1 => {
                let (name, types) = (self.pick(&["scmp", "ucmp"]), ty.suffix());
                self.define(ty, format_args!("call {ty} @llvm.{name}.{types}.{types}({a}, {b})"))
            }
            5 => {
                let name = self.pick(&["uadd.sat", "sadd.sat", "usub.sat", "ssub.sat"]);
                self.intrinsic(name, ty, format_args!("{a}, {b}"))
            }
            _ => {
                let name = self.pick(&["smin", "smax", "umin", "umax"]);
                self.intrinsic(name, ty, format_args!("{a}, {b}"))
            }
        }
    }

    fn compare(&mut self, a: &Val, b: &Val) -> Val {
        let (op, condition) = match a.ty.scalar {
            Scalar::Int(_) => ("icmp", self.pick(&INT_CONDITIONS)),
            Scalar::Float(_) => ("fcmp", self.pick(&FLOAT_CONDITIONS)),
        };
        self.define(a.ty.conditions(), format_args!("{op} {condition} {a}, {}", b.text))
    }

    /// A value of `ty`, which is one `i1` or a vector of them.
    pub fn condition(&mut self, ty: Ty) -> Val {
        let known = self.existing(|other| other.lanes == ty.lanes && other.bits() > 1);
        let compared = known.map_or_else(|| self.other_width(ty), |known| known.ty);
        match self.rng.u8(..10) {
            0 if !compared.is_float() => self.checked(compared).1,
            1 | 2 => {
                let (a, b) = (self.variable(ty), self.variable(ty));
                let (always, never) =
                    (Val { text: ty.splat(1), ty }, Val { text: ty.splat(0), ty });
                match self.pick(&["and", "or", "xor", "and then", "or else"]) {
                    "and then" => self.select(&a, &b, &never),
                    "or else" => self.select(&a, &always, &b),
                    op => self.binary(op, &a, &b.text),
                }
            }
            3 if compared.is_float() => {
                let (a, classes) =
                    (self.variable(compared), self.rng.u32(..256) << 2 | self.pick(&[0, 3]));
                let name = format!("llvm.is.fpclass.{}", compared.suffix());
                self.define(ty, format_args!("call {ty} @{name}({a}, i32 {classes})"))
            }
            3..6 => {
                let a =
                    if self.one_in(2) { self.compute(compared) } else { self.variable(compared) };
                self.compare(&a, &Val { text: "zeroinitializer".into(), ty: compared })
            }
            _ => {
                let (a, b) = (self.variable(compared), self.operand(compared));
                self.compare(&a, &b)
            }
        }
    }
}
