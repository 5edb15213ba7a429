// Reads the `.llvm_stackmaps` section of one object, which must make its start global.

#include "heap.h"

struct location {
    uint8_t kind, reserved;
    uint16_t size, dwarf_register, padding;
    int32_t offset;
};

struct record {
    uint64_t id;
    uint32_t offset;
    uint16_t flags, count;
    struct location locations[];
};

extern const struct {
    uint32_t version, functions, constants, records;
    struct { uint64_t address, frame_size, records; } function[];
} __LLVM_StackMaps;

enum { REGISTER = 1, DIRECT, INDIRECT, CONSTANT, CONSTANT_INDEX };

static const uint64_t *constants(void) {
    return (const uint64_t *)&__LLVM_StackMaps.function[__LLVM_StackMaps.functions];
}

// What follows the locations: padding, a count, and the registers that are live.
static const uint16_t *live_outs(const struct record *record) {
    return (const uint16_t *)(((uintptr_t)&record->locations[record->count] + 7) & -8);
}

// The record that has this address or this number, and the size of its function's frame.
static const struct record *find_record(uintptr_t *address, uint64_t id, uint64_t *frame_size) {
    if (__LLVM_StackMaps.version != 3) fail("the stack map has another version");
    const struct record *record = (const struct record *)(constants() + __LLVM_StackMaps.constants);
    for (uint32_t i = 0; i < __LLVM_StackMaps.functions; i++) {
        for (uint64_t left = __LLVM_StackMaps.function[i].records; left; left--) {
            uintptr_t own = __LLVM_StackMaps.function[i].address + record->offset;
            if (*address ? own == *address : record->id == id) {
                *address = own, *frame_size = __LLVM_StackMaps.function[i].frame_size;
                return record;
            }
            const uint16_t *live = live_outs(record);
            record = (const struct record *)(((uintptr_t)(live + 2 + 2 * live[1]) + 7) & -8);
        }
    }
    return NULL;
}

static uintptr_t *slot_of(struct location location, char *stack) {
    if (location.kind != INDIRECT || location.dwarf_register != STACK_POINTER) fail("a value is not in the frame");
    return (uintptr_t *)(stack + location.offset);
}

// The value at `location`, given the stack pointer and, if they are at hand, the integer registers.
static uint64_t value_at(struct location location, char *stack, const uint64_t *registers) {
    uint64_t value = 0;
    switch (location.kind) {
    case CONSTANT: return location.offset;
    case CONSTANT_INDEX: return constants()[location.offset];
    case DIRECT: return (uintptr_t)stack + location.offset;
    case REGISTER:
        if (!registers) fail("a value is in a register");
        memcpy(&value, &registers[location.dwarf_register], location.size);
        return value;
    default: memcpy(&value, slot_of(location, stack), location.size); return value;
    }
}

// Collects, given the stack pointer and the return address of the innermost statepoint.
static void collect_from(char *stack, uintptr_t address) {
    begin_collection();
    for (;;) {
        uint64_t frame_size;
        const struct record *record = find_record(&address, 0, &frame_size);
        if (!record) break;
        // A base may serve several pairs, so all are read before any is written.
        struct { uintptr_t *at, value; } updates[4096], *end = updates;
        for (int i = 3 + record->locations[2].offset; i + 1 < record->count; i += 2) {
            struct location base = record->locations[i], derived = record->locations[i + 1];
            if (base.kind != INDIRECT || derived.kind != INDIRECT) continue;
            for (int lane = 0; lane < derived.size / 8; lane++, end++) {
                uintptr_t old = slot_of(base, stack)[lane];
                end->at = slot_of(derived, stack) + lane, end->value = moved(old) + (*end->at - old);
            }
        }
        while (end-- > updates) *end->at = end->value;
        stack += frame_size + PUSHED_BY_CALL;
        address = ((uintptr_t *)stack)[-1];
    }
    end_collection();
}

void poll_heap(void) { collect_from(CALLER); }

void *allocate(long pointers, long numbers) {
    collect_from(CALLER);
    return new_object(pointers, numbers);
}
