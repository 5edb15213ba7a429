; The module's flags move the guard value.
; CHECK: %gs:16
; CHECK: %gs:16
; CHECK: __stack_chk_fail

define void @guarded() sspreq {
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"stack-protector-guard-reg", !"gs"}
!1 = !{i32 1, !"stack-protector-guard-offset", i32 16}
