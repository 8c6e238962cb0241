/* Start-up on QEMU's Xtensa, and the arithmetic that an ESP8266 has in its ROM. */
#include <stdint.h>

/* Simulator call 1 exits. */
__asm__(".section .reset, \"ax\"\n j _start\n"
        ".text\n.literal_position\n.align 4\n.global _start\n.type _start, @function\n"
        "_start: movi a1, stack_top\n call0 main\n mov a3, a2\n movi a2, 1\n simcall\n"
        ".size _start, . - _start\n");

uint64_t __umulsidi3(uint32_t a, uint32_t b)
{
    uint32_t inner = (a >> 16) * (b & 0xFFFF) + ((a & 0xFFFF) * (b & 0xFFFF) >> 16);
    uint32_t outer = (b >> 16) * (a & 0xFFFF) + (inner & 0xFFFF);
    return (uint64_t)((a >> 16) * (b >> 16) + (inner >> 16) + (outer >> 16)) << 32 | a * b;
}

uint64_t __muldi3(uint64_t a, uint64_t b)
{
    uint32_t cross = (uint32_t)(a >> 32) * (uint32_t)b + (uint32_t)(b >> 32) * (uint32_t)a;
    return __umulsidi3((uint32_t)a, (uint32_t)b) + ((uint64_t)cross << 32);
}

uint32_t __udivsi3(uint32_t dividend, uint32_t divisor)
{
    uint32_t quotient = 0;
    for (int bit = 31; bit >= 0; bit--)
        if (dividend >> bit >= divisor) {
            dividend -= divisor << bit;
            quotient |= UINT32_C(1) << bit;
        }
    return quotient;
}

uint32_t __umodsi3(uint32_t dividend, uint32_t divisor)
{
    return dividend - __udivsi3(dividend, divisor) * divisor;
}

static uint32_t magnitude(int32_t value)
{
    return value < 0 ? 0 - (uint32_t)value : (uint32_t)value;
}

int32_t __divsi3(int32_t dividend, int32_t divisor)
{
    uint32_t quotient = __udivsi3(magnitude(dividend), magnitude(divisor));
    return (int32_t)((dividend ^ divisor) < 0 ? 0 - quotient : quotient);
}

int32_t __modsi3(int32_t dividend, int32_t divisor)
{
    return dividend - __divsi3(dividend, divisor) * divisor;
}
