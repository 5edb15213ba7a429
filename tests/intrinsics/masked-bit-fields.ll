; Lanes that are not whole bytes share bytes in a vector, but have their own when compressed or gathered.
@mask = global i4 6
@fields = global i32 -1
@bytes = global i32 0

define i32 @main() {
  %bits = load volatile i4, ptr @mask
  %mask = bitcast i4 %bits to <4 x i1>
  call void @llvm.masked.store(<4 x i5> <i5 1, i5 2, i5 3, i5 4>, ptr @fields, <4 x i1> %mask)
  %fields = load volatile i32, ptr @fields
  %a = icmp ne i32 %fields, u0xFFFF8C5F

  %v = call <4 x i5> @llvm.masked.load(ptr @fields, <4 x i1> %mask, <4 x i5> splat (i5 9))
  call void @llvm.masked.compressstore(<4 x i5> %v, ptr @bytes, <4 x i1> splat (i1 true))
  %places = getelementptr i8, ptr @bytes, <4 x i32> <i32 0, i32 2, i32 3, i32 0>
  %g = call <4 x i5> @llvm.masked.gather(<4 x ptr> %places, <4 x i1> %mask, <4 x i5> splat (i5 7))
  %e = call <4 x i5> @llvm.masked.expandload(ptr @bytes, <4 x i1> %mask, <4 x i5> zeroinitializer)
  %both = call <8 x i5> @llvm.vector.interleave2(<4 x i5> %g, <4 x i5> %e)
  %wrong = icmp ne <8 x i5> %both, <i5 7, i5 0, i5 3, i5 9, i5 9, i5 2, i5 7, i5 0>
  %b = call i1 @llvm.vector.reduce.or(<8 x i1> %wrong)
  %bad = or i1 %a, %b
  %status = zext i1 %bad to i32
  ret i32 %status
}
