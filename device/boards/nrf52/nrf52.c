/* The nRF52's own part. board.toml defines ANALOG_INPUT, the n of the pin AINn. */
#include "chip.h"
#include "series.h"

#define UICR_APPROTECT REGISTER(0x10001208u)
#define APPROTECT_DISABLE REGISTER(0x40000558u)
#define SAADC_START REGISTER(0x40007000u)
#define SAADC_SAMPLE REGISTER(0x40007004u)
#define SAADC_STARTED REGISTER(0x40007100u)
#define SAADC_END REGISTER(0x40007104u)
#define SAADC_ENABLE REGISTER(0x40007500u)
#define SAADC_PSELP REGISTER(0x40007510u)
#define SAADC_CONFIG REGISTER(0x40007518u)
#define SAADC_RESOLUTION REGISTER(0x400075F0u)
#define SAADC_RESULT_PTR REGISTER(0x4000762Cu)
#define SAADC_RESULT_MAXCNT REGISTER(0x40007630u)
#define NVMC_ICACHECNF REGISTER(0x4001E540u)

#define UNPROTECTED 0x5Au

void series_init(void)
{
    /* Later revisions lock their debug port at power-on, unless firmware confirms that it is to stay open. */
    if ((UICR_APPROTECT & 0xFFu) == UNPROTECTED)
        APPROTECT_DISABLE = UNPROTECTED;
    NVMC_ICACHECNF = 1;
}

uint16_t board_adc(void)
{
    static volatile int16_t result; /* written by DMA */

    SAADC_PSELP = ANALOG_INPUT + 1;
    SAADC_CONFIG = 2u << 16 | BIT(12) | 2u << 8; /* sample for 10 us; the pin / 4 against the supply / 4 */
    SAADC_RESOLUTION = 2;                        /* 12 bits */
    SAADC_RESULT_PTR = (uint32_t)(uintptr_t)&result;
    SAADC_RESULT_MAXCNT = 1;
    SAADC_ENABLE = 1;

    SAADC_STARTED = 0;
    SAADC_START = 1;
    while (!SAADC_STARTED) {}
    SAADC_END = 0;
    SAADC_SAMPLE = 1;
    while (!SAADC_END) {}
    return result < 0 ? 0 : (uint16_t)result; /* noise can take a grounded pin below zero */
}
