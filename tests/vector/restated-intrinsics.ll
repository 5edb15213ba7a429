; Intrinsics of AVX-512 and VNNI give, on a processor with AVX2 alone, what the C file computes.
; TARGETS: x86_64
; FLAGS: -mcpu=x86-64-v3 -mattr=+vpclmulqdq
; NEEDS: avx2 fma bmi2 vpclmulqdq

define void @parity(ptr %out, ptr %in) {
  %a = load <16 x i32>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <16 x i32>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <16 x i32>, ptr %at.c, align 1
  %r = call <16 x i32> @llvm.x86.avx512.pternlog.d.512(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c, i32 150)
  store <16 x i32> %r, ptr %out, align 1
  ret void
}

define void @choose(ptr %out, ptr %in) {
  %a = load <4 x i64>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <4 x i64>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <4 x i64>, ptr %at.c, align 1
  %r = call <4 x i64> @llvm.x86.avx512.pternlog.q.256(<4 x i64> %a, <4 x i64> %b, <4 x i64> %c, i32 202)
  store <4 x i64> %r, ptr %out, align 1
  ret void
}

define void @lopsided(ptr %out, ptr %in) {
  %a = load <4 x i32>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <4 x i32>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <4 x i32>, ptr %at.c, align 1
  %r = call <4 x i32> @llvm.x86.avx512.pternlog.d.128(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c, i32 45)
  store <4 x i32> %r, ptr %out, align 1
  ret void
}

define void @bytes(ptr %out, ptr %in) {
  %a = load <16 x i32>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <64 x i8>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <64 x i8>, ptr %at.c, align 1
  %r = call <16 x i32> @llvm.x86.avx512.vpdpbusd.512(<16 x i32> %a, <64 x i8> %b, <64 x i8> %c)
  store <16 x i32> %r, ptr %out, align 1
  ret void
}

define void @bytes_saturated(ptr %out, ptr %in) {
  %a = load <4 x i32>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <4 x i32>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <4 x i32>, ptr %at.c, align 1
  %r = call <4 x i32> @llvm.x86.avx512.vpdpbusds.128(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c)
  store <4 x i32> %r, ptr %out, align 1
  ret void
}

define void @words(ptr %out, ptr %in) {
  %a = load <8 x i32>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <16 x i16>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <16 x i16>, ptr %at.c, align 1
  %r = call <8 x i32> @llvm.x86.avx512.vpdpwssd.256(<8 x i32> %a, <16 x i16> %b, <16 x i16> %c)
  store <8 x i32> %r, ptr %out, align 1
  ret void
}

define void @words_saturated(ptr %out, ptr %in) {
  %a = load <16 x i32>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <32 x i16>, ptr %at.b, align 1
  %at.c = getelementptr i8, ptr %in, i64 128
  %c = load <32 x i16>, ptr %at.c, align 1
  %r = call <16 x i32> @llvm.x86.avx512.vpdpwssds.512(<16 x i32> %a, <32 x i16> %b, <32 x i16> %c)
  store <16 x i32> %r, ptr %out, align 1
  ret void
}

define void @shifted(ptr %out, ptr %in) {
  %a = load <16 x i32>, ptr %in, align 1
  %r = call <16 x i32> @llvm.x86.avx512.psrai.d.512(<16 x i32> %a, i32 5)
  store <16 x i32> %r, ptr %out, align 1
  ret void
}

define void @carryless(ptr %out, ptr %in) {
  %a = load <8 x i64>, ptr %in, align 1
  %at.b = getelementptr i8, ptr %in, i64 64
  %b = load <8 x i64>, ptr %at.b, align 1
  %r = call <8 x i64> @llvm.x86.pclmulqdq.512(<8 x i64> %a, <8 x i64> %b, i8 1)
  store <8 x i64> %r, ptr %out, align 1
  ret void
}
