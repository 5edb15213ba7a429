; Intrinsics under the names, and with the arguments, that they had before LLVM 22.

@numbers = global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4

declare <4 x i32> @llvm.masked.load.v4i32.p0v4i32(<4 x i32>*, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0v4i32(<4 x i32>, <4 x i32>*, i32, <4 x i1>)
declare <2 x i32> @llvm.masked.gather.v2i32.v2p0i32(<2 x i32*>, i32, <2 x i1>, <2 x i32>)
declare void @llvm.masked.scatter.v2i32.v2p0i32(<2 x i32>, <2 x i32*>, i32, <2 x i1>)
declare <4 x i32> @llvm.experimental.vector.reverse.v4i32(<4 x i32>)
declare <4 x i32> @llvm.experimental.stepvector.v4i32()
declare i32 @llvm.flt.rounds()
declare void @llvm.lifetime.start.p0i8(i64, i8*)

define i32 @main() {
  %local = alloca i8
  call void @llvm.lifetime.start.p0i8(i64 1, i8* %local)
  %at = bitcast [4 x i32]* @numbers to <4 x i32>*
  %steps = call <4 x i32> @llvm.experimental.stepvector.v4i32()
  %some = call <4 x i32> @llvm.masked.load.v4i32.p0v4i32(<4 x i32>* %at, i32 4, <4 x i1> <i1 1, i1 0, i1 0, i1 1>, <4 x i32> %steps)
  %back = call <4 x i32> @llvm.experimental.vector.reverse.v4i32(<4 x i32> %some)
  call void @llvm.masked.store.v4i32.p0v4i32(<4 x i32> %back, <4 x i32>* %at, i32 4, <4 x i1> <i1 1, i1 0, i1 1, i1 0>)
  ; Now 4, 2, 1, 4.
  %ends = getelementptr [4 x i32], [4 x i32]* @numbers, i64 0, <2 x i64> <i64 2, i64 3>
  %two = call <2 x i32> @llvm.masked.gather.v2i32.v2p0i32(<2 x i32*> %ends, i32 4, <2 x i1> <i1 1, i1 0>, <2 x i32> <i32 8, i32 9>)
  call void @llvm.masked.scatter.v2i32.v2p0i32(<2 x i32> %two, <2 x i32*> %ends, i32 4, <2 x i1> <i1 0, i1 1>)
  %all = load <4 x i32>, <4 x i32>* %at, align 4
  %bytes = trunc <4 x i32> %all to <4 x i8>
  %packed = bitcast <4 x i8> %bytes to i32
  %to_nearest = call i32 @llvm.flt.rounds()
  %sum = add i32 %packed, %to_nearest
  %differs = icmp ne i32 %sum, u0x09010205
  %status = zext i1 %differs to i32
  ret i32 %status
}
