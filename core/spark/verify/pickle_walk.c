/*
 *     { class of byte[] | 01 if Kryo tracks references | size + 1 (varint) | 80 protocol ... "." }
 */
#include "spark/values/pickle_opcodes.h"
#include "spark/verify/checks.h"

enum {
    KRYO_BYTE_ARRAY = 0x15,
    KRYO_NEW_REFERENCE = 0x01,
    VARINT_CONTINUES = 0x80,
    VARINT_MAX_SIZE = 5,
    PICKLE_FRAMING = 3 /* PROTO, its number and STOP */
};

bool starts_pickles(const uint8_t *head, size_t size)
{
    if (size < 2 + VARINT_MAX_SIZE + 2 || head[0] != KRYO_BYTE_ARRAY)
        return false;
    const uint8_t *varint = head + 1 + (head[1] == KRYO_NEW_REFERENCE);
    size_t last = 0;
    while (last < VARINT_MAX_SIZE - 1 && varint[last] & VARINT_CONTINUES)
        last++;
    return varint[last + 1] == PICKLE_PROTO && pickle_is_protocol(varint[last + 2]);
}

static uint64_t take_varint(struct value_walk *walk)
{
    uint64_t number = 0;
    uint64_t byte = VARINT_CONTINUES;
    for (unsigned i = 0; i < VARINT_MAX_SIZE && byte & VARINT_CONTINUES; i++) {
        byte = walk_number(walk, 1);
        number |= (byte % VARINT_CONTINUES) << (7 * i);
    }
    return number;
}

/* Returns how many bytes lie between the pickle's protocol and its STOP, or -1 if it is none. */
static int64_t enter_batch(struct value_walk *walk)
{
    if (walk_number(walk, 1) != KRYO_BYTE_ARRAY)
        return -1;
    walk_skip(walk, walk_peek(walk) == KRYO_NEW_REFERENCE);
    int64_t size = (int64_t)take_varint(walk) - 1;
    bool is_pickle =
        walk_number(walk, 1) == PICKLE_PROTO && pickle_is_protocol(walk_number(walk, 1));
    return is_pickle ? size - PICKLE_FRAMING : -1;
}

void walk_pickles(struct value_walk *walk)
{
    for (int64_t size = enter_batch(walk); size >= 0;) {
        walk_skip(walk, (uint64_t)size);
        if (walk_code(walk) != PICKLE_STOP)
            return;
        size = enter_batch(walk);
        if (size < 0)
            walk_stop_at_nonsense(walk);
    }
}
