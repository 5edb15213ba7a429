; The guard lies where a symbol says, counted from the segment.
; CHECK: per_cpu_guard
; CHECK: %gs:(
; CHECK: __stack_chk_fail

define void @guarded() sspreq {
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"stack-protector-guard-reg", !"gs"}
!1 = !{i32 1, !"stack-protector-guard-symbol", !"per_cpu_guard"}
