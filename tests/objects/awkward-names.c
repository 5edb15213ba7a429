#include <assert.h>

extern int größe, *all[2];
int 合計(void);

int main(void) { assert(größe == 1 && *all[0] == 2 && *all[1] == 8 && 合計() == 1023); }
