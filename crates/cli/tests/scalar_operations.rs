//! Every scalar operation, on many types, gives at run time what constant folding gives.
//!
//! The two share no code: folding uses big integers and software floats, while running takes the
//! legalizer's expansions, the calling convention and the machine.

#[expect(dead_code, reason = "the command's own tests use the rest")]
#[path = "command/folder.rs"]
mod folder;

use std::fmt::Write;

use crate::folder::Folder;

const SAMPLES: usize = 10;
const WIDTHS: [u32; 14] = [1, 3, 8, 16, 24, 32, 47, 64, 65, 128, 136, 192, 256, 592];
const HALF: Ty = Ty::Float { name: "half", suffix: "f16", exponent: 5, fraction: 10 };
const BRAIN: Ty = Ty::Float { name: "bfloat", suffix: "bf16", exponent: 8, fraction: 7 };
const SINGLE: Ty = Ty::Float { name: "float", suffix: "f32", exponent: 8, fraction: 23 };
const DOUBLE: Ty = Ty::Float { name: "double", suffix: "f64", exponent: 11, fraction: 52 };
const EXTENDED: Ty = Ty::Float { name: "x86_fp80", suffix: "f80", exponent: 15, fraction: 64 };
const QUAD: Ty = Ty::Float { name: "fp128", suffix: "f128", exponent: 15, fraction: 112 };
const FLOATS: [Ty; 6] = [HALF, BRAIN, SINGLE, DOUBLE, EXTENDED, QUAD];
const BOOL: Ty = Ty::Int(1);

#[derive(Clone, Copy, PartialEq)]
enum Ty {
    Int(u32),
    Float { name: &'static str, suffix: &'static str, exponent: u32, fraction: u32 },
}

impl Ty {
    fn bits(self) -> u32 {
        match self {
            Ty::Int(bits) => bits,
            Ty::Float { exponent, fraction, .. } => 1 + exponent + fraction,
        }
    }

    /// How the names of intrinsics spell the type.
    fn suffix(self) -> String {
        match self {
            Ty::Int(_) => self.to_string(),
            Ty::Float { suffix, .. } => suffix.into(),
        }
    }
}

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Ty::Int(bits) => write!(f, "i{bits}"),
            Ty::Float { name, .. } => f.write_str(name),
        }
    }
}

/// A module whose `main` prints the checks that fail.
#[derive(Default)]
struct Program {
    functions: String,
    declarations: std::collections::BTreeSet<String>,
    count: usize,
    seed: u64,
}

