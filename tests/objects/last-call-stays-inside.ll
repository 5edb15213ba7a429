; A return address, and so the unwind rule for it, must lie within the function that made the call.
; CHECK: stop:
; CHECK: call
; CHECK-NEXT: ud2
; CHECK: nothing:
; CHECK: ud2

declare void @abort() noreturn

define void @stop() {
  call void @abort()
  unreachable
}

define void @nothing() {
  unreachable
}
