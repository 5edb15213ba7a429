; The first instruction is long enough for a short jump.
; CHECK: redirected:
; CHECK: .byte 102, 144
; CHECK: ret

define void @redirected() "patchable-function"="prologue-short-redirect" {
  ret void
}
