; TARGETS: x86_64
; ERROR: a float or a vector without the feature `sse2`

define void @twice(ptr %p) "target-features"="-sse2" {
  %a = load double, ptr %p
  %sum = fadd double %a, %a
  store double %sum, ptr %p
  ret void
}
