// Gives OCaml's collector the frames of all code that Sedge compiled, before the program starts.
// It turns the records of `sedge_safepoints` (docs/runtime-support.md) into one OCaml frame table.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct root {
    uint16_t kind, dwarf_register;
    int32_t offset;
};

struct safepoint {
    int64_t return_address; // Counted from this field.
    uint64_t tag;
    uint32_t frame_size;
    uint16_t popped_bytes, root_count;
    struct root roots[];
};

struct descriptor {
    uintptr_t return_address;
    uint16_t frame_size, live_count, live[];
};

enum { IN_REGISTER = 1, POLL = 1, HAS_ALLOCATIONS = 2, LARGEST_FRAME = 0xfff0 };

// Where `caml_call_gc` saves each register, by DWARF's numbers.
static const uint16_t saved_at[16] = {
    [0] = 0, [3] = 1, [5] = 2, [4] = 3, [1] = 4, [2] = 5, [8] = 6, [9] = 7, [12] = 8, [13] = 9, [6] = 12,
};

extern const char __start_sedge_safepoints[] __attribute__((weak));
extern const char __stop_sedge_safepoints[] __attribute__((weak));
void caml_register_frametable(intptr_t *table);

static void fail(const char *why) {
    fprintf(stderr, "frames.c: %s\n", why);
    exit(2);
}

// Writes the descriptor of `safepoint`, and says where the next one goes.
static struct descriptor *describe(const struct safepoint *safepoint, struct descriptor *out) {
    if (safepoint->frame_size > LARGEST_FRAME) fail("a frame is too large for OCaml");
    out->return_address = (uintptr_t)safepoint + safepoint->return_address;
    out->frame_size = safepoint->frame_size | (safepoint->tag ? HAS_ALLOCATIONS : 0);
    out->live_count = safepoint->root_count;
    for (int i = 0; i < safepoint->root_count; i++) {
        struct root root = safepoint->roots[i];
        out->live[i] = root.kind == IN_REGISTER ? 2 * saved_at[root.dwarf_register] + 1 : root.offset;
    }
    uint8_t *end = (uint8_t *)&out->live[out->live_count];
    if (safepoint->tag) *end++ = safepoint->tag != POLL;
    if (safepoint->tag > POLL) *end++ = safepoint->tag - 2;
    return (struct descriptor *)(((uintptr_t)end + 7) & -8);
}

__attribute__((constructor)) static void register_frames(void) {
    // No descriptor is longer than its record.
    intptr_t *table = calloc(1, sizeof *table + (__stop_sedge_safepoints - __start_sedge_safepoints));
    if (!table) fail("out of memory");
    struct descriptor *out = (struct descriptor *)(table + 1);
    for (const char *next = __start_sedge_safepoints; next < __stop_sedge_safepoints; ++*table) {
        const struct safepoint *safepoint = (const struct safepoint *)next;
        out = describe(safepoint, out);
        next = (const char *)&safepoint->roots[safepoint->root_count];
    }
    if (*table) caml_register_frametable(table);
}
