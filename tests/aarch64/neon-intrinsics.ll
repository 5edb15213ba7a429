; One intrinsic of each shape that has a template of its own.
; TARGETS: aarch64
; OUTPUT: interleaved 1 4 22
; OUTPUT: lane stored 5 6
; OUTPUT: narrowed 255 0 3
; OUTPUT: inserted f3
; OUTPUT: looked up 17 0 2
; OUTPUT: across -3 36 4294967296
; OUTPUT: by lane 8192
; OUTPUT: rounded 3 0.75
; OUTPUT: shifted 255 0 12
; OUTPUT: exponent 0.5, to odd 3f800001

@bytes = constant [32 x i8] c"\00\01\02\03\04\05\06\07\08\09\0A\0B\0C\0D\0E\0F\10\11\12\13\14\15\16\17\18\19\1A\1B\1C\1D\1E\1F"
@interleaved = private constant [22 x i8] c"interleaved %d %d %d\0A\00"
@stored = private constant [19 x i8] c"lane stored %d %d\0A\00"
@narrowed = private constant [19 x i8] c"narrowed %d %d %d\0A\00"
@inserted = private constant [13 x i8] c"inserted %x\0A\00"
@looked = private constant [20 x i8] c"looked up %d %d %d\0A\00"
@across = private constant [18 x i8] c"across %d %d %ld\0A\00"
@lane = private constant [12 x i8] c"by lane %d\0A\00"
@rounded = private constant [16 x i8] c"rounded %ld %g\0A\00"
@shifted = private constant [18 x i8] c"shifted %d %d %d\0A\00"
@exponent = private constant [24 x i8] c"exponent %g, to odd %x\0A\00"

declare i32 @printf(ptr, ...)
declare { <8 x i8>, <8 x i8>, <8 x i8> } @llvm.aarch64.neon.ld3.v8i8.p0(ptr)
declare { <16 x i8>, <16 x i8> } @llvm.aarch64.neon.ld1x2.v16i8.p0(ptr)
declare void @llvm.aarch64.neon.st2lane.v8i8.p0(<8 x i8>, <8 x i8>, i64, ptr)
declare <8 x i8> @llvm.aarch64.neon.sqrshrun.v8i8(<8 x i16>, i32)
declare <8 x i8> @llvm.aarch64.neon.vsli.v8i8(<8 x i8>, <8 x i8>, i32)
declare <8 x i8> @llvm.aarch64.neon.tbl2.v8i8(<16 x i8>, <16 x i8>, <8 x i8>)
declare i32 @llvm.aarch64.neon.sminv.i32.v4i16(<4 x i16>)
declare i32 @llvm.aarch64.neon.uaddlv.i32.v8i8(<8 x i8>)
declare <1 x i64> @llvm.aarch64.neon.uaddlp.v1i64.v2i32(<2 x i32>)
declare <4 x i16> @llvm.aarch64.neon.sqdmulh.lane.v4i16.v4i16(<4 x i16>, <4 x i16>, i32)
declare i64 @llvm.aarch64.neon.fcvtas.i64.f32(float)
declare <2 x double> @llvm.aarch64.neon.vcvtfxs2fp.v2f64.v2i64(<2 x i64>, i32)
declare <8 x i8> @llvm.aarch64.neon.sqshlu.v8i8(<8 x i8>, <8 x i8>)
declare double @llvm.aarch64.neon.frecpx.f64(double)
declare float @llvm.aarch64.sisd.fcvtxn(double)

define void @show(ptr %format, <8 x i8> %bytes, i32 %x, i32 %y, i32 %z) {
  %all = zext <8 x i8> %bytes to <8 x i32>
  %a = extractelement <8 x i32> %all, i32 %x
  %b = extractelement <8 x i32> %all, i32 %y
  %c = extractelement <8 x i32> %all, i32 %z
  call i32 (ptr, ...) @printf(ptr %format, i32 %a, i32 %b, i32 %c)
  ret void
}

