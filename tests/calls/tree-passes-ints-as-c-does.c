#include <stdlib.h>

int low_half(long word);

int is_minus_one(int value) { return value == -1; }
long widened_low_half(long word) { return low_half(word); }
void exit_unless_minus_one(int value) { exit(value != -1); }
