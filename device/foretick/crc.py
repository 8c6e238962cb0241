"""The CRC-32 of zlib and Ethernet."""

RESIDUE = 0x2144DF1C  # the CRC of any bytes that end with their own CRC, low byte first


def bitwise(data: "bytes | bytearray", crc: int = 0) -> int:
    """In two halves, since a 32-bit port would allocate for every step on the whole."""
    high, low = crc >> 16 ^ 0xFFFF, crc & 0xFFFF ^ 0xFFFF
    for byte in data:
        low ^= byte
        for _ in range(8):
            odd = low & 1
            high, low = high >> 1 ^ odd * 0xEDB8, (low >> 1 | (high & 1) << 15) ^ odd * 0x8320
    return (high ^ 0xFFFF) << 16 | low ^ 0xFFFF


try:
    from binascii import crc32
except ImportError:  # the micro:bit
    crc32 = bitwise  # type: ignore[assignment]
