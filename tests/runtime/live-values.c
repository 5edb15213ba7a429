#include <unwind.h>

#include "stack-map.h"

long work(long n);

// Prints the values of the patch point, if this frame is stopped within its 32 bytes.
static _Unwind_Reason_Code print_values(struct _Unwind_Context *frame, void *unused) {
    uint64_t frame_size, registers[32];
    uintptr_t address = 0;
    const struct record *record = find_record(&address, 7, &frame_size);
    if (_Unwind_GetIP(frame) - address > 32) return _URC_NO_REASON;
    for (int i = 0; i < record->count; i++) {
        struct location location = record->locations[i];
        int number = location.dwarf_register;
        if (location.kind == REGISTER) registers[number] = _Unwind_GetGR(frame, number);
        uint64_t value = value_at(location, (char *)_Unwind_GetCFA(frame), registers);
        printf(i ? " %ld" : "%ld", location.kind == DIRECT ? *(long *)value : (long)value);
    }
    printf("\n");
    return _URC_END_OF_STACK;
}

long look(long n) {
    _Unwind_Backtrace(print_values, NULL);
    return 3 * n;
}

int main(void) { printf("%ld\n", work(20)); }
