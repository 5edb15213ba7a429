; The C file steps through each of these, and unwinds to the caller at every instruction.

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
