//! Operations that move bits between lanes, or between vectors and scalars.

use super::body::{Body, Val};
use super::types::Ty;

impl Body<'_> {
    pub fn move_lanes(&mut self, ty: Ty) -> Val {
        match (ty.lanes, self.rng.u8(..8)) {
            (_, 0) => self.reinterpret(ty),
            (None, _) => self.scalar_from_vector(ty),
            (Some(lanes), 1 | 2) => {
                let (vector, element) = (self.operand(ty), self.operand(ty.by(None)));
                let index = self.lane_index(lanes);
                self.define(ty, format_args!("insertelement {vector}, {element}, {index}"))
            }
            (Some(lanes), 3) => {
                let element = self.variable(ty.by(None));
                let first =
                    self.private(ty, format_args!("insertelement {ty} poison, {element}, i32 0"));
                self.define(
                    ty,
                    format_args!(
                        "shufflevector {first}, {ty} poison, <{lanes} x i32> zeroinitializer"
                    ),
                )
            }
            (Some(lanes), _) => self.shuffle(ty, lanes),
        }
    }

    fn lane_index(&mut self, lanes: u32) -> Val {
        let ty = Ty::int(self.pick(&[8, 32, 64]));
        if !self.one_in(4) {
            return Val { text: self.rng.u32(..lanes).to_string(), ty };
        }
        let raw = self.variable(ty);
        self.binary("urem", &raw, &lanes.to_string())
    }

    fn scalar_from_vector(&mut self, ty: Ty) -> Val {
        let Some(vector) =
            self.existing(|other| other.lanes.is_some() && other.scalar == ty.scalar)
        else {
            return self.load(ty);
        };
        if ty.is_float() || self.one_in(2) {
            let index = self.lane_index(vector.ty.lanes.unwrap_or(1));
            return self.define(ty, format_args!("extractelement {vector}, {index}"));
        }
        let op = self.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
        self.define(
            ty,
            format_args!("call {ty} @llvm.vector.reduce.{op}.{}({vector})", vector.ty.suffix()),
        )
    }

    fn reinterpret(&mut self, ty: Ty) -> Val {
        // Not every pattern of 80 bits is a number.
        if ty.bits() == 80 {
            return self.load(ty);
        }
        let (bits, element) = (ty.total_bits(), self.pick(&[1, 8, 16, 32, 64]));
        let splits = bits.is_multiple_of(element) && bits / element <= 32;
        let source = match self.existing(|other| other != ty && other.total_bits() == bits) {
            Some(known) => self.bits_of(&known),
            None if splits => self.variable(Ty::int(element).by(Some(bits / element))),
            None => return self.load(ty),
        };
        self.cast("bitcast", &source, ty)
    }

    fn shuffle(&mut self, ty: Ty, lanes: u32) -> Val {
        let length =
            self.pick(&[lanes, lanes, lanes, lanes, lanes.div_ceil(2), (2 * lanes).min(32)]);
        let from = ty.by(Some(length));
        let a = self.variable(from);
        let b = match self.rng.u8(..4) {
            0 => Val { text: "zeroinitializer".into(), ty: from },
            _ => self.operand(from),
        };
        let (pattern, base, group) =
            (self.rng.u8(..9), self.rng.u32(..2 * length), self.pick(&[2, 4, 8]));
        let within: Vec<u32> =
            (0..group).map(|_| self.rng.u32(..group) + length * self.rng.u32(..2)).collect();
        let mask = (0..lanes).map(|lane| {
            let source = match pattern {
                0 => lane + base,
                1 => lane / 2 + lane % 2 * length + base / length * length / 2,
                2 => lane + length * self.rng.u32(..2),
                3 => 2 * lane + base % 2,
                4 => length - 1 - lane % length,
                5 => lane / group * group + within[(lane % group) as usize],
                6 => within[(lane / group % group) as usize] * group + lane % group,
                7 => self.rng.u32(..length),
                _ => self.rng.u32(..2 * length),
            };
            format!("i32 {}", source % (2 * length))
        });
        let mask = mask.collect::<Vec<_>>().join(", ");
        self.define(ty, format_args!("shufflevector {a}, {b}, <{lanes} x i32> <{mask}>"))
    }
}
