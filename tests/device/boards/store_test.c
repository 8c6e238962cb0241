/* Cuts the power at every erase and write of many saves, leaving that operation partly done. */
#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chip.h"
#include "store.h"

#define WORDS (BOARD_STORE_BYTES / 4)
#define LARGEST (BOARD_STORE_BYTES / 1024 / 3 * 1024 - 12)

uint32_t store_start[WORDS];
static unsigned erases[WORDS / 256];
static long operations_left = -1;
static jmp_buf power_cut;

static uint32_t noise(void)
{
    return (uint32_t)rand() << 16 ^ (uint32_t)rand();
}

/* The bits that an interrupted operation reaches: none, some or all. */
static uint32_t reached(int extent)
{
    return extent == 0 ? 0 : extent == 1 ? noise() : UINT32_MAX;
}

void chip_erase(const uint32_t *page)
{
    ptrdiff_t first = page - store_start;
    int cut = operations_left-- == 0, extent = cut ? rand() % 3 : 2;
    assert(first >= 0 && first < WORDS && first % 256 == 0);
    for (int i = 0; i < 256; i++)
        store_start[first + i] |= reached(extent);
    erases[first / 256]++;
    if (cut)
        longjmp(power_cut, 1);
}

void chip_program(const uint32_t *word, uint32_t value)
{
    int cut = operations_left-- == 0;
    assert(*word == UINT32_MAX);
    store_start[word - store_start] &= value | ~reached(cut ? rand() % 3 : 2);
    if (cut)
        longjmp(power_cut, 1);
}

static uint8_t content(uint32_t version, uint32_t at)
{
    return (uint8_t)(version * 151 + at * (version | 1));
}

static void save(uint32_t version, uint32_t size)
{
    store_writer writer;
    assert(store_begin(&writer, size));
    for (uint32_t i = 0; i < size; i++)
        store_put(&writer, content(version, i));
    store_commit(&writer);
}

static int holds(uint32_t version, uint32_t size)
{
    uint32_t found;
    const uint8_t *bytes = store_newest(&found);
    if (!bytes || found != size)
        return !bytes && version == 0;
    for (uint32_t i = 0; i < size; i++) {
        if (bytes[i] != content(version, i))
            return 0;
    }
    return 1;
}

static int save_with_cut(uint32_t version, uint32_t size, long operation)
{
    operations_left = operation;
    if (setjmp(power_cut))
        return 0;
    save(version, size);
    operations_left = -1;
    return 1;
}

/* Each cut leaves its debris for the next attempt, as it would on a board. */
static long cut_everywhere(int blank)
{
    static const uint32_t sizes[] = {301, 1012, 1013, LARGEST, LARGEST, 7, LARGEST, LARGEST, 64};
    uint32_t version = 0, size = 0;
    long cuts = 0;
    memset(store_start, blank, sizeof store_start);
    for (unsigned turn = 0; turn < sizeof sizes / sizeof *sizes; turn++) {
        for (long operation = 0, done = 0; !done; operation++, cuts++) {
            done = save_with_cut(version + 1, sizes[turn], operation);
            if (holds(version + 1, sizes[turn])) {
                version++;
                size = sizes[turn];
            } else {
                assert(!done && holds(version, size));
            }
        }
    }
    return cuts;
}

int main(void)
{
    store_writer writer;
    assert(!store_begin(&writer, LARGEST + 1));
    printf("%ld\n", cut_everywhere(0xFF) + cut_everywhere(0));

    unsigned worst = 0;
    memset(erases, 0, sizeof erases);
    for (uint32_t version = 1; version <= 300; version++)
        save(version, 1500);
    for (int page = 0; page < WORDS / 256; page++)
        worst = erases[page] > worst ? erases[page] : worst;
    printf("%u %u\n", worst, store_interval_seconds(1500));
}
