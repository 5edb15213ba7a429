; After inline assembly has written to another section, `.text` leads back into the function.
; TARGETS: x86_64
; STATUS: 42

define i32 @main() {
  %value = call i32 asm ".data\0Aown_number: .long 41\0A.text\0Amovl own_number(%rip), $0", "=r"()
  %sum = add i32 %value, 1
  ret i32 %sum
}
