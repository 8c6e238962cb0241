/* For device/foretick/packed.py: expands one DEFLATE block (RFC 1951), stored or with dynamic codes. */
#include "pieces.h"

enum { STORED = 0, END_OF_BLOCK = 256, LONGEST_CODE = 15, MOST_LITERALS = 288, MOST_DISTANCES = 32 };

typedef struct {
    const uint8_t *bytes;
    uint32_t at; /* in bits */
} reader;

typedef struct {
    uint16_t counts[LONGEST_CODE + 1]; /* of the codes of each length */
    uint16_t symbols[MOST_LITERALS];   /* in the order of their codes */
} huffman;

static uint32_t bits(reader *in, uint32_t count)
{
    uint32_t value = 0;
    for (uint32_t bit = 0; bit < count; bit++, in->at++)
        value |= (uint32_t)(in->bytes[in->at >> 3] >> (in->at & 7) & 1) << bit;
    return value;
}

static void build(huffman *codes, const uint8_t *lengths, uint32_t count)
{
    uint16_t *next = codes->symbols;
    for (uint32_t length = 1; length <= LONGEST_CODE; length++) {
        codes->counts[length] = 0;
        for (uint16_t symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] == length) {
                *next++ = symbol;
                codes->counts[length]++;
            }
        }
    }
}

static uint32_t decode(reader *in, const huffman *codes)
{
    uint32_t rank = 0, shorter = 0; /* among the codes of this length, and how many come before those */
    for (uint32_t length = 1; length <= LONGEST_CODE; length++) {
        rank = 2 * rank + bits(in, 1);
        if (rank < codes->counts[length])
            return codes->symbols[shorter + rank];
        rank -= codes->counts[length];
        shorter += codes->counts[length];
    }
    return 0;
}

/* A length or a distance, less its least. Each 2^group symbols take one more bit than those before. */
static uint32_t number(reader *in, uint32_t symbol, uint32_t group)
{
    if (symbol >> group < 2)
        return symbol;
    uint32_t extra = (symbol >> group) - 1;
    return ((symbol - (extra << group)) << extra) + bits(in, extra);
}

static void read_codes(reader *in, huffman *literals, huffman *distances)
{
    uint8_t lengths[MOST_LITERALS + MOST_DISTANCES];
    uint32_t literal_count = 257 + bits(in, 5), distance_count = 1 + bits(in, 5), given = 4 + bits(in, 4);
    for (uint32_t i = 0; i < 19; i++) { /* in the order 16, 17, 18, 0, 8, 7, 9, 6 and so on */
        uint32_t symbol = i < 3 ? 16 + i : i == 3 ? 0 : i & 1 ? 9 - i / 2 : 6 + i / 2;
        lengths[symbol] = (uint8_t)(i < given ? bits(in, 3) : 0);
    }
    build(literals, lengths, 19);
    for (uint32_t i = 0, length = 0, repeats = 0; i < literal_count + distance_count; i++, repeats--) {
        if (!repeats) {
            uint32_t symbol = decode(in, literals);
            repeats = symbol < 16 ? 1 : symbol == 18 ? 11 + bits(in, 7) : 3 + bits(in, symbol - 14);
            length = symbol < 16 ? symbol : symbol == 16 ? length : 0;
        }
        lengths[i] = (uint8_t)length;
    }
    build(literals, lengths, literal_count);
    build(distances, lengths + literal_count, distance_count);
}

/* Not inlined, so that it reads no address before that has been moved. */
__attribute__((noinline)) static uint32_t inflate(const uint8_t *packed, uint8_t *content)
{
    reader in = {packed, 0};
    huffman literals, distances;
    uint32_t size = bits(&in, 16), sum = bits(&in, 16), stored = bits(&in, 3) >> 1 == STORED;
    uint32_t repeats = 0, distance = 0;
    if (stored)
        in.at += 5 + 32; /* to a whole byte, and past the length and its complement */
    else
        read_codes(&in, &literals, &distances);
    for (uint32_t at = 0; at < size; at++) {
        uint32_t symbol = repeats ? 0 : stored ? bits(&in, 8) : decode(&in, &literals);
        if (symbol > END_OF_BLOCK) {
            repeats = symbol == 285 ? 258 : 3 + number(&in, symbol - END_OF_BLOCK - 1, 2);
            distance = 1 + number(&in, decode(&in, &distances), 1);
            if (distance > at)
                return 0;
        }
        if (repeats) {
            symbol = content[at - distance];
            repeats--;
        }
        content[at] = (uint8_t)symbol;
        sum -= symbol;
    }
    return (uint16_t)sum == 0;
}

/* Once for each copy of the `image`. `packed` is the size of `content` and the sum of its bytes, in 16 bits
 * each, and then the block. Returns whether the sum is right. */
uint32_t ftk_inflate(header *image, const uint8_t *packed, uint8_t *content)
{
    bind(image, image);
    return inflate(packed, content);
}
