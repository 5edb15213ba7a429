; Checks that others imply go, jumps are threaded, and short branches become selects.
; FLAGS: --opt -print-after=jumps

declare void @fail() noreturn cold
declare void @left()
declare void @right()

; CHECK: ; implied after
; CHECK-NOT: @fail
define void @implied(ptr %p, i64 %length) {
entry:
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %body]
  %again = icmp ult i64 %i, %length
  br i1 %again, label %check, label %done
check:
  %is_outside = icmp uge i64 %i, %length
  br i1 %is_outside, label %outside, label %body
body:
  %element = getelementptr i32, ptr %p, i64 %i
  store i32 0, ptr %element
  %next = add i64 %i, 1
  br label %test
outside:
  call void @fail()
  unreachable
done:
  ret void
}

; CHECK: ; not_implied after
; CHECK: call @fail
define void @not_implied(i64 %i, i64 %length) {
  %is_less = icmp slt i64 %i, %length
  br i1 %is_less, label %check, label %done
check:
  %is_outside = icmp uge i64 %i, %length
  br i1 %is_outside, label %outside, label %done
outside:
  call void @fail()
  unreachable
done:
  ret void
}

; CHECK: ; threaded after
; CHECK: branch
; CHECK-NOT: branch
define void @threaded(i1 %c) {
entry:
  br i1 %c, label %first, label %join
first:
  call void @left()
  br label %join
join:
  %state = phi i32 [1, %first], [2, %entry]
  %is_second = icmp eq i32 %state, 2
  br i1 %is_second, label %second, label %done
second:
  call void @right()
  br label %done
done:
  ret void
}

; CHECK: ; converted after
; CHECK-NOT: branch
; CHECK: select
define i32 @converted(i1 %c, i32 %a, i32 %b) {
entry:
  br i1 %c, label %side, label %join
side:
  %sum = mul i32 %a, %b
  br label %join
join:
  %v = phi i32 [%sum, %side], [%a, %entry]
  ret i32 %v
}

; CHECK: ; may_trap after
; CHECK: branch
; CHECK: udiv
define i32 @may_trap(i1 %c, i32 %a, i32 %b) {
entry:
  br i1 %c, label %side, label %join
side:
  %quotient = udiv i32 %a, %b
  br label %join
join:
  %v = phi i32 [%quotient, %side], [%a, %entry]
  ret i32 %v
}
