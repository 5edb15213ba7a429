#include <stdint.h>
#include <stdio.h>

typedef union {
    uint8_t bytes[64];
    int16_t words[32];
    int32_t ints[16];
    uint64_t longs[8];
} Vector;

typedef void Intrinsic(Vector *out, const Vector *in);
Intrinsic parity, choose, lopsided, bytes, bytes_saturated, words, words_saturated, shifted, carryless;

static Vector in[3], out;

static uint32_t by_table(int lane, int table) {
    uint32_t result = 0;
    for (int bit = 0; bit < 32; bit++) {
        int index = 0;
        for (int operand = 0; operand < 3; operand++) index = index << 1 | (in[operand].ints[lane] >> bit & 1);
        result |= (uint32_t)(table >> index & 1) << bit;
    }
    return result;
}

static int64_t byte_sum(int lane) {
    int64_t sum = in[0].ints[lane];
    for (int at = 4 * lane; at < 4 * lane + 4; at++) sum += in[1].bytes[at] * (int8_t)in[2].bytes[at];
    return sum;
}

static int64_t word_sum(int lane) {
    int64_t sum = in[0].ints[lane];
    for (int at = 2 * lane; at < 2 * lane + 2; at++) sum += in[1].words[at] * in[2].words[at];
    return sum;
}

static int64_t saturated(int64_t sum) {
    return sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
}

static uint32_t carryless_product(int lane) {
    unsigned __int128 product = 0, high = in[0].longs[lane / 4 * 2 + 1];
    for (int bit = 0; bit < 64; bit++) product ^= in[1].longs[lane / 4 * 2] >> bit & 1 ? high << bit : 0;
    return product >> lane % 4 * 32;
}

#define CHECK(intrinsic, lanes, expected)                              \
    intrinsic(&out, in);                                               \
    for (int lane = 0; lane < lanes; lane++)                           \
        if ((uint32_t)out.ints[lane] != (uint32_t)(expected))          \
            return printf(#intrinsic " is wrong in lane %d\n", lane), 1

int main(void) {
    const uint32_t corners[] = {0x80008000, 0x7fffffff, 0x80000000, 0xffffffff, 0x80808080, 0x7f7f7f7f};
    uint64_t state = 1;
    for (int round = 0; round < 500; round++) {
        for (int at = 0; at < 48; at++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            in[at / 16].ints[at % 16] = state >> 61 < 6 ? corners[state >> 61] : state >> 24;
        }
        CHECK(parity, 16, by_table(lane, 150));
        CHECK(choose, 8, by_table(lane, 202));
        CHECK(lopsided, 4, by_table(lane, 45));
        CHECK(bytes, 16, byte_sum(lane));
        CHECK(bytes_saturated, 4, saturated(byte_sum(lane)));
        CHECK(words, 8, word_sum(lane));
        CHECK(words_saturated, 16, saturated(word_sum(lane)));
        CHECK(shifted, 16, in[0].ints[lane] >> 5);
        CHECK(carryless, 16, carryless_product(lane));
    }
    return 0;
}
