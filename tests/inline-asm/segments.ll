; A memory operand keeps the segment of its address space.
; CHECK: incq %gs:(%rdi)

define void @count(ptr addrspace(256) %counter) {
  call void asm sideeffect "incq $0", "=*m"(ptr addrspace(256) elementtype(i64) %counter)
  ret void
}
