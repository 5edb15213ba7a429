; A fence that stays in the graph has a register of its own, even if its operand is a constant.

define i32 @main() {
  %slot = alloca double
  %fenced = call double @llvm.arithmetic.fence(double 2.0)
  store volatile double %fenced, ptr %slot
  %back = load volatile double, ptr %slot
  %is_wrong = fcmp une double %back, 2.0
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
