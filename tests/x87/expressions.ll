; Extended floats keep all 64 bits through arithmetic, conversions, choices, loops and calls.
; TARGETS: x86_64

define x86_fp80 @polynomial(x86_fp80 %x, x86_fp80 %y) noinline {
  %a = fmul x86_fp80 %x, %x
  %b = fsub x86_fp80 %a, %y
  %c = fdiv x86_fp80 %b, 0xK40008000000000000000
  %d = fneg x86_fp80 %c
  %e = call x86_fp80 @llvm.fabs.f80(x86_fp80 %d)
  %f = fsub x86_fp80 0xK3FFF8000000000000000, %e
  %g = fsub x86_fp80 %y, %f
  ret x86_fp80 %g
}

define { x86_fp80, x86_fp80 } @swapped(x86_fp80 %a, x86_fp80 %b, i32 %times) noinline {
entry:
  br label %loop
loop:
  %x = phi x86_fp80 [ %a, %entry ], [ %y, %loop ]
  %y = phi x86_fp80 [ %b, %entry ], [ %x, %loop ]
  %left = phi i32 [ %times, %entry ], [ %fewer, %loop ]
  call x86_fp80 @polynomial(x86_fp80 %x, x86_fp80 %y)
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %left, 0
  br i1 %again, label %loop, label %done
done:
  %first = insertvalue { x86_fp80, x86_fp80 } poison, x86_fp80 %x, 0
  %both = insertvalue { x86_fp80, x86_fp80 } %first, x86_fp80 %y, 1
  ret { x86_fp80, x86_fp80 } %both
}

@large = global i64 -3
@seven = global double 7.75

define i32 @main() {
  %bits = load volatile i64, ptr @large
  %unsigned = uitofp i64 %bits to x86_fp80
  %signed = sitofp i64 %bits to x86_fp80
  %back = fptoui x86_fp80 %unsigned to i64
  call void @expect(i64 %back, i64 -3, i32 1)
  %double = load volatile double, ptr @seven
  %wide = fpext double %double to x86_fp80
  %value = call x86_fp80 @polynomial(x86_fp80 %wide, x86_fp80 %signed)
  %truncated = fptosi x86_fp80 %value to i64
  call void @expect(i64 %truncated, i64 27, i32 2)
  %pair = call { x86_fp80, x86_fp80 } @swapped(x86_fp80 %wide, x86_fp80 %signed, i32 21)
  %first = extractvalue { x86_fp80, x86_fp80 } %pair, 0
  %second = extractvalue { x86_fp80, x86_fp80 } %pair, 1
  %is_less = fcmp olt x86_fp80 %first, %second
  %chosen = select i1 %is_less, x86_fp80 %second, x86_fp80 %unsigned
  %narrow = fptrunc x86_fp80 %chosen to float
  %seven = fptosi float %narrow to i64
  call void @expect(i64 %seven, i64 7, i32 3)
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
