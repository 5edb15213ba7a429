; The early exit neither sets the frame up nor takes it down.
; CHECK: early_exit:
; CHECK-NOT: push
; CHECK-NOT: %rsp
; CHECK: test
; CHECK-NOT: push
; CHECK-NOT: %rsp
; CHECK: j

declare void @slow(ptr)

define i64 @early_exit(i64 %x) {
entry:
  %buffer = alloca i64
  %is_zero = icmp eq i64 %x, 0
  br i1 %is_zero, label %work, label %done
work:
  call void @slow(ptr %buffer)
  %made = load i64, ptr %buffer
  br label %done
done:
  %result = phi i64 [ %x, %entry ], [ %made, %work ]
  ret i64 %result
}
