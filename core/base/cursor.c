#include "base/cursor.h"

uint64_t take_little_endian(struct cursor *in, size_t width)
{
    return __builtin_bswap64(take_unsigned(in, width)) >> (64 - 8 * width);
}

int64_t as_signed(uint64_t number, size_t width)
{
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    return (int64_t)((number ^ sign) - sign);
}

bool take_bool(struct cursor *in)
{
    uint8_t byte = take_u8(in);
    return byte > 1 ? cursor_fail(in) : byte;
}

uint32_t take_var(struct cursor *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
        uint8_t byte = take_u8(in);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number <= UINT32_MAX ? (uint32_t)number : cursor_fail(in);
    }
    return cursor_fail(in);
}

size_t take_count(struct cursor *in, size_t item_size)
{
    int32_t count = take_i32(in);
    return count >= 0 && (size_t)count <= in->rest.size / item_size ? (size_t)count
                                                                    : cursor_fail(in);
}

struct bytes take_blob(struct cursor *in)
{
    return take_bytes(in, take_count(in, 1));
}

struct bytes take_utf(struct cursor *in)
{
    return take_bytes(in, take_unsigned(in, 2));
}

bool skip_to(struct cursor *in, struct bytes mark)
{
    const uint8_t *found =
        in->rest.size > 0 ? memmem(in->rest.start, in->rest.size, mark.start, mark.size) : NULL;
    if (!found)
        return cursor_fail(in);
    take_bytes(in, (size_t)(found - in->rest.start));
    return true;
}
