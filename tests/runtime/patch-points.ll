; A stack map that is patched into a call, a patch point with a target, and one under `anyregcc`.
; TARGETS: x86_64
; OUTPUT: 3: 30 100 11
; OUTPUT: 251
; OUTPUT: 1: 20 21 -5 400 4886718345
; OUTPUT: 3: 60 400 21
; OUTPUT: 901

module asm ".globl __LLVM_StackMaps"

declare i64 @triple(i64)
declare void @capture()
declare void @llvm.experimental.stackmap(i64, i32, ...)
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)

define i64 @work(i64 %n) {
  %local = alloca i64
  %next = add i64 %n, 1
  %narrow = trunc i64 %next to i32
  %square = mul i64 %n, %n
  store i64 %square, ptr %local
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 5, i64 %n, i32 %narrow, i64 -5, ptr %local, i64 u0x123456789)
  %tripled = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 2, i32 16, ptr @triple, i32 1, i64 %n, i64 %square)
  %late = add i64 %n, %square
  %sum = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 3, i32 13, ptr @capture, i32 2, i64 %tripled, i64 %square, i64 %next)
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 4, i32 7, ptr null, i32 0)
  %part = add i64 %sum, %late
  %whole = add i64 %part, %next
  ret i64 %whole
}
