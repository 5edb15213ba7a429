; A long jump resumes with the frame's values, and its function still preserves its caller's.
; TARGETS: x86_64

@buffer = global [5 x ptr] zeroinitializer
@seed = global i64 21

define void @leave() noinline {
  call void asm sideeffect "mov $$0, %ebx; mov $$0, %r12d; mov $$0, %r15d", "~{rbx},~{r12},~{r15}"()
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i64 @resumed(i64 %kept) noinline {
  %frame = call ptr @llvm.frameaddress(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %jump, label %back
jump:
  call void @leave()
  ret i64 0
back:
  ret i64 %kept
}

define i32 @main() {
  %seed = load volatile i64, ptr @seed
  %kept = call i64 @resumed(i64 %seed)
  %sum = add i64 %kept, %seed
  call void @expect(i64 %sum, i64 42, i32 1)
  ret i32 0
}

declare void @exit(i32)

define void @expect(i64 %found, i64 %wanted, i32 %check) noinline {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %check)
  unreachable
}
