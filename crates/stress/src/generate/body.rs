//! A function being written: its text, and the values that the next instruction may use.

use std::fmt::{self, Write};

use fastrand::Rng;

use super::Palette;
use super::calls::Signature;
use super::types::{Scalar, Ty, pick};

/// An operand. It displays with its type; `text` is without.
#[derive(Clone, Debug)]
pub(super) struct Val {
    pub text: String,
    pub ty: Ty,
}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

pub(super) struct Body<'a> {
    pub rng: &'a mut Rng,
    pub palette: &'a Palette,
    pub signature: &'a Signature,
    pub callees: &'a [Signature],
    /// The instructions of the current block.
    pub text: String,
    /// The values that dominate this point and are not poison, oldest first.
    pub available: Vec<Val>,
    /// The buffers that may be read and written.
    pub buffers: Vec<String>,
    /// The name of the block being written.
    pub label: String,
    /// How many conditionals and loops surround this point, and the counters of those loops.
    pub nesting: usize,
    pub counters: Vec<Val>,
    names: u32,
}

impl<'a> Body<'a> {
    pub fn new(
        signature: &'a Signature,
        callees: &'a [Signature],
        palette: &'a Palette,
        rng: &'a mut Rng,
    ) -> Self {
        let (text, available, buffers) = (String::new(), Vec::new(), vec!["@buffer".to_owned()]);
        let (label, nesting, counters) = (String::new(), 0, Vec::new());
        Self {
            rng,
            palette,
            signature,
            callees,
            text,
            available,
            buffers,
            label,
            nesting,
            counters,
            names: 0,
        }
    }

