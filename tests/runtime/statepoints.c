#include "stack-map.h"

void *__cxa_allocate_exception(size_t size);
void __cxa_throw(void *exception, void *type, void *destructor);
extern char _ZTIi[];

void collect_and_throw(void) {
    collect_from(CALLER);
    __cxa_throw(__cxa_allocate_exception(4), _ZTIi, NULL);
}

// Collects, and then prints what the statepoint of the caller at `stack` keeps for deoptimizing.
static void describe(char *stack, uintptr_t address) {
    uint64_t frame_size;
    collect_from(stack, address);
    const struct record *record = find_record(&address, 0, &frame_size);
    printf("id %lx flags %d:", record->id, record->locations[1].offset);
    for (int i = 3; i < 3 + record->locations[2].offset; i++) {
        uint64_t value = value_at(record->locations[i], stack, NULL);
        int is_pointer = record->locations[i].kind == DIRECT || value - (uintptr_t)spaces < sizeof spaces;
        printf(is_pointer ? " *%lx" : " %lx", is_pointer ? *(uint64_t *)value : value);
    }
    printf("\n");
}

void inspect(void) { describe(CALLER); }

void __llvm_deoptimize(int status) {
    describe(CALLER);
    exit(status);
}
