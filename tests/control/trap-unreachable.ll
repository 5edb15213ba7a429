; With the flag, no `unreachable` runs on into other code.
; FLAGS: -trap-unreachable
; CHECK: call
; CHECK-NEXT: ud2
; CHECK: call
; CHECK-NEXT: ud2

declare void @first()
declare void @second()

define void @either(i1 %which) {
  br i1 %which, label %one, label %other
one:
  call void @first()
  unreachable
other:
  call void @second()
  unreachable
}
