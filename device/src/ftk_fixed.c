#include "ftk_fixed.h"

#ifdef __AVR__

#define FTK_HELPER FTK_SHARED
#include "ftk_helpers.h"

FTK_SHARED int32_t ftk_clamp(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}

#endif

FTK_SHARED void ftk_confine_all(int32_t *word, const ftk_bounds *bounds)
{
    for (int count; (count = ftk_rom16(&bounds->count)) != 0; bounds++)
        word = ftk_confine(word, word + count, ftk_rom32(&bounds->low), ftk_rom32(&bounds->high));
}
