; A module whose flags promise branch and return protection says so to the linker.
; CHECK: .section .note.gnu.property,"a",@note
; CHECK: .byte 2, 0, 0, 192, 4, 0, 0, 0, 3, 0, 0, 0

define i32 @main() {
  ret i32 0
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"cf-protection-branch", i32 1}
!1 = !{i32 8, !"cf-protection-return", i32 1}
