//! Every vector operation, on many shapes and at each level of x86-64, gives what the
//! scalar operation gives for each lane, and writes no byte past its result.

#[expect(dead_code, reason = "the command's own tests use the rest")]
#[path = "command/folder.rs"]
mod folder;

use std::fmt::Write;

use libtest_mimic::{Arguments, Trial};

use crate::folder::Folder;

const INTS: [&str; 4] = ["i8", "i16", "i32", "i64"];
const FLOATS: [&str; 2] = ["float", "double"];
/// Short, exact, odd and long, for each size of register.
const LENGTHS: [usize; 9] = [2, 16, 4, 3, 8, 32, 12, 1, 7];
/// How far apart the operands lie in the input.
const STRIDE: usize = 512;

/// Runs each pair of functions on the same bytes, among which extremes are common.
const HARNESS: &str = r#"
#include <stdio.h>
#include <string.h>
struct check { void (*run[2])(void *, void *); const char *name; };
extern struct check checks[];
int main(void) {
    static unsigned char in[2048], out[2][512];
    unsigned long seed = 1;
    for (struct check *check = checks; check->name; check++)
        for (int round = 0; round < 12; round++) {
            for (int i = 0; i < sizeof in; i++) {
                seed = seed * 6364136223846793005 + 1442695040888963407;
                int bits = seed >> 40, choices[] = {bits, "\0\xff\x80\x7f"[bits & 3], bits & 7 ? 0 : bits >> 8};
                in[i] = choices[round % 3];
            }
            memset(out, 0x55, sizeof out);
            for (int i = 0; i < 2; i++) check->run[i](in, out[i]);
            if (memcmp(out[0], out[1], sizeof out[0])) { puts(check->name); break; }
        }
}
"#;

fn bits(element: &str) -> usize {
    match element {
        "float" => 32,
        "double" => 64,
        _ => element[1..].parse().unwrap(),
    }
}

/// How the names of intrinsics spell the element.
fn suffix(element: &str) -> String {
    format!("{}{}", &element.replace('d', "f")[..1], bits(element))
}

/// `body` for vectors of `lanes`, or for scalars. In it, `<i8>` is a type, `{i8 1}` a constant in
/// every lane, `[i8]` the suffix of an intrinsic, and `;` the end of a line.
fn spell(body: &str, lanes: Option<usize>) -> String {
    let mut text = String::new();
    let mut rest = body;
    while let Some(start) = rest.find(['<', '{', '[']) {
        let end = rest.find(['>', '}', ']']).unwrap();
        let inner = &rest[start + 1..end];
        text += &rest[..start];
        text += &match (&rest[start..=start], lanes) {
            ("<", Some(lanes)) => format!("<{lanes} x {inner}>"),
            ("<", None) => inner.into(),
            ("{", Some(_)) => format!("splat ({inner})"),
            ("{", None) => inner.split_once(' ').unwrap().1.into(),
            (_, Some(lanes)) => format!("v{lanes}{}", suffix(inner)),
            (_, None) => suffix(inner),
        };
        rest = &rest[end + 1..];
    }
    (text + rest).replace("; ", "\n")
}

#[derive(Default)]
struct Program {
    text: String,
    entries: Vec<String>,
    seed: u64,
}

impl Program {
    fn random(&mut self, limit: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as usize % limit
    }

    /// Adds two bodies that must do the same with `%in` and `%out`.
    fn add(&mut self, name: &str, vector: &str, scalar: &str) {
        let (n, size) = (self.entries.len(), name.len() + 1);
        writeln!(self.text, "@name{n} = private constant [{size} x i8] c\"{name}\\00\"").unwrap();
        for (kind, body) in [("vector", vector), ("scalar", scalar)] {
            let head = format!("define void @{kind}{n}(ptr %in, ptr %out)");
            writeln!(self.text, "{head} {{\nentry:\n{body}\nret void\n}}").unwrap();
        }
        self.entries.push(format!("[3 x ptr] [ptr @vector{n}, ptr @scalar{n}, ptr @name{n}], "));
    }

    /// Checks `body`, which computes `%r`, a `to`, from `%a`, `%b` and `%c`. `T` is their element.
    fn check(&mut self, from: &str, to: &str, body: &str) {
        let mut whole = String::new();
        for (index, name) in ["a", "b", "c"].iter().enumerate() {
            let address =
                format!("%at.{name} = getelementptr i8, ptr %from, i64 {}", index * STRIDE);
            write!(whole, "{address}; %{name} = load <T>, ptr %at.{name}, align 1; ").unwrap();
        }
        whole += body;
        whole += if FLOATS.contains(&to) {
            "; %nan = fcmp uno <U> %r, %r; %kept = select <i1> %nan, <U> {U 7.0}, <U> %r"
        } else {
            "; %kept = freeze <U> %r"
        };
        let whole =
            (whole + "; store <U> %kept, ptr %to, align 1").replace('T', from).replace('U', to);
        let first = self.random(LENGTHS.len());
        for lanes in [0, 1].map(|step| LENGTHS[(first + step) % LENGTHS.len()]) {
            let vector = spell(&whole, Some(lanes)).replace("%from", "%in").replace("%to", "%out");
            let scalar = format!(
                "br label %loop\nloop:\n%i = phi i64 [0, %entry], [%next, %loop]\n\
                 %from = getelementptr {from}, ptr %in, i64 %i\n\
                 %to = getelementptr {to}, ptr %out, i64 %i\n{}\n\
                 %next = add i64 %i, 1\n%more = icmp ult i64 %next, {lanes}\n\
                 br i1 %more, label %loop, label %done\ndone:",
                spell(&whole, None),
            );
            self.add(&format!("{lanes} x {from} to {to}: {body}"), &vector, &scalar);
        }
    }

