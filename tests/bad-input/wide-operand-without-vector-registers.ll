; ERROR: inline assembly on a value of type i65

define void @f(i65 %a) "target-features"="-sse2" {
  call void asm sideeffect "", "r"(i65 %a)
  ret void
}
