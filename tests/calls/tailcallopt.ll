; With the flag, a `fastcc` call in tail position is a jump even if it needs more of the stack.
; FLAGS: -tailcallopt

define fastcc i64 @few(i64 %left) noinline {
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %more
more:
  %result = tail call fastcc i64 @many(i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 1, i64 %left)
  ret i64 %result
done:
  ret i64 0
}

define fastcc i64 @many(i64, i64, i64, i64, i64, i64, i64, i64 %step, i64 %left) noinline {
  %next = sub i64 %left, %step
  %result = tail call fastcc i64 @few(i64 %next)
  ret i64 %result
}

define i32 @main() {
  %result = call fastcc i64 @few(i64 10000000)
  %status = trunc i64 %result to i32
  ret i32 %status
}
