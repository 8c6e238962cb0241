/* The nRF51's own part. The analogue pin is the micro:bit's ring 0 (P0.03). */
#include "chip.h"
#include "series.h"

#define ADC_START REGISTER(0x40007000u)
#define ADC_END REGISTER(0x40007100u)
#define ADC_ENABLE REGISTER(0x40007500u)
#define ADC_CONFIG REGISTER(0x40007504u)
#define ADC_RESULT REGISTER(0x40007508u)

void series_init(void)
{
}

uint16_t board_adc(void)
{
    ADC_CONFIG = BIT(8 + 4) | 3u << 5 | 2u << 2 | 2u; /* AIN4 / 3 against the supply / 3, in 10 bits */
    ADC_ENABLE = 1;
    ADC_END = 0;
    ADC_START = 1;
    while (!ADC_END) {}
    return (uint16_t)ADC_RESULT;
}
