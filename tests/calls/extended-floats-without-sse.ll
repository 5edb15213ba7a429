; TARGETS: x86_64
; CHECK: faddp

define void @twice(ptr %p) "target-features"="-sse" {
  %a = load x86_fp80, ptr %p
  %sum = fadd x86_fp80 %a, %a
  store x86_fp80 %sum, ptr %p
  ret void
}
