; A constant that is no NaN needs no test for one, and wins against a NaN.

; CHECK: clamp:
; CHECK-NOT: cmp
; CHECK: maxps
; CHECK-NOT: cmp
; CHECK: ret
define <4 x float> @clamp(<4 x float> %x) {
  %r = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %x, <4 x float> splat (float 1.0))
  ret <4 x float> %r
}

define i32 @main() {
  %r = call <4 x float> @clamp(<4 x float> <float 0x7FF8000000000000, float -2.0, float 3.0, float 1.0>)
  %wrong = fcmp une <4 x float> %r, <float 1.0, float 1.0, float 3.0, float 1.0>
  %any = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %wrong)
  %status = zext i1 %any to i32
  ret i32 %status
}
