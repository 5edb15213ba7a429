; `__fentry__` is called first; scratch registers are cleared and the thunk returns last.
; TARGETS: x86_64

module asm ".globl __fentry__, __x86_return_thunk"
module asm "__fentry__: addl $1, count(%rip); ret"
module asm "__x86_return_thunk: addl $10, count(%rip); ret"

@count = hidden global i32 0

define i64 @twice(i64 %x) fn_ret_thunk_extern "fentry-call"="true" "zero-call-used-regs"="all" {
  %y = add i64 %x, %x
  ret i64 %y
}

define i32 @main() {
  %pair = call {i64, i64} asm sideeffect alignstack "call twice@PLT", "={rax},={rdi},1,~{rcx},~{rdx},~{rsi},~{r8},~{r9},~{r10},~{r11},~{memory},~{flags}"(i64 21)
  %result = extractvalue {i64, i64} %pair, 0
  %left = extractvalue {i64, i64} %pair, 1
  %count = load volatile i32, ptr @count
  %a = icmp ne i64 %result, 42
  %b = icmp ne i64 %left, 0
  %c = icmp ne i32 %count, 11
  %ab = or i1 %a, %b
  %bad = or i1 %ab, %c
  %status = zext i1 %bad to i32
  ret i32 %status
}
