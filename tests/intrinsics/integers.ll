; Integer intrinsics that expand to several operations. The exit status is the number of the first that is wrong.

define i1 @scmp.1(i32 %a, i32 %b) {
  %r = call i2 @llvm.scmp(i32 %a, i32 %b)
  %same = icmp eq i2 %r, -1
  ret i1 %same
}

define i1 @ucmp.2(i64 %a, i64 %b) {
  %r = call i32 @llvm.ucmp(i64 %a, i64 %b)
  %same = icmp eq i32 %r, 1
  ret i1 %same
}

define i1 @sshl.sat.3(i8 %a, i8 %b) {
  %r = call i8 @llvm.sshl.sat(i8 %a, i8 %b)
  %same = icmp eq i8 %r, -128
  ret i1 %same
}

define i1 @sshl.sat.4(i8 %a, i8 %b) {
  %r = call i8 @llvm.sshl.sat(i8 %a, i8 %b)
  %same = icmp eq i8 %r, 124
  ret i1 %same
}

define i1 @ushl.sat.5(i8 %a, i8 %b) {
  %r = call i8 @llvm.ushl.sat(i8 %a, i8 %b)
  %same = icmp eq i8 %r, 255
  ret i1 %same
}

define i1 @smul.fix.6(i8 %a, i8 %b) {
  %r = call i8 @llvm.smul.fix(i8 %a, i8 %b, i32 1)
  %same = icmp eq i8 %r, -5
  ret i1 %same
}

define i1 @umul.fix.sat.7(i8 %a, i8 %b) {
  %r = call i8 @llvm.umul.fix.sat(i8 %a, i8 %b, i32 2)
  %same = icmp eq i8 %r, 255
  ret i1 %same
}

define i1 @smul.fix.sat.8(i64 %a, i64 %b) {
  %r = call i64 @llvm.smul.fix.sat(i64 %a, i64 %b, i32 1)
  %same = icmp eq i64 %r, -9223372036854775808
  ret i1 %same
}

define i1 @sdiv.fix.9(i8 %a, i8 %b) {
  %r = call i8 @llvm.sdiv.fix(i8 %a, i8 %b, i32 1)
  %same = icmp eq i8 %r, -2
  ret i1 %same
}

define i1 @udiv.fix.10(i32 %a, i32 %b) {
  %r = call i32 @llvm.udiv.fix(i32 %a, i32 %b, i32 4)
  %same = icmp eq i32 %r, 24
  ret i1 %same
}

define i1 @sdiv.fix.sat.11(i8 %a, i8 %b) {
  %r = call i8 @llvm.sdiv.fix.sat(i8 %a, i8 %b, i32 0)
  %same = icmp eq i8 %r, 127
  ret i1 %same
}

define i1 @clmul.12(i8 %a, i8 %b) {
  %r = call i8 @llvm.clmul(i8 %a, i8 %b)
  %same = icmp eq i8 %r, 21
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
  %ok1 = call i1 @scmp.1(i32 -1, i32 1)
  call void @expect(i1 %ok1, i32 1)
  %ok2 = call i1 @ucmp.2(i64 -1, i64 1)
  call void @expect(i1 %ok2, i32 2)
  %ok3 = call i1 @sshl.sat.3(i8 -33, i8 2)
  call void @expect(i1 %ok3, i32 3)
  %ok4 = call i1 @sshl.sat.4(i8 31, i8 2)
  call void @expect(i1 %ok4, i32 4)
  %ok5 = call i1 @ushl.sat.5(i8 65, i8 2)
  call void @expect(i1 %ok5, i32 5)
  %ok6 = call i1 @smul.fix.6(i8 3, i8 -3)
  call void @expect(i1 %ok6, i32 6)
  %ok7 = call i1 @umul.fix.sat.7(i8 200, i8 16)
  call void @expect(i1 %ok7, i32 7)
  %ok8 = call i1 @smul.fix.sat.8(i64 -9223372036854775807, i64 8)
  call void @expect(i1 %ok8, i32 8)
  %ok9 = call i1 @sdiv.fix.9(i8 3, i8 -4)
  call void @expect(i1 %ok9, i32 9)
  %ok10 = call i1 @udiv.fix.10(i32 6, i32 4)
  call void @expect(i1 %ok10, i32 10)
  %ok11 = call i1 @sdiv.fix.sat.11(i8 -128, i8 -1)
  call void @expect(i1 %ok11, i32 11)
  %ok12 = call i1 @clmul.12(i8 7, i8 7)
  call void @expect(i1 %ok12, i32 12)
  ret i32 0
}
