/* Unicorn's callbacks for a block of registers. A call to Python costs as much as a thousand emulated
 * instructions, so the UART's transmitter, which a bench uses most, is served here. The rest is passed on. */
#include <stdint.h>

enum { CAPACITY = 4096 };

typedef struct {
    uint32_t (*read)(uint32_t address);
    void (*write)(uint32_t address, uint32_t value);
    void (*drain)(void);
    uint32_t data, status, ready;
    uint32_t count;
    uint8_t sent[CAPACITY];
} bus;

typedef struct {
    bus *bus;
    uint32_t start;
} block;

uint64_t block_read(void *cpu, uint64_t offset, unsigned size, const block *self)
{
    const uint32_t address = self->start + (uint32_t)offset;

    (void)cpu, (void)size;
    return address == self->bus->status ? self->bus->ready : self->bus->read(address);
}

void block_write(void *cpu, uint64_t offset, unsigned size, uint64_t value, const block *self)
{
    const uint32_t address = self->start + (uint32_t)offset;
    bus *bus = self->bus;

    (void)cpu, (void)size;
    if (address == bus->data) {
        bus->sent[bus->count++] = (uint8_t)value;
        if (bus->count == CAPACITY)
            bus->drain();
    } else if (address != bus->status) {
        bus->write(address, (uint32_t)value);
    }
}
