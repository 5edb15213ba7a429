; ERROR: in inline assembly, line 2, `frob $3`: unknown instruction `frob`

define void @f() {
  call void asm sideeffect "nop\0A\09frob $0", "i"(i32 3)
  ret void
}
