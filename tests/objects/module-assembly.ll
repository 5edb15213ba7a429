; Assembly outside functions defines names that the module uses, and uses the module's.
; TARGETS: x86_64
; STATUS: 42

module asm ".text"
module asm ".globl from_assembly"
module asm ".type from_assembly, @function"
module asm "from_assembly:"
module asm "  .cfi_startproc"
module asm "  movl hidden_number(%rip), %edi"
module asm "  jmp double"
module asm "  .cfi_endproc"
module asm ".size from_assembly, . - from_assembly"
module asm ".section .rodata"
module asm "hidden_number: .long end - start"
module asm "start: .ascii \22twenty-one characters\22"
module asm "end:"

@llvm.compiler.used = appending global [1 x ptr] [ptr @double], section "llvm.metadata"

declare i32 @from_assembly()

define internal i32 @double(i32 %number) {
  %twice = add i32 %number, %number
  ret i32 %twice
}

define i32 @main() {
  %result = call i32 @from_assembly()
  ret i32 %result
}
