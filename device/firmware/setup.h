/* The image's one forecaster, as config.h describes it, behind a server on the board's serial port. */
#ifndef SETUP_H
#define SETUP_H

#include "ftk_server.h"

ftk_server *setup_server(void);

#endif
