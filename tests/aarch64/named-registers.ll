; TARGETS: aarch64
; FLAGS: -mattr=+reserve-x20
; OUTPUT: 1 1 77 77 1

@format = constant [17 x i8] c"%d %d %ld %d %d\0A\00"

define void @keep(i64 %value) noinline {
  call void @llvm.write_register.i64(metadata !{!"x20"}, i64 %value)
  ret void
}

define i32 @main() {
  %local = alloca i64
  %thread = call ptr @llvm.thread.pointer()
  %expected = ptrtoint ptr %thread to i64
  %by_name = call i64 @llvm.read_volatile_register.i64(metadata !{!"TPIDR_EL0"})
  %by_number = call i64 @llvm.read_volatile_register.i64(metadata !{!"1:3:13:0:2"})
  %a = icmp eq i64 %by_name, %expected
  %b = icmp eq i64 %by_number, %expected

  %callers = call i64 @llvm.read_register.i64(metadata !{!"x20"})
  call void @keep(i64 77)
  %whole = call i64 @llvm.read_register.i64(metadata !{!"x20"})
  %half = call i32 @llvm.read_register.i32(metadata !{!"w20"})
  call void @keep(i64 %callers)

  %stack = call i64 @llvm.read_register.i64(metadata !{!"sp"})
  %address = ptrtoint ptr %local to i64
  %c = icmp ule i64 %stack, %address

  %a32 = zext i1 %a to i32
  %b32 = zext i1 %b to i32
  %c32 = zext i1 %c to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a32, i32 %b32, i64 %whole, i32 %half, i32 %c32)
  ret i32 0
}

declare i32 @printf(ptr, ...)
