; Only the active lanes are written, so the others may have addresses that would fault.
; OUTPUT: 1 3 15 4 20 0

@out = global [6 x i32] zeroinitializer
@format = constant [19 x i8] c"%d %d %d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define void @write(<4 x i32> %values, <4 x i1> %mask, <4 x ptr> %places) {
  call void @llvm.masked.store(<4 x i32> %values, ptr @out, <4 x i1> %mask)
  call void @llvm.masked.compressstore(<4 x i32> %values, ptr @out, <4 x i1> %mask)
  call void @llvm.masked.scatter(<4 x i32> splat (i32 10), <4 x ptr> %places, <4 x i1> %mask)
  call void @llvm.experimental.vector.histogram.add(<4 x ptr> %places, i32 5, <4 x i1> %mask)
  ret void
}

define i32 @main() {
  call void @write(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> <i1 1, i1 0, i1 1, i1 1>,
    <4 x ptr> <ptr getelementptr (i32, ptr @out, i64 4), ptr null,
               ptr getelementptr (i32, ptr @out, i64 4), ptr getelementptr (i32, ptr @out, i64 2)>)
  %all = load [6 x i32], ptr @out
  call i32 (ptr, ...) @printf(ptr @format, [6 x i32] %all)
  ret i32 0
}
