#include <stdint.h>

extern const int distance;
const int number = 2;

int main(void) { return (intptr_t)&distance + distance != (intptr_t)&number; }
