#include <assert.h>

extern const int __start_registry[], __stop_registry[], __start_notes[];
int own_value(int);

int shared = 30;
int replaced(void) { return 10; }
int namesake(void) { return 20; }

int main(void) {
    assert(own_value(0) == 10 && own_value(1) == 2 && own_value(2) == 30 && own_value(4) == 50);
    assert(__stop_registry - __start_registry == 2);
    assert(__start_registry[0] + __start_registry[1] == 42);
    assert(__start_notes[0] == 5);
}
