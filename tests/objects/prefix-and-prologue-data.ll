; Prefix data ends where the function starts, and prologue data runs first: here, a jump over two bytes.
; TARGETS: x86_64
; STATUS: 42

define internal i32 @marked() prefix i32 30 prologue <{ i8, i8, i16 }> <{ i8 235, i8 2, i16 7 }> {
  ret i32 5
}

define i32 @main() {
  %prefix = load volatile i32, ptr getelementptr (i8, ptr @marked, i64 -4)
  %prologue = load volatile i16, ptr getelementptr (i8, ptr @marked, i64 2)
  %wide = zext i16 %prologue to i32
  %result = call i32 @marked()
  %data = add i32 %prefix, %wide
  %sum = add i32 %data, %result
  ret i32 %sum
}
