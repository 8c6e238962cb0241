/* A serial port on the RP2040's USB controller. */
#include "cdc.h"
#include "rp2040.h"

#define USB_ADDRESS REGISTER(0x50110000u)
#define USB_MAIN_CTRL REGISTER(0x50110040u)
#define USB_SOF_RD REGISTER(0x50110048u)
#define USB_SIE_CTRL REGISTER(0x5011004Cu)
#define USB_SIE_STATUS REGISTER(0x50110050u)
#define USB_BUFF_STATUS REGISTER(0x50110058u)
#define USB_STALL_ARM REGISTER(0x50110068u)
#define USB_MUXING REGISTER(0x50110074u)
#define USB_PWR REGISTER(0x50110078u)
#define USB_INTE REGISTER(0x50110090u)
#define USB_INTS REGISTER(0x50110098u)

/* The bits of USB_INTE and USB_INTS. */
#define BUFFER_DONE BIT(4)
#define BUS_RESET BIT(12)
#define SETUP_RECEIVED BIT(16)
#define FRAME_STARTED BIT(17)

/* The controller's own RAM. Both directions of endpoint 0 have the first buffer. */
#define DPRAM 0x50100000u
#define SETUP_PACKET ((const volatile uint8_t *)DPRAM)
#define ENDPOINT_CONTROL(endpoint) REGISTER(DPRAM + 4u * (endpoint))
#define BUFFER_CONTROL(endpoint) REGISTER(DPRAM + 0x80u + 4u * (endpoint))
#define BUFFER_OFFSET(endpoint) (0x100u + ((endpoint) == CONTROL_OUT ? 0 : CDC_PACKET * (endpoint)))
#define BUFFER(endpoint) ((volatile uint8_t *)(DPRAM + BUFFER_OFFSET(endpoint)))

/* The fields of BUFFER_CONTROL. */
#define LENGTH 0x3FFu
#define AVAILABLE BIT(10)
#define STALL BIT(11)
#define DATA1 BIT(13)
#define FULL BIT(15)

/* Setting this rate asks for the boot loader, as it does of an Arduino or of the SDK's programs. */
#define BOOT_LOADER_BAUD 1200u

/* Erratum RP2040-E15: with some hosts the controller hangs if it is given a bulk IN packet in the last 200 us
 * of a frame. These microseconds are avoided, with 50 more at each end for an interrupt that is late. */
#define UNSAFE_FROM 750u
#define UNSAFE_UNTIL 1050u

/* How long a full queue waits for the host. Longer loses less to a busy computer, and delays a sample more. */
#define WRITE_TIMEOUT_MICROS 10000u

#define QUEUE_BYTES 2048u

static cdc_state port;
static cdc_reply reply; /* what is left of the present control transfer */
static uint32_t toggles; /* a bit for each endpoint whose next packet is DATA1 */

static volatile uint8_t queue[QUEUE_BYTES];
static volatile uint32_t added, taken;
static volatile bool listening; /* a host has the port open */
static volatile bool in_flight; /* the controller holds a packet for DATA_IN */
static bool was_full;           /* the last of those was */
static uint32_t frame_start;

/* Hand a buffer to the controller, which has a slower clock and must see the other fields before AVAILABLE. */
static void offer(unsigned endpoint, uint32_t fields)
{
    if (toggles & BIT(endpoint))
        fields |= DATA1;
    toggles ^= BIT(endpoint);
    BUFFER_CONTROL(endpoint) = fields;
    __asm__ volatile("nop\n nop\n nop\n nop\n nop\n nop\n nop\n nop\n nop\n nop\n nop\n nop");
    BUFFER_CONTROL(endpoint) = fields | AVAILABLE;
}

/* Send the next packet of the queue. A host's read ends only at one that is not full, so that may be empty. */
static void transmit(void)
{
    const uint32_t first = taken, waiting = added - first;
    const uint32_t size = waiting < CDC_PACKET ? waiting : CDC_PACKET;

    if (in_flight || !listening || !(size || was_full))
        return;
    const uint32_t phase = board_micros() - frame_start;
    if (phase >= UNSAFE_FROM && phase < UNSAFE_UNTIL)
        return; /* until the next frame starts */
    for (uint32_t i = 0; i < size; i++)
        BUFFER(DATA_IN)[i] = queue[(first + i) % QUEUE_BYTES];
    taken = first + size;
    in_flight = true;
    was_full = size == CDC_PACKET;
    offer(DATA_IN, FULL | size);
}

static void receive(void)
{
    const uint32_t size = BUFFER_CONTROL(DATA_OUT) & LENGTH;

    for (uint32_t i = 0; i < size; i++)
        board_received(BUFFER(DATA_OUT)[i]);
    offer(DATA_OUT, CDC_PACKET);
}

static void restart(unsigned endpoint)
{
    const bool halted = port.halted & BIT(endpoint);
    const uint32_t type = endpoint == NOTIFY_IN ? 3 : 2; /* interrupt or bulk */
    const uint32_t enabled = BIT(31) | BIT(29) | type << 26 | BUFFER_OFFSET(endpoint);

    BUFFER_CONTROL(endpoint) = halted ? STALL : 0;
    ENDPOINT_CONTROL(endpoint) = port.configuration ? enabled : 0;
    toggles &= ~BIT(endpoint);
    if (endpoint == DATA_IN)
        in_flight = false;
    if (endpoint == DATA_OUT && port.configuration && !halted)
        offer(DATA_OUT, CDC_PACKET);
}

