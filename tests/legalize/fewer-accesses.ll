; Adjacent accesses become one, and work that one rare path needs moves there.
target triple = "x86_64-unknown-linux-gnu"

; CHECK: clear:
; CHECK: movl $131073, (%rdi)
; CHECK-NEXT: ret
define void @clear(ptr %p) {
  %upper = getelementptr i8, ptr %p, i64 2
  store i16 2, ptr %upper
  store i16 1, ptr %p
  ret void
}

; CHECK: second_byte:
; CHECK: movzbl 1(%rdi), %eax
; CHECK-NEXT: ret
define i32 @second_byte(ptr %p) {
  %word = load i32, ptr %p
  %shifted = lshr i32 %word, 8
  %r = and i32 %shifted, 255
  ret i32 %r
}

; CHECK: rarely_needed:
; CHECK-NOT: imul
; CHECK: test
; CHECK: imul
define i64 @rarely_needed(ptr %p, i64 %x, i64 %rare) {
  %loaded = load i64, ptr %p
  %product = mul i64 %loaded, %x
  %is.rare = icmp ne i64 %rare, 0
  br i1 %is.rare, label %use, label %skip, !prof !0
use:
  ret i64 %product
skip:
  ret i64 0
}

!0 = !{!"branch_weights", i32 1, i32 1000}
