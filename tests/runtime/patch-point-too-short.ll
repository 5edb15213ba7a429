; ERROR: a patch point's call takes 13 bytes

declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)

define void @f() {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 4, i32 12, ptr inttoptr (i64 4096 to ptr), i32 0)
  ret void
}
