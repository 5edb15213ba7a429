; Under `lp64`, floats are computed in their own registers but passed in the integers'.
; TARGETS: riscv64
; FLAGS: -target-abi=lp64
; CHECK: fmv.d.x ..., a0
; CHECK: fadd.d
; CHECK: fmv.x.d a0
define double @twice(double %x) {
  %sum = fadd double %x, %x
  ret double %sum
}
