//! The prover accepts right rules and refutes wrong ones. These tests need z3.

use std::path::Path;
use std::time::Duration;

use sedge_codegen::mir::{Function, Inst, Opcode};
use sedge_prove::x64::{Sequence, Table, check_sequence};
use sedge_prove::{Effort, Purpose, Verdict, check, targets};
use sedge_rules::Source;
use sedge_x64::{Condition, X64, op};

fn verdict(text: &str, purpose: Purpose, time_limit: Duration) -> Verdict {
    let rules = sedge_rules::parse(&[Source { name: "test".into(), text: text.into() }]).unwrap();
    check(&rules[0], purpose, Effort { time_limit, every_width: false }).unwrap()
}

fn rewrite(text: &str) -> Verdict {
    verdict(text, Purpose::Rewriting, Duration::from_secs(60))
}

fn table() -> Table {
    Table::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../x64/table")).unwrap()
}

fn selection(text: &str) -> Verdict {
    verdict(text, Purpose::SelectingX64(&table()), Duration::from_secs(60))
}

fn on_aarch64(text: &str) -> Verdict {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../aarch64/table");
    let helpers = "extern flags_for(value) -> int\nextern is_logical(int, int) -> bool\n";
    let purpose = Purpose::SelectingRisc(&targets::aarch64(&folder).unwrap());
    verdict(&format!("{helpers}{text}"), purpose, Duration::from_secs(60))
}

fn on_riscv64(text: &str) -> Verdict {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../riscv64/table");
    let purpose = Purpose::SelectingRisc(&targets::riscv64(&folder).unwrap());
    verdict(text, purpose, Duration::from_secs(60))
}

/// The verdict on what is selected for `text`, which is right until `spoil` changes it.
fn spoiled(text: &str, width: u32, spoil: impl FnOnce(&mut Function)) -> Verdict {
    let check = |sequence: &_| check_sequence(sequence, &table(), Duration::from_secs(60)).unwrap();
    let mut sequence = Sequence::select(text, width, &X64::new("", "")).unwrap().unwrap();
    assert_eq!(check(&sequence), Verdict::ProvedOnShapes(1));
    spoil(&mut sequence.mir);
    check(&sequence)
}

fn first(mir: &mut Function, opcode: Opcode) -> &mut Inst {
    mir.insts.iter_mut().find(|inst| inst.opcode == opcode).unwrap()
}

#[track_caller]
fn assert_refuted(verdict: Verdict, words: &str) {
    assert!(matches!(&verdict, Verdict::Refuted(text) if text.contains(words)), "{verdict:?}");
}

#[track_caller]
fn assert_proved(verdict: Verdict) {
    assert!(matches!(verdict, Verdict::Proved(_)), "{verdict:?}");
}

#[test]
fn a_counter_example_names_the_values() {
    let expected = "the result has another value
    x: i8 = 0x7f (127)
    source: i1 = 0x0
    result: i1 = 0x1";
    assert_eq!(rewrite("(icmp.sgt (add x:i8 1) x) => 1"), Verdict::Refuted(expected.into()));
    assert_proved(rewrite("(icmp.sgt (add.nsw x:i8 1) x) => 1"));
}

#[test]
fn poison_must_not_spread() {
    assert_refuted(rewrite("(select:i1 c x 0) => (and c x)"), "x: i1 = poison");
    assert_proved(rewrite("(select:i1 c x 0) => (and c (freeze x))"));
    assert_refuted(rewrite("(freeze x) => x"), "the result is poison");
    assert_refuted(rewrite("(sub x #c) => (add.keep x {-c})"), "flags(root) = [");
    assert_refuted(rewrite("(shl (shl x #a) #b) => (shl x {a + b})"), "the result is poison");
}

#[test]
fn behaviour_must_stay_defined() {
    assert_refuted(rewrite("(sub 0 x) => (sdiv x -1)"), "behaviour is undefined");
    assert_proved(rewrite("(udiv:i8 x x) => 1"));
}

#[test]
fn a_fault_at_one_width_is_found() {
    assert_refuted(rewrite("(rotl x (and n #m)) if m == width(x) - 1 => (rotl x n)"), "x: i3");
    assert_refuted(rewrite("(and x #c) if c == 0xffff_ffff => x"), "x: i33");
    assert_refuted(rewrite("(select c 1 0) => (zext c)"), "ill-typed at i1");
}

#[test]
fn facts_are_not_certainties() {
    assert_refuted(rewrite("(ctpop x) if !never_zero(x) => 0"), "another value");
    assert_refuted(rewrite("(ashr x:int 1) if sign_bits(x) >= width(x) - 1 => x"), "another value");
}

#[test]
fn wide_products_and_floats_are_tested() {
    assert_refuted(rewrite("(mul x y) if width(x) == 24 => (mul x x)"), "x: i24");
    assert_refuted(rewrite("(fadd x 0.0) => x"), "x: f16 = 0x8000");
    assert_eq!(rewrite("(fadd x -0.0) => x"), Verdict::Tested);
}

#[test]
fn a_rule_that_cannot_fire_is_an_error() {
    assert_refuted(rewrite("(add x #c) if c < 0 => x"), "never fire");
}

#[test]
fn a_time_out_is_no_proof() {
    let rule = "(ctpop:i64 (bit_reverse x)) => (ctpop x)";
    let verdict = verdict(rule, Purpose::Rewriting, Duration::from_millis(200));
    assert!(matches!(verdict, Verdict::NotProved(_)), "{verdict:?}");
}

