; ERROR: the inline assembly constraint `I`

define void @shift() {
  call void asm sideeffect "shl $0, %eax", "I"(i32 32)
  ret void
}
