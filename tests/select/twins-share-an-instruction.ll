; Nodes that one instruction can make together give the right results in either order, and
; whether or not the first is used before the second.

define i64 @remainder_then_quotient(i64 %a, i64 %b) noinline {
  %remainder = srem i64 %a, %b
  %scaled = mul i64 %remainder, 1000
  %quotient = sdiv i64 %a, %b
  %both = add i64 %scaled, %quotient
  ret i64 %both
}

define i64 @both_halves(i64 %a, i64 %b) noinline {
  %wide.a = zext i64 %a to i128
  %wide.b = zext i64 %b to i128
  %product = mul i128 %wide.a, %wide.b
  %shifted = lshr i128 %product, 64
  %high = trunc i128 %shifted to i64
  %low = trunc i128 %product to i64
  %both = xor i64 %high, %low
  ret i64 %both
}

define i64 @sum_used_before_its_overflow(i64 %a, i64 %b) noinline {
entry:
  %pair = call { i64, i1 } @llvm.sadd.with.overflow.i64(i64 %a, i64 %b)
  %sum = extractvalue { i64, i1 } %pair, 0
  %flipped = xor i64 %sum, 5
  call void @expect(i64 %flipped, i64 %flipped)
  %wrapped = extractvalue { i64, i1 } %pair, 1
  br i1 %wrapped, label %yes, label %no
yes:
  ret i64 %flipped
no:
  ret i64 %sum
}

define i64 @difference_and_order(i64 %a, i64 %b) noinline {
  %difference = sub i64 %a, %b
  %less = icmp slt i64 %a, %b
  %result = select i1 %less, i64 7, i64 %difference
  ret i64 %result
}

; The carry runs through more links than stay in the flags.
define i64 @long_carry(i64 %a, i64 %b) noinline {
  %ones = sext i64 %a to i2048
  %half = lshr i2048 %ones, 1
  %step = zext i64 %b to i2048
  %sum = add i2048 %half, %step
  %shifted = lshr i2048 %sum, 1984
  %top = trunc i2048 %shifted to i64
  ret i64 %top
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
  %r0 = call i64 @remainder_then_quotient(i64 -47, i64 5)
  call void @expect(i64 %r0, i64 -2009)
  %r1 = call i64 @both_halves(i64 -81985529216486896, i64 -1070935975390360081)
  call void @expect(i64 %r1, i64 -3303900085724165439)
  %r2 = call i64 @sum_used_before_its_overflow(i64 3, i64 5)
  call void @expect(i64 %r2, i64 8)
  %r3 = call i64 @sum_used_before_its_overflow(i64 9223372036854775807, i64 1)
  call void @expect(i64 %r3, i64 -9223372036854775803)
  %r4 = call i64 @difference_and_order(i64 9, i64 -4)
  call void @expect(i64 %r4, i64 13)
  %r5 = call i64 @difference_and_order(i64 -9223372036854775808, i64 1)
  call void @expect(i64 %r5, i64 7)
  %r6 = call i64 @long_carry(i64 -1, i64 1)
  call void @expect(i64 %r6, i64 -9223372036854775808)
  %r7 = call i64 @long_carry(i64 -1, i64 0)
  call void @expect(i64 %r7, i64 9223372036854775807)
  %failures = load i32, ptr @failures
  ret i32 %failures
}
