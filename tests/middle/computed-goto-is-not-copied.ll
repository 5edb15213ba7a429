; A function that takes the address of its own block is not inlined, even when it asks to be.
; STATUS: 4

define internal i32 @two() alwaysinline {
  indirectbr ptr blockaddress(@two, %target), [label %target]
target:
  ret i32 2
}

define i32 @main() {
  %a = call i32 @two()
  %b = call i32 @two()
  %sum = add i32 %a, %b
  ret i32 %sum
}
