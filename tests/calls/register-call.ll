; `regcall` passes in registers that other conventions preserve, and the caller's values outlive that.
; TARGETS: x86_64

@seed = global i64 1000

define x86_regcallcc { i64, i64, i64, i64, double } @spreads(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, i128 %split, double %x) noinline {
  call void asm sideeffect "xor %r12d, %r12d; xor %r15d, %r15d; xor %ebx, %ebx", "~{r12},~{r15},~{rbx}"()
  %high = lshr i128 %split, 64
  %top = trunc i128 %high to i64
  %r0 = insertvalue { i64, i64, i64, i64, double } poison, i64 %a, 0
  %r1 = insertvalue { i64, i64, i64, i64, double } %r0, i64 %h, 1
  %r2 = insertvalue { i64, i64, i64, i64, double } %r1, i64 %j, 2
  %r3 = insertvalue { i64, i64, i64, i64, double } %r2, i64 %top, 3
  %r4 = insertvalue { i64, i64, i64, i64, double } %r3, double %x, 4
  ret { i64, i64, i64, i64, double } %r4
}

define i32 @main() {
  %kept = load volatile i64, ptr @seed
  %r = call x86_regcallcc { i64, i64, i64, i64, double } @spreads(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i128 u0x200000000000000005, double 64.0)
  %a = extractvalue { i64, i64, i64, i64, double } %r, 0
  %h = extractvalue { i64, i64, i64, i64, double } %r, 1
  %j = extractvalue { i64, i64, i64, i64, double } %r, 2
  %top = extractvalue { i64, i64, i64, i64, double } %r, 3
  %x = extractvalue { i64, i64, i64, i64, double } %r, 4
  %whole = fptosi double %x to i64
  %s1 = add i64 %a, %h
  %s2 = add i64 %s1, %j
  %s3 = add i64 %s2, %top
  %s4 = add i64 %s3, %whole
  %sum = add i64 %s4, %kept
  %is_wrong = icmp ne i64 %sum, 1115
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
