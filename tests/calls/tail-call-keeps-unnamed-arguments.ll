; A list points into the frame of the function that started it, so a `tail` call that is given the
; list must leave that frame standing.
; OUTPUT: 42

@list = global [32 x i8] zeroinitializer, align 8
@format = private constant [5 x i8] c"%ld\0A\00"

declare i32 @printf(ptr, ...)
declare void @llvm.va_start.p0(ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define i64 @take() noinline {
  %junk = alloca [512 x i8]
  call void @llvm.memset.p0.i64(ptr %junk, i8 -1, i64 512, i1 true)
  %argument = va_arg ptr @list, i64
  ret i64 %argument
}

define i64 @start(i64 %named, ...) noinline {
  call void @llvm.va_start.p0(ptr @list)
  %result = tail call i64 @take()
  ret i64 %result
}

define i32 @main() {
  %result = call i64 (i64, ...) @start(i64 0, i64 42)
  call i32 (ptr, ...) @printf(ptr @format, i64 %result)
  ret i32 0
}
