; The record of a patch point says where its live values are, whether the unwinder finds them in
; registers or in the frame.
; OUTPUT: 20 21 -5 400 4886718345
; OUTPUT: 481

module asm ".globl __LLVM_StackMaps"

declare i64 @look(i64)
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)

define i64 @work(i64 %n) uwtable {
  %local = alloca i64
  %next = add i64 %n, 1
  %narrow = trunc i64 %next to i32
  %square = mul i64 %n, %n
  store i64 %square, ptr %local
  %tripled = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 7, i32 32, ptr @look, i32 1, i64 %n, i64 %n, i32 %narrow, i64 -5, ptr %local, i64 u0x123456789)
  %part = add i64 %tripled, %square
  %whole = add i64 %part, %next
  ret i64 %whole
}
