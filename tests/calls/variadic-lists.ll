; `va_arg` takes registers first and then the stack, and a copied list goes its own way.
; TARGETS: x86_64

define i64 @sum(i32 %pairs, ...) noinline {
entry:
  %list = alloca [3 x ptr]
  %copy = alloca [3 x ptr]
  call void @llvm.va_start(ptr %list)
  call void @llvm.va_copy(ptr %copy, ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %pairs, %entry ], [ %fewer, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %int = va_arg ptr %list, i64
  %float = va_arg ptr %list, double
  %factor = fptosi double %float to i64
  %product = mul i64 %int, %factor
  %more = add i64 %sum, %product
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  %long = va_arg ptr %list, x86_fp80
  %wide = va_arg ptr %list, i128
  %first = va_arg ptr %copy, i64
  %a = fptosi x86_fp80 %long to i64
  %shifted = lshr i128 %wide, 64
  %b = trunc i128 %shifted to i64
  %ab = add i64 %a, %b
  %rest = add i64 %ab, %first
  %all = add i64 %more, %rest
  ret i64 %all
}

define win64cc i64 @windows(double %named, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  %a = va_arg ptr %list, double
  %b = va_arg ptr %list, i64
  %c = va_arg ptr %list, i64
  %d = va_arg ptr %list, double
  %floats = fmul double %a, %d
  %scaled = fadd double %floats, %named
  %whole = fptosi double %scaled to i64
  %ints = sub i64 %b, %c
  %all = add i64 %whole, %ints
  ret i64 %all
}

define i64 @forward(i32 %pairs, ...) noinline {
  call void asm sideeffect "", "~{rax},~{rsi},~{rdx},~{r9},~{xmm0},~{xmm7}"()
  %r = musttail call i64 (i32, ...) @sum(i32 %pairs, ...)
  ret i64 %r
}

define i32 @main() {
  %few = call i64 (i32, ...) @sum(i32 1, i64 3, double 4.0, x86_fp80 0xK40018000000000000000, i128 36893488147419103232)
  call void @expect(i64 %few, i64 21, i32 1)
  %many = call i64 (i32, ...) @forward(i32 10, i64 1, double 1.0, i64 2, double 2.0, i64 3, double 3.0, i64 4, double 4.0, i64 5, double 5.0, i64 6, double 6.0, i64 7, double 7.0, i64 8, double 8.0, i64 9, double 9.0, i64 10, double 10.0, x86_fp80 0xK40018000000000000000, i128 36893488147419103232)
  call void @expect(i64 %many, i64 392, i32 2)
  %other = call win64cc i64 (double, ...) @windows(double 100.0, double 3.0, i64 50, i64 8, double 5.0)
  call void @expect(i64 %other, i64 157, i32 3)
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
