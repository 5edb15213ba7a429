#include <stdint.h>
#include <stdlib.h>

long seen[2];
extern char resumed_without_code[], resumed_with_code[];

// Wants an aligned stack and a clear direction flag, and writes the registers that it may.
void disturb(void) {
    if ((uintptr_t)__builtin_frame_address(0) % 16 != 0 || __builtin_ia32_readeflags_u64() & 0x400) exit(1);
    __asm__ volatile(".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; xor %\\name, %\\name; .endr; pxor %xmm9, %xmm9");
}

// Each gives the sum of ten registers, which held 7 each when the function was entered.
long enter_without_code(void), enter_with_code(void), enter_by_call(void);
__asm__(".macro fill; .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov $7, %\\name; .endr; movq %rax, %xmm9; .endm\n"
        ".macro total; .irp name, rcx, rdx, rsi, rdi, r8, r9, r10, r11; add %\\name, %rax; .endr\n"
        "  movq %xmm9, %rcx; add %rcx, %rax; .endm\n"
        ".macro interrupt resumed; std; mov %rsp, %rcx; mov %ss, %eax; push %rax; push %rcx; pushf\n"
        "  mov %cs, %eax; push %rax; lea \\resumed(%rip), %rax; push %rax; .endm\n"
        ".text\n"
        "enter_without_code: interrupt resumed_without_code; fill; jmp without_code\n"
        "resumed_without_code: cld; total; ret\n"
        "enter_with_code: interrupt resumed_with_code; push $42; fill; jmp with_code\n"
        "resumed_with_code: cld; total; ret\n"
        "enter_by_call: push %rax; fill; call leaves_no_trace; total; pop %rcx; ret\n");

int main(void) {
    if (enter_without_code() != 70 || seen[0] != (long)resumed_without_code) return 2;
    if (enter_with_code() != 70 || seen[0] != (long)resumed_with_code || seen[1] != 42) return 3;
    return enter_by_call() == 70 ? 0 : 4;
}