    pub fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.rng, choices)
    }

    pub fn any_type(&mut self) -> Ty {
        self.palette.pick(self.rng)
    }

    pub fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn line(&mut self, instruction: impl fmt::Display) {
        writeln!(self.text, "  {instruction}").expect("a string takes any text");
    }

    /// Writes an instruction, and gives the name of its result.
    pub fn named(&mut self, instruction: impl fmt::Display) -> String {
        let name = self.fresh_name();
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    /// Writes an instruction whose result only the caller may use.
    pub fn private(&mut self, ty: Ty, instruction: impl fmt::Display) -> Val {
        Val { text: self.named(instruction), ty }
    }

    /// Writes an instruction whose result anything may use.
    pub fn define(&mut self, ty: Ty, instruction: impl fmt::Display) -> Val {
        let value = self.private(ty, instruction);
        self.available.push(value.clone());
        value
    }

    pub fn binary(&mut self, op: &str, a: &Val, b: &str) -> Val {
        self.define(a.ty, format_args!("{op} {a}, {b}"))
    }

    pub fn cast(&mut self, op: &str, a: &Val, ty: Ty) -> Val {
        if a.ty == ty { a.clone() } else { self.define(ty, format_args!("{op} {a} to {ty}")) }
    }

    /// The integer `a` as a `ty` of the same shape.
    pub fn resize(&mut self, a: &Val, ty: Ty) -> Val {
        let extension = self.pick(&["zext", "sext"]);
        self.cast(if ty.bits() < a.ty.bits() { "trunc" } else { extension }, a, ty)
    }

    pub fn select(&mut self, condition: &Val, a: &Val, b: &Val) -> Val {
        self.define(a.ty, format_args!("select {condition}, {a}, {b}"))
    }

    /// Calls `llvm.NAME`, which is overloaded on the type of its result alone.
    pub fn intrinsic(&mut self, name: &str, ty: Ty, arguments: impl fmt::Display) -> Val {
        self.define(ty, format_args!("call {ty} @llvm.{name}.{}({arguments})", ty.suffix()))
    }

    pub fn constant(&mut self, ty: Ty) -> Val {
        Val { text: ty.random_constant(self.rng), ty }
    }

    /// A value that exists already and suits, if there is one: mostly a recent one, so that
    /// patterns form, but often enough an old one, so that many are live.
    pub fn existing(&mut self, suits: impl Fn(Ty) -> bool) -> Option<Val> {
        let suitable: Vec<&Val> = self.available.iter().rev().filter(|it| suits(it.ty)).collect();
        let reach = pick(self.rng, &[1, 1, 3, usize::MAX, usize::MAX]).min(suitable.len());
        (reach > 0).then(|| suitable[self.rng.usize(..reach)].clone())
    }

    /// A value that is not a constant.
    pub fn variable(&mut self, ty: Ty) -> Val {
        match self.existing(|other| other == ty) {
            Some(value) if !self.one_in(5) => value,
            _ if self.one_in(2) => self.load(ty),
            _ => self.compute(ty),
        }
    }

    pub fn operand(&mut self, ty: Ty) -> Val {
        if self.one_in(3) { self.constant(ty) } else { self.variable(ty) }
    }

    /// Writes the instructions for a new value.
    pub fn compute(&mut self, ty: Ty) -> Val {
        // Operands are computed in turn, so this is what ends the recursion.
        if self.text.len() > 6000 || self.one_in(6) {
            return self.load(ty);
        }
        match ty.scalar {
            _ if self.one_in(12) => {
                let shape = if self.one_in(3) { Ty::I1 } else { ty.conditions() };
                let (condition, a, b) = (self.variable(shape), self.operand(ty), self.operand(ty));
                self.select(&condition, &a, &b)
            }
            _ if self.one_in(if ty.lanes.is_some() { 3 } else { 8 }) => self.move_lanes(ty),
            Scalar::Int(1) if !self.one_in(4) => self.condition(ty),
            Scalar::Int(_) => self.integer(ty),
            Scalar::Float(_) => self.float(ty),
        }
    }

    /// Writes one computation or effect.
    pub fn statement(&mut self) {
        match self.rng.u8(..if self.palette.is_structured { 24 } else { 14 }) {
            0..2 => self.store(),
            2 => self.other_memory_effect(),
            3 if !self.callees.is_empty() => self.call(),
            14.. => self.structured_statement(),
            _ => {
                let ty = self.any_type();
                self.compute(ty);
            }
        }
    }

    /// The bits of `value` as integers of its shape, with every NaN made zero.
    pub fn bits_of(&mut self, value: &Val) -> Val {
        if !value.ty.is_float() {
            return value.clone();
        }
        let number = self.without_nan(value);
        self.cast("bitcast", &number, value.ty.with(Scalar::Int(value.ty.bits())))
    }

    /// Stirs `value` into the program's result.
    pub fn observe(&mut self, value: &Val) {
        let (known, bits) = (self.available.len(), self.bits_of(value));
        let width = bits.ty.total_bits();
        let mut hash = self.private(Ty::I64, "load i64, ptr @hash");
        let whole = self.cast("bitcast", &bits, Ty::int(width));
        for shift in (0..width).step_by(64) {
            let part = if shift == 0 {
                whole.clone()
            } else {
                self.binary("lshr", &whole, &shift.to_string())
            };
            let part = self.resize(&part, Ty::I64);
            hash = self.binary("mul", &hash, "-7046029254386353131");
            hash = self.binary("add", &hash, &part.text);
        }
        let rotated = self.intrinsic("fshl", Ty::I64, format_args!("{hash}, {hash}, i64 23"));
        self.line(format_args!("store {rotated}, ptr @hash"));
        self.available.truncate(known);
    }

    /// Observes the values from `first` on that nothing has used, and a few of any age.
    pub fn observe_leftovers(&mut self, first: usize) {
        let is_unused = |value: &&Val| {
            let mut mentions = self.text.match_indices(&value.text);
            let is_use = |(at, name): (usize, &str)| {
                !self.text.as_bytes()[at + name.len()].is_ascii_digit()
                    && !self.text[at + name.len()..].starts_with(" =")
            };
            !mentions.any(is_use)
        };
        let mut chosen: Vec<Val> =
            self.available[first..].iter().filter(is_unused).cloned().collect();
        for _ in 0..self.pick(&[0, 0, 1, 2, 6]) {
            chosen.extend(self.existing(|_| true));
        }
        chosen.iter().for_each(|value| self.observe(value));
    }
}
