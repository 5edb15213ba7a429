//> tbreak @spilled
//> run
//> print a
//= 11
//> print h
//= 18
//> print *shape
//= {kind = ROUND, sides = 3, tilt = -2, {radius = 1.5, raw = ...}, name = "disc", next = 0x0}
//> backtrace
//= #0 ...crowded (...a=11...h=18, shape=...) at ...
//= #1 ...main (
//> tbreak @inlined
//> continue
//> backtrace
//= #0 ...triple (value=40) at
//= #1 ...outer (...
//= #2 ...main (
//> up
//> print pair
//= {first = 40, second = 7}
//> print count
//= 5
//> tbreak @looping
//> continue
//>> print index
//= 0
//>> tbreak @looping if index == 2
//>> continue
//>> print total
//= 3
//>> next
//= keep(total);
//>> print total
//= 6
//> print calls
//= 1
//> tbreak @forgotten
//> continue
//> print unused
//= 1234
//> print per_thread
//= 9
//> print table
//= {{1, 2}, {3, 4}}

struct shape {
    enum { FLAT, ROUND } kind;
    unsigned sides : 5;
    int tilt : 4;
    union {
        double radius;
        long raw;
    };
    char name[5];
    struct shape *next;
};

struct pair {
    long first, second;
};

_Thread_local int per_thread = 9;
short table[2][2] = {{1, 2}, {3, 4}};
static volatile long sink, seed = 10;

__attribute__((noinline)) void keep(long value) {
    sink = value;
}

__attribute__((noinline)) long fetch(long offset) {
    return seed + offset;
}

// More values outlive the calls than there are registers that calls preserve.
__attribute__((noinline)) long crowded(long a, long b, long c, long d, long e, long f, long g, long h,
                                       struct shape *shape) {
    keep(a * b);
    keep(shape->sides); // @spilled
    keep(a + b + c + d);
    keep(e * f * g * h);
    return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ shape->tilt;
}

static inline __attribute__((always_inline)) long triple(long value) {
    sink = 1; // @inlined
    keep(value);
    return 3 * value;
}

__attribute__((noinline)) long outer(long count) {
    struct pair pair = {fetch(30), 7};
    long result = triple(pair.first);
    return result + pair.second + count;
}

__attribute__((noinline)) long sum(const int *items, int length) {
    static int calls;
    long total = 0;
    keep(++calls);
#pragma clang loop unroll(disable)
    for (int index = 0; index < length; index++) {
        total += fetch(items[index] - 10); // @looping
        keep(total);
    }
    return total;
}

// Only the caller still knows the argument.
__attribute__((noinline)) void forgets(long unused) {
    keep(unused);
    sink = 2; // @forgotten
}

int main(int count, char **arguments) {
    struct shape shape = {ROUND, 3, -2, {1.5}, "disc", 0};
    int items[] = {1, 2, 3, 4};
    keep(crowded(fetch(1), fetch(2), fetch(3), fetch(4), fetch(5), fetch(6), fetch(7), fetch(8), &shape));
    keep(outer(count + 4));
    keep(sum(items, count + 3));
    forgets(1234);
    return 0;
}
