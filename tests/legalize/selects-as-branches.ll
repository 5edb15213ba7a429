; Selects that share a branch, or that guard a slow operand, still choose the right side.
target triple = "x86_64-unknown-linux-gnu"

; The third select needs the first, so only the first two can share a branch.
define double @ordered(i32 %swap, double %a, double %b) noinline {
  %c = icmp ne i32 %swap, 0
  %first = select i1 %c, double %b, double %a
  %second = select i1 %c, double %a, double %b
  %third = select i1 %c, double %first, double 100.0
  %difference = fsub double %first, %second
  %r = fmul double %difference, %third
  ret double %r
}

define double @ratio_or_one(double %a, double %b) noinline {
  %ratio = fdiv double %a, %b
  %is.zero = fcmp oeq double %b, 0.0
  %r = select i1 %is.zero, double 1.0, double %ratio
  ret double %r
}

define i32 @main() {
  %kept = call double @ordered(i32 0, double 5.0, double 3.0)
  %swapped = call double @ordered(i32 1, double 5.0, double 3.0)
  %ratio = call double @ratio_or_one(double 80.0, double 2.0)
  %one = call double @ratio_or_one(double 80.0, double 0.0)
  %both = fadd double %kept, %swapped
  %rest = fadd double %ratio, %one
  %total = fadd double %both, %rest
  %wrong = fcmp une double %total, 235.0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
