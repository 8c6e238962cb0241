/* Compilers turn the peers' loops into these, so they move whole words, as a C library's would. */
#include <stddef.h>
#include <stdint.h>

void *memcpy(void *to, const void *from, size_t size)
{
    char *out = to;
    const char *in = from;
    if (!(((uintptr_t)out | (uintptr_t)in) & 3))
        for (; size >= 4; size -= 4, out += 4, in += 4)
            *(volatile uint32_t *)out = *(const uint32_t *)in;
    while (size--)
        *(volatile char *)out++ = *in++;
    return to;
}

void *memset(void *to, int value, size_t size)
{
    while (size--)
        ((volatile char *)to)[size] = (char)value;
    return to;
}
