/* Firmware that takes its samples from a host. */
#include "board.h"
#include "server.h"
#include "setup.h"

int main(void)
{
    static server line;

    board_init();
    line.forecaster = setup_forecaster();
    for (;;) {
        const int byte = board_read();

        if (byte < 0)
            board_sleep();
        else
            server_feed(&line, (uint8_t)byte);
    }
}
