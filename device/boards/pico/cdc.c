#include "cdc.h"

#include <stddef.h>

#define WORD(value) (value) & 0xFF, (value) >> 8
#define ONLY(endpoint) (1u << (endpoint))

/* bmRequestType, above bRequest. */
enum {
    GET_DEVICE_STATUS = 0x8000,
    GET_INTERFACE_STATUS = 0x8100,
    GET_ENDPOINT_STATUS = 0x8200,
    CLEAR_ENDPOINT_FEATURE = 0x0201,
    SET_ENDPOINT_FEATURE = 0x0203,
    SET_ADDRESS = 0x0005,
    GET_DESCRIPTOR = 0x8006,
    GET_CONFIGURATION = 0x8008,
    SET_CONFIGURATION = 0x0009,
    GET_INTERFACE = 0x810A,
    SET_INTERFACE = 0x010B,
    SET_LINE_CODING = 0x2120,
    GET_LINE_CODING = 0xA121,
    SET_CONTROL_LINE_STATE = 0x2122,
    SET_DEVICE_LINE_STATE = 0x2022 /* the same, as rp2040js addresses it */
};

enum { DEVICE = 1, CONFIGURATION, STRING, INTERFACE, ENDPOINT, ASSOCIATION = 11, CLASS_INTERFACE = 0x24 };
enum { CONTROL_INTERFACE, DATA_INTERFACE, INTERFACES };
enum { BULK = 2, INTERRUPT };
enum { ENDPOINT_HALT };

static const uint8_t device[] = {
    18, DEVICE, WORD(0x0200),
    0xEF, 2, 1,                 /* its interfaces are associated */
    CDC_PACKET,
    WORD(0x2E8A), WORD(0x000A), /* as in board.toml */
    WORD(0x0100),
    1, 1, 0,                    /* the strings for maker and product; no serial number */
    1,
};

static const uint8_t configuration[] = {
    9, CONFIGURATION, WORD(75), INTERFACES, 1, 0, 0x80, 50, /* 100 mA from the bus */
    8, ASSOCIATION, CONTROL_INTERFACE, INTERFACES, 2, 2, 0, 0,

    9, INTERFACE, CONTROL_INTERFACE, 0, 1, 2, 2, 0, 0, /* a serial port that takes no AT commands */
    5, CLASS_INTERFACE, 0, WORD(0x0120),               /* the header */
    5, CLASS_INTERFACE, 1, 0, DATA_INTERFACE,          /* it manages no calls */
    4, CLASS_INTERFACE, 2, 2,                          /* it has a line coding and control lines */
    5, CLASS_INTERFACE, 6, CONTROL_INTERFACE, DATA_INTERFACE,
    7, ENDPOINT, 0x81, INTERRUPT, WORD(16), 255,

    9, INTERFACE, DATA_INTERFACE, 0, 2, 10, 0, 0, 0,
    7, ENDPOINT, 0x02, BULK, WORD(CDC_PACKET), 0,
    7, ENDPOINT, 0x82, BULK, WORD(CDC_PACKET), 0,
};

static const uint8_t languages[] = {4, STRING, WORD(0x0409)};
static const uint8_t name[] = {18, STRING, 'F', 0, 'o', 0, 'r', 0, 'e', 0, 't', 0, 'i', 0, 'c', 0, 'k', 0};
static const uint8_t zero[2] = {0, 0}, one[2] = {1, 0};
static const uint8_t endpoints_of[INTERFACES] = {ONLY(NOTIFY_IN), ONLY(DATA_IN) | ONLY(DATA_OUT)};

static cdc_reply just(cdc_action action)
{
    return (cdc_reply){action, NULL, 0, 0};
}

static cdc_reply send(const uint8_t *data, uint16_t size)
{
    return (cdc_reply){CDC_SEND, data, size, 0};
}

static cdc_reply restart(cdc_state *state, unsigned endpoints, bool halt)
{
    state->halted = (uint8_t)(halt ? state->halted | endpoints : state->halted & ~endpoints);
    return (cdc_reply){CDC_ACKNOWLEDGE, NULL, 0, (uint8_t)endpoints};
}

/* A full-speed device has no qualifier, and says so by a stall. */
static cdc_reply describe(unsigned type_and_index)
{
    switch (type_and_index) {
    case DEVICE << 8:
        return send(device, sizeof device);
    case CONFIGURATION << 8:
        return send(configuration, sizeof configuration);
    case STRING << 8:
        return send(languages, sizeof languages);
    case STRING << 8 | 1:
        return send(name, sizeof name);
    default:
        return just(CDC_STALL);
    }
}

