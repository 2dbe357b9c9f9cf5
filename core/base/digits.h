/*
 * Numbers as text, for the loops that spell millions of them. A write_ function, here or elsewhere,
 * checks no room: it writes at `at`, returns the end of its text, and may spoil bytes after that.
 * None touches more than WRITE_ROOM bytes, unless it says so.
 */
#pragma once

#include "base/builder.h"

#include <assert.h>

#include <endian.h>

enum {
    WRITE_ROOM = 64
};

#define TEN_TO_THE_8 UINT64_C(100000000)
#define TEN_TO_THE_16 (TEN_TO_THE_8 * TEN_TO_THE_8)

extern const uint64_t powers_of_ten[20];
extern const char digit_pairs[201]; /* "000102" to "99" */

/* The digits of each number below 10^4, from 0 to 9, with the first in the lowest byte. */
extern const uint32_t four_digits[10000];

/* Where to write up to `size` bytes; NULL if the builder cannot grow. Then call builder_end_at().
 */
static inline uint8_t *builder_room(struct builder *builder, size_t size)
{
    bool has_room = size <= builder->capacity - builder->size || builder_grow(builder, size);
    assert(builder->start || !has_room);
    return has_room ? builder->start + builder->size : NULL;
}

static inline void builder_end_at(struct builder *builder, const uint8_t *end)
{
    builder->size = (size_t)(end - builder->start);
}

/* As four_digits[], for a number below 10^8. */
static inline uint64_t eight_digits(uint64_t number)
{
    uint64_t high = (uint32_t)number / 10000;
    return four_digits[high] | (uint64_t)four_digits[number - high * 10000] << 32;
}

/* All but the first `skipped` of eight_digits(), which is less than 8. */
static inline uint8_t *write_eight(uint8_t *at, uint64_t digits, unsigned skipped)
{
    uint64_t text = htole64((digits | UINT64_C(0x3030303030303030)) >> (8 * skipped));
    memcpy(at, &text, sizeof text);
    return at + 8 - skipped;
}

static inline uint8_t *write_two(uint8_t *at, size_t number)
{
    memcpy(at, digit_pairs + 2 * number, 2);
    return at + 2;
}

/* Without the zeros in front, but with at least `least` digits, from 1 to 8. */
static inline uint8_t *write_at_least(uint8_t *at, uint64_t digits, unsigned least)
{
    uint64_t stop = UINT64_C(1) << (64 - 8 * least);
    return write_eight(at, digits, (unsigned)__builtin_ctzll(digits | stop) / 8);
}

/* For a number below 10^8. */
static inline uint8_t *write_short(uint8_t *at, uint64_t number)
{
    return write_at_least(at, eight_digits(number), 1);
}

/* For a number of at least 10^8. */
static inline uint8_t *write_long(uint8_t *at, uint64_t number)
{
    uint64_t high = number / TEN_TO_THE_8;
    if (high < TEN_TO_THE_8) {
        at = write_short(at, high);
    } else {
        at = write_short(at, high / TEN_TO_THE_8);
        at = write_eight(at, eight_digits(high % TEN_TO_THE_8), 0);
    }
    return write_eight(at, eight_digits(number % TEN_TO_THE_8), 0);
}

static inline uint8_t *write_unsigned(uint8_t *at, uint64_t number)
{
    return number < TEN_TO_THE_8 ? write_short(at, number) : write_long(at, number);
}

/* Exactly `count` digits, from 1 to 20, which the number fits in. */
static inline uint8_t *write_padded(uint8_t *at, uint64_t number, unsigned count)
{
    if (count <= 8)
        return write_eight(at, eight_digits(number), 8 - count);
    uint64_t high = number / TEN_TO_THE_8;
    if (count > 16)
        at = write_eight(at, eight_digits(high / TEN_TO_THE_8), 24 - count);
    at = write_eight(at, eight_digits(high % TEN_TO_THE_8), count > 16 ? 0 : 16 - count);
    return write_eight(at, eight_digits(number % TEN_TO_THE_8), 0);
}

static inline uint64_t magnitude_of_signed(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Signs are hard to predict, so this has no branch. */
static inline uint8_t *write_sign(uint8_t *at, bool is_negative)
{
    *at = '-';
    return at + is_negative;
}

static inline uint8_t *write_signed(uint8_t *at, int64_t number)
{
    return write_unsigned(write_sign(at, number < 0), magnitude_of_signed(number));
}
