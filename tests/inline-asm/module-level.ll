; Assembly outside functions defines code, data, constants and macros that the module can use.
; TARGETS: x86_64

module asm ".set STEP, 5"
module asm ".macro twice op, operands:vararg"
module asm "  .rept 2; \5Cop \5Coperands; .endr"
module asm ".endm"
module asm ".pushsection .rodata.numbers, \22a\22"
module asm "numbers: .long 1, 2, 3, end - numbers"
module asm "end:"
module asm ".popsection"
module asm ".intel_syntax noprefix"
module asm ".globl sum; .type sum, @function; .p2align 4"
module asm "sum: .cfi_startproc"
module asm "  xor edi, edi; mov ecx, 4; lea rdx, [rip + numbers]"
module asm "2: add edi, [rdx + 4*rcx - 4]; loop 2b"
module asm "  jmp add_steps"
module asm ".cfi_endproc; .size sum, . - sum"
module asm ".att_syntax"

declare i32 @sum()

define hidden i32 @add_steps(i32 %value) {
  %more = call i32 asm "twice addl, $$STEP, $0", "=r,0,~{flags}"(i32 %value)
  ret i32 %more
}

; STATUS: 32
define i32 @main() {
  %total = call i32 @sum()
  ret i32 %total
}
