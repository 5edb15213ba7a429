; Conditions that are fused with their consumers keep their meaning.

@bytes = internal global [8 x i8] c"\01\02\04\08\10\20\40\80"

; Only the byte that holds the mask is read.
define i64 @bit_in_memory(ptr %p) noinline {
  %word = load i64, ptr %p, align 1
  %bit = and i64 %word, 17592186044416
  %other = icmp ne i64 %bit, 0
  %again = load volatile i8, ptr %p
  %word.2 = load i64, ptr %p, align 1
  %bit.2 = and i64 %word.2, 35184372088832
  %set = icmp ne i64 %bit.2, 0
  %high = select i1 %other, i64 10, i64 20
  %low = zext i1 %set to i64
  %both = add i64 %high, %low
  ret i64 %both
}

; The difference is negative, but the subtraction's own flags say "greater".
define i64 @sign_after_wrap(i32 %a, i32 %b) noinline {
entry:
  %difference = sub i32 %a, %b
  %positive = icmp sgt i32 %difference, 0
  br i1 %positive, label %yes, label %no
yes:
  %extended = zext i32 %difference to i64
  ret i64 %extended
no:
  ret i64 -1
}

; Equality of floats takes two flags, in a branch, a choice and a register alike.
define i64 @equal_floats(double %a, double %b, i64 %if.equal) noinline {
entry:
  %equal = fcmp oeq double %a, %b
  %chosen = select i1 %equal, i64 %if.equal, i64 200
  %bit = zext i1 %equal to i64
  %sum = add i64 %chosen, %bit
  br i1 %equal, label %yes, label %no
yes:
  call void @expect(i64 %bit, i64 1)
  ret i64 %sum
no:
  %negated = sub i64 0, %sum
  ret i64 %negated
}

; With a NaN, the choice gives its second operand.
define i64 @lesser_float(double %a, double %b) noinline {
  %less = fcmp olt double %a, %b
  %lesser = select i1 %less, double %a, double %b
  %bits = bitcast double %lesser to i64
  ret i64 %bits
}

@failures = internal global i32 0

define internal void @expect(i64 %found, i64 %wanted) noinline {
  %differs = icmp ne i64 %found, %wanted
  %one = zext i1 %differs to i32
  %old = load i32, ptr @failures
  %new = add i32 %old, %one
  store i32 %new, ptr @failures
  ret void
}

define i32 @main() {
  %r0 = call i64 @bit_in_memory(ptr @bytes)
  call void @expect(i64 %r0, i64 21)
  %r1 = call i64 @sign_after_wrap(i32 2147483647, i32 -1)
  call void @expect(i64 %r1, i64 -1)
  %r2 = call i64 @sign_after_wrap(i32 5, i32 3)
  call void @expect(i64 %r2, i64 2)
  %r3 = call i64 @equal_floats(double 0.0, double -0.0, i64 100)
  call void @expect(i64 %r3, i64 101)
  %r4 = call i64 @equal_floats(double 1.0, double 2.0, i64 100)
  call void @expect(i64 %r4, i64 -200)
  %r5 = call i64 @equal_floats(double 0x7FF8000000000000, double 0x7FF8000000000000, i64 100)
  call void @expect(i64 %r5, i64 -200)
  %r6 = call i64 @lesser_float(double 0x7FF8000000000000, double 2.0)
  call void @expect(i64 %r6, i64 4611686018427387904)
  %r7 = call i64 @lesser_float(double 2.0, double 0x7FF8000000000000)
  call void @expect(i64 %r7, i64 9221120237041090560)
  %r8 = call i64 @lesser_float(double 2.0, double 3.0)
  call void @expect(i64 %r8, i64 4611686018427387904)
  %failures = load i32, ptr @failures
  ret i32 %failures
}
