; Under soft-float, not even a copy or a variadic function touches a vector register.
; CHECK-NOT: xmm

define void @copies(ptr %to, ptr %from, ...) "use-soft-float"="true" {
  call void @llvm.va_start(ptr %from)
  call void @llvm.memcpy(ptr %to, ptr %from, i64 48, i1 false)
  ret void
}