#[test]
fn registers_hold_junk_above_narrow_values() {
    assert_refuted(selection("(lshr:i8 x 1) => (SHR_IMM x 1)"), "the register of x");
    assert_proved(selection("(lshr:i8 x 1) => (SHR_IMM:root x 1)"));
    assert_refuted(selection("(add:i32 x y) => (ADD:i64 x y)"), "not extended");
}

#[test]
fn encodings_have_limits() {
    assert_refuted(selection("(add:i64 x #c) => (ADD_IMM x c)"), "another value");
    assert_refuted(selection("(shl:i64 x #s) if s <= 4 => (LEA [x * {1 << s}])"), "the scale");
    assert_refuted(selection("(load:i16 p) => (LOAD [p])"), "reads 32 bits");
    assert_refuted(selection("(store p x:i16) => (STORE [p] x)"), "writes");
    assert_refuted(selection("(cttz:i32 x) => (BSF x)"), "x: i32 = 0x0");
}

#[test]
fn a_wrong_sequence_is_refuted() {
    let unsigned = |mir: &mut _| first(mir, op::SET).condition = Condition::Below as u8;
    assert_refuted(spoiled("(icmp.slt x y)", 32, unsigned), "the register of x");
    let reads_junk = |mir: &mut _| first(mir, op::CMP).width = 4;
    assert_refuted(spoiled("(select (icmp.eq x y) z w)", 8, reads_junk), "another value");
    let loses_carry = |mir: &mut _| first(mir, op::ADD).opcode = op::ADD_OR_LEA;
    assert_refuted(
        spoiled("(add_carry x y (uadd_overflow z w))", 64, loses_carry),
        "another value",
    );
    let keeps_rdx = |mir: &mut _| first(mir, op::IDIV).opcode = op::DIV;
    assert_refuted(spoiled("(sdiv x y)", 32, keeps_rdx), "the division faults");
    let next_byte = |mir: &mut _| first(mir, op::TEST_IMM).displacement += 1;
    assert_refuted(spoiled("(icmp.eq (and m 256) 0)", 16, next_byte), "another address");
    let spills_half = |mir: &mut Function| mir.virtual_regs.iter_mut().for_each(|reg| reg.size = 4);
    assert_refuted(spoiled("(zext:64 (abs x))", 32, spills_half), "another value");
}

#[test]
fn a_vector_rule_is_proved_on_one_lane() {
    assert_proved(selection("(smin:i16x8 x y) => (PMINSW x y)"));
    assert_refuted(selection("(smin:i16x8 x y) => (PMINUW x y)"), "another value");
    assert_refuted(selection("(add:i16x8 x y) => (PADDB x y)"), "lanes of 8 bits");
}

#[test]
fn what_lies_above_a_result_is_as_promised() {
    assert_proved(on_riscv64("(add:i32 x y) => (ADD x y)"));
    assert_refuted(on_riscv64("(add:i32 x y) => (ADD:i64 x y)"), "not extended");
    assert_refuted(on_aarch64("(add:i32 x y) => (ADD:i64 x y)"), "not extended");
    assert_refuted(on_aarch64("(sext:i32 x:i8) => (SXTB x)"), "not extended");
    assert_refuted(on_riscv64("(lshr:i8 x 1) => (SRL_IMM x 1)"), "another value");
    assert_refuted(on_riscv64("(xor:i1 x 1) => (XOR_IMM x -1)"), "not zero or one");
}

#[test]
fn a_promise_may_depend_on_the_operands() {
    assert_proved(on_riscv64("(and:i8 x y) => (AND x y)"));
    assert_refuted(on_riscv64("(and:i8 x y) => (AND_IMM (AND x y) 255)"), "not extended");
    assert_refuted(on_riscv64("(and:i8 x #c) => (AND_IMM x c)"), "not extended");
}

#[test]
fn immediates_must_fit() {
    assert_proved(on_riscv64("(xor:i64 x #c) if c < 2048 => (XOR_IMM x c)"));
    assert_refuted(on_riscv64("(xor:i64 x #c) if c <= 2048 => (XOR_IMM x c)"), "cannot hold");
    assert_proved(on_aarch64("(xor:i64 x #c) if is_logical(c, 64) => (EOR_IMM x c)"));
    assert_refuted(
        on_aarch64("(xor:i64 x #c) if is_logical(c, 32) => (EOR_IMM x c)"),
        "cannot hold",
    );
    assert_refuted(on_aarch64("(lshr:i64 x #s) => (UBFX x s {64 - s})"), "cannot hold");
}

#[test]
fn an_instruction_needs_its_feature() {
    assert_refuted(on_riscv64("(mul:i64 x 3) if has(ZBB) => (SH1ADD x x)"), "needs ZBA");
    assert_proved(on_riscv64("(smin:i64 x y) => (MIN x y)"));
}

#[test]
fn only_the_condition_that_was_set_is_known() {
    let choice = |result: &str| on_aarch64(&format!("(select:i64 c x y) => {result}"));
    assert_eq!(choice("(CSEL y x {flags_for(c) ^ 1})"), Verdict::ProvedGivenFlags(1));
    assert_refuted(choice("(CSEL y x {flags_for(c)})"), "another value");
    assert_refuted(choice("(CSEL x y {flags_for(c) ^ 2})"), "another value");
    assert_refuted(choice("(CSEL x y 0)"), "another value");
}

#[test]
fn a_fault_at_one_length_of_mask_is_found() {
    let field = |length: &str| {
        on_aarch64(&format!(
            "(and:i32 (lshr x #s) #m) if is_low_mask(m) && s < 8 && m < 0xffff => (UBFX x s {{{length}}})"
        ))
    };
    assert_proved(field("count_ones(m)"));
    assert_refuted(field("min(count_ones(m), 14)"), "m: i32 = 0x7fff");
}
