/*
 * Reads what Java's DataOutput wrote. Running past the end is remembered and yields zeros, so a
 * parser reads on and checks once. Nothing here allocates.
 */
#pragma once

#include "base/builder.h"

struct cursor {
    struct bytes rest;
    bool has_failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.rest = bytes};
}

/* Marks the cursor as failed. It always returns false, so that a parser can return its result. */
static inline bool cursor_fail(struct cursor *in)
{
    in->rest.size = 0;
    in->has_failed = true;
    return false;
}

static inline bool cursor_is_done(const struct cursor *in)
{
    return in->rest.size == 0 && !in->has_failed;
}

static inline struct bytes take_bytes(struct cursor *in, uint64_t size)
{
    if (size > in->rest.size)
        cursor_fail(in);
    struct bytes taken = {in->rest.start, in->has_failed ? 0 : (size_t)size};
    if (taken.size > 0)
        in->rest = (struct bytes){taken.start + taken.size, in->rest.size - taken.size};
    return taken;
}

/* Big-endian, of up to 8 bytes. */
static inline uint64_t take_unsigned(struct cursor *in, size_t width)
{
    struct bytes taken = take_bytes(in, width);
    uint64_t number = 0;
    for (size_t i = 0; i < taken.size; i++)
        number = number << 8 | taken.start[i];
    return number;
}

static inline uint8_t take_u8(struct cursor *in)
{
    return (uint8_t)take_unsigned(in, 1);
}

static inline int32_t take_i32(struct cursor *in)
{
    return (int32_t)take_unsigned(in, 4);
}

static inline int64_t take_i64(struct cursor *in)
{
    return (int64_t)take_unsigned(in, 8);
}

uint64_t take_little_endian(struct cursor *in, size_t width);

/* Sign-extends a number of `width` bytes. */
int64_t as_signed(uint64_t number, size_t width);

/* Fails unless the byte is 0 or 1. */
bool take_bool(struct cursor *in);

/* Unsigned LEB128, of up to 32 bits. */
uint32_t take_var(struct cursor *in);

/* Kryo puts the sign in the lowest bit, so that small negative numbers are short too. */
static inline int64_t zigzag_decode(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}

/*
 * Reads an i32 count of items. Fails if too few bytes are left for that many items of at least
 * `item_size` bytes, so that damage cannot cause a huge allocation.
 */
size_t take_count(struct cursor *in, size_t item_size);

/*
 * A blob is an i32 length and that many bytes. A utf is what writeUTF() writes: a u16 length and
 * that many bytes of modified UTF-8, which are returned undecoded.
 */
struct bytes take_blob(struct cursor *in);
struct bytes take_utf(struct cursor *in);

/* Moves to the next place where `mark` is. Fails if there is none. */
bool skip_to(struct cursor *in, struct bytes mark);

/* The bytes that were read since `before`, which is an earlier copy of the cursor. */
static inline struct bytes taken_since(const struct cursor *before, const struct cursor *now)
{
    return (struct bytes){before->rest.start, before->rest.size - now->rest.size};
}
