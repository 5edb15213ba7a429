; FLAGS: -mcpu=x86-64-v4
; ERROR: llvm.x86.avx512.pavg.b.512

define <64 x i8> @average(<64 x i8> %a, <64 x i8> %b) {
  %mean = call <64 x i8> @llvm.x86.avx512.pavg.b.512(<64 x i8> %a, <64 x i8> %b)
  ret <64 x i8> %mean
}
