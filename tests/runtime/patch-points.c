#include <sys/mman.h>

#include "stack-map.h"

long work(long n);

// `capture` saves the integer registers by DWARF's numbers, calls `look`, and loads them again.
uint64_t registers[16];
#define EACH(F) F(rax, 0) F(rdx, 1) F(rcx, 2) F(rbx, 3) F(rsi, 4) F(rdi, 5) F(rbp, 6) F(r8, 8) F(r9, 9) \
    F(r10, 10) F(r11, 11) F(r12, 12) F(r13, 13) F(r14, 14) F(r15, 15)
#define SAVE(name, number) "mov %" #name ", registers+8*" #number "(%rip)\n"
#define LOAD(name, number) "mov registers+8*" #number "(%rip), %" #name "\n"
__asm__(".text\n.globl capture\ncapture:\n" EACH(SAVE) "lea 8(%rsp), %rdi\npush %rax\ncall look\npop %rax\n" EACH(LOAD) "ret");
void capture(void);

// Prints the values of the record whose code opens with the call that led here. For `anyregcc`, it
// gives the sum of the arguments, and destroys each register that is not said to be live.
void look(char *stack) {
    uint64_t frame_size;
    uintptr_t address = ((uintptr_t *)stack)[-1] - 5;
    const struct record *record = find_record(&address, 0, &frame_size);
    int is_any = record->id == 3;
    printf("%lu:", record->id);
    for (int i = is_any; i < record->count; i++) {
        uint64_t value = value_at(record->locations[i], stack, registers);
        printf(" %ld", record->locations[i].kind == DIRECT ? *(long *)value : (long)value);
    }
    printf("\n");
    if (is_any) {
        uint64_t sum = value_at(record->locations[1], stack, registers) + value_at(record->locations[2], stack, registers);
        const uint16_t *live = live_outs(record);
        // Those that the callee of any call preserves may hold values of earlier frames.
        unsigned kept = 1 << 3 | 1 << 6 | 0xf000;
        for (int i = 0; i < live[1]; i++) kept |= 1u << live[2 + 2 * i];
        for (int i = 0; i < 16; i++) registers[i] = kept >> i & 1 ? registers[i] : 0xdead;
        registers[record->locations[0].dwarf_register] = sum;
    }
}

long triple(long n) { return 3 * n; }

// Writes a call of `capture` over the code of a record.
static void patch(uint64_t id) {
    uint64_t frame_size;
    uintptr_t address = 0;
    if (!find_record(&address, id, &frame_size)) fail("a record is missing");
    if (mprotect((void *)(address & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC)) fail("cannot patch");
    int32_t distance = (uintptr_t)capture - (address + 5);
    *(uint8_t *)address = 0xe8;
    memcpy((char *)address + 1, &distance, 4);
}

int main(void) {
    printf("%ld\n", work(10));
    patch(1);
    printf("%ld\n", work(20));
    return 0;
}
