// A heap whose collector moves every live object each time that it runs, and then poisons where
// they were. It stops the program if it is given a root that is stale or is no object.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The stack pointer's DWARF number, and how much a call pushes.
#if defined __aarch64__
enum { STACK_POINTER = 31, PUSHED_BY_CALL = 0 };
#elif defined __riscv
enum { STACK_POINTER = 2, PUSHED_BY_CALL = 0 };
#else
enum { STACK_POINTER = 7, PUSHED_BY_CALL = 8 };
#endif

// The stack pointer with which this function was called, and where it returns to.
#define CALLER (char *)__builtin_dwarf_cfa(), (uintptr_t)__builtin_return_address(0)

// An object is its pointers and then its numbers, after a header that counts both.
struct header {
    uint16_t mark, pointers;
    uint32_t words;
};

enum { SPACES = 8, SPACE_WORDS = 1 << 16, LIVE = 0x11fe, MOVED = 0x30fe };

static uintptr_t spaces[SPACES][SPACE_WORDS], *from_start, *from_end, *heap_start = *spaces, *heap_end = *spaces;
static long collections;

static void fail(const char *why) {
    fprintf(stderr, "collector: %s\n", why);
    abort();
}

static uintptr_t *new_object(long pointers, long numbers) {
    // Even an empty object has room for its new address.
    long words = pointers + numbers ? pointers + numbers : 1;
    if (heap_end + 1 + words > heap_start + SPACE_WORDS) fail("the heap is full");
    memcpy(heap_end, &(struct header){LIVE, pointers, words}, 8);
    uintptr_t *object = memset(heap_end + 1, 0, 8 * words);
    heap_end = object + words;
    return object;
}

static struct header header_of(uintptr_t *object) {
    struct header header;
    memcpy(&header, object - 1, 8);
    return header;
}

// The new address of an object. What is odd, or outside the heap, stays as it is.
static uintptr_t moved(uintptr_t word) {
    uintptr_t *object = (uintptr_t *)word;
    if (word & 1 || word - (uintptr_t)spaces >= sizeof spaces) return word;
    if (object <= from_start || object >= from_end) fail("a root is stale, or is reported twice");
    struct header header = header_of(object);
    if (header.mark == LIVE) {
        *object = (uintptr_t)memcpy(new_object(header.pointers, header.words - header.pointers), object, 8 * header.words);
        memcpy(object - 1, &(struct header){MOVED, 0, 0}, 8);
    } else if (header.mark != MOVED) {
        fail("a root is not the start of an object");
    }
    return *object;
}

static void begin_collection(void) {
    from_start = heap_start, from_end = heap_end;
    heap_start = heap_end = spaces[++collections % SPACES];
}

// Moves all that the roots lead to.
static void end_collection(void) {
    for (uintptr_t *object = heap_start + 1; object < heap_end; object += header_of(object).words + 1) {
        for (int i = 0; i < header_of(object).pointers; i++) object[i] = moved(object[i]);
    }
    memset(from_start, 0xde, 8 * (from_end - from_start));
}
