; Values in registers of both kinds outlive a thread's first look at a variable, and atomics need
; nothing that only a linker finds.
; OUTPUT: 47 7.5 3

@variable = thread_local global i64 40
@counter = global i64 1
@format = private constant [14 x i8] c"%ld %.1f %ld\0A\00"

declare i32 @printf(ptr, ...)

define void @show(i64 %a, i64 %b, i64 %c, double %x, double %y) noinline {
  %address = call ptr @llvm.threadlocal.address(ptr @variable)
  %value = load volatile i64, ptr %address
  %ab = add i64 %a, %b
  %abc = add i64 %ab, %c
  %sum = add i64 %abc, %value
  %product = fmul double %x, %y
  %count = load i64, ptr @counter
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum, double %product, i64 %count)
  ret void
}

define i32 @main() "target-features"="+outline-atomics" {
  atomicrmw add ptr @counter, i64 2 seq_cst
  call void @show(i64 1, i64 2, i64 4, double 2.5, double 3.0)
  ret i32 0
}
