/* What the Pico's drivers share. */
#ifndef RP2040_H
#define RP2040_H

#include "cortex.h"

/* Each peripheral register has aliases that set or clear the bits written, in one access. */
#define SET(target) REGISTER((uintptr_t)&(target) + 0x2000u)
#define CLEAR(target) REGISTER((uintptr_t)&(target) + 0x3000u)

/* With the controller out of reset: show the host a device. */
void usb_connect(void);
void usb_interrupt(void);

/* Restart as a drive that takes a UF2 file, as if BOOTSEL were held. */
void enter_boot_loader(void);

#endif
