; CHECK: dispatch:
; CHECK-NOT: push
; CHECK: endbr64
; CHECK: call...setjmp
; CHECK-NEXT: endbr64

declare i32 @setjmp(ptr) returns_twice

define i32 @dispatch(ptr %buffer) {
  %again = call i32 @setjmp(ptr %buffer) returns_twice
  ret i32 %again
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"cf-protection-branch", i32 1}