/* Bring the endpoints and the queue into line with `port`. */
static void follow_port(uint32_t restarted)
{
    for (unsigned endpoint = NOTIFY_IN; endpoint < ENDPOINTS; endpoint++) {
        if (restarted & BIT(endpoint))
            restart(endpoint);
    }
    listening = port.open && !(port.halted & BIT(DATA_IN));
    if (!listening)
        taken = added;
    transmit();
}

/* The next packet of a reply, or the empty one that acknowledges a request. */
static void send_reply(void)
{
    const uint16_t size = reply.size < CDC_PACKET ? reply.size : CDC_PACKET;

    for (unsigned i = 0; i < size; i++)
        BUFFER(CONTROL_IN)[i] = *reply.data++;
    reply.size = (uint16_t)(reply.size - size);
    offer(CONTROL_IN, FULL | size);
}

static void on_setup(void)
{
    uint8_t setup[CDC_SETUP_BYTES];

    USB_SIE_STATUS = BIT(17);
    for (unsigned i = 0; i < CDC_SETUP_BYTES; i++)
        setup[i] = SETUP_PACKET[i];
    reply = cdc_request(&port, setup);
    follow_port(reply.restarted);

    BUFFER_CONTROL(CONTROL_IN) = 0;
    BUFFER_CONTROL(CONTROL_OUT) = 0;
    toggles |= BIT(CONTROL_IN) | BIT(CONTROL_OUT);
    if (reply.action == CDC_STALL) {
        USB_STALL_ARM = BIT(CONTROL_IN) | BIT(CONTROL_OUT);
        BUFFER_CONTROL(CONTROL_IN) = STALL;
        BUFFER_CONTROL(CONTROL_OUT) = STALL;
        return;
    }
    if (reply.action != CDC_RECEIVE_CODING)
        send_reply();
    /* For the coding, or for the host's acknowledgement, which may come before the reply's end. */
    if (reply.action != CDC_ACKNOWLEDGE)
        offer(CONTROL_OUT, CDC_PACKET);
}

static void on_control_sent(void)
{
    if (reply.size) {
        send_reply();
    } else if (reply.action == CDC_ACKNOWLEDGE) {
        USB_ADDRESS = port.address;
        if (cdc_baud(&port) == BOOT_LOADER_BAUD)
            enter_boot_loader();
    }
}

static void on_control_received(void)
{
    if (reply.action != CDC_RECEIVE_CODING)
        return;
    for (unsigned i = 0; i < CDC_CODING_BYTES; i++)
        port.coding[i] = BUFFER(CONTROL_OUT)[i];
    reply.action = CDC_ACKNOWLEDGE;
    send_reply();
}

static void on_bus_reset(void)
{
    USB_SIE_STATUS = BIT(19);
    USB_ADDRESS = 0;
    cdc_reset(&port);
    follow_port(BIT(NOTIFY_IN) | BIT(DATA_IN) | BIT(DATA_OUT));
}

/* The end of one control transfer and the start of the next can be pending together, so the order matters. */
void usb_interrupt(void)
{
    const uint32_t events = USB_INTS;

    if (events & FRAME_STARTED) {
        (void)USB_SOF_RD; /* clears the event */
        frame_start = board_micros();
        transmit();
    }
    if (events & BUFFER_DONE) {
        const uint32_t done = USB_BUFF_STATUS;

        USB_BUFF_STATUS = done;
        if (done & BIT(CONTROL_IN))
            on_control_sent();
        if (done & BIT(CONTROL_OUT))
            on_control_received();
        if (done & BIT(DATA_OUT))
            receive();
        if (done & BIT(DATA_IN)) {
            in_flight = false;
            transmit();
        }
    }
    if (events & BUS_RESET)
        on_bus_reset();
    if (events & SETUP_RECEIVED)
        on_setup();
}

void usb_connect(void)
{
    for (uint32_t offset = 0; offset < BUFFER_OFFSET(CONTROL_IN); offset += 4)
        REGISTER(DPRAM + offset) = 0;
    cdc_reset(&port);
    USB_MUXING = BIT(3) | BIT(0); /* the chip's own transceiver */
    USB_PWR = BIT(3) | BIT(2);    /* the Pico does not wire VBUS to the controller: take it as present */
    USB_MAIN_CTRL = BIT(0);
    USB_INTE = BUFFER_DONE | BUS_RESET | SETUP_RECEIVED | FRAME_STARTED;
    USB_SIE_CTRL = BIT(29) | BIT(16); /* report each packet of endpoint 0, and pull D+ up */
}

/* A host that has stopped reading is waited for once, and not for each byte. */
static bool await_room(void)
{
    static uint32_t stopped_at = UINT32_MAX;
    const uint32_t began = board_micros();

    for (chip_mask_interrupts(); added - taken == QUEUE_BYTES && taken != stopped_at; chip_mask_interrupts()) {
        const uint32_t waited = board_micros() - began;

        if (waited >= WRITE_TIMEOUT_MICROS) {
            stopped_at = taken;
            break;
        }
        chip_alarm(WRITE_TIMEOUT_MICROS - waited);
        chip_wait();
    }
    chip_unmask_interrupts();
    return added - taken < QUEUE_BYTES;
}

/* A byte goes at once if it can. Those that follow gather while it is in flight. */
void board_write(uint8_t byte)
{
    const uint32_t next = added;

    if (!listening || (next - taken == QUEUE_BYTES && !await_room()))
        return;
    queue[next % QUEUE_BYTES] = byte;
    added = next + 1;
    if (!in_flight) {
        chip_mask_interrupts();
        transmit();
        chip_unmask_interrupts();
    }
}
