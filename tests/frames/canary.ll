; Writing just past a guarded buffer reaches the canary before any other slot, and is caught.
; STATUS: 42
; SKIP: run binds the C library's handler

declare ptr @memset(ptr, i32, i64)
declare void @_exit(i32)

@overflows = global i1 false

define void @__stack_chk_fail() {
  %expected = load volatile i1, ptr @overflows
  %status = select i1 %expected, i32 42, i32 1
  call void @_exit(i32 %status)
  unreachable
}

define void @fill(i64 %size) noinline sspstrong {
  %buffer = alloca [16 x i8]
  %small = alloca i64
  store volatile i64 1, ptr %small
  call ptr @memset(ptr %buffer, i32 65, i64 %size) nobuiltin
  ret void
}

define i32 @main() {
  call void @fill(i64 16)
  store volatile i1 true, ptr @overflows
  call void @fill(i64 18)
  ret i32 0
}
