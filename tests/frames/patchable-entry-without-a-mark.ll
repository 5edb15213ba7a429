; A target that marks no entries leaves its room for a patch first, and promises no protection.
; TARGETS: riscv64
; CHECK: empty:
; CHECK: .byte
; CHECK: ret
; CHECK: next:
; CHECK-NOT: addi
; CHECK: .byte
; CHECK: addi
; CHECK-NOT: .note.gnu.property

define void @empty() "patchable-function-entry"="2" {
  ret void
}

define i64 @next(i64 %x) "patchable-function-entry"="2" {
  %sum = add i64 %x, 1
  ret i64 %sum
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"cf-protection-branch", i32 1}
!1 = !{i32 8, !"cf-protection-return", i32 1}
