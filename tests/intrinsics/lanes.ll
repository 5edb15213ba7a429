; Intrinsics that move, combine or mask the lanes of vectors. The exit status is the number of the first that is wrong.

@numbers = global [4 x i32] [i32 10, i32 11, i32 12, i32 13]

define i1 @vector.reverse.1(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.vector.reverse(<4 x i32> %a)
  %same = icmp eq <4 x i32> %r, <i32 4, i32 3, i32 2, i32 1>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vector.splice.left.2(<4 x i32> %a, <4 x i32> %b) {
  %r = call <4 x i32> @llvm.vector.splice.left(<4 x i32> %a, <4 x i32> %b, i32 1)
  %same = icmp eq <4 x i32> %r, <i32 2, i32 3, i32 4, i32 5>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vector.splice.right.3(<4 x i32> %a, <4 x i32> %b) {
  %r = call <4 x i32> @llvm.vector.splice.right(<4 x i32> %a, <4 x i32> %b, i32 1)
  %same = icmp eq <4 x i32> %r, <i32 4, i32 5, i32 6, i32 7>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vector.insert.4(<4 x i32> %a, <2 x i32> %b) {
  %r = call <4 x i32> @llvm.vector.insert(<4 x i32> %a, <2 x i32> %b, i64 2)
  %same = icmp eq <4 x i32> %r, <i32 1, i32 2, i32 8, i32 9>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vector.extract.5(<4 x i32> %a) {
  %r = call <2 x i32> @llvm.vector.extract(<4 x i32> %a, i64 2)
  %same = icmp eq <2 x i32> %r, <i32 3, i32 4>
  %all = call i1 @llvm.vector.reduce.and(<2 x i1> %same)
  ret i1 %all
}

define i1 @vector.interleave3.6(<2 x i32> %a, <2 x i32> %b, <2 x i32> %c) {
  %r = call <6 x i32> @llvm.vector.interleave3(<2 x i32> %a, <2 x i32> %b, <2 x i32> %c)
  %same = icmp eq <6 x i32> %r, <i32 1, i32 3, i32 5, i32 2, i32 4, i32 6>
  %all = call i1 @llvm.vector.reduce.and(<6 x i1> %same)
  ret i1 %all
}

define i1 @vector.deinterleave2.7(<4 x i32> %a) {
  %r = call { <2 x i32>, <2 x i32> } @llvm.vector.deinterleave2(<4 x i32> %a)
  %m = extractvalue { <2 x i32>, <2 x i32> } %r, 1
  %same = icmp eq <2 x i32> %m, <i32 2, i32 4>
  %all = call i1 @llvm.vector.reduce.and(<2 x i1> %same)
  ret i1 %all
}

define i1 @stepvector.8() {
  %r = call <4 x i32> @llvm.stepvector()
  %same = icmp eq <4 x i32> %r, <i32 0, i32 1, i32 2, i32 3>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @get.active.lane.mask.9(i64 %a, i64 %b) {
  %r = call <4 x i1> @llvm.get.active.lane.mask(i64 %a, i64 %b)
  %same = icmp eq <4 x i1> %r, <i1 1, i1 1, i1 1, i1 0>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @cttz.elts.10(<4 x i1> %a) {
  %r = call i64 @llvm.experimental.cttz.elts(<4 x i1> %a, i1 false)
  %same = icmp eq i64 %r, 2
  ret i1 %same
}

define i1 @cttz.elts.11(<4 x i1> %a) {
  %r = call i32 @llvm.experimental.cttz.elts(<4 x i1> %a, i1 false)
  %same = icmp eq i32 %r, 4
  ret i1 %same
}

define i1 @vector.extract.last.active.12(<4 x i32> %a, <4 x i1> %b, i32 %c) {
  %r = call i32 @llvm.experimental.vector.extract.last.active(<4 x i32> %a, <4 x i1> %b, i32 %c)
  %same = icmp eq i32 %r, 3
  ret i1 %same
}

define i1 @vector.match.13(<4 x i32> %a, <2 x i32> %b, <4 x i1> %c) {
  %r = call <4 x i1> @llvm.experimental.vector.match(<4 x i32> %a, <2 x i32> %b, <4 x i1> %c)
  %same = icmp eq <4 x i1> %r, <i1 0, i1 1, i1 0, i1 0>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vector.compress.14(<4 x i32> %a, <4 x i1> %b, <4 x i32> %c) {
  %r = call <4 x i32> @llvm.experimental.vector.compress(<4 x i32> %a, <4 x i1> %b, <4 x i32> %c)
  %same = icmp eq <4 x i32> %r, <i32 2, i32 4, i32 7, i32 8>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vector.reduce.fadd.15(float %a, <4 x float> %b) {
  %r = call float @llvm.vector.reduce.fadd(float %a, <4 x float> %b)
  %same = fcmp oeq float %r, 0.0
  ret i1 %same
}

define i1 @vp.reduce.mul.16(i32 %a, <4 x i32> %b, <4 x i1> %c, i32 %d) {
  %r = call i32 @llvm.vp.reduce.mul(i32 %a, <4 x i32> %b, <4 x i1> %c, i32 %d)
  %same = icmp eq i32 %r, 15
  ret i1 %same
}

define i1 @vp.merge.17(<4 x i1> %a, <4 x i32> %b, <4 x i32> %c, i32 %d) {
  %r = call <4 x i32> @llvm.vp.merge(<4 x i1> %a, <4 x i32> %b, <4 x i32> %c, i32 %d)
  %same = icmp eq <4 x i32> %r, <i32 1, i32 6, i32 3, i32 8>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vp.sdiv.18(<4 x i32> %a, <4 x i32> %b, <4 x i1> %c, i32 %d) {
  %r = call <4 x i32> @llvm.vp.sdiv(<4 x i32> %a, <4 x i32> %b, <4 x i1> %c, i32 %d)
  %same = icmp eq <4 x i32> %r, <i32 5, i32 3, i32 2, i32 2>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vp.reverse.19(<4 x i32> %a, <4 x i1> %b, i32 %c) {
  %r = call <4 x i32> @llvm.experimental.vp.reverse(<4 x i32> %a, <4 x i1> %b, i32 %c)
  %same = icmp eq <4 x i32> %r, <i32 4, i32 3, i32 2, i32 1>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @vp.splice.20(<4 x i32> %a, <4 x i32> %b, <4 x i1> %c, i32 %d, i32 %e) {
  %r = call <4 x i32> @llvm.experimental.vp.splice(<4 x i32> %a, <4 x i32> %b, i32 -1, <4 x i1> %c, i32 %d, i32 %e)
  %same = icmp eq <4 x i32> %r, <i32 3, i32 5, i32 6, i32 7>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @masked.load.21(ptr %a, <4 x i1> %b, <4 x i32> %c) {
  %r = call <4 x i32> @llvm.masked.load(ptr %a, <4 x i1> %b, <4 x i32> %c)
  %same = icmp eq <4 x i32> %r, <i32 10, i32 6, i32 7, i32 13>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @masked.expandload.22(ptr %a, <4 x i1> %b, <4 x i32> %c) {
  %r = call <4 x i32> @llvm.masked.expandload(ptr %a, <4 x i1> %b, <4 x i32> %c)
  %same = icmp eq <4 x i32> %r, <i32 5, i32 10, i32 7, i32 11>
  %all = call i1 @llvm.vector.reduce.and(<4 x i1> %same)
  ret i1 %all
}

define i1 @masked.gather.23(<2 x ptr> %a, <2 x i1> %b, <2 x i32> %c) {
  %r = call <2 x i32> @llvm.masked.gather(<2 x ptr> %a, <2 x i1> %b, <2 x i32> %c)
  %same = icmp eq <2 x i32> %r, <i32 1, i32 10>
  %all = call i1 @llvm.vector.reduce.and(<2 x i1> %same)
  ret i1 %all
}

define i1 @vp.strided.load.24(ptr %a, i64 %b, <2 x i1> %c, i32 %d) {
  %r = call <2 x i32> @llvm.experimental.vp.strided.load(ptr %a, i64 %b, <2 x i1> %c, i32 %d)
  %same = icmp eq <2 x i32> %r, <i32 10, i32 12>
  %all = call i1 @llvm.vector.reduce.and(<2 x i1> %same)
  ret i1 %all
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
  %ok1 = call i1 @vector.reverse.1(<4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  call void @expect(i1 %ok1, i32 1)
  %ok2 = call i1 @vector.splice.left.2(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  call void @expect(i1 %ok2, i32 2)
  %ok3 = call i1 @vector.splice.right.3(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  call void @expect(i1 %ok3, i32 3)
  %ok4 = call i1 @vector.insert.4(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <2 x i32> <i32 8, i32 9>)
  call void @expect(i1 %ok4, i32 4)
  %ok5 = call i1 @vector.extract.5(<4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  call void @expect(i1 %ok5, i32 5)
  %ok6 = call i1 @vector.interleave3.6(<2 x i32> <i32 1, i32 2>, <2 x i32> <i32 3, i32 4>, <2 x i32> <i32 5, i32 6>)
  call void @expect(i1 %ok6, i32 6)
  %ok7 = call i1 @vector.deinterleave2.7(<4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  call void @expect(i1 %ok7, i32 7)
  %ok8 = call i1 @stepvector.8()
  call void @expect(i1 %ok8, i32 8)
  %ok9 = call i1 @get.active.lane.mask.9(i64 6, i64 9)
  call void @expect(i1 %ok9, i32 9)
  %ok10 = call i1 @cttz.elts.10(<4 x i1> <i1 0, i1 0, i1 1, i1 1>)
  call void @expect(i1 %ok10, i32 10)
  %ok11 = call i1 @cttz.elts.11(<4 x i1> <i1 0, i1 0, i1 0, i1 0>)
  call void @expect(i1 %ok11, i32 11)
  %ok12 = call i1 @vector.extract.last.active.12(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> <i1 1, i1 0, i1 1, i1 0>, i32 9)
  call void @expect(i1 %ok12, i32 12)
  %ok13 = call i1 @vector.match.13(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <2 x i32> <i32 4, i32 2>, <4 x i1> <i1 1, i1 1, i1 1, i1 0>)
  call void @expect(i1 %ok13, i32 13)
  %ok14 = call i1 @vector.compress.14(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> <i1 0, i1 1, i1 0, i1 1>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  call void @expect(i1 %ok14, i32 14)
  %ok15 = call i1 @vector.reduce.fadd.15(float 1.0, <4 x float> <float 16777216.0, float 1.0, float 1.0, float -16777216.0>)
  call void @expect(i1 %ok15, i32 15)
  %ok16 = call i1 @vp.reduce.mul.16(i32 5, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 3)
  call void @expect(i1 %ok16, i32 16)
  %ok17 = call i1 @vp.merge.17(<4 x i1> <i1 1, i1 0, i1 1, i1 1>, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>, i32 3)
  call void @expect(i1 %ok17, i32 17)
  %ok18 = call i1 @vp.sdiv.18(<4 x i32> <i32 5, i32 6, i32 7, i32 8>, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> <i1 1, i1 1, i1 1, i1 1>, i32 4)
  call void @expect(i1 %ok18, i32 18)
  %ok19 = call i1 @vp.reverse.19(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> <i1 1, i1 1, i1 1, i1 1>, i32 4)
  call void @expect(i1 %ok19, i32 19)
  %ok20 = call i1 @vp.splice.20(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>, <4 x i1> <i1 1, i1 1, i1 1, i1 1>, i32 3, i32 4)
  call void @expect(i1 %ok20, i32 20)
  %ok21 = call i1 @masked.load.21(ptr @numbers, <4 x i1> <i1 1, i1 0, i1 0, i1 1>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  call void @expect(i1 %ok21, i32 21)
  %ok22 = call i1 @masked.expandload.22(ptr @numbers, <4 x i1> <i1 0, i1 1, i1 0, i1 1>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  call void @expect(i1 %ok22, i32 22)
  %ok23 = call i1 @masked.gather.23(<2 x ptr> <ptr null, ptr @numbers>, <2 x i1> <i1 0, i1 1>, <2 x i32> <i32 1, i32 2>)
  call void @expect(i1 %ok23, i32 23)
  %ok24 = call i1 @vp.strided.load.24(ptr @numbers, i64 8, <2 x i1> <i1 1, i1 1>, i32 2)
  call void @expect(i1 %ok24, i32 24)
  ret i32 0
}
