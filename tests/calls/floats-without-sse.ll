; TARGETS: x86_64
; ERROR: a float or a vector without the feature `sse2`

define double @same(double %a) "target-features"="-sse" {
  ret double %a
}
