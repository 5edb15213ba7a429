; ERROR: constraint `0`

define i64 @f(x86_fp80 %a) {
  %r = call i64 asm "", "=x,0"(x86_fp80 %a)
  ret i64 %r
}