impl Program {
    fn random(&mut self, limit: u32) -> u32 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as u32 % limit
    }

    /// Bits, lowest first, with long runs of zeros and ones more often than chance would give.
    fn pattern(&mut self, count: u32) -> Vec<bool> {
        let (kind, edge) = (self.random(6), self.random(count));
        let bit = |index| match kind {
            0 => index == count - 1,
            1 => index == edge,
            2 => index < edge,
            3 => index < edge && self.random(2) == 0,
            _ => self.random(2) == 0,
        };
        let bits: Vec<bool> = (0..count).map(bit).collect();
        let flips = self.random(3) == 0;
        bits.into_iter().map(|bit| bit != flips).collect()
    }

    /// An integer literal that holds the bits of some value of the type.
    fn sample(&mut self, ty: Ty) -> String {
        let mut bits = self.pattern(ty.bits());
        if let Ty::Float { exponent, fraction, .. } = ty {
            let (all_ones, fraction) = ((1 << exponent) - 1, fraction as usize);
            let biased = match self.random(8) {
                0 => 0,
                1 => all_ones,
                2 => self.random(all_ones),
                3 => (all_ones / 2 + self.random(130)).min(all_ones),
                _ => all_ones / 2 - 2 + self.random(12),
            };
            (0..exponent as usize).for_each(|bit| bits[fraction + bit] = biased >> bit & 1 != 0);
            let top = fraction - usize::from(ty == EXTENDED);
            if biased == all_ones {
                // An infinity or a quiet NaN.
                bits[..top - 1].fill(false);
            }
            if ty == EXTENDED {
                bits[top] = biased != 0;
            }
        }
        let digit = |bits: &[bool]| bits.iter().rfold(0, |digit, &bit| 2 * digit + u8::from(bit));
        bits.chunks(4).rev().fold("u0x".into(), |text, bits| format!("{text}{:X}", digit(bits)))
    }

    /// Checks `body`, which computes `$r` from `$a`, `$b` and `$c`. `T` stands for their type.
    fn check(&mut self, ty: Ty, result: Ty, body: &str) {
        let (body, n) = (body.replace('T', &ty.to_string()), self.count);
        let (int, result_int) = (Ty::Int(ty.bits()), Ty::Int(result.bits()));
        let lines = |prefix: &str| body.replace('$', prefix).replace("; ", "\n");
        let mut text = format!(
            "@name{n} = private constant [{} x i8] c\"{body}\\00\"\n\
             define {result} @run{n}({ty} %a, {ty} %b, {ty} %c) {{\n{}\nret {result} %r\n}}\n\
             define void @check{n}() {{\n",
            body.len() + 1,
            lines("%"),
        );
        for sample in 0..SAMPLES {
            let (v, a) = (format!("%s{sample}."), self.sample(ty));
            let b = if self.random(6) == 0 { a.clone() } else { self.sample(ty) };
            for (name, bits) in [("a", a), ("b", b), ("c", self.sample(ty))] {
                writeln!(text, "{v}{name} = bitcast {int} {bits} to {ty}").unwrap();
            }
            let nans = match result {
                Ty::Int(_) => format!("{v}nan = and i1 0, 0\n{v}rnan = and i1 0, 0"),
                _ => format!(
                    "{v}nan = fcmp uno {result} {v}got, {v}got\n{v}rnan = fcmp uno {result} {v}r, {v}r"
                ),
            };
            writeln!(
                text,
                "{}\n{v}got = call {result} @run{n}({ty} {v}a, {ty} {v}b, {ty} {v}c)\n{nans}\n\
                 {v}left = bitcast {result} {v}got to {result_int}\n\
                 {v}right = bitcast {result} {v}r to {result_int}\n\
                 {v}same = icmp eq {result_int} {v}left, {v}right\n\
                 {v}ok = select i1 {v}rnan, i1 {v}nan, i1 {v}same\n\
                 call void @expect(i1 {v}ok, ptr @name{n})",
                lines(&v),
            )
            .unwrap();
        }
        self.functions += &(text + "ret void\n}\n");
        self.count += 1;
    }

    /// A call of `llvm.NAME` on `arguments`, which are values of `ty` unless they name a type.
    fn call(&mut self, name: &str, result: &str, ty: Ty, arguments: &[&str]) -> String {
        let typed = arguments.iter().map(|text| text.split_once(' ').unwrap_or(("T", text)));
        let types: Vec<_> = typed.clone().map(|(ty, _)| ty).collect();
        let arguments: Vec<_> = typed.map(|(ty, value)| format!("{ty} {value}")).collect();
        let callee = format!("{result} @llvm.{name}.{}", ty.suffix());
        let declaration = format!("declare {callee}({})\n", types.join(", "));
        self.declarations.insert(declaration.replace('T', &ty.to_string()));
        format!("call {callee}({})", arguments.join(", "))
    }

    fn check_intrinsics(&mut self, names: &str, ty: Ty, arguments: &[&str]) {
        for name in names.split(' ') {
            let call = self.call(name, "T", ty, arguments);
            self.check(ty, ty, &format!("$r = {call}"));
        }
    }

    fn run(self) {
        let calls: String = (0..self.count).map(|n| format!("call void @check{n}()\n")).collect();
        let module = format!(
            "target triple = \"x86_64-unknown-linux-gnu\"\n{}{}declare i32 @puts(ptr)\n\
             define void @expect(i1 %ok, ptr %name) {{\nbr i1 %ok, label %done, label %wrong\n\
             wrong:\ncall i32 @puts(ptr %name)\nbr label %done\ndone:\nret void\n}}\n\
             define i32 @main() {{\n{calls}ret i32 0\n}}\n",
            self.functions,
            String::from_iter(self.declarations),
        );
        let folder = Folder::with(&module);
        folder.succeed("sedge --verify -relocation-model=pic -filetype=obj in.ll");
        folder.succeed("cc in.o -lm");
        let failures = String::from_utf8(folder.succeed("./a.out")).unwrap();
        assert!(failures.is_empty(), "these give wrong results:\n{failures}");
    }
}

/// Runs the checks that `add` makes for each of `types`.
fn check_each(types: impl IntoIterator<Item = Ty>, add: impl Fn(&mut Program, Ty)) {
    let mut program = Program::default();
    types.into_iter().for_each(|ty| add(&mut program, ty));
    program.run();
}

