/* Unicorn's callbacks for a block of registers. A call to Python costs as much as a thousand emulated
 * instructions, so the UART's data, which a bench uses most, is served here. The rest is passed on. */
#include <stdint.h>

enum { CAPACITY = 4096 };

/* As `Uart` in registers.py. */
typedef struct {
    uint32_t tx_data, tx_status, tx_ready;
    uint32_t rx_data, rx_status, rx_ready, rx_empty;
} uart;

typedef struct {
    uint32_t (*read)(uint32_t address);
    void (*write)(uint32_t address, uint32_t value);
    void (*drain)(void);
    const uint8_t *received;
    uint32_t received_count, taken, sent_count;
    uart uart;
    uint8_t sent[CAPACITY];
} bus;

typedef struct {
    bus *bus;
    uint32_t start;
} block;

uint64_t block_read(void *cpu, uint64_t offset, unsigned size, const block *self)
{
    const uint32_t address = self->start + (uint32_t)offset;
    bus *bus = self->bus;
    const int waiting = bus->taken < bus->received_count;

    (void)cpu, (void)size;
    if (address == bus->uart.tx_status)
        return bus->uart.tx_ready;
    if (address == bus->uart.rx_status)
        return waiting ? bus->uart.rx_ready : bus->uart.rx_empty;
    if (address == bus->uart.rx_data)
        return waiting ? bus->received[bus->taken++] : bus->uart.rx_empty;
    return bus->read(address);
}

void block_write(void *cpu, uint64_t offset, unsigned size, uint64_t value, const block *self)
{
    const uint32_t address = self->start + (uint32_t)offset;
    bus *bus = self->bus;

    (void)cpu, (void)size;
    if (address == bus->uart.tx_data) {
        bus->sent[bus->sent_count++] = (uint8_t)value;
        if (bus->sent_count == CAPACITY)
            bus->drain();
    } else if (address != bus->uart.tx_status && address != bus->uart.rx_status) {
        bus->write(address, (uint32_t)value);
    }
}
