; Slots become values, also through copies and fills, unless their addresses get out.
; FLAGS: --opt -print-after=jumps

declare void @takes(ptr)

; CHECK: ; through_a_copy after
; CHECK-NEXT: b0
; CHECK-NEXT: argument
; CHECK-NEXT: return v
define i32 @through_a_copy(i32 %x) {
  %a = alloca {i32, i32, double}
  %b = alloca {i32, i32, double}
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 16, i1 false)
  store i32 %x, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  %first = load i32, ptr %b
  %field = getelementptr i8, ptr %b, i64 4
  %second = load i32, ptr %field
  %sum = add i32 %first, %second
  ret i32 %sum
}

; CHECK: ; escapes after
; CHECK: store
; CHECK: call @takes
; CHECK: load
define i32 @escapes(i32 %x) {
  %a = alloca i32
  store i32 %x, ptr %a
  call void @takes(ptr %a)
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK: ; is_left_alone after
; CHECK: store
define i32 @is_left_alone(i32 %x) noinline optnone {
  %a = alloca i32
  store i32 %x, ptr %a
  %v = load i32, ptr %a
  ret i32 %v
}
