; Values that a cold call keeps in callee-saved registers wait in scratch ones outside the frame, and
; cross its borders in both directions.
; TARGETS: x86_64
; CHECK: rejoins:
; CHECK-NOT: %rbx
; CHECK-NOT: push
; CHECK: ret

define i64 @rejoins(i64 %a, i64 %b, i64 %c) noinline {
entry:
  %quotient = udiv i64 %a, %b
  %shifted = shl i64 %c, %quotient
  %is_rare = icmp eq i64 %c, 1
  br i1 %is_rare, label %slow, label %join, !prof !0
slow:
  %found = call i64 @spoil(i64 %b)
  br label %join
join:
  %extra = phi i64 [ 0, %entry ], [ %found, %slow ]
  %rest = urem i64 %shifted, %a
  %sum = add i64 %rest, %extra
  %all = sub i64 %sum, %b
  ret i64 %all
}

; The slot is read through a pointer, in a block that names no slot.
define i64 @points_into_frame(ptr %given) noinline {
entry:
  %own = alloca [64 x i64]
  %is_null = icmp eq ptr %given, null
  br i1 %is_null, label %slow, label %join, !prof !0
slow:
  %made = call i64 @spoil(i64 1)
  store volatile i64 %made, ptr %own
  br label %join
join:
  %source = phi ptr [ %given, %entry ], [ %own, %slow ]
  call void asm sideeffect "lea -1024(%rsp), %r8; 1: movq $$0, (%r8); add $$8, %r8; cmp %rsp, %r8; jb 1b", "~{r8},~{flags}"()
  %value = load volatile i64, ptr %source
  ret i64 %value
}

define i64 @spoil(i64 %x) noinline {
  call void asm sideeffect "xor %ecx, %ecx; xor %edx, %edx; xor %esi, %esi; xor %r8d, %r8d; xor %r9d, %r9d", "~{rcx},~{rdx},~{rsi},~{r8},~{r9}"()
  %result = mul i64 %x, 100
  ret i64 %result
}

define i32 @main() {
  %fast = call i64 @rejoins(i64 20, i64 3, i64 2)
  call void @expect(i64 %fast, i64 5, i32 1)
  %slow = call i64 @rejoins(i64 20, i64 3, i64 1)
  call void @expect(i64 %slow, i64 301, i32 2)
  %own = call i64 @points_into_frame(ptr null)
  call void @expect(i64 %own, i64 100, i32 3)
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

!0 = !{!"branch_weights", i32 1, i32 2000}