#[test]
fn integer_arithmetic() {
    check_each(WIDTHS.map(Ty::Int), |program, ty| {
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            program.check(ty, ty, &format!("$r = {op} T $a, $b"));
        }
        let names = "smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat";
        program.check_intrinsics(names, ty, &["$a", "$b"]);
        for op in ["uadd", "sadd", "usub", "ssub", "umul", "smul"] {
            let call = program.call(&format!("{op}.with.overflow"), "{T, i1}", ty, &["$a", "$b"]);
            program.check(ty, BOOL, &format!("$x = {call}; $r = extractvalue {{T, i1}} $x, 1"));
        }
        for condition in ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"] {
            program.check(ty, BOOL, &format!("$r = icmp {condition} T $a, $b"));
        }
    });
}

#[test]
fn shifts_and_bit_counts() {
    check_each(WIDTHS.map(Ty::Int), |program, ty| {
        let bits = ty.bits();
        for op in ["shl", "lshr", "ashr"] {
            program.check(ty, ty, &format!("$n = urem T $b, {bits}; $r = {op} T $a, $n"));
            program.check(ty, ty, &format!("$r = {op} T $a, {}", bits * 3 / 5));
        }
        program.check_intrinsics("fshl fshr", ty, &["$a", "$b", "$c"]);
        program.check_intrinsics("fshl fshr", ty, &["$a", "$a", "$c"]);
        program.check_intrinsics("abs ctlz cttz", ty, &["$a", "i1 false"]);
        let names = if bits % 16 == 0 { "ctpop bitreverse bswap" } else { "ctpop bitreverse" };
        program.check_intrinsics(names, ty, &["$a"]);
        for wider in WIDTHS.into_iter().filter(|&wider| wider > bits).step_by(3).map(Ty::Int) {
            for op in ["zext", "sext"] {
                program.check(ty, wider, &format!("$x = add T $a, $b; $r = {op} T $x to {wider}"));
            }
        }
    });
}

#[test]
fn division() {
    check_each(WIDTHS[2..].iter().copied().map(Ty::Int), |program, ty| {
        for op in ["udiv", "urem", "sdiv", "srem"] {
            // The divisor is neither zero nor minus one.
            let divisor = "$x = or T $b, 2; $y = and T $x, -2";
            program.check(ty, ty, &format!("{divisor}; $r = {op} T $a, $y"));
            for constant in [2, 3, 7, 14, 64, -3, -7, -128] {
                program.check(ty, ty, &format!("$r = {op} T $a, {constant}"));
            }
        }
        for (shift, op) in [("lshr", "udiv"), ("ashr", "sdiv")] {
            let multiple = format!("$x = {shift} T $a, 5; $y = mul T $x, 24");
            program.check(ty, ty, &format!("{multiple}; $r = {op} exact T $y, 12"));
        }
    });
}

#[test]
fn float_arithmetic() {
    check_each(FLOATS, |program, ty| {
        for op in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            program.check(ty, ty, &format!("$r = {op} T $a, $b"));
        }
        program.check(ty, ty, "$r = fneg T $a");
        for condition in "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split(' ') {
            let compare = format!("$x = fcmp {condition} T $a, $b");
            program.check(ty, ty, &format!("{compare}; $r = select i1 $x, T $a, T $c"));
        }
        program.check_intrinsics("fabs sqrt floor ceil trunc round roundeven rint", ty, &["$a"]);
        let names = "copysign minimum maximum minimumnum maximumnum";
        program.check_intrinsics(names, ty, &["$a", "$b"]);
        program.check_intrinsics("fma", ty, &["$a", "$b", "$c"]);
    });
}

#[test]
fn float_conversions() {
    check_each(FLOATS, |program, ty| {
        for other in FLOATS.into_iter().filter(|other| other.bits() != ty.bits()) {
            let op = if other.bits() > ty.bits() { "fpext" } else { "fptrunc" };
            program.check(ty, other, &format!("$r = {op} T $a to {other}"));
        }
        for int in WIDTHS.into_iter().filter(|&bits| bits <= 128).map(Ty::Int) {
            for sign in ["s", "u"] {
                program.check(int, ty, &format!("$r = {sign}itofp T $a to {ty}"));
                let call =
                    program.call(&format!("fpto{sign}i.sat.{int}"), &int.to_string(), ty, &["$a"]);
                program.check(ty, int, &format!("$r = {call}"));
            }
        }
    });
}
