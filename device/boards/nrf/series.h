#ifndef SERIES_H
#define SERIES_H

/* The part of `board_init` that the nRF51 and the nRF52 do differently. */
void series_init(void);

#endif
