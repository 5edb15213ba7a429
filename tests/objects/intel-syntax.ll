; Instructions are printed in Intel's syntax on request, and inline assembly keeps its own.
; TARGETS: x86_64
; FLAGS: -x86-asm-syntax=intel
; STATUS: 12
; CHECK: .intel_syntax noprefix
; CHECK: movzx ..., byte ptr [r...i + r...i - 1]
; CHECK: .att_syntax
; CHECK-NEXT: addl $5,
; CHECK-NEXT: .intel_syntax noprefix

@bytes = internal constant [2 x i8] [i8 3, i8 7]

define i32 @read(ptr %bytes, i64 %count) noinline {
  %end = getelementptr i8, ptr %bytes, i64 %count
  %last = getelementptr i8, ptr %end, i64 -1
  %byte = load i8, ptr %last
  %wide = zext i8 %byte to i32
  %sum = call i32 asm "addl $$5, $0", "=r,0,~{flags}"(i32 %wide)
  ret i32 %sum
}

define i32 @main() {
  %status = call i32 @read(ptr @bytes, i64 2)
  ret i32 %status
}
