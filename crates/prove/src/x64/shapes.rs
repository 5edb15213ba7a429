//! The graphs on which a rule that hands its node to Rust is proved: one for each case that the
//! code in `crates/x64/src/select/` tells apart. A new case there needs a shape here.

use sedge_codegen::mir::Opcode;
use sedge_x64::op;

/// Both sides of each limit at which a constant is treated differently.
const NUMBERS: &str = "0|1|-1|2|126|127|128|-128|-129|255|256|32767|32768|2147483647|2147483648\
    |-2147483648|-2147483649|4294967295|-9223372036854775808";
const MASKS: &str = "1|128|255|256|65280|65408|2147483648|4294967295|4294967296|-256|1095216660480";
const OFFSETS: &str = "8|-1|1073741823|1073741824|-1073741825|2147483648";
const CONDITIONS: &str = "eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge";
/// Each way to come by an `i1`.
const TESTS: &str = "c:1|(xor c:1 1:1)|(and c:1 d:1)|(or c:1 d:1)\
    |(icmp.{CONDITIONS} x {y|0|126|127})|(icmp.{ult|ugt|sle} {m y|x m})\
    |(xor (icmp.{ult|sgt} x y) 1:1)|(freeze (icmp.ult x y))|(icmp.ne (and x (shl 1 y)) 0)\
    |({uadd|sadd|usub|ssub|umul|smul}_overflow x y)|({carry|borrow}_out x y c:1)";
const CARRIES: &str = "c:1|1:1|(icmp.{ult|ugt|eq} z w)|({uadd|usub}_overflow z {w|1})\
    |({carry|borrow}_out z w {c:1|(uadd_overflow u v)})";
const PAIRS: &str = "x y|x x|x m|m y|x {1|-1|127|-128|2147483647|2147483648}";
const ADDRESSES: &str = "{x|{OFFSETS}|(shl x {1|3|4})|(add x {y|8|(shl y 2)})\
    |(shl (add x {1|-1|134217728}) 3)}";

/// The graphs of one rule.
pub(crate) struct Shapes {
    /// As [`Sequence::select`](super::Sequence::select) reads them.
    pub texts: Vec<String>,
    /// Instructions of which some graph must give one, to show that the rule is reached.
    pub witnesses: &'static [Opcode],
}

/// The graphs for the rule that hands the operation `name` to `function`, at `width` bits.
pub(crate) fn shapes(function: &str, name: &str, width: u32) -> Option<Shapes> {
    let (templates, witnesses): (Vec<String>, &[Opcode]) = match function {
        "select_test" if name == "icmp" => (comparisons(width), &[op::SET]),
        "select_test" if name.ends_with("_out") => (carries(name), &[op::ADC, op::SBB]),
        "select_test" => (twins(name, &name[1..4]), &[op::SET]),
        "select_with_carry" => (carries(name), &[op::ADC, op::SBB]),
        "select_with_bit" => {
            let test = "(icmp.{eq|ne|ult|ule|ugt|uge} x {y|m|0|-1|126|127})";
            let bases = "{z (zext (icmp.ult x:8 y:8))|z (zext (icmp.ugt x:64 y:64))\
                |m (zext (icmp.uge x y))|x (zext (icmp.ult x y))}";
            (vec![format!("({name} z (zext {test}))"), format!("({name} {bases})")], &[op::ADC_IMM])
        }
        "select_zero_or_one" => (extensions(name, "16|32|64"), &[op::SET_LOW]),
        "select_zero_or_ones" => (extensions(name, "8|16|32|64"), &[op::CARRY_MASK]),
        "select_int_choice" => {
            let tests = "{c:1|(icmp.slt x y)|(icmp.eq x:8 0:8)|(uadd_overflow x:64 y:64)}";
            let arms = "{z m|m w|0 w|z -1|1 2147483648|x y|(sub x y) w|z (add x y)}";
            let templates = ["(select {TESTS} z w)".into(), format!("(select {tests} {arms})")];
            (templates.into(), &[op::CMOV])
        }
        "select_wide_product" => {
            let others = if name == "mul" { "{u|s}mul_high" } else { "mul" };
            let templates = expand(others).into_iter().flat_map(|other| twins(name, &other));
            (templates.collect(), &[op::MUL_WIDE, op::IMUL_WIDE])
        }
        "select_division" => {
            let other = if name.ends_with("div") { "rem" } else { "div" };
            (twins(name, &format!("{}{other}", &name[..1])), &[op::DIV, op::IDIV])
        }
        "select_bit_scan" => (vec![format!("({name} {{x|m}})")], &[op::CMOV]),
        "select_abs" => (vec!["(abs {x|m})".into(), "(abs.nsw x)".into()], &[op::CMOV]),
        "select_address" => (addresses(name, width), &[op::LEA]),
        _ => return None,
    };
    let texts = templates.iter().flat_map(|template| expand(template));
    Some(Shapes { texts: texts.map(|text| with_extension(text, width)).collect(), witnesses })
}

