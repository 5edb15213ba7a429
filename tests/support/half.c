// The conversions of `half` that libgcc has for RISC-V only from GCC 13 on. The psABI passes a half
// in the low bits of a float register, with ones above them.

#ifdef __riscv
#include <stdint.h>

typedef union { float value; uint32_t bits; } single;

float __extendhfsf2(float half) {
    uint32_t bits = (single){half}.bits, exponent = bits >> 10 & 31, fraction = bits & 0x3ff;
    single result = {.bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13};
    if (exponent == 0) result.value = fraction * 0x1p-24f;
    result.bits |= bits >> 15 << 31;
    return result.value;
}

float __trunctfhf2(long double x) {
    uint32_t sign = __builtin_signbit(x) ? 0x8000 : 0, bits = x != x ? 0x7e00 : 0x7c00;
    x = __builtin_fabsl(x);
    if (x < 65520) {
        int exponent = -14;
        double power = 0x1p-14;
        while (x >= 2 * power) exponent++, power *= 2;
        // The sum has no bits below the point, so it is rounded to the nearest even integer.
        long double units = x / power * 1024 + 0x1p112L - 0x1p112L;
        bits = ((exponent + 14) << 10) + (uint32_t)units;
    }
    return (single){.bits = 0xffff0000 | sign | bits}.value;
}

float __truncdfhf2(double x) { return __trunctfhf2(x); }
float __truncsfhf2(float x) { return __trunctfhf2(x); }
#endif
