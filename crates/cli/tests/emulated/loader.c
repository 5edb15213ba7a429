/* The far end of the JIT: it looks up names, writes to memory and calls functions as the socket
   that is its standard input asks. A request is eight words, and an answer is one. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

typedef uintptr_t word;
enum { FIND, WRITE, CALL };

static const char *initial;
static word block_size, block_align;

void describe_thread_locals(const char *values, word size, word align) {
    initial = values, block_size = size, block_align = align;
}

static void *find(const char *name);

/* A variable of the system has a name; the others are in the program's block. */
struct pair { const char *name; word offset; };

static void *thread_local_address(struct pair *pair) {
    static __thread char *block;
    if (pair->name) return find(pair->name);
    if (!block) block = memcpy(aligned_alloc(block_align, block_size + block_align), initial, block_size);
    return block + pair->offset;
}

static void *find(const char *name) {
    static const char *libraries[] = {"libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1"};
    if (!strcmp(name, "__tls_get_addr")) return thread_local_address;
    if (!strcmp(name, "atexit")) return atexit;
    void *address = dlsym(RTLD_DEFAULT, name);
    for (int index = 0; !address && index < 4; index++)
        address = dlsym(dlopen(libraries[index], RTLD_LAZY), name);
    return address;
}

static void receive(void *to, word size) {
    if (size && recv(0, to, size, MSG_WAITALL) != size) exit(125);
}

int main(void) {
    for (;;) {
        word request[8], answer = 0, *a = request + 2;
        receive(request, sizeof request);
        if (request[0] == FIND) {
            char *name = calloc(1, request[1] + 1);
            receive(name, request[1]);
            answer = (word)find(name);
        } else if (request[0] == WRITE) {
            receive((void *)a[0], request[1]);
        } else {
            answer = ((word (*)(word, word, word, word, word, word))request[1])(a[0], a[1], a[2], a[3], a[4], a[5]);
        }
        send(0, &answer, sizeof answer, 0);
    }
}
