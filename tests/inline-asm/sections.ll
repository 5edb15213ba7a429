; Inline assembly may put code and data elsewhere, and share numbered labels between statements.
; TARGETS: x86_64

define internal i32 @detour(i32 %value) noinline {
  %result = call i32 asm sideeffect "testl $0, $0; js 3f\0A2:\0A.subsection 1\0A3: negl $0; jmp 2b\0A.previous", "=r,0,~{flags}"(i32 %value)
  ret i32 %result
}

define internal i32 @recorded() noinline {
  call void asm sideeffect "8: .byte 0x90, 0x90, 0x90\0A9:", ""()
  %size = call i32 asm sideeffect ".pushsection .data\0A1: .long 9b - 8b, 8b - .\0A.popsection\0Amovl 1b(%rip), $0", "=r"()
  ret i32 %size
}

; STATUS: 23
define i32 @main() {
  %a = call i32 @detour(i32 -13)
  %b = call i32 @detour(i32 7)
  %c = call i32 @recorded()
  %ab = add i32 %a, %b
  %all = add i32 %ab, %c
  ret i32 %all
}
