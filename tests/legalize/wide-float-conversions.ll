; Conversions of integers beyond 128 bits round once, counting even their lowest bit.
target triple = "x86_64-unknown-linux-gnu"

declare void @abort()

define internal void @expect(i64 %got, i64 %wanted) noinline {
  %same = icmp eq i64 %got, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @abort()
  unreachable
right:
  ret void
}

define i64 @to_double(i256 %x) noinline {
  %f = sitofp i256 %x to double
  %r = bitcast double %f to i64
  ret i64 %r
}

define i64 @to_bfloat(i256 %x) noinline {
  %f = uitofp i256 %x to bfloat
  %bits = bitcast bfloat %f to i16
  %r = zext i16 %bits to i64
  ret i64 %r
}

define i64 @word_of(double %f, i256 %position) noinline {
  %x = fptosi double %f to i256
  %lowered = lshr i256 %x, %position
  %r = trunc i256 %lowered to i64
  ret i64 %r
}

define i32 @main() {
  ; 2^200 + 2^147 lies halfway between two doubles.
  %halfway = shl i256 9007199254740993, 147
  %even = call i64 @to_double(i256 %halfway)
  call void @expect(i64 %even, i64 u0x4C70000000000000)
  %beyond = xor i256 %halfway, -1
  %away = call i64 @to_double(i256 %beyond)
  call void @expect(i64 %away, i64 u0xCC70000000000001)

  ; 2^100 + 2^92 lies halfway between two bfloats.
  %tie = shl i256 257, 92
  %above = or i256 %tie, 1
  %rounded = call i64 @to_bfloat(i256 %above)
  call void @expect(i64 %rounded, i64 u0x7181)
  %infinite = call i64 @to_bfloat(i256 -1)
  call void @expect(i64 %infinite, i64 u0x7F80)

  %large = call i64 @word_of(double 0x4C78000000000000, i256 192)
  call void @expect(i64 %large, i64 384)
  %small = call i64 @word_of(double -5.75, i256 0)
  call void @expect(i64 %small, i64 -5)
  %fraction = call i64 @word_of(double -1.0e-300, i256 192)
  call void @expect(i64 %fraction, i64 0)
  ret i32 0
}