/* The bit of the endpoint with this address, or 0 if it is the control endpoint or does not exist now. */
static unsigned endpoint_at(const cdc_state *state, unsigned address)
{
    if (!state->configuration)
        return 0;
    if (address == 0x81)
        return ONLY(NOTIFY_IN);
    if (address == 0x82)
        return ONLY(DATA_IN);
    return address == 0x02 ? ONLY(DATA_OUT) : 0;
}

/* Each case breaks to refuse. */
static cdc_reply answer(cdc_state *state, unsigned request, unsigned value, unsigned index)
{
    const bool is_interface = state->configuration && index < INTERFACES;
    const bool is_port = is_interface && index == CONTROL_INTERFACE;
    const bool is_control_endpoint = index == 0x00 || index == 0x80;
    const unsigned endpoint = endpoint_at(state, index);

    switch (request) {
    case GET_DESCRIPTOR:
        return describe(value);
    case SET_ADDRESS:
        if (value > 127 || state->configuration)
            break;
        state->address = (uint8_t)value;
        return just(CDC_ACKNOWLEDGE);
    case GET_CONFIGURATION:
        return send(&state->configuration, 1);
    case SET_CONFIGURATION:
        if (value > 1)
            break;
        state->configuration = (uint8_t)value;
        state->open = false;
        return restart(state, endpoints_of[CONTROL_INTERFACE] | endpoints_of[DATA_INTERFACE], false);
    case GET_INTERFACE:
        return is_interface ? send(zero, 1) : just(CDC_STALL);
    case SET_INTERFACE:
        return is_interface && !value ? restart(state, endpoints_of[index], false) : just(CDC_STALL);
    case GET_DEVICE_STATUS:
        return send(zero, 2);
    case GET_INTERFACE_STATUS:
        return is_interface ? send(zero, 2) : just(CDC_STALL);
    case GET_ENDPOINT_STATUS:
        if (!endpoint && !is_control_endpoint)
            break;
        return send(state->halted & endpoint ? one : zero, 2);
    case CLEAR_ENDPOINT_FEATURE:
        if (value != ENDPOINT_HALT || (!endpoint && !is_control_endpoint))
            break;
        return restart(state, endpoint, false);
    case SET_ENDPOINT_FEATURE:
        return value == ENDPOINT_HALT && endpoint ? restart(state, endpoint, true) : just(CDC_STALL);
    case SET_LINE_CODING:
        return just(is_port ? CDC_RECEIVE_CODING : CDC_STALL);
    case GET_LINE_CODING:
        return is_port ? send(state->coding, CDC_CODING_BYTES) : just(CDC_STALL);
    case SET_CONTROL_LINE_STATE:
    case SET_DEVICE_LINE_STATE:
        if (!is_port)
            break;
        state->open = value & 1;
        return just(CDC_ACKNOWLEDGE);
    }
    return just(CDC_STALL);
}

void cdc_reset(cdc_state *state)
{
    *state = (cdc_state){.coding = {0x00, 0xC2, 0x01, 0x00, 0, 0, 8}}; /* 115,200 baud, 8N1 */
}

cdc_reply cdc_request(cdc_state *state, const uint8_t setup[CDC_SETUP_BYTES])
{
    const unsigned request = (unsigned)(setup[0] << 8 | setup[1]);
    const unsigned value = (unsigned)(setup[3] << 8 | setup[2]), index = (unsigned)(setup[5] << 8 | setup[4]);
    const uint16_t length = (uint16_t)(setup[7] << 8 | setup[6]);
    const bool to_host = setup[0] & 0x80;
    cdc_reply reply;

    if (!to_host && length != (request == SET_LINE_CODING ? CDC_CODING_BYTES : 0))
        return just(CDC_STALL);
    reply = answer(state, request, value, index);
    if (reply.size > length)
        reply.size = length;
    if (reply.action == CDC_SEND && !length)
        reply.action = CDC_ACKNOWLEDGE;
    return reply;
}

uint32_t cdc_baud(const cdc_state *state)
{
    const uint8_t *bytes = state->coding;

    return (uint32_t)bytes[3] << 24 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[1] << 8 | bytes[0];
}
