; Setting the rounding mode changes both units, and getting it gives it back.
; TARGETS: x86_64

@half = global double 2.5

define i64 @rounded(i32 %mode) noinline strictfp {
  call void @llvm.set.rounding(i32 %mode)
  %found = call i32 @llvm.get.rounding()
  %wide = zext i32 %found to i64
  %wanted = zext i32 %mode to i64
  call void @expect(i64 %wide, i64 %wanted, i32 1)
  %value = load volatile double, ptr @half
  %whole = call i64 asm sideeffect "cvtsd2si $1, $0", "=r,x"(double %value)
  ret i64 %whole
}

define i32 @main() {
  %toward_zero = call i64 @rounded(i32 0)
  call void @expect(i64 %toward_zero, i64 2, i32 2)
  %upward = call i64 @rounded(i32 2)
  call void @expect(i64 %upward, i64 3, i32 3)
  %downward = call i64 @rounded(i32 3)
  call void @expect(i64 %downward, i64 2, i32 4)
  %nearest = call i64 @rounded(i32 1)
  call void @expect(i64 %nearest, i64 2, i32 5)
  ret i32 0
}

declare void @exit(i32)

define void @expect(i64 %found, i64 %wanted, i32 %check) noinline {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %check)
  unreachable
}
