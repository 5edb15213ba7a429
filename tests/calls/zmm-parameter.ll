; ERROR: passing a vector in a `zmm` register

define i32 @first(<16 x i32> %x) "target-features"="+avx512f" {
  %r = extractelement <16 x i32> %x, i32 0
  ret i32 %r
}
