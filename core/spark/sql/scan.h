/* Reads numbers and marks in text with a cursor, which remembers a failure. */
#pragma once

#include "base/cursor.h"

#include <ctype.h>

/* Zero at the end. */
static inline uint8_t scan_peek(const struct cursor *in)
{
    return in->rest.size > 0 ? in->rest.start[0] : 0;
}

/* Steps over the byte if it comes next. */
static inline bool scan_byte(struct cursor *in, uint8_t byte)
{
    bool is_there = in->rest.size > 0 && in->rest.start[0] == byte;
    if (is_there)
        take_bytes(in, 1);
    return is_there;
}

static inline void scan_expect(struct cursor *in, uint8_t byte)
{
    if (!scan_byte(in, byte))
        cursor_fail(in);
}

/* -1 after a minus, and otherwise 1. */
static inline int scan_sign(struct cursor *in)
{
    return !scan_byte(in, '+') && scan_byte(in, '-') ? -1 : 1;
}

static inline bool scan_has_digit(const struct cursor *in)
{
    return scan_peek(in) >= '0' && scan_peek(in) <= '9';
}

/* Takes up to `most` digits, which is at most 18, and fails with fewer than `least`. */
static inline int64_t scan_digits(struct cursor *in, size_t least, size_t most)
{
    int64_t number = 0;
    size_t count = 0;
    for (; count < most && scan_has_digit(in); count++)
        number = number * 10 + (take_u8(in) - '0');
    if (count < least)
        cursor_fail(in);
    return number;
}
