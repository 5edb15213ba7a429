; Whatever number `undef` stands for, its remainder by one is zero.

define i32 @remainder(i32 %divisor) noinline {
  %signed = srem i32 undef, %divisor
  %unsigned = urem i32 undef, %divisor
  %either = or i32 %signed, %unsigned
  ret i32 %either
}

define i32 @main() {
  %zero = call i32 @remainder(i32 1)
  ret i32 %zero
}
