; Blocks that both ordinary and indirect branches enter, before and after the indirect one.
; STATUS: 31

@next = constant [2 x ptr] [ptr blockaddress(@run, %loop), ptr blockaddress(@run, %done)]

define i32 @run(i32 %limit) {
entry:
  %none = icmp eq i32 %limit, 0
  br i1 %none, label %done, label %loop
loop:
  %n = phi i32 [0, %entry], [%grown, %loop]
  %doubled = shl i32 %n, 1
  %grown = or i32 %doubled, 1
  %enough = icmp ugt i32 %grown, %limit
  %index = zext i1 %enough to i64
  %place = getelementptr ptr, ptr @next, i64 %index
  %target = load ptr, ptr %place
  indirectbr ptr %target, [label %loop, label %done]
done:
  %result = phi i32 [0, %entry], [%grown, %loop]
  ret i32 %result
}

define i32 @main() {
  %status = call i32 @run(i32 20)
  ret i32 %status
}
