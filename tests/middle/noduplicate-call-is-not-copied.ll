; A loop with a `noduplicate` call in its header is neither unrolled nor rotated.
; FLAGS: --opt
; CHECK: short:
; CHECK: call...barrier
; CHECK-NOT: barrier
; CHECK: tested_first:
; CHECK: call...barrier
; CHECK-NOT: barrier

declare void @barrier() noduplicate
declare void @work()

define void @short() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @barrier()
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @tested_first(i32 %count) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @barrier()
  %again = icmp ult i32 %i, %count
  br i1 %again, label %body, label %done
body:
  call void @work()
  %next = add i32 %i, 1
  br label %header
done:
  ret void
}
