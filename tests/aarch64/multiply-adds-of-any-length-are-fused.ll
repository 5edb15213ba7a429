; Where a register's lanes can be fused, so are those of a shorter or a longer vector.
; TARGETS: aarch64
; CHECK: short:
; CHECK-NOT: fmul
; CHECK: fmla
; CHECK: long:
; CHECK-NOT: fmul
; CHECK: fmla
; CHECK: ret

define <2 x float> @short(<2 x float> %a, <2 x float> %b, <2 x float> %c) {
  %sum = call <2 x float> @llvm.fmuladd.v2f32(<2 x float> %a, <2 x float> %b, <2 x float> %c)
  ret <2 x float> %sum
}

define <8 x double> @long(<8 x double> %a, <8 x double> %b, <8 x double> %c) {
  %sum = call <8 x double> @llvm.fmuladd.v8f64(<8 x double> %a, <8 x double> %b, <8 x double> %c)
  ret <8 x double> %sum
}

declare <2 x float> @llvm.fmuladd.v2f32(<2 x float>, <2 x float>, <2 x float>)
declare <8 x double> @llvm.fmuladd.v8f64(<8 x double>, <8 x double>, <8 x double>)
