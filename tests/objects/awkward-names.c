#include <assert.h>

extern int größe, *all[2];
int 合計(void);

__asm__(".pushsection .text\n.globl \"comma,inside\"\n\"comma,inside\": xor %eax, %eax\nret\n.popsection");

int main(void) { assert(größe == 1 && *all[0] == 2 && *all[1] == 8 && 合計() == 1023); }
