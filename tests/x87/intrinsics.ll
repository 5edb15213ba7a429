; Intrinsics on the 80-bit format. The exit status is the number of the first that is wrong.
; TARGETS: x86_64

define i1 @is.fpclass.5(x86_fp80 %a) {
  %r = call i1 @llvm.is.fpclass(x86_fp80 %a, i32 4)
  %same = icmp eq i1 %r, true
  ret i1 %same
}

define i1 @is.fpclass.6(x86_fp80 %a) {
  %r = call i1 @llvm.is.fpclass(x86_fp80 %a, i32 128)
  %same = icmp eq i1 %r, true
  ret i1 %same
}

define i1 @powi.11(x86_fp80 %a) {
  %r = call x86_fp80 @llvm.powi(x86_fp80 %a, i32 0)
  %same = fcmp oeq x86_fp80 %r, 0xK3FFF8000000000000000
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
  %ok5 = call i1 @is.fpclass.5(x86_fp80 0xKFFFF8000000000000000)
  call void @expect(i1 %ok5, i32 5)
  %ok6 = call i1 @is.fpclass.6(x86_fp80 0xK00000000000000000001)
  call void @expect(i1 %ok6, i32 6)
  %ok11 = call i1 @powi.11(x86_fp80 0xK40008000000000000000)
  call void @expect(i1 %ok11, i32 11)
  ret i32 0
}
