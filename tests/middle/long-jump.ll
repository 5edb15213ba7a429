; After a long jump, locals and globals hold what was stored last before it.
; TARGETS: x86_64

@buffer = global [5 x ptr] zeroinitializer
@steps = internal global i32 0

define internal void @leave_at_three(i32 %count) noinline {
  %done = icmp eq i32 %count, 3
  br i1 %done, label %leave, label %stay
leave:
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
stay:
  ret void
}

define internal i32 @count() {
  %local = alloca i32
  store i32 0, ptr %local
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %loop, label %resumed
loop:
  %old = load i32, ptr %local
  %new = add i32 %old, 1
  store i32 %new, ptr %local
  store i32 %new, ptr @steps
  call void @leave_at_three(i32 %new)
  br label %loop
resumed:
  %counted = load i32, ptr %local
  %steps = load i32, ptr @steps
  %sum = add i32 %counted, %steps
  ret i32 %sum
}

define i32 @main() {
  %sum = call i32 @count()
  %status = sub i32 %sum, 6
  ret i32 %status
}
