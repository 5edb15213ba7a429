; The C file steps through each of these, and unwinds to the caller at every instruction.
; TARGETS: x86_64

@sink = global i64 0

define void @use(ptr %address) noinline uwtable {
  %value = load volatile i64, ptr @sink
  store volatile i64 %value, ptr %address
  ret void
}

define void @saves_everything(i64 %x) uwtable {
  %slot = alloca i64
  call void asm sideeffect "xor %ebx, %ebx; xor %ebp, %ebp; xor %r12d, %r12d; xor %r13d, %r13d; xor %r14d, %r14d; xor %r15d, %r15d", "~{rbx},~{rbp},~{r12},~{r13},~{r14},~{r15}"()
  call void @use(ptr %slot)
  ret void
}

define void @wrapped(i64 %x) uwtable {
entry:
  %is_zero = icmp eq i64 %x, 0
  br i1 %is_zero, label %done, label %work
work:
  call void asm sideeffect "xor %ebx, %ebx", "~{rbx}"()
  call void @use(ptr @sink)
  %loaded = load volatile i64, ptr @sink
  %is_odd = trunc i64 %loaded to i1
  br i1 %is_odd, label %leave, label %done
leave:
  tail call void @use(ptr @sink)
  ret void
done:
  store volatile i64 1, ptr @sink
  ret void
}

define void @with_frame_pointer(i64 %x) uwtable "frame-pointer"="all" {
  call void asm sideeffect "xor %r12d, %r12d", "~{r12}"()
  call void @use(ptr @sink)
  ret void
}

define void @realigned_and_dynamic(i64 %x) uwtable "probe-stack"="inline-asm" {
  %fixed = alloca [9000 x i8], align 128
  %size = add i64 %x, 9000
  %grown = alloca i8, i64 %size
  call void @use(ptr %fixed)
  call void @use(ptr %grown)
  ret void
}

define void @probed_in_line(i64 %x) uwtable "probe-stack"="inline-asm" {
  %buffer = alloca [9000 x i8]
  call void @use(ptr %buffer)
  ret void
}

define void @probed_in_a_loop(i64 %x) uwtable "probe-stack"="inline-asm" {
  %buffer = alloca [90000 x i8]
  call void @use(ptr %buffer)
  ret void
}

define tailcc void @pops(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h) noinline uwtable {
  store volatile i64 %h, ptr @sink
  ret void
}

define void @calls_one_that_pops(i64 %x) uwtable {
  call tailcc void @pops(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 %x)
  ret void
}

define tailcc void @pops_more(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, i64 %k) noinline uwtable {
  store volatile i64 %k, ptr @sink
  musttail call tailcc void @pops(i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i)
  ret void
}

define tailcc void @passes_more(i64 %x) noinline uwtable {
  call void asm sideeffect "xor %ebx, %ebx", "~{rbx}"()
  %is_zero = icmp eq i64 %x, 0
  br i1 %is_zero, label %few, label %many
few:
  musttail call tailcc void @pops(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 %x)
  ret void
many:
  musttail call tailcc void @pops_more(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 %x)
  ret void
}

define void @moves_the_return_address(i64 %x) uwtable {
  call tailcc void @passes_more(i64 %x)
  ret void
}

@buffer = global [5 x ptr] zeroinitializer

define void @jumps_back() noinline uwtable "frame-pointer"="all" {
  call void asm sideeffect "xor %ebx, %ebx", "~{rbx}"()
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define void @is_jumped_to(i64 %x) uwtable {
  %frame = call ptr @llvm.frameaddress(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %jump, label %back
jump:
  call void @jumps_back()
  unreachable
back:
  ret void
}

define void @returns_as_an_unwinder(i64 %x) uwtable {
  call void @llvm.eh.unwind.init()
  %caller = call ptr @llvm.returnaddress(i32 0)
  call void @llvm.eh.return.i64(i64 0, ptr %caller)
  unreachable
}
