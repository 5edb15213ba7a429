; Code for a fixed address, with a jump table, a label's address and a constant that holds an address.
; FLAGS: -relocation-model=static
; LINK: -no-pie
; STATUS: 23

@numbers = constant [2 x i32] [i32 20, i32 21]
@last = constant ptr getelementptr (i32, ptr @numbers, i64 1)
@onward = constant ptr blockaddress(@main, %done)

declare i32 @abs(i32)

define i32 @main(i32 %count) {
entry:
  switch i32 %count, label %done_directly [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %a  i32 5, label %c ]
a:
  ret i32 1
b:
  %pointer = load volatile ptr, ptr @last
  %last = load i32, ptr %pointer
  %onward = load volatile ptr, ptr @onward
  indirectbr ptr %onward, [label %done, label %done_directly]
c:
  ret i32 2
d:
  ret i32 3
done:
  %two = call i32 @abs(i32 -2)
  %sum = add i32 %last, %two
  ret i32 %sum
done_directly:
  ret i32 4
}
