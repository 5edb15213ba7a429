; A symbol that Intel's syntax would take for an operator keeps the module in AT&T's.
; FLAGS: -x86-asm-syntax=intel
; STATUS: 9
; CHECK: warning: ... `mod`
; CHECK-NOT: .intel_syntax
; CHECK: mod(%rip)

@mod = internal global i32 9

define i32 @main() {
  %status = load volatile i32, ptr @mod
  ret i32 %status
}
