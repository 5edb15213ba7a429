// A collector that walks the stack by the records of `sedge_safepoints`.

#include "heap.h"

struct root {
    uint16_t kind, dwarf_register;
    int32_t offset;
};

struct safepoint {
    int64_t return_address;
    uint64_t tag;
    uint32_t frame_size;
    uint16_t popped_bytes, root_count;
    struct root roots[];
};

extern const char __start_sedge_safepoints[], __stop_sedge_safepoints[];

enum { IN_REGISTER = 1, IN_MEMORY = 3 };

static const struct safepoint *find_safepoint(uintptr_t return_address) {
    for (const char *next = __start_sedge_safepoints; next < __stop_sedge_safepoints;) {
        const struct safepoint *safepoint = (const struct safepoint *)next;
        if ((uintptr_t)safepoint + safepoint->return_address == return_address) return safepoint;
        next = (const char *)&safepoint->roots[safepoint->root_count];
    }
    return NULL;
}

// How many roots have been found in registers, and the tag of the latest innermost safepoint.
long roots_in_registers, latest_tag;

// Collects, given the caller's stack pointer and return address and, if they were saved, its registers.
void collect_from(char *stack, uintptr_t return_address, uintptr_t *registers) {
    begin_collection();
    const struct safepoint *safepoint = find_safepoint(return_address);
    if (!safepoint) fail("a call has no record");
    latest_tag = safepoint->tag;
    while (safepoint) {
        for (int i = 0; i < safepoint->root_count; i++) {
            struct root root = safepoint->roots[i];
            if (root.kind == IN_REGISTER ? !registers : root.dwarf_register != STACK_POINTER) fail("a root is out of reach");
            uintptr_t *at = root.kind == IN_REGISTER ? &registers[root.dwarf_register] : (uintptr_t *)(stack + root.offset);
            roots_in_registers += root.kind == IN_REGISTER;
            *at = moved(*at);
        }
        char *end = stack + safepoint->frame_size;
        stack = end + safepoint->popped_bytes, registers = NULL;
        safepoint = find_safepoint(((uintptr_t *)end)[-1]);
    }
    end_collection();
}

void poll_heap(void) { collect_from(CALLER, NULL); }

void *allocate(long pointers, long numbers) {
    collect_from(CALLER, NULL);
    return new_object(pointers, numbers);
}

#ifdef __x86_64__
// A slow path that preserves every integer register, and keeps them in the order of DWARF's numbers.
__asm__(".text\n.globl poll_keeping_registers\npoll_keeping_registers:\n"
        ".irp r, r15, r14, r13, r12, r11, r10, r9, r8, rax, rbp, rdi, rsi, rbx, rcx, rdx, rax\npush %\\r\n.endr\n"
        "lea 136(%rsp), %rdi\nmov -8(%rdi), %rsi\nmov %rsp, %rdx\npush %rax\ncall collect_from\npop %rax\n"
        ".irp r, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r8, r9, r10, r11, r12, r13, r14, r15\npop %\\r\n.endr\nret");
#endif