    fn check_each(&mut self, element: &str, names: &str, body: &str) {
        names.split(' ').for_each(|name| self.check(element, element, &body.replace("OP", name)));
    }

    fn check_shuffle(&mut self, element: &str) {
        let [from, to] = [(); 2].map(|()| LENGTHS[self.random(LENGTHS.len())]);
        let (start, step) = (self.random(from), self.random(5));
        let pick = |lane| {
            if step == 4 { self.random(2 * from) } else { (start + lane * step) % (2 * from) }
        };
        let picks: Vec<usize> = (0..to).map(pick).collect();
        let mask = picks.iter().map(|pick| format!("i32 {pick}")).collect::<Vec<_>>().join(", ");
        let ty = format!("<{from} x {element}>");
        let vector = format!(
            "%at = getelementptr {element}, ptr %in, i64 {from}\n\
             %a = load {ty}, ptr %in, align 1\n%b = load {ty}, ptr %at, align 1\n\
             %r = shufflevector {ty} %a, {ty} %b, <{to} x i32> <{mask}>\n\
             store <{to} x {element}> %r, ptr %out, align 1"
        );
        let mut scalar = String::new();
        for (lane, pick) in picks.iter().enumerate() {
            writeln!(
                scalar,
                "%from{lane} = getelementptr {element}, ptr %in, i64 {pick}\n\
                 %to{lane} = getelementptr {element}, ptr %out, i64 {lane}\n\
                 %x{lane} = load {element}, ptr %from{lane}, align 1\n\
                 store {element} %x{lane}, ptr %to{lane}, align 1"
            )
            .unwrap();
        }
        self.add(&format!("shuffle of {ty}: {picks:?}"), &vector, &scalar);
    }

    fn check_ints(&mut self, int: &str) {
        let last = bits(int) - 1;
        self.check_each(int, "add sub mul and or xor", "%r = OP <T> %a, %b");
        let binary = "%r = call <T> @llvm.OP.[T](<T> %a, <T> %b)";
        self.check_each(int, "smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat", binary);
        self.check_each(int, "ctpop bitreverse", "%r = call <T> @llvm.OP.[T](<T> %a)");
        self.check_each(int, "abs ctlz cttz", "%r = call <T> @llvm.OP.[T](<T> %a, i1 false)");
        self.check_each(int, "fshl fshr", "%r = call <T> @llvm.OP.[T](<T> %a, <T> %b, <T> %c)");
        self.check_each(
            int,
            "shl lshr ashr",
            &format!("%n = and <T> %b, {{T {last}}}; %r = OP <T> %a, %n"),
        );
        for amount in [1, 5, last - 1, last] {
            self.check_each(int, "shl lshr ashr", &format!("%r = OP <T> %a, {{T {amount}}}"));
        }
        for constant in [7, 8, -10] {
            self.check_each(
                int,
                "mul udiv sdiv urem srem",
                &format!("%r = OP <T> %a, {{T {constant}}}"),
            );
        }
        self.check_each(int, "udiv urem", "%d = or <T> %b, {T 1}; %r = OP <T> %a, %d");
        for shift in ["lshr", "ashr"] {
            let short = format!("{shift} <T> %a, {{T {}}}", bits(int) / 2);
            let other = short.replace("%a", "%b");
            self.check(int, int, &format!("%x = {short}; %y = {other}; %r = mul <T> %x, %y"));
        }
        let choice = "%m = icmp OP <T> %a, %b; %r = select <i1> %m, <T> %c, <T> %a";
        self.check_each(int, "eq ne ugt uge ult ule sgt sge slt sle", choice);
    }

    fn check_floats(&mut self, float: &str) {
        self.check_each(float, "fadd fsub fmul fdiv", "%r = OP <T> %a, %b");
        self.check_each(
            float,
            "fabs sqrt floor ceil trunc rint round",
            "%r = call <T> @llvm.OP.[T](<T> %a)",
        );
        self.check_each(
            float,
            "copysign minimum maximum",
            "%r = call <T> @llvm.OP.[T](<T> %a, <T> %b)",
        );
        self.check(
            float,
            float,
            "%n = fneg <T> %a; %r = call <T> @llvm.fma.[T](<T> %n, <T> %b, <T> %c)",
        );
        let choice = "%m = fcmp OP <T> %a, %b; %r = select <i1> %m, <T> %b, <T> %a";
        self.check_each(float, "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une", choice);
    }

