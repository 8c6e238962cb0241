/* Records go round the store, each on pages of its own, so all pages wear alike and a save never touches the
 * newest record. A record counts once its checksum, which is written last, matches. */
#include "store.h"

#include "chip.h"
#include "ftk_crc.h"

/* board.toml defines PAGE_BYTES, and the ERASE_CYCLES that a page is rated for. */
#define PAGE_WORDS (PAGE_BYTES / 4)
#define PAGES (BOARD_STORE_BYTES / PAGE_BYTES)
#define TEN_YEARS 315576000u /* seconds */

/* The words of a record. */
enum { CHECKSUM, SEQUENCE, SIZE, CONTENT };

/* With a third at most, the next record fits either after the newest or before it. */
#define LARGEST (PAGES / 3 * PAGE_BYTES - 4 * CONTENT)

extern uint32_t store_start[]; /* not const: the compiler must read it again after each write */

static uint32_t pages_for(uint32_t size)
{
    return (4 * CONTENT + size + PAGE_BYTES - 1) / PAGE_BYTES;
}

/* Never all ones or all zeros, so blank flash cannot match. */
static uint32_t checksum(const uint32_t *record)
{
    uint32_t crc = ftk_crc32(0, (const uint8_t *)&record[SEQUENCE], 4 * (CONTENT - SEQUENCE) + record[SIZE]);
    return (crc & ~UINT32_C(3)) | 1u;
}

/* Searching downwards meets few records that are newer than the best so far, so few are checksummed. */
static const uint32_t *newest(void)
{
    const uint32_t *best = NULL;
    for (uint32_t page = PAGES; page--;) {
        const uint32_t *record = store_start + page * PAGE_WORDS;
        if (record[SIZE] > LARGEST || page + pages_for(record[SIZE]) > PAGES)
            continue;
        if ((!best || record[SEQUENCE] > best[SEQUENCE]) && record[CHECKSUM] == checksum(record))
            best = record;
    }
    return best;
}

const uint8_t *store_newest(uint32_t *size)
{
    const uint32_t *record = newest();
    if (!record)
        return NULL;
    *size = record[SIZE];
    return (const uint8_t *)&record[CONTENT];
}

bool store_begin(store_writer *writer, uint32_t size)
{
    if (size > LARGEST)
        return false;
    const uint32_t *last = newest();
    uint32_t first = last ? (uint32_t)(last - store_start) / PAGE_WORDS + pages_for(last[SIZE]) : 0;
    if (first + pages_for(size) > PAGES)
        first = 0;

    const uint32_t *record = store_start + first * PAGE_WORDS;
    for (uint32_t page = 0; page < pages_for(size); page++)
        chip_erase(record + page * PAGE_WORDS);
    chip_program(&record[SEQUENCE], last ? last[SEQUENCE] + 1 : 0);
    chip_program(&record[SIZE], size);
    *writer = (store_writer){record, 0, 0};
    return true;
}

void store_put(store_writer *writer, uint8_t byte)
{
    writer->word = writer->word >> 8 | (uint32_t)byte << 24;
    if (++writer->written % 4 == 0)
        chip_program(&writer->record[CONTENT + writer->written / 4 - 1], writer->word);
}

void store_commit(store_writer *writer)
{
    while (writer->written % 4)
        store_put(writer, 0xFF);
    chip_program(&writer->record[CHECKSUM], checksum(writer->record));
}

uint32_t store_interval_seconds(uint32_t size)
{
    return size > LARGEST ? UINT32_MAX : TEN_YEARS / (PAGES / pages_for(size) * ERASE_CYCLES) + 1;
}
