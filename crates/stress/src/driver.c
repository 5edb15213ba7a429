/* Runs the programs that are linked with it, from the one whose index is its argument, and prints
   what each returns. `programs.h` has a line PROGRAM(name) for each. */

#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define PROGRAM(name) uint64_t name(void);
#include "programs.h"
#undef PROGRAM

#define PROGRAM(name) name,
static uint64_t (*const programs[])(void) = {
#include "programs.h"
    NULL};

#ifdef __riscv
/* QEMU before 8.1 lacks Zicond, so its two instructions are carried out here. */
static void emulate_zicond(int number, siginfo_t *info, void *context) {
    unsigned long *x = ((ucontext_t *)context)->uc_mcontext.__gregs; /* x[0] is the pc. */
    uint32_t word;
    memcpy(&word, (void *)x[0], sizeof word);
    if ((word & 0xfe00507f) != 0x0e005033) {
        signal(number, SIG_DFL);
        return;
    }
    unsigned rd = word >> 7 & 31, rs1 = word >> 15 & 31, rs2 = word >> 20 & 31;
    int zeroes_if_nonzero = word >> 13 & 1, is_nonzero = rs2 && x[rs2];
    if (rd) x[rd] = rs1 && is_nonzero != zeroes_if_nonzero ? x[rs1] : 0;
    x[0] += 4;
}
#endif

int main(int argc, char **argv) {
#ifdef __riscv
    struct sigaction action = {.sa_sigaction = emulate_zicond, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
#endif
    for (int index = atoi(argv[1]); programs[index]; index++) {
        alarm(PATIENCE);
        printf("%lu\n", programs[index]());
        fflush(stdout);
    }
}
