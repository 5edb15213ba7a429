//! Each scalar operator of the trees at its corners, beside exact arithmetic.

use std::fmt::Write;

use num_bigint::{BigInt, Sign};
use sedge::{Jit, JitModule, Options};

use crate::{add_trees, call, levels};

const UNARY: &str = "neg abs not popcount leading_zeros trailing_zeros byte_swap";
const BINARY: &str = "add sub mul div rem floor_div floor_rem udiv urem add_trap sub_trap mul_trap \
    div_trap floor_div_trap uadd_trap usub_trap umul_trap mul_high umul_high min max umin umax and \
    or xor shl shr ushr rotl rotr";
const TESTS: &str = "add_overflows sub_overflows mul_overflows uadd_overflows usub_overflows \
    umul_overflows eq ne lt le gt ge ult ule ugt uge";

/// Functions that compute with two values in memory, and store the result or report a trap.
#[derive(Default)]
struct Probes(String);

impl Probes {
    /// `tree` may use `%x` and `%y`.
    fn add(&mut self, name: &str, operands: &str, result: &str, tree: &str) {
        let function = format!(
            "(function @\"{name}\" [export] (%a:i64 %b:i64 %out:i64) (i64)
               (let (%x %y) (values (load {operands} %a) (load {operands} %b))
                 (try (seq (store {result} %out {tree}) 1) (handler [exception] ^trap (%e:i64) 0))))"
        );
        writeln!(self.0, "{function}").unwrap();
    }

    fn load(&self, options: Options) -> JitModule {
        let failures = "(function @fail [never_returns] () () (raise 0))
            (on_failure overflow @fail) (on_failure division @fail) (on_failure conversion @fail)";
        add_trees(&Jit::new(options), &format!("{failures}{}", self.0))
    }
}

/// The bits of the result, or nothing for a trap.
fn probe(module: &JitModule, name: &str, x: u128, y: u128) -> Option<u128> {
    let mut out = 0u128;
    let addresses = [&raw const x as i64, &raw const y as i64, &raw mut out as i64];
    (call(module, name, addresses) == 1).then_some(out)
}

fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

fn signed(bits: u128, width: u32) -> i128 {
    (bits as i128) << (128 - width) >> (128 - width)
}

fn corners(width: u32) -> Vec<u128> {
    let (top, bits) = (1 << (width - 1), i128::from(width));
    let small = [0, 1, 2, 7, -1, -4, -7, bits - 1, bits, bits + 1].map(|each| each as u128);
    let large =
        [top, top - 1, top + 1, 1 << (width / 2), 0x1234_5678_9abc_def1_0fed_cba9_8765_4321];
    small.into_iter().chain(large).map(|each| each & mask(width)).collect()
}

/// The bits that an integer operator gives, or nothing for a trap.
fn exact(operator: &str, width: u32, x: u128, y: u128) -> Option<u128> {
    if let Some(stem) = operator.strip_suffix("_overflows") {
        return Some(exact(&format!("{stem}_trap"), width, x, y).is_none().into());
    }
    let (stem, is_unsigned) = operator.strip_prefix('u').map_or((operator, false), |s| (s, true));
    let (stem, traps) = stem.strip_suffix("_trap").map_or((stem, false), |stem| (stem, true));
    let value = |bits| if is_unsigned { BigInt::from(bits) } else { signed(bits, width).into() };
    let (a, b, amount) = (value(x), value(y), y as u32 % width);
    let rounds_up =
        || &a % &b != BigInt::ZERO && (a.sign() == Sign::Minus) != (b.sign() == Sign::Minus);
    let rotated = |by: u32| (BigInt::from(x) << by) | (BigInt::from(x) >> (width - by));
    let result: BigInt = match stem {
        "div" | "rem" | "floor_div" | "floor_rem" if y == 0 => return None,
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "div" => a / b,
        "rem" => a % b,
        "floor_div" => &a / &b - u8::from(rounds_up()),
        "floor_rem" => &a % &b + &b * u8::from(rounds_up()),
        "mul_high" => (a * b) >> width,
        "min" => a.min(b),
        "max" => a.max(b),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "shl" => a << amount,
        "shr" => a >> amount,
        "rotl" => rotated(amount),
        "rotr" => rotated(width - amount),
        "neg" => -a,
        "abs" => a.magnitude().clone().into(),
        "not" => !a,
        "popcount" => x.count_ones().into(),
        "leading_zeros" => (x.leading_zeros() - (128 - width)).into(),
        "trailing_zeros" => x.trailing_zeros().min(width).into(),
        "byte_swap" => (x.swap_bytes() >> (128 - width)).into(),
        "eq" => (a == b).into(),
        "ne" => (a != b).into(),
        "lt" => (a < b).into(),
        "le" => (a <= b).into(),
        "gt" => (a > b).into(),
        "ge" => (a >= b).into(),
        _ => panic!("no operator `{operator}`"),
    };
    let bits = u128::try_from(&result & BigInt::from(mask(width))).unwrap();
    (!traps || value(bits) == result).then_some(bits)
}