    fn check_conversions(&mut self) {
        for (from, to) in INTS.into_iter().flat_map(|from| INTS.map(|to| (from, to))) {
            for extension in ["zext", "sext"] {
                self.check(
                    from,
                    to,
                    &format!("%m = icmp slt <T> %a, %b; %r = {extension} <i1> %m to <U>"),
                );
                if bits(from) < bits(to) {
                    self.check(from, to, &format!("%r = {extension} <T> %a to <U>"));
                }
            }
            if bits(from) > bits(to) {
                self.check(from, to, "%r = trunc <T> %a to <U>");
                let half = 1i64 << (bits(to) - 1);
                for (least, greatest) in [(0, 2 * half - 1), (-half, half - 1)] {
                    let raise = format!("%x = call <T> @llvm.smax.[T](<T> %a, <T> {{T {least}}})");
                    let lower =
                        format!("%y = call <T> @llvm.smin.[T](<T> %x, <T> {{T {greatest}}})");
                    self.check(from, to, &format!("{raise}; {lower}; %r = trunc <T> %y to <U>"));
                }
            }
        }
        for (int, float) in INTS.into_iter().flat_map(|int| FLOATS.map(|float| (int, float))) {
            for (sign, unused) in [("s", 2), ("u", 1)] {
                self.check(int, float, &format!("%r = {sign}itofp <T> %a to <U>"));
                let shift = if sign == "s" { "ashr" } else { "lshr" };
                let there = format!(
                    "%x = {shift} <T> %a, {{T {unused}}}; %f = {sign}itofp <T> %x to <{float}>"
                );
                self.check(int, int, &format!("{there}; %r = fpto{sign}i <{float}> %f to <T>"));
            }
        }
        self.check("float", "double", "%r = fpext <T> %a to <U>");
        self.check("double", "float", "%r = fptrunc <T> %a to <U>");
        let widen = "%x = zext <T> %a to <i32>; %y = zext <T> %b to <i32>";
        let narrow = "%r = trunc <i32> %z to <T>";
        let mean = "%s = add <i32> %x, {i32 1}; %t = add <i32> %s, %y; %z = lshr <i32> %t, {i32 1}";
        let high = "%p = mul <i32> %x, %y; %z = lshr <i32> %p, {i32 16}";
        for (int, middle) in [("i8", mean), ("i16", mean), ("i16", high)] {
            self.check(int, int, &format!("{widen}; {middle}; {narrow}"));
        }
    }
}

fn check_all(features: &str, seed: u64) {
    let mut program = Program { seed, ..Program::default() };
    INTS.iter().for_each(|int| program.check_ints(int));
    FLOATS.iter().for_each(|float| program.check_floats(float));
    program.check_conversions();
    INTS.iter().chain(&FLOATS).cycle().take(240).for_each(|element| program.check_shuffle(element));
    let module = format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n{}\
         @checks = constant [{} x [3 x ptr]] [{}[3 x ptr] zeroinitializer]\n",
        program.text,
        program.entries.len() + 1,
        program.entries.concat(),
    );
    let folder = Folder::with(&module);
    folder.write("harness.c", HARNESS);
    let flags = "--verify -relocation-model=pic -filetype=obj";
    folder.succeed(&format!("sedge {flags} -mattr={features} in.ll"));
    folder.succeed("cc -O1 harness.c in.o -lm");
    let failures = String::from_utf8(folder.succeed("./a.out")).unwrap();
    assert!(failures.is_empty(), "these give wrong results:\n{failures}");
}

#[cfg(target_arch = "x86_64")]
fn host_has(feature: &str) -> bool {
    match feature {
        "sse2" => true,
        "ssse3" => is_x86_feature_detected!("ssse3"),
        "sse4.2" => is_x86_feature_detected!("sse4.2"),
        "avx" => is_x86_feature_detected!("avx"),
        "avx2" => is_x86_feature_detected!("avx2"),
        "fma" => is_x86_feature_detected!("fma"),
        _ => panic!("no way to detect `{feature}`"),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn host_has(_feature: &str) -> bool {
    false
}

/// Makes a test of each level, which is ignored on a processor that lacks it.
fn main() {
    let levels: [&[&str]; 5] = [&["sse2"], &["ssse3"], &["sse4.2"], &["avx"], &["avx2", "fma"]];
    let tests = levels.into_iter().zip(1..).map(|(features, seed)| {
        let test = Trial::test(format!("with_{}", features[0]), move || {
            check_all(&format!("+{}", features.join(",+")), seed);
            Ok(())
        });
        match features.iter().find(|feature| !host_has(feature)) {
            Some(missing) => {
                test.with_kind(format!("needs a processor with {missing}")).with_ignored_flag(true)
            }
            None => test,
        }
    });
    libtest_mimic::run(&Arguments::from_args(), tests.collect()).exit();
}
