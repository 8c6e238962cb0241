/* Internal: the helpers of ftk_fixed.h, which includes them. On an AVR, ftk_fixed.c does. */

/* a + b, saturated. */
FTK_HELPER int32_t ftk_add(int32_t a, int32_t b)
{
#if defined(__ARM_FEATURE_DSP) && defined(__GNUC__) && !defined(FTK_PORTABLE)
    __asm__("qadd %0, %0, %1" : "+r"(a) : "r"(b));
    return a;
#elif defined(__AVR__) && !defined(FTK_PORTABLE)
    __asm__("add %A0, %A1 $ adc %B0, %B1 $ adc %C0, %C1 $ adc %D0, %D1 $ brvc 1f\n"
            "lsl %D0 $ sbc %A0, %A0 $ mov %B0, %A0 $ movw %C0, %A0 $ subi %D0, 0x80\n"
            "1:"
            : "+d"(a)
            : "r"(b));
    return a;
#else
    int32_t sum = (int32_t)((uint32_t)a + (uint32_t)b);
    if (((sum ^ a) & (sum ^ b)) >= 0)
        return sum;
    FTK_OPAQUE(a);
    return (a >> 31) ^ INT32_MAX;
#endif
}

/* a - b, saturated. */
FTK_HELPER int32_t ftk_subtract(int32_t a, int32_t b)
{
#if defined(__ARM_FEATURE_DSP) && defined(__GNUC__) && !defined(FTK_PORTABLE)
    __asm__("qsub %0, %0, %1" : "+r"(a) : "r"(b));
    return a;
#else
    return ~ftk_add(~a, b);
#endif
}

FTK_HELPER int32_t ftk_magnitude(int32_t value)
{
    return value < 0 ? -value : value;
}

/* |a - b|, saturated. */
FTK_HELPER int32_t ftk_distance(int32_t a, int32_t b)
{
#if defined(__ARM_FEATURE_DSP) || defined(__AVR__) /* where that takes less */
    return a < b ? ftk_subtract(b, a) : ftk_subtract(a, b);
#else
    uint32_t size = a < b ? (uint32_t)b - (uint32_t)a : (uint32_t)a - (uint32_t)b;
    return size > INT32_MAX ? INT32_MAX : (int32_t)size;
#endif
}

/* To -most ... most. */
FTK_HELPER int32_t ftk_limit(int32_t value, int32_t most)
{
    if (value > most)
        return most;
    return value < -most ? -most : value;
}

/* To -1 - high ... high. */
FTK_HELPER int32_t ftk_saturate_at(int32_t value, int32_t high)
{
    if (value > high)
        return high;
    return value < ~high ? ~high : value;
}

/* value / 2^bits, rounded down. */
FTK_HELPER int32_t ftk_shift(int32_t value, uint8_t bits)
{
    return ftk_quick_shift(value, bits);
}

/* value * 2^power, rounded down or saturated. It is slow. */
FTK_HELPER int32_t ftk_times_power(int32_t value, int power)
{
    for (; power > 0; power--)
        value = ftk_add(value, value);
    return ftk_shift(value, (uint8_t)(power < -31 ? 31 : -power));
}

/* Move an exponential moving average 2^-rate of the way to `value`, and return it. */
FTK_HELPER int32_t ftk_approach(int32_t *mean, int32_t value, uint8_t rate)
{
    return *mean += (value - *mean) >> rate;
}

FTK_HELPER void ftk_raise(int32_t *high, int32_t value)
{
    if (value > *high)
        *high = value;
}

FTK_HELPER void ftk_lower(int32_t *low, int32_t value)
{
    if (value < *low)
        *low = value;
}

/* `to` may overlap `from` from below. */
FTK_HELPER void ftk_copy(int32_t *to, const int32_t *from, int count)
{
    while (count--)
        *to++ = *from++;
}

/* Both cover the words from `word` up to `end`, and return `end`. */
FTK_HELPER int32_t *ftk_fill(int32_t *word, const int32_t *end, int32_t value)
{
    while (word < end)
        *word++ = value;
    return word;
}

FTK_HELPER int32_t *ftk_confine(int32_t *word, const int32_t *end, int32_t low, int32_t high)
{
    for (; word < end; word++)
        *word = ftk_within(*word, low, high);
    return word;
}
