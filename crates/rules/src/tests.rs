//! What the rule compiler accepts and refuses. What rules do is tested by the crates that have them.

use crate::{Kind, Source, generate, parse};

fn compile(kind: Kind, text: &str) -> Result<String, String> {
    let source = Source { name: "test.rules".into(), text: text.into() };
    parse(&[source]).and_then(|rules| generate(kind, &rules)).map_err(|error| error.to_string())
}

fn refusal(text: &str) -> String {
    compile(Kind::Rewrite, text).unwrap_err()
}

fn case_count(text: &str) -> usize {
    compile(Kind::Rewrite, text).unwrap().matches("// test.rules").count()
}

#[test]
fn commutative_operands_are_tried_both_ways_only_where_it_matters() {
    assert_eq!(case_count("(add x y) => x"), 1);
    assert_eq!(case_count("(add x #c) => x"), 1);
    assert_eq!(case_count("(add (sub x y) y) => x"), 2);
    assert_eq!(case_count("(xor (xor x y) y) => x"), 4);
    assert_eq!(case_count("(icmp.ult (sub x y) x) => (icmp.ult y x)"), 2);
}

#[test]
fn a_hidden_rule_is_an_error() {
    let message = "test.rules:2: the rule at test.rules:1 hides this one";
    assert_eq!(refusal("(add a #c) => a\n(add x 0) => x"), message);
    assert_eq!(refusal("(add:int a b) => a\n(add.nsw:i32 x y) if never_zero(x) => x"), message);
    assert_eq!(refusal("(icmp.ult (sub a b) c) => 0\n(icmp.ugt z (sub x y)) => 1"), message);
    assert_eq!(case_count("(add x 0) => x\n(add a #c) => a"), 2);
}

#[test]
fn a_rule_that_cannot_match_is_an_error() {
    assert!(refusal("(add:i32 x:i64 y) => x").contains("can never match"));
    assert!(refusal("(icmp.eq x:float y:int) => 0").contains("can never match"));
    assert!(refusal("(add x) => x").contains("takes 2 operands"));
    assert!(refusal("(icmp.oeq x y) => 0").contains("not a condition of `icmp`"));
}

#[test]
fn expressions_and_results_are_checked() {
    assert!(refusal("(add x y) if x + 1 == 2 => x").contains("expected Int"));
    assert!(refusal("(add x y) => z").contains("`z` is not defined"));
    assert!(refusal("(add x y) => (zext (trunc x))").contains("no known type"));
    assert!(refusal("(add x y) => (ADD x y)").contains("not instructions"));
}

#[test]
fn a_rewrite_asks_whether_what_it_makes_is_legal() {
    let code = compile(Kind::Rewrite, "(mul x #c) => (shl x {log2(c)})").unwrap();
    assert!(code.contains("self.may_make(Op::Shl, n0.ty, n0.ty)"));
}

#[test]
fn repetitions_replace_words() {
    let text = "for op row set in and AND i8|i16, or OR int {\r\n(op:set x y) => (row x y)\r\n}";
    let code = compile(Kind::Selection, text).unwrap();
    assert!(code.contains("self.emit_row(AND, ") && code.contains("self.emit_row(OR, "));
}
