; A return address, and so the unwind rule for it, must lie within the function that made the call.
; CHECK: stop:
; CHECK: call
; CHECK-NEXT: ud2
; A function that is only `unreachable` has an address of its own, and runs on as `llc`'s does.
; CHECK: nothing:
; CHECK-NOT: ud2
; CHECK: .byte

declare void @abort() noreturn

define void @stop() {
  call void @abort()
  unreachable
}

define void @nothing() {
  unreachable
}
