; An `i128` wants an even register, but this convention has an odd number and all are taken.
; TARGETS: aarch64 x86_64

define preserve_nonecc i128 @last(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i128 %wide) noinline {
  ret i128 %wide
}

define i32 @main() {
  %wide = call preserve_nonecc i128 @last(i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15, i64 16, i64 17, i64 18, i64 19, i64 20, i64 21, i64 22, i128 u0x50000000000000007)
  %wrong = icmp ne i128 %wide, u0x50000000000000007
  %status = zext i1 %wrong to i32
  ret i32 %status
}
