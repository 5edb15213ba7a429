//! Loads, stores, copies and atomics, crowded into a few buffers so that they overlap.

use super::BUFFER_SIZE;
use super::body::{Body, Val};
use super::types::{Scalar, Ty};

impl Body<'_> {
    /// Gives the function a buffer of its own, in a slot or in dynamic stack space.
    pub fn add_local_buffer(&mut self) {
        let align = self.pick(&[16, 16, 64]);
        let size = match self.rng.u8(..3) {
            0 if self.palette.has_dynamic_frames => {
                let extra = self.load(Ty::int(8));
                let extra = self.cast("zext", &extra, Ty::I64);
                self.binary("add", &extra, &BUFFER_SIZE.to_string()).text
            }
            _ => BUFFER_SIZE.to_string(),
        };
        let buffer = self.named(format_args!("alloca i8, i64 {size}, align {align}"));
        self.copy("memcpy", &buffer, "@buffer", &BUFFER_SIZE.to_string());
        self.buffers.push(buffer);
    }

    pub fn copy(&mut self, name: &str, to: &str, from: &str, length: &str) {
        self.line(format_args!(
            "call void @llvm.{name}.p0.p0.i64(ptr {to}, ptr {from}, i64 {length}, i1 false)"
        ));
    }

    /// An address with 128 bytes after it, at a multiple of `align`, which is at most 16.
    pub fn address(&mut self, align: u32) -> String {
        let mut address = self.buffers[self.rng.usize(..self.buffers.len())].clone();
        if let Some(raw) = self.existing(|ty| ty.lanes.is_none() && !ty.is_float() && ty.bits() > 3)
            && self.one_in(2)
        {
            let (index, stride) = (self.binary("and", &raw, "3"), align * self.pick(&[1, 1, 2, 3]));
            let stride = if stride > 16 { align } else { stride };
            address = self.named(format_args!(
                "getelementptr inbounds [{stride} x i8], ptr {address}, {index}"
            ));
        }
        let offset = self.rng.u32(..=32) / align * align;
        self.named(format_args!("getelementptr inbounds i8, ptr {address}, i64 {offset}"))
    }

    /// The integers that stand for `ty` in memory: a load of other than whole bytes is defined only
    /// after a store of its own type, and not every pattern of 80 bits is a number.
    fn stored_type(ty: Ty) -> Ty {
        match ty.scalar {
            Scalar::Float(80) => ty.with(Scalar::Float(64)),
            Scalar::Int(bits) if !ty.total_bits().is_multiple_of(8) => {
                ty.with(Scalar::Int(bits.next_multiple_of(8)))
            }
            _ => ty,
        }
    }

    pub fn load(&mut self, ty: Ty) -> Val {
        let stored = Self::stored_type(ty);
        if stored.total_bits() > 1024 {
            let narrow = self.load(ty.with(Scalar::Int(8)));
            let signed = if ty.is_float() { "sitofp" } else { "sext" };
            return self.cast(signed, &narrow, ty);
        }
        let (align, volatile) =
            (self.pick(&[1, 1, 4, 16]), if self.one_in(10) { "volatile " } else { "" });
        let address = self.address(align);
        let loaded = self
            .define(stored, format_args!("load {volatile}{stored}, ptr {address}, align {align}"));
        self.cast(if ty.is_float() { "fpext" } else { "trunc" }, &loaded, ty)
    }

    pub fn store(&mut self) {
        let ty = self.any_type();
        if ty.total_bits() > 1024 {
            return;
        }
        let align = self.pick(&[1, 1, 4, 16]);
        let address = self.address(align);
        if Self::stored_type(ty) != ty {
            return self.round_trip(ty);
        }
        let value = match self.rng.u8(..4) {
            0 if !ty.is_float() => {
                let old = self.define(ty, format_args!("load {ty}, ptr {address}, align {align}"));
                let (op, operand) =
                    (self.pick(&["add", "sub", "and", "or", "xor"]), self.operand(ty));
                self.binary(op, &old, &operand.text)
            }
            _ => self.operand(ty),
        };
        let value = if ty.is_float() { self.without_nan(&value) } else { value };
        self.line(format_args!("store {value}, ptr {address}, align {align}"));
    }

    /// Sends a value through a slot of its own, whose lifetime is marked.
    fn round_trip(&mut self, ty: Ty) {
        let value = self.operand(ty);
        let slot = self.pick(&["%scratch0", "%scratch1"]);
        self.line(format_args!("call void @llvm.lifetime.start.p0(ptr {slot})"));
        self.line(format_args!("store volatile {value}, ptr {slot}, align 16"));
        self.define(ty, format_args!("load volatile {ty}, ptr {slot}, align 16"));
        self.line(format_args!("call void @llvm.lifetime.end.p0(ptr {slot})"));
    }

    pub fn other_memory_effect(&mut self) {
        let length = match self.rng.u8(..5) {
            0 => {
                let raw = self.variable(Ty::I64);
                self.binary("and", &raw, "63").text
            }
            _ => self.rng.u32(..=100).min(self.rng.u32(..=100)).to_string(),
        };
        let (first, second) = (self.address(1), self.address(1));
        match self.rng.u8(..8) {
            0 => self.copy("memmove", &first, &second, &length),
            1 => {
                let byte = self.operand(Ty::int(8));
                self.line(format_args!(
                    "call void @llvm.memset.p0.i64(ptr {first}, {byte}, i64 {length}, i1 false)"
                ));
            }
            2 => {
                let order = self.named(format_args!(
                    "call i32 @memcmp(ptr {first}, ptr {second}, i64 {length})"
                ));
                let condition = self.pick(&["eq", "ne", "slt", "sgt"]);
                self.define(Ty::I1, format_args!("icmp {condition} i32 {order}, 0"));
            }
            3 | 4 => self.neighbouring_accesses(&first, &second),
            _ => self.atomic(),
        }
    }

    /// Narrow stores side by side, of constants, of the parts of one value, or of what is loaded
    /// from elsewhere.
    fn neighbouring_accesses(&mut self, to: &str, from: &str) {
        let (ty, whole) = (Ty::int(self.pick(&[8, 8, 16, 32])), self.variable(Ty::I64));
        let (kind, is_reversed) = (self.rng.u8(..3), self.one_in(3));
        let count = self.rng.u32(2..=64 / ty.bits());
        for index in 0..count {
            let position = if is_reversed { count - 1 - index } else { index };
            let at = |body: &mut Self, base| {
                body.named(format_args!("getelementptr {ty}, ptr {base}, i64 {index}"))
            };
            let value = match kind {
                0 => self.constant(ty),
                1 => {
                    let shifted = self.binary("lshr", &whole, &(position * ty.bits()).to_string());
                    self.cast("trunc", &shifted, ty)
                }
                _ => {
                    let source = at(self, from);
                    self.define(ty, format_args!("load {ty}, ptr {source}, align 1"))
                }
            };
            let address = at(self, to);
            self.line(format_args!("store {value}, ptr {address}, align 1"));
        }
    }

    fn atomic(&mut self) {
        let ty = Ty::int(self.pick(&[8, 16, 32, 64]));
        let (address, operand) = (self.address(ty.bits() / 8), self.operand(ty));
        let ops = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"];
        if !self.one_in(4) {
            let op = self.pick(&ops);
            let old =
                self.private(ty, format_args!("atomicrmw {op} ptr {address}, {operand} seq_cst"));
            return self.available.extend(self.rng.bool().then_some(old));
        }
        let present = self.define(ty, format_args!("load {ty}, ptr {address}"));
        let expected = if self.one_in(2) { present } else { self.operand(ty) };
        let both = self
            .named(format_args!("cmpxchg ptr {address}, {expected}, {operand} seq_cst seq_cst"));
        self.define(ty, format_args!("extractvalue {{{ty}, i1}} {both}, 0"));
        self.define(Ty::I1, format_args!("extractvalue {{{ty}, i1}} {both}, 1"));
    }
}
