; Inlining, inferred effects, indirect calls made direct, and unused definitions dropped.
; FLAGS: --opt -print-after=jumps

@methods = internal constant [1 x ptr] [ptr @triple]
@never_used = internal global i32 0
@counter = global i32 0

define internal i32 @triple(i32 %x) {
  %v = mul i32 %x, 3
  ret i32 %v
}

define weak i32 @replaceable() {
  ret i32 1
}

define internal i32 @square(i32 %x) noinline {
  %v = mul i32 %x, %x
  ret i32 %v
}

define internal i32 @count() noinline {
  %old = load i32, ptr @counter
  %new = add i32 %old, 1
  store i32 %new, ptr @counter
  ret i32 %new
}

; CHECK: ; through_a_table after
; CHECK-NEXT: b0
; CHECK-NEXT: return 21
define i32 @through_a_table() {
  %method = load ptr, ptr @methods
  %v = call i32 %method(i32 7)
  ret i32 %v
}

; CHECK: ; may_be_replaced after
; CHECK: call @replaceable
define i32 @may_be_replaced() {
  %v = call i32 @replaceable()
  ret i32 %v
}

; CHECK: ; pure_twice after
; CHECK: call @square
; CHECK-NOT: call @square
define i32 @pure_twice(i32 %x) {
  %a = call i32 @square(i32 %x)
  %b = call i32 @square(i32 %x)
  %v = mul i32 %a, %b
  ret i32 %v
}

; CHECK: ; effect_twice after
; CHECK: call @count
; CHECK: call @count
; CHECK-NOT: triple
define i32 @effect_twice() {
  %a = call i32 @count()
  %b = call i32 @count()
  %v = mul i32 %a, %b
  ret i32 %v
}
; CHECK-NOT: never_used
; CHECK-NOT: methods
