; Float intrinsics that expand to tests of bits or to library calls. The exit status is the number of the first that is wrong.
; LINK: -lm

define i1 @is.fpclass.1(double %a) {
  %r = call i1 @llvm.is.fpclass(double %a, i32 32)
  %same = icmp eq i1 %r, true
  ret i1 %same
}

define i1 @is.fpclass.2(double %a) {
  %r = call i1 @llvm.is.fpclass(double %a, i32 959)
  %same = icmp eq i1 %r, false
  ret i1 %same
}

define i1 @is.fpclass.3(float %a) {
  %r = call i1 @llvm.is.fpclass(float %a, i32 1)
  %same = icmp eq i1 %r, true
  ret i1 %same
}

define i1 @is.fpclass.4(float %a) {
  %r = call i1 @llvm.is.fpclass(float %a, i32 1021)
  %same = icmp eq i1 %r, false
  ret i1 %same
}

define i1 @is.fpclass.7(fp128 %a) {
  %r = call i1 @llvm.is.fpclass(fp128 %a, i32 264)
  %same = icmp eq i1 %r, true
  ret i1 %same
}

define i1 @is.fpclass.8(<2 x double> %a) {
  %r = call <2 x i1> @llvm.is.fpclass(<2 x double> %a, i32 8)
  %same = icmp eq <2 x i1> %r, <i1 0, i1 1>
  %all = call i1 @llvm.vector.reduce.and(<2 x i1> %same)
  ret i1 %all
}

define i1 @powi.9(double %a) {
  %r = call double @llvm.powi(double %a, i32 -3)
  %same = fcmp oeq double %r, 0.125
  ret i1 %same
}

define i1 @powi.10(float %a, i32 %b) {
  %r = call float @llvm.powi(float %a, i32 %b)
  %same = fcmp oeq float %r, 81.0
  ret i1 %same
}

define i1 @pow.12(<2 x float> %a, <2 x float> %b) {
  %r = call <2 x float> @llvm.pow(<2 x float> %a, <2 x float> %b)
  %same = fcmp oeq <2 x float> %r, <float 8.0, float 3.0>
  %all = call i1 @llvm.vector.reduce.and(<2 x i1> %same)
  ret i1 %all
}

define i1 @exp2.13(half %a) {
  %r = call half @llvm.exp2(half %a)
  %same = fcmp oeq half %r, 8.0
  ret i1 %same
}

define i1 @ldexp.14(double %a, i32 %b) {
  %r = call double @llvm.ldexp(double %a, i32 %b)
  %same = fcmp oeq double %r, 12.0
  ret i1 %same
}

define i1 @frexp.15(double %a) {
  %r = call { double, i32 } @llvm.frexp(double %a)
  %m = extractvalue { double, i32 } %r, 1
  %same = icmp eq i32 %m, 4
  ret i1 %same
}

define i1 @modf.16(float %a) {
  %r = call { float, float } @llvm.modf(float %a)
  %m = extractvalue { float, float } %r, 1
  %same = fcmp oeq float %m, -2.0
  ret i1 %same
}

define i1 @sincos.17(double %a) {
  %r = call { double, double } @llvm.sincos(double %a)
  %m = extractvalue { double, double } %r, 1
  %same = fcmp oeq double %m, 1.0
  ret i1 %same
}

define i1 @lround.18(double %a) {
  %r = call i64 @llvm.lround(double %a)
  %same = icmp eq i64 %r, -3
  ret i1 %same
}

define i1 @lrint.19(float %a) {
  %r = call i32 @llvm.lrint(float %a)
  %same = icmp eq i32 %r, 2
  ret i1 %same
}

define i1 @canonicalize.20(double %a) {
  %r = call double @llvm.canonicalize(double %a)
  %same = fcmp oeq double %r, 1.5
  ret i1 %same
}

declare void @exit(i32)

define void @expect(i1 %ok, i32 %number) {
  br i1 %ok, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define i32 @main() {
  %ok1 = call i1 @is.fpclass.1(double -0.0)
  call void @expect(i1 %ok1, i32 1)
  %ok2 = call i1 @is.fpclass.2(double 0.0)
  call void @expect(i1 %ok2, i32 2)
  %ok3 = call i1 @is.fpclass.3(float 0x7FF4000000000000)
  call void @expect(i1 %ok3, i32 3)
  %ok4 = call i1 @is.fpclass.4(float 0xFFF8000000000000)
  call void @expect(i1 %ok4, i32 4)
  %ok7 = call i1 @is.fpclass.7(fp128 0xL00000000000000003FFF000000000000)
  call void @expect(i1 %ok7, i32 7)
  %ok8 = call i1 @is.fpclass.8(<2 x double> <double 1.0, double -1.0>)
  call void @expect(i1 %ok8, i32 8)
  %ok9 = call i1 @powi.9(double 2.0)
  call void @expect(i1 %ok9, i32 9)
  %ok10 = call i1 @powi.10(float 3.0, i32 4)
  call void @expect(i1 %ok10, i32 10)
  %ok12 = call i1 @pow.12(<2 x float> <float 2.0, float 9.0>, <2 x float> <float 3.0, float 0.5>)
  call void @expect(i1 %ok12, i32 12)
  %ok13 = call i1 @exp2.13(half 3.0)
  call void @expect(i1 %ok13, i32 13)
  %ok14 = call i1 @ldexp.14(double 1.5, i32 3)
  call void @expect(i1 %ok14, i32 14)
  %ok15 = call i1 @frexp.15(double 12.0)
  call void @expect(i1 %ok15, i32 15)
  %ok16 = call i1 @modf.16(float -2.5)
  call void @expect(i1 %ok16, i32 16)
  %ok17 = call i1 @sincos.17(double 0.0)
  call void @expect(i1 %ok17, i32 17)
  %ok18 = call i1 @lround.18(double -2.5)
  call void @expect(i1 %ok18, i32 18)
  %ok19 = call i1 @lrint.19(float 2.5)
  call void @expect(i1 %ok19, i32 19)
  %ok20 = call i1 @canonicalize.20(double 1.5)
  call void @expect(i1 %ok20, i32 20)
  ret i32 0
}
