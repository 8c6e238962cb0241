/* Firmware that takes its samples from a host. */
#include "board.h"
#include "setup.h"

int main(void)
{
    ftk_server *server = setup_server();

    board_init();
    for (;;)
        if (!ftk_server_poll(server))
            board_sleep();
}
