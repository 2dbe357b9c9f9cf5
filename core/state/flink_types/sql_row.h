/*
 * SQL's binary formats. Inside them, everything is little-endian.
 *
 *     row     kind (1) | null bits, padded with the kind to 8 bytes | a slot for each | the rest
 *     array   u32 count | null bits, padded to 4 bytes | a slot for each | the rest
 *     map     u32 size of the keys | an array of the keys | an array of the values
 *
 * A slot has 8 bytes, except that in an array a number has just its own width. What does not fit
 * lies in the rest, and its slot has a u32 length and a u32 offset in the row or array. But:
 *
 *   - Up to 7 bytes of a string lie in its slot, whose last byte is then 0x80 plus their count.
 *   - A decimal of more than 18 digits lies in the rest, big-endian, with room for 16 bytes.
 *   - A timestamp of more than 3 digits has its i64 milliseconds in the rest, and its nanoseconds
 *     in place of the length.
 */
#pragma once

#include <stddef.h>

enum {
    SQL_SLOT_SIZE = 8,
    SQL_IN_SLOT = 0x80,
    SQL_DECIMAL_ROOM = 16
};

/* The size of the part of a row that comes before its slots. */
static inline size_t sql_row_header_size(size_t columns)
{
    return (columns + 71) / 64 * 8;
}
