; TARGETS: riscv64
; FLAGS: -mattr=+reserve-x20
; OUTPUT: 0 77

@format = constant [9 x i8] c"%ld %ld\0A\00"

define void @keep(i64 %value) noinline {
  call void @llvm.write_register.i64(metadata !{!"s4"}, i64 %value)
  ret void
}

define i32 @main() {
  %thread = call ptr @llvm.thread.pointer()
  %expected = ptrtoint ptr %thread to i64
  %by_name = call i64 @llvm.read_register.i64(metadata !{!"tp"})
  %difference = sub i64 %by_name, %expected

  %callers = call i64 @llvm.read_register.i64(metadata !{!"x20"})
  call void @keep(i64 77)
  %kept = call i64 @llvm.read_register.i64(metadata !{!"x20"})
  call void @keep(i64 %callers)
  call i32 (ptr, ...) @printf(ptr @format, i64 %difference, i64 %kept)
  ret i32 0
}

declare i32 @printf(ptr, ...)
