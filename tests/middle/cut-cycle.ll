; Folding a branch leaves no loop of a cycle that had two entrances, and nothing is hoisted from it.
; STATUS: 5

@number = global i32 5
@chosen = global i1 false

define i32 @main() {
entry:
  %again = alloca i1
  store i1 false, ptr %again
  %which = load i1, ptr @chosen
  br i1 %which, label %first, label %second
first:
  %repeats = load i1, ptr %again
  br i1 %repeats, label %second, label %done
second:
  %n = load i32, ptr @number
  %is_positive = icmp sgt i32 %n, 0
  br i1 %is_positive, label %first, label %other
other:
  ret i32 1
done:
  ret i32 5
}
