; Dead stores go; those that something may see stay.
; FLAGS: --opt -print-after=jumps

declare void @unknown()

; CHECK: ; overwritten after
; CHECK-NOT: , 1
; CHECK: store ..., 2
define void @overwritten(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 5, ptr %q
  store i64 2, ptr %p
  ret void
}

; CHECK: ; may_be_read after
; CHECK: store ..., 1
define i32 @may_be_read(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %v = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %v
}

; CHECK: ; call_between after
; CHECK: store ..., 1
define void @call_between(ptr %p) {
  store i32 1, ptr %p
  call void @unknown()
  store i32 2, ptr %p
  ret void
}

; CHECK: ; is_volatile after
; CHECK: store ..., 1
define void @is_volatile(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

; CHECK: ; released after
; CHECK: store ..., 1
define void @released(ptr %p, ptr noalias %flag) {
  store i32 1, ptr %p
  store atomic i32 7, ptr %flag release, align 4
  store i32 2, ptr %p
  ret void
}

; CHECK: ; on_one_path after
; CHECK: store ..., 1
define void @on_one_path(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %again, label %done
again:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

; CHECK: ; dies_with_the_frame after
; CHECK-NOT: store
; CHECK: return
define void @dies_with_the_frame(i64 %i) {
  %array = alloca [8 x i32]
  %element = getelementptr i32, ptr %array, i64 %i
  store i32 1, ptr %element
  ret void
}
