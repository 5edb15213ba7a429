; Loops are unrolled, rotated, widened and made of self tail calls; equal counters become one.
; FLAGS: --opt -print-after=jumps

declare void @use(i32, i32)

; CHECK: ; unrolled after
; CHECK-NEXT: b0
; CHECK-NEXT: return 6
define i32 @unrolled() {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; rotated_and_widened after
; CHECK: branch
; CHECK: : i64):
; CHECK-NOT: sext
; CHECK: store
; CHECK: branch
define void @rotated_and_widened(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %body]
  %again = icmp slt i32 %i, %n
  br i1 %again, label %body, label %done
body:
  %wide = sext i32 %i to i64
  %element = getelementptr i32, ptr %p, i64 %wide
  store i32 0, ptr %element
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; CHECK: ; twins after
; CHECK: = add
; CHECK-NOT: = add
define void @twins(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next_i, %loop]
  %j = phi i32 [0, %entry], [%next_j, %loop]
  call void @use(i32 %i, i32 %j)
  %next_i = add i32 %i, 1
  %next_j = add i32 %j, 1
  %again = icmp ult i32 %next_i, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK: ; gcd after
; CHECK-NOT: call @gcd
; CHECK: return
define i32 @gcd(i32 %a, i32 %b) {
  %is_done = icmp eq i32 %b, 0
  br i1 %is_done, label %done, label %more
more:
  %rest = urem i32 %a, %b
  %result = call i32 @gcd(i32 %b, i32 %rest)
  ret i32 %result
done:
  ret i32 %a
}
