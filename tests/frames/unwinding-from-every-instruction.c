// Runs each function with the trap flag set. At every trap, the unwinder must reach `step_through`
// and find there the stack pointer and the callee-saved registers that it had.

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

typedef void Function(long);
Function saves_everything, wrapped, with_frame_pointer, realigned_and_dynamic, probed_in_line,
    probed_in_a_loop, calls_one_that_pops, moves_the_return_address, is_jumped_to, returns_as_an_unwinder;

void step_through(long argument, Function *function);
extern char after_call[], after_steps[];
uintptr_t stack_at_call;

// Each callee-saved register holds its own DWARF number.
__asm__(".text\n"
        "step_through:\n"
        "  .cfi_startproc\n"
        "  .cfi_undefined %rip\n"
        "  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push %rax\n"
        "  mov $3, %ebx; mov $6, %ebp; mov $12, %r12d; mov $13, %r13d; mov $14, %r14d; mov $15, %r15d\n"
        "  mov %rsp, stack_at_call(%rip)\n"
        "  pushf; orw $0x100, (%rsp); popf\n"
        "  call *%rsi\n"
        "after_call:\n"
        "  pushf; andw $~0x100, (%rsp); popf\n"
        "after_steps:\n"
        "  pop %rax; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "  ret\n"
        "  .cfi_endproc\n");

static int steps;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *is_right) {
    char *address = (char *)_Unwind_GetIP(context);
    if (address > after_call && address <= after_steps) {
        *(int *)is_right = 1;
    } else if (address == after_call) {
        static const int saved[] = {3, 6, 12, 13, 14, 15};
        *(int *)is_right = _Unwind_GetCFA(context) == stack_at_call;
        for (int index = 0; index < 6; index++)
            *(int *)is_right &= _Unwind_GetGR(context, saved[index]) == (uintptr_t)saved[index];
    } else {
        return _URC_NO_REASON;
    }
    return _URC_END_OF_STACK;
}

static void on_trap(int signal) {
    int is_right = 0;
    _Unwind_Backtrace(visit, &is_right);
    if (!is_right) {
        printf("lost the caller at step %d\n", steps);
        exit(signal);
    }
    steps++;
}

int main(void) {
    Function *functions[] = {
        saves_everything, wrapped, with_frame_pointer, realigned_and_dynamic, probed_in_line, probed_in_a_loop,
        calls_one_that_pops, moves_the_return_address, is_jumped_to, returns_as_an_unwinder,
    };
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap}, NULL);
    for (unsigned index = 0; index < sizeof functions / sizeof *functions; index++)
        for (long argument = 0; argument < 3; argument++)
            step_through(argument, functions[index]);
    return steps < 500;
}
