/* Checkpoints in flash. Whenever the power fails, the last record that was committed comes back. */
#ifndef STORE_H
#define STORE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint32_t *record;
    uint32_t written; /* bytes */
    uint32_t word;    /* the last four of them */
} store_writer;

/* The newest record's bytes, where they lie in flash, or NULL if there is none. */
const uint8_t *store_newest(uint32_t *size);

/* Erase room for a record of `size` bytes, which halts the core for about 22 ms a KiB. False if the record
 * would take more than a third of the store. */
bool store_begin(store_writer *writer, uint32_t size);

/* Add the next byte. Call this `size` times. */
void store_put(store_writer *writer, uint8_t byte);

/* Make the record the newest. */
void store_commit(store_writer *writer);

/* The flash lasts ten years if records of `size` bytes are saved no more often than this. */
uint32_t store_interval_seconds(uint32_t size);

#endif
