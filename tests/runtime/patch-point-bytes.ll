; A patch point calls a numeric address through `r11`, and is padded to its size.
; CHECK: movabsq $..., %r11
; CHECK-NEXT: callq *%r11
; CHECK-NEXT: .byte 102, 144
; CHECK: .llvm_stackmaps

declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)

define void @f() {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 4, i32 15, ptr inttoptr (i64 u0xdeadbeef0000 to ptr), i32 0)
  ret void
}
