; The C library's routines fold where the result is exact, and `errno` and `nobuiltin` allow it.
; FLAGS: --opt -print-after=jumps

@word = private constant [6 x i8] c"sedge\00"
declare i64 @strlen(ptr)
declare double @sqrt(double)
declare double @sin(double)

; CHECK: ; length after
; CHECK-NEXT: b0
; CHECK-NEXT: return 5
define i64 @length() {
  %v = call i64 @strlen(ptr @word)
  ret i64 %v
}

; CHECK: ; not_built_in after
; CHECK: call @strlen
define i64 @not_built_in() {
  %v = call i64 @strlen(ptr @word) nobuiltin
  ret i64 %v
}

; CHECK: ; exact after
; CHECK-NEXT: b0
; CHECK-NEXT: return 3
define double @exact() {
  %v = call double @sqrt(double 9.0)
  ret double %v
}

; CHECK: ; inexact after
; CHECK: call @sin
define double @inexact() {
  %v = call double @sin(double 1.0)
  ret double %v
}

; CHECK: ; sets_errno after
; CHECK: call @sqrt
define void @sets_errno() {
  %v = call double @sqrt(double -1.0)
  ret void
}