fn comparisons(width: u32) -> Vec<String> {
    let mut templates = vec![
        "(icmp.{CONDITIONS} {x y|x m|m y|5 y|x {NUMBERS}|m {0|1|-1|128|2147483648}})",
        "(icmp.{CONDITIONS} (and x {y|m|255|4294967295}) {0|128|256})",
        "(icmp.{eq|ne} (and {x|m} {MASKS}) 0)",
        "(icmp.{eq|ne} (and {x (shl 1 y)|(shl 1 y) m|(lshr x y) 1|m y}) 0)",
        "(icmp.{eq|ne} (and x (shl 1 (and y {7|31|63}))) 0)",
        "(icmp.{eq|ult|sgt} (and x 32767) {300|-2}) (and x 32767)",
        "(icmp.{eq|ult|sgt} m {300|-300}) m",
        "(icmp.ne (and x 1) 0)",
    ];
    if width < 64 {
        templates.push("(icmp.{eq|ne} (and (trunc (lshr x:64 y:64)) 1) 0)");
    }
    let twins = expand("(icmp.{CONDITIONS} x y)").into_iter().flat_map(|test| {
        [format!("(sub {{x y|y x}}) {test}"), format!("(xor (sub x y) z) (sub x y) {test}")]
    });
    templates.into_iter().map(str::to_owned).chain(twins).collect()
}

/// The operation `name` alone, and before and after the `other` that may share its instruction.
fn twins(name: &str, other: &str) -> Vec<String> {
    let both = |pair| {
        [format!("({name} {pair}) ({other} {pair})"), format!("({other} {pair}) ({name} {pair})")]
    };
    let pairs = ["x y", "x m", "x 100", "x 2147483649"].into_iter().flat_map(both);
    pairs.chain([format!("({name} {{PAIRS}})")]).collect()
}

fn carries(name: &str) -> Vec<String> {
    let (sum, carry, first, overflow) = if name.contains("carry") {
        ("add_carry", "carry_out", "add", "uadd_overflow")
    } else {
        ("sub_borrow", "borrow_out", "sub", "usub_overflow")
    };
    let low = format!("({overflow} u v)");
    vec![
        format!("({name} x y {{CARRIES}})"),
        format!("({name} {{PAIRS}} {{c:1|{low}}})"),
        format!("({first} u v) ({sum} z w {low}) ({name} x y ({carry} z w {low}))"),
        format!("({sum} x y c:1) ({carry} x y c:1)"),
    ]
}

fn extensions(name: &str, widths: &str) -> Vec<String> {
    let tests = "{c:1|(icmp.{ult|ugt|slt} x y)|(sadd_overflow x y)}";
    vec![format!("({name}:64 {{TESTS}})"), format!("({name}:{{{widths}}} {tests})")]
}

/// Sums with a slot, and then the address modes of loads, which the same code finds.
fn addresses(name: &str, width: u32) -> Vec<String> {
    let sum = if name == "or" { "or.disjoint" } else { name };
    let templates =
        [format!("({sum} slot {{ADDRESSES}})"), format!("(load ({sum} {{z|slot}} {{ADDRESSES}}))")];
    if width == 64 { templates.into() } else { Vec::new() }
}

/// Adds a zero extension of a narrow result, which shows whether one that is free is right.
fn with_extension(text: String, width: u32) -> String {
    let is_kept = ["(icmp", "_overflow", "_out", "ext:"]
        .iter()
        .any(|word| text.split(' ').next().is_some_and(|head| head.contains(word)));
    let mut depth = 0;
    let end = text.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    });
    match end {
        _ if text.contains("ext:32") => format!("{text} (zext:64 {text})"),
        Some(end) if width < 64 && !is_kept => format!("{text} (zext:64 {})", &text[..=end]),
        _ => text,
    }
}

/// Each text that `template` stands for, where `{a|b}` is a choice and `{NAME}` a list from above.
fn expand(template: &str) -> Vec<String> {
    let Some(start) = template.find('{') else { return vec![template.into()] };
    let (mut depth, mut marks) = (0, vec![start]);
    for (at, letter) in template.char_indices().skip(start) {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        if depth == 0 || depth == 1 && letter == '|' {
            marks.push(at);
        }
        if depth == 0 {
            break;
        }
    }
    let (before, after) = (&template[..start], &template[marks[marks.len() - 1] + 1..]);
    let choose = |ends: &[usize]| {
        let list = match &template[ends[0] + 1..ends[1]] {
            "NUMBERS" => NUMBERS,
            "MASKS" => MASKS,
            "OFFSETS" => OFFSETS,
            "CONDITIONS" => CONDITIONS,
            "TESTS" => TESTS,
            "CARRIES" => CARRIES,
            "PAIRS" => PAIRS,
            "ADDRESSES" => ADDRESSES,
            choice => return expand(&format!("{before}{choice}{after}")),
        };
        expand(&format!("{before}{{{list}}}{after}"))
    };
    marks.windows(2).flat_map(choose).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn choices_nest_and_multiply() {
        assert_eq!(super::expand("{a|b{1|2}} {x|y}").join(","), "a x,a y,b1 x,b1 y,b2 x,b2 y");
        assert_eq!(super::expand("{CONDITIONS}").len(), 10);
    }
}
