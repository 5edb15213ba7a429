#include <assert.h>

extern int größe, *all[2];
int 合計(void);

#if defined __aarch64__
#define ZERO_RESULT "mov w0, 0"
#elif defined __riscv
#define ZERO_RESULT "li a0, 0"
#else
#define ZERO_RESULT "xor %eax, %eax"
#endif

__asm__(".pushsection .text\n.p2align 2\n.globl \"comma,inside\"\n\"comma,inside\": " ZERO_RESULT "\nret\n.popsection");

int main(void) { assert(größe == 1 && *all[0] == 2 && *all[1] == 8 && 合計() == 1023); }
