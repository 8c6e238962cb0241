#include "ftk_fixed.h"

#ifdef __AVR__

#define FTK_HELPER FTK_SHARED
#include "ftk_helpers.h"

FTK_SHARED int32_t ftk_clamp(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}

#endif
