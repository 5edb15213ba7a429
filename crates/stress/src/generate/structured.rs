//! Code as a front end writes it, for the middle end: variables and records in slots, conditionals,
//! and counted loops that store.

use super::body::{Body, Val};
use super::types::Ty;

/// How deeply conditionals and loops nest. Each level has a counter of its own.
const MAX_NESTING: usize = 2;
const RECORD_SIZE: u32 = 32;
const RECORDS: [&str; 2] = ["%record0", "%record1"];

impl Body<'_> {
    pub fn add_variables(&mut self) {
        for level in 0..MAX_NESTING {
            self.line(format_args!("%counter{level} = alloca i32"));
        }
        for record in RECORDS {
            self.line(format_args!("{record} = alloca [{RECORD_SIZE} x i8], align 8"));
            let size = RECORD_SIZE.to_string();
            if self.one_in(3) {
                let byte = self.pick(&[0, 0, 0x5a]);
                self.line(format_args!(
                    "call void @llvm.memset.p0.i64(ptr {record}, i8 {byte}, i64 {size}, i1 false)"
                ));
            } else {
                self.copy("memcpy", record, "@buffer", &size);
            }
        }
    }

    /// Writes an access to a record, a conditional or a loop.
    pub fn structured_statement(&mut self) {
        match self.rng.u8(..6) {
            0 if self.nesting < MAX_NESTING => self.conditional(),
            1 | 2 if self.nesting < MAX_NESTING => self.counted_loop(),
            3 => self.copy_record(),
            _ => self.update(),
        }
    }

    /// The address of `size` bytes in a record, mostly at a multiple of their size.
    fn field(&mut self, size: u32) -> String {
        let (record, step) = (self.pick(&RECORDS), if self.one_in(5) { 1 } else { size });
        let offset = self.rng.u32(..=RECORD_SIZE - size) / step * step;
        self.named(format_args!("getelementptr inbounds i8, ptr {record}, i64 {offset}"))
    }

    /// The address of an integer of `size` bytes: a field, one of a few cells that other pointers
    /// may also reach, or an element that a counter picks.
    fn place(&mut self, size: u32) -> String {
        let buffer = self.buffers[self.rng.usize(..self.buffers.len())].clone();
        let index = match (self.rng.u8(..3), self.counters.last().cloned()) {
            (0, _) => return self.field(size),
            (1, Some(counter)) => {
                let step = self.rng.u8(..3);
                let index = self.private(counter.ty, format_args!("add nsw {counter}, {step}"));
                let extension = self.pick(&["sext", "zext"]);
                self.named(format_args!("{extension} {index} to i64"))
            }
            _ => self.rng.u8(..3).to_string(),
        };
        self.named(format_args!("getelementptr inbounds [{size} x i8], ptr {buffer}, i64 {index}"))
    }

    fn update(&mut self) {
        let ty = Ty::int(self.pick(&[8, 16, 32, 32, 64]));
        let source = self.place(ty.bits() / 8);
        let old = self.define(ty, format_args!("load {ty}, ptr {source}, align 1"));
        if !self.one_in(3) {
            let (op, operand) = (self.pick(&["add", "xor", "or"]), self.operand(ty));
            let new = if self.one_in(4) { operand } else { self.binary(op, &old, &operand.text) };
            let target = if self.one_in(3) { self.place(ty.bits() / 8) } else { source };
            self.line(format_args!("store {new}, ptr {target}, align 1"));
        }
    }

    fn copy_record(&mut self) {
        let size = self.pick(&[3, 8, 12, 16, RECORD_SIZE]);
        let [to, from] =
            [(); 2].map(|()| if self.one_in(4) { self.address(1) } else { self.field(size) });
        self.copy("memmove", &to, &from, &size.to_string());
    }

    fn labels<const N: usize>(&mut self) -> [String; N] {
        [(); N].map(|()| self.fresh_name())
    }

    fn begin(&mut self, label: &str) {
        self.text += &format!("{}:\n", &label[1..]);
        label.clone_into(&mut self.label);
    }

    /// Writes a few statements, whose values are not available after them.
    fn nested(&mut self) {
        let first = self.available.len();
        self.nesting += 1;
        for _ in 0..self.rng.u8(1..4) {
            if self.one_in(4) { self.statement() } else { self.structured_statement() }
        }
        if self.one_in(2) {
            self.observe_leftovers(first);
        }
        self.nesting -= 1;
        self.available.truncate(first);
    }

    /// A test that earlier ones often imply.
    fn test(&mut self) -> Val {
        let tested = self.counters.last().cloned().filter(|_| self.rng.bool());
        let Some(tested) = tested.or_else(|| self.existing(|ty| ty == Ty::int(32))) else {
            return self.variable(Ty::I1);
        };
        let other = self.existing(|ty| ty == tested.ty).filter(|_| self.rng.bool());
        let other = other.map_or_else(|| self.rng.i8(-1..9).to_string(), |other| other.text);
        let order = self.pick(&["eq", "ne", "slt", "sle", "sgt", "ult", "ule", "ugt"]);
        self.define(Ty::I1, format_args!("icmp {order} {tested}, {other}"))
    }

    fn conditional(&mut self) {
        let (condition, [then, otherwise, join]) = (self.test(), self.labels());
        self.line(format_args!("br {condition}, label {then}, label {otherwise}"));
        for (label, has_code) in [(then, true), (otherwise, self.one_in(2))] {
            self.begin(&label);
            if has_code {
                self.nested();
            }
            self.line(format_args!("br label {join}"));
        }
        self.begin(&join);
    }

    /// A loop whose counter goes up or down between 0 and 7.
    fn counted_loop(&mut self) {
        let (ty, slot) = (Ty::int(32), format!("%counter{}", self.nesting));
        let limit = if self.one_in(2) {
            self.rng.u8(..8).to_string()
        } else {
            let raw = self.variable(ty);
            self.binary("and", &raw, "7").text
        };
        let (start, end, step, order) = match self.one_in(3) {
            true => (&limit[..], "0", -1, self.pick(&["ne", "sgt", "ugt"])),
            false => ("0", &limit[..], 1, self.pick(&["ne", "slt", "ult"])),
        };
        let [header, body, latch, exit] = self.labels();
        self.line(format_args!("store i32 {start}, ptr {slot}\n  br label {header}"));
        self.begin(&header);
        let counter = self.define(ty, format_args!("load i32, ptr {slot}"));
        let goes_on = self.named(format_args!("icmp {order} {counter}, {end}"));
        self.line(format_args!("br i1 {goes_on}, label {body}, label {exit}"));
        self.begin(&body);
        self.counters.push(counter.clone());
        self.nested();
        let first = self.available.len();
        let stays = if self.one_in(4) { self.test().text } else { "true".into() };
        self.available.truncate(first);
        self.counters.pop();
        self.line(format_args!("br i1 {stays}, label {latch}, label {exit}"));
        self.begin(&latch);
        let flags = self.pick(&["nsw", "nsw", ""]);
        let next = self.private(ty, format_args!("add {flags} {counter}, {step}"));
        self.line(format_args!("store {next}, ptr {slot}\n  br label {header}"));
        self.begin(&exit);
    }
}
