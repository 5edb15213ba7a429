//! Programs with a function of 4 MB, across which every kind of branch has to reach.

use std::fmt::Write;

use crate::runner::Machine;

/// Each program's name and text.
pub fn programs(machine: &Machine) -> [(&'static str, String); 2] {
    let nop: u32 = if machine.name == "aarch64" { 0xd503_201f } else { 0x13 };
    let padding = format!("call void asm sideeffect \".fill 524288, 4, {nop}\", \"\"()\n");
    [("padded-function.ll", program(&padding)), ("slow-function.ll", program(&stores()))]
}

/// Stores of constants that take 16 bytes or more each, 2 MB in all.
fn stores() -> String {
    (1..=1u64 << 17).fold(String::new(), |mut text, index| {
        let constant = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64;
        writeln!(text, "store volatile i64 {constant}, ptr %sink").unwrap();
        text
    })
}

/// A loop whose body has two halves, each with the 2 MB of `filler`. Each round leaves its
/// head by another kind of branch, and the blocks that it passes are stirred into a number.
fn program(filler: &str) -> String {
    let mut expected = 0u64;
    for round in 0..16 {
        let path: &[u64] = match round {
            _ if round & 8 != 0 && round & 1 != 0 => &[3],
            0 | 2 | 4 | 7 => &[2, 3],
            3 | 6 | 14 => &[3],
            _ => &[1, 2, 3],
        };
        expected =
            path.iter().fold(expected, |trace, block| trace.wrapping_mul(5).wrapping_add(*block));
    }
    let visit = |block: u8| {
        format!(
            "%old{block} = load volatile i64, ptr %trace
  %scaled{block} = mul i64 %old{block}, 5
  %new{block} = add i64 %scaled{block}, {block}
  store volatile i64 %new{block}, ptr %trace"
        )
    };
    let [first, second, latch] = [1, 2, 3].map(visit);
    format!(
        "@trace = global i64 0
@sink = global i64 0
define i64 @walk(ptr %trace, ptr %sink, double %skipped) noinline {{
entry:
  br label %head
head:
  %round = phi i32 [0, %entry], [%next, %latch]
  %late = icmp sge i32 %round, 8
  br i1 %late, label %by_bit, label %by_zero
by_bit:
  %odd = trunc i32 %round to i1
  br i1 %odd, label %latch, label %by_float
by_float:
  %float = sitofp i32 %round to double
  %equal = fcmp oeq double %float, %skipped
  br i1 %equal, label %latch, label %first
by_zero:
  %zero = icmp eq i32 %round, 0
  br i1 %zero, label %second, label %by_table
by_table:
  switch i32 %round, label %first [i32 2, label %second i32 3, label %latch i32 4, label %second
    i32 6, label %latch i32 7, label %second]
first:
  {first}
  {filler}
  br label %second
second:
  {second}
  {filler}
  br label %latch
latch:
  {latch}
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, 16
  br i1 %again, label %head, label %done
done:
  ret i64 %new3
}}
define i32 @main() {{
  %trace = call i64 @walk(ptr @trace, ptr @sink, double 14.0)
  %wrong = icmp ne i64 %trace, {expected}
  %status = zext i1 %wrong to i32
  ret i32 %status
}}
"
    )
}
