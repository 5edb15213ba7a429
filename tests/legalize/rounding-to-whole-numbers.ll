; Rounding keeps the sign of a zero, and leaves large numbers and infinities alone.
; OUTPUT: -1 -0 -0 -1
; OUTPUT: 2 3 2 2
; OUTPUT: -3 -3 -3 -3
; OUTPUT: 4503599627370495 4503599627370496 4503599627370495 4503599627370496
; OUTPUT: -inf -inf -inf -inf

@format = private constant [21 x i8] c"%.0f %.0f %.0f %.0f\0A\00"

declare i32 @printf(ptr, ...)
declare double @llvm.floor.f64(double)
declare double @llvm.ceil.f64(double)
declare double @llvm.trunc.f64(double)
declare float @llvm.floor.f32(float)

define void @show(double %x) noinline {
  %down = call double @llvm.floor.f64(double %x)
  %up = call double @llvm.ceil.f64(double %x)
  %inward = call double @llvm.trunc.f64(double %x)
  %single = fptrunc double %x to float
  %single.down = call float @llvm.floor.f32(float %single)
  %wide = fpext float %single.down to double
  call i32 (ptr, ...) @printf(ptr @format, double %down, double %up, double %inward, double %wide)
  ret void
}

define i32 @main() {
  call void @show(double -0.5)
  call void @show(double 2.25)
  call void @show(double -3.0)
  call void @show(double 4503599627370495.5)
  call void @show(double 0xFFF0000000000000)
  ret i32 0
}
