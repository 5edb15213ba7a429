; Under each convention, arguments arrive and the caller's values outlive a callee that writes every
; register.
; TARGETS: x86_64

define fastcc i64 @by_fastcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define coldcc i64 @by_coldcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define tailcc i64 @by_tailcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define preserve_mostcc i64 @by_preserve_mostcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define preserve_allcc i64 @by_preserve_allcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define preserve_nonecc i64 @by_preserve_nonecc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define swiftcc i64 @by_swiftcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define swifttailcc i64 @by_swifttailcc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define win64cc i64 @by_win64cc(i64 %a, double %x, i64 %b, <4 x i32> %v, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) noinline {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15},~{xmm0},~{xmm1},~{xmm2},~{xmm6},~{xmm7},~{xmm15}"()
  %r = call i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g)
  ret i64 %r
}

define i64 @digits(i64 %a, double %x, <4 x i32> %v, i64 %g) noinline {
  %b = fptosi double %x to i64
  %lane = extractelement <4 x i32> %v, i32 3
  %c = zext i32 %lane to i64
  %ab = add i64 %a, %b
  %abc = add i64 %ab, %c
  %all = add i64 %abc, %g
  ret i64 %all
}

@int = global i64 1000
@float = global double 200.0

define i32 @main() {
  %a = load volatile i64, ptr @int
  %x = load volatile double, ptr @float
  %fastcc = call fastcc i64 @by_fastcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %fastcc, i64 1234, i32 1)
  %coldcc = call coldcc i64 @by_coldcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %coldcc, i64 1234, i32 2)
  %tailcc = call tailcc i64 @by_tailcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %tailcc, i64 1234, i32 3)
  %preserve_mostcc = call preserve_mostcc i64 @by_preserve_mostcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %preserve_mostcc, i64 1234, i32 4)
  %preserve_allcc = call preserve_allcc i64 @by_preserve_allcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %preserve_allcc, i64 1234, i32 5)
  %preserve_nonecc = call preserve_nonecc i64 @by_preserve_nonecc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %preserve_nonecc, i64 1234, i32 6)
  %swiftcc = call swiftcc i64 @by_swiftcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %swiftcc, i64 1234, i32 7)
  %swifttailcc = call swifttailcc i64 @by_swifttailcc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %swifttailcc, i64 1234, i32 8)
  %win64cc = call win64cc i64 @by_win64cc(i64 %a, double %x, i64 0, <4 x i32> <i32 0, i32 0, i32 0, i32 30>, i64 0, i64 0, i64 0, i64 0, i64 4)
  call void @expect(i64 %win64cc, i64 1234, i32 9)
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
