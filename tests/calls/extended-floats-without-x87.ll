; TARGETS: x86_64
; ERROR: an `x86_fp80` without the feature `x87`

define void @twice(ptr %p) "target-features"="-x87" {
  %a = load x86_fp80, ptr %p
  %sum = fadd x86_fp80 %a, %a
  store x86_fp80 %sum, ptr %p
  ret void
}
