; As rustc writes it, `.intel_syntax` implies `noprefix`. It ends with the text that it stands in.
; TARGETS: x86_64

module asm ".intel_syntax"
module asm "plus_five: lea rax, [rdi + 5]"
module asm "ret"

declare hidden i64 @plus_five(i64)

define i32 @main() {
  %x = call i64 @plus_five(i64 2)
  %y = call i64 asm ".intel_syntax; push rax; pop rdx; sub rdx, 7", "={rdx},{rax},~{flags}"(i64 %x)
  %status = trunc i64 %y to i32
  ret i32 %status
}