/// Tries each integer operator with `second` as its second operand, which is to be among `ys`.
fn check_integers(options: &Options, width: u32, second: &str, ys: &[u128]) {
    let (ty, mut probes) = (format!("i{width}"), Probes::default());
    let kinds = [(UNARY, &*ty, ""), (BINARY, &*ty, second), (TESTS, "cond", second)];
    let operators = || {
        kinds.iter().flat_map(|kind| kind.0.split_whitespace().map(|word| (word, kind.1, kind.2)))
    };
    for (operator, result, second) in operators() {
        probes.add(operator, &ty, result, &format!("({operator} %x {second})"));
    }
    let module = probes.load(options.clone());
    for (operator, ..) in operators() {
        for (x, &y) in corners(width).into_iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
            let (found, expected) = (probe(&module, operator, x, y), exact(operator, width, x, y));
            assert_eq!(found, expected, "({operator} {x:#x}:{ty} {y:#x}), as {second}");
        }
    }
}

#[test]
fn integer_operators_on_variables() {
    for options in levels() {
        for width in [8, 16, 32, 64, 128] {
            check_integers(&options, width, "%y", &corners(width));
        }
    }
}

#[test]
fn integer_operators_on_constants() {
    for width in [8, 32, 64, 128] {
        for y in [0, 1, -1, 7, 8, -4, signed(1 << (width - 1), width)] {
            check_integers(&levels()[2], width, &y.to_string(), &[y as u128 & mask(width)]);
        }
    }
}

const FLOATS: [f64; 22] = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.499_999_999_999_999_94,
    127.5,
    -128.5,
    255.5,
    2_147_483_647.5,
    -2_147_483_648.5,
    4_294_967_295.5,
    4_503_599_627_370_497.0,
    9_223_372_036_854_775_808.0,
    -9_223_372_036_854_775_808.0,
    18_446_744_073_709_551_616.0,
    f64::MAX,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

#[test]
fn float_operators_and_tests() {
    fn unless_nan(x: f64, y: f64, result: f64) -> f64 {
        if x.is_nan() || y.is_nan() { f64::NAN } else { result }
    }
    type Meaning = fn(f64, f64) -> f64;
    let operators: [(&str, Meaning); 12] = [
        ("div %x %y", |x, y| x / y),
        ("rem %x %y", |x, y| x % y),
        ("min %x %y", |x, y| unless_nan(x, y, std::cmp::min_by(x, y, f64::total_cmp))),
        ("max %x %y", |x, y| unless_nan(x, y, std::cmp::max_by(x, y, f64::total_cmp))),
        ("copy_sign %x %y", f64::copysign),
        ("fma %x %y %x", |x, y| x.mul_add(y, x)),
        ("sqrt %x", |x, _| x.sqrt()),
        ("floor %x", |x, _| x.floor()),
        ("ceil %x", |x, _| x.ceil()),
        ("round %x", |x, _| x.round()),
        ("round_even %x", |x, _| x.round_ties_even()),
        ("round_to_zero %x", |x, _| x.trunc()),
    ];
    // Whether each holds for less, equal, greater and unordered operands.
    let tests = "eq .=.. ne <.>? lt <... le <=.. gt ..>. ge .=>. ordered <=>. unordered ...? \
        lt_or_gt <.>. eq_or_unordered .=.? not_lt .=>? not_le ..>? not_gt <=.? not_ge <..?";
    let tests: Vec<_> = tests.split_whitespace().collect();
    let mut probes = Probes::default();
    operators.iter().for_each(|each| probes.add(each.0, "f64", "f64", &format!("({})", each.0)));
    tests.chunks(2).for_each(|it| probes.add(it[0], "f64", "cond", &format!("({} %x %y)", it[0])));
    for module in levels().map(|options| probes.load(options)) {
        for (x, y) in FLOATS.into_iter().flat_map(|x| FLOATS.map(|y| (x, y))) {
            let run = |name| probe(&module, name, x.to_bits().into(), y.to_bits().into()).unwrap();
            for (name, meaning) in operators {
                let found = f64::from_bits(run(name) as u64);
                assert_eq!(format!("{found:?}"), format!("{:?}", meaning(x, y)), "{name}: {x} {y}");
            }
            let relation = x.partial_cmp(&y).map_or(3, |order| (order as i8 + 1) as usize);
            for test in tests.chunks(2) {
                let holds = test[1].as_bytes()[relation] != b'.';
                assert_eq!(run(test[0]), holds.into(), "({} {x} {y})", test[0]);
            }
        }
    }
}

#[test]
fn floats_become_integers_in_each_rounding() {
    type Rounding = fn(f64) -> f64;
    let roundings: [(&str, Rounding); 5] = [
        ("zero", f64::trunc),
        ("down", f64::floor),
        ("up", f64::ceil),
        ("nearest", f64::round_ties_even),
        ("away", f64::round),
    ];
    let (mut probes, mut cases) = (Probes::default(), Vec::new());
    for (width, (rounding, round)) in
        [8, 32, 64].into_iter().flat_map(|w| roundings.map(|r| (w, r)))
    {
        for (word, least) in [("int", -1i128 << (width - 1)), ("uint", 0)] {
            for overflow in ["saturate", "trap"] {
                let tree = format!("({word} [round={rounding} overflow={overflow}] i{width} %x)");
                probes.add(&tree, "f64", &format!("i{width}"), &tree);
                cases.extend(FLOATS.map(|x| {
                    let whole = round(x) as i128;
                    let clamped = whole.clamp(least, least + mask(width) as i128);
                    let traps = overflow == "trap" && (x.is_nan() || clamped != whole);
                    (tree.clone(), x, (!traps).then_some(clamped as u128 & mask(width)))
                }));
            }
        }
    }
    for module in levels().map(|options| probes.load(options)) {
        for (tree, x, expected) in &cases {
            assert_eq!(probe(&module, tree, x.to_bits().into(), 0), *expected, "{tree} of {x}");
        }
    }
}
