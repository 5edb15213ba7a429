; The instructions that make AArch64's code short.
; TARGETS: aarch64

; CHECK: pairs:
; CHECK: ldp
; CHECK: stp
define void @pairs(ptr %to, ptr %from) {
  %a = load i64, ptr %from
  %from.next = getelementptr i64, ptr %from, i64 1
  %b = load i64, ptr %from.next
  store i64 %b, ptr %to
  %to.next = getelementptr i64, ptr %to, i64 1
  store i64 %a, ptr %to.next
  ret void
}

; CHECK: stepping:
; CHECK: ldrb ..., [x0], #1
; CHECK: cbnz
define ptr @stepping(ptr %text) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %text, %entry ], [ %next, %loop ]
  %byte = load i8, ptr %at
  %next = getelementptr i8, ptr %at, i64 1
  %is_end = icmp eq i8 %byte, 0
  br i1 %is_end, label %done, label %loop
done:
  ret ptr %next
}

; CHECK: operands:
; CHECK: ldr ..., [x0, w1, sxtw #3]
; CHECK: ubfx ..., #5, #7
; CHECK: madd
; CHECK: eor ..., lsr #9
define i64 @operands(ptr %table, i32 %index, i64 %x, i64 %y) {
  %address = getelementptr i64, ptr %table, i32 %index
  %word = load i64, ptr %address
  %lowered = lshr i64 %word, 5
  %field = and i64 %lowered, 127
  %product = mul i64 %field, %x
  %sum = add i64 %product, %y
  %part = lshr i64 %x, 9
  %mixed = xor i64 %sum, %part
  ret i64 %mixed
}

; CHECK: chained:
; CHECK: cmp
; CHECK-NEXT: ccmp
; CHECK-NEXT: csel
define i32 @chained(i32 %a, i32 %b, i32 %c) {
  %first = icmp slt i32 %a, %b
  %second = icmp eq i32 %c, 7
  %both = and i1 %first, %second
  %chosen = select i1 %both, i32 %a, i32 %c
  ret i32 %chosen
}

; CHECK: masked:
; CHECK: cmgt
; CHECK-NEXT: and
define <4 x i32> @masked(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c) {
  %is_more = icmp sgt <4 x i32> %a, %b
  %kept = select <4 x i1> %is_more, <4 x i32> %c, <4 x i32> zeroinitializer
  ret <4 x i32> %kept
}

; CHECK: exclusive:
; CHECK: ldaxr
; CHECK: stlxr
define i32 @exclusive(ptr %counter) {
  %old = atomicrmw add ptr %counter, i32 1 seq_cst
  ret i32 %old
}

; CHECK: single:
; CHECK: ldaddal
define i32 @single(ptr %counter) "target-features"="+lse,+outline-atomics" {
  %old = atomicrmw add ptr %counter, i32 1 seq_cst
  ret i32 %old
}

; CHECK: outlined:
; CHECK: __aarch64_ldadd4_acq
define i32 @outlined(ptr %counter) "target-features"="+outline-atomics" {
  %old = atomicrmw add ptr %counter, i32 1 acquire
  ret i32 %old
}

@variable = external thread_local global i32

; CHECK: described:
; CHECK: .tlsdesccall variable
; CHECK-NEXT: blr
define ptr @described() {
  ret ptr @variable
}

; CHECK: protected:
; These are `bti c`, `paciasp` and `autiasp`, as every assembler takes them.
; CHECK: hint #34
; CHECK: hint #25
; CHECK: hint #29
define void @protected(ptr %callee) "branch-target-enforcement" "sign-return-address"="non-leaf" {
  call void %callee()
  ret void
}
