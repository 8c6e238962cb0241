#include "start.h"

#include <stdint.h>

extern uint32_t data_start[], data_end[], data_in_flash[], bss_end[];
int main(void);

void start(void)
{
    const uint32_t *from = data_in_flash;
    volatile uint32_t *to = data_start;
    while (to < data_end)
        *to++ = *from++;
    while (to < bss_end)
        *to++ = 0;
    main();
    for (;;) {}
}