define i32 @main() {
  %three = call { <8 x i8>, <8 x i8>, <8 x i8> } @llvm.aarch64.neon.ld3.v8i8.p0(ptr @bytes)
  %second = extractvalue { <8 x i8>, <8 x i8>, <8 x i8> } %three, 1
  call void @show(ptr @interleaved, <8 x i8> %second, i32 0, i32 1, i32 7)

  %place = alloca <8 x i8>
  store <8 x i8> zeroinitializer, ptr %place
  %third = extractvalue { <8 x i8>, <8 x i8>, <8 x i8> } %three, 2
  %sixes = add <8 x i8> %second, splat (i8 2)
  call void @llvm.aarch64.neon.st2lane.v8i8.p0(<8 x i8> %third, <8 x i8> %sixes, i64 1, ptr %place)
  %pair = load <8 x i8>, ptr %place
  call void @show(ptr @stored, <8 x i8> %pair, i32 0, i32 1, i32 2)

  %narrow = call <8 x i8> @llvm.aarch64.neon.sqrshrun.v8i8(<8 x i16> <i16 2000, i16 -5, i16 10, i16 0, i16 0, i16 0, i16 0, i16 0>, i32 2)
  call void @show(ptr @narrowed, <8 x i8> %narrow, i32 0, i32 1, i32 2)

  %mixed = call <8 x i8> @llvm.aarch64.neon.vsli.v8i8(<8 x i8> splat (i8 19), <8 x i8> splat (i8 15), i32 4)
  call void @show(ptr @inserted, <8 x i8> %mixed, i32 0, i32 0, i32 0)

  %table = call { <16 x i8>, <16 x i8> } @llvm.aarch64.neon.ld1x2.v16i8.p0(ptr @bytes)
  %low = extractvalue { <16 x i8>, <16 x i8> } %table, 0
  %high = extractvalue { <16 x i8>, <16 x i8> } %table, 1
  %found = call <8 x i8> @llvm.aarch64.neon.tbl2.v8i8(<16 x i8> %high, <16 x i8> %low, <8 x i8> <i8 1, i8 32, i8 18, i8 0, i8 0, i8 0, i8 0, i8 0>)
  call void @show(ptr @looked, <8 x i8> %found, i32 0, i32 1, i32 2)

  %least = call i32 @llvm.aarch64.neon.sminv.i32.v4i16(<4 x i16> <i16 4, i16 -3, i16 9, i16 0>)
  %total = call i32 @llvm.aarch64.neon.uaddlv.i32.v8i8(<8 x i8> <i8 1, i8 2, i8 3, i8 4, i8 5, i8 6, i8 7, i8 8>)
  %long = call <1 x i64> @llvm.aarch64.neon.uaddlp.v1i64.v2i32(<2 x i32> <i32 -1, i32 1>)
  %sum = extractelement <1 x i64> %long, i32 0
  call i32 (ptr, ...) @printf(ptr @across, i32 %least, i32 %total, i64 %sum)

  %products = call <4 x i16> @llvm.aarch64.neon.sqdmulh.lane.v4i16.v4i16(<4 x i16> splat (i16 16384), <4 x i16> <i16 0, i16 0, i16 16384, i16 0>, i32 2)
  %product = extractelement <4 x i16> %products, i32 0
  %word = sext i16 %product to i32
  call i32 (ptr, ...) @printf(ptr @lane, i32 %word)

  %away = call i64 @llvm.aarch64.neon.fcvtas.i64.f32(float 2.5)
  %quarters = call <2 x double> @llvm.aarch64.neon.vcvtfxs2fp.v2f64.v2i64(<2 x i64> splat (i64 3), i32 2)
  %real = extractelement <2 x double> %quarters, i32 1
  call i32 (ptr, ...) @printf(ptr @rounded, i64 %away, double %real)

  %raised = call <8 x i8> @llvm.aarch64.neon.sqshlu.v8i8(<8 x i8> <i8 100, i8 -1, i8 3, i8 0, i8 0, i8 0, i8 0, i8 0>, <8 x i8> splat (i8 2))
  call void @show(ptr @shifted, <8 x i8> %raised, i32 0, i32 1, i32 2)

  %scale = call double @llvm.aarch64.neon.frecpx.f64(double 5.0)
  %odd = call float @llvm.aarch64.sisd.fcvtxn(double 0x3FF0000000000001)
  %bits = bitcast float %odd to i32
  call i32 (ptr, ...) @printf(ptr @exponent, double %scale, i32 %bits)
  ret i32 0
}
