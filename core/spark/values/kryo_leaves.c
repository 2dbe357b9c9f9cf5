/* The parts of Spark's Kryo that hold no objects. */
#include "base/decimal.h"
#include "java/kryo.h"
#include "java/shortest.h"
#include "java/time.h"
#include "spark/values/kryo_parts.h"

#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>

#define TOP_BITS UINT64_C(0x8080808080808080)

enum {
    TOP_BIT = 0x80,
    LONGEST_UNIT = 3
};

/* ---- Numbers ---- */

static inline uint64_t take_fixed(struct kryo_walk *walk, size_t width)
{
    uint64_t number = 0;
    struct bytes taken = take_bytes(&walk->in, width);
    if (taken.size == width)
        memcpy(&number, taken.start, width);
    return le64toh(number);
}

/* The last of `most` bytes needs no mark. */
static uint64_t take_varint(struct cursor *in, unsigned most)
{
    uint64_t number = 0;
    for (unsigned i = 0, byte = TOP_BIT; i < most && byte >= TOP_BIT; i++) {
        byte = take_u8(in);
        number |= (uint64_t)(byte & ~TOP_BIT) << 7 * i;
    }
    return number;
}

static void weigh(struct kryo_walk *walk, uint64_t number, int doubt)
{
    walk->doubt += number != walk->weighed ? doubt : 0;
    walk->weighed = number;
}

/* A varint of just this width would leave the rest of the stream in place, and so go unnoticed. */
static inline uint64_t take_integer(struct kryo_walk *walk, unsigned width)
{
    if (walk->dialect.has_varints)
        return take_varint(&walk->in, width + 1);
    uint64_t number = take_fixed(walk, width);
    uint64_t top_bits = TOP_BITS >> (64 - 8 * width);
    if ((number & top_bits) == top_bits >> 8 && number >> 8 * (width - 1) != 0)
        weigh(walk, number, (int)width);
    else
        walk->has_full_widths = true;
    return number;
}

/* With spark.kryo.unsafe=false it is big-endian, and a small number then ends in zeros. */
static int64_t take_ordered(struct kryo_walk *walk, unsigned width)
{
    uint64_t bits = take_fixed(walk, width);
    int64_t number = as_signed(bits, width);
    int64_t reversed = as_signed(__builtin_bswap64(bits) >> (64 - 8 * width), width);
    int bytes_saved = (__builtin_clrsbll(reversed) - __builtin_clrsbll(number)) / 7;
    if (number != reversed)
        weigh(walk, bits, bytes_saved > 0 ? 4 * bytes_saved : -8);
    return number;
}

int32_t kryo_walk_int(struct kryo_walk *walk)
{
    return (int32_t)take_integer(walk, 4);
}

int64_t kryo_walk_long(struct kryo_walk *walk)
{
    return (int64_t)take_integer(walk, 8);
}

/*
 * Nothing but its size shows a real's byte order. Reversed, an everyday number is mostly vast or
 * minute, and a round one is subnormal.
 */
static void weigh_order(struct kryo_walk *walk, uint64_t bits, bool is_float)
{
    uint64_t reversed = __builtin_bswap64(bits);
    int bias = is_float ? 127 : 1023;
    int usual = is_float ? 32 : 100;
    int exponent = (int)(is_float ? bits >> 23 & 0xff : bits >> 52 & 0x7ff);
    int other = (int)(is_float ? reversed >> 55 & 0xff : reversed >> 52 & 0x7ff);
    bool is_usual = abs(exponent - bias) <= usual;
    if (abs(other - bias) > usual && bits != 0)
        weigh(walk, bits, -8);
    else if (!is_usual && bits != 0)
        weigh(walk, bits, (uint16_t)(bits >> (is_float ? 16 : 48)) == 0 ? 24 : is_float ? 2 : 3);
}

static void read_real(struct kryo_walk *walk, bool is_float)
{
    uint64_t bits = is_float ? take_fixed(walk, 4) : take_fixed(walk, 8);
    if (!walk->out) {
        weigh_order(walk, bits, is_float);
        return;
    }
    if (is_float)
        json_put_float(walk->out, (uint32_t)bits);
    else
        put_shortest_double(walk->out, bits);
}

static bool put_integer(struct kryo_walk *walk, int64_t number)
{
    if (walk->out)
        put_decimal(walk->out, number);
    return true;
}

static bool read_boolean(struct kryo_walk *walk)
{
    uint8_t byte = take_u8(&walk->in);
    if (walk->out)
        put_string(walk->out, byte ? "true" : "false");
    return byte <= 1 || kryo_is_damaged(walk, "a boolean");
}

static bool read_big_number(struct kryo_walk *walk, bool has_scale)
{
    uint32_t size = take_var(&walk->in) - 1;
    if (size == 0 || size > INT32_MAX)
        return kryo_is_damaged(walk, "a big number");
    if (size > DECIMAL_MAX_BYTES)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT,
                              "a number is longer than the limit of %d bytes", DECIMAL_MAX_BYTES);
    struct bytes unscaled = take_bytes(&walk->in, size);
    int32_t scale = has_scale ? kryo_walk_int(walk) : 0;
    if (walk->out)
        put_big_scaled(walk->out, unscaled, scale, DECIMAL_PLAIN);
    return true;
}

/* ---- Text ---- */

/* Of the first `most` bytes, how many are ASCII. */
static inline size_t ascii_size(const uint8_t *text, size_t most)
{
    size_t size = 0;
    for (uint64_t word; most - size >= sizeof word; size += sizeof word) {
        memcpy(&word, text + size, sizeof word);
        uint64_t marks = le64toh(word) & TOP_BITS;
        if (marks)
            return size + (size_t)__builtin_ctzll(marks) / 8;
    }
    while (size < most && text[size] < TOP_BIT)
        size++;
    return size;
}

/* Gives the bytes after a string's length, or no address for null and for what is no text. */
static struct bytes take_units(struct cursor *in)
{
    uint64_t left = kryo_take_flagged(in, &(bool){false});
    struct cursor before = *in;
    if (left-- == 0 || left > KRYO_MOST_BYTES)
        return (struct bytes){.start = NULL};
    while (left > 0 && !in->has_failed) {
        left -= take_bytes(in, ascii_size(in->rest.start, MIN(left, in->rest.size))).size;
        if (left == 0)
            break;
        struct cursor ahead = *in;
        take_utf_unit(&ahead);
        if (ahead.has_failed && in->rest.size >= LONGEST_UNIT)
            return (struct bytes){.start = NULL};
        *in = ahead;
        left--;
    }
    return taken_since(&before, in);
}

static bool starts_as_ascii(const struct cursor *in)
{
    return in->rest.size > 0 && in->rest.start[0] < TOP_BIT;
}

struct bytes kryo_take_string(struct cursor *in)
{
    struct cursor before = *in;
    if (starts_as_ascii(in))
        return take_bytes(in, ascii_size(in->rest.start, in->rest.size) + 1);
    take_units(in);
    return taken_since(&before, in);
}

static void note_text(struct kryo_walk *walk)
{
    walk->key.is_text |= walk->out->size == walk->key.start;
}

/* Short ASCII has no length, but the top bit set on its last character. */
static bool read_ascii(struct kryo_walk *walk)
{
    struct bytes text = kryo_take_string(&walk->in);
    struct builder *out = walk->out;
    if (out && text.size > 0) {
        note_text(walk);
        json_put_text(out, (struct bytes){text.start, text.size - 1});
        out->size -= !out->has_failed;
        json_put_character(out, text.start[text.size - 1] & ~TOP_BIT);
        put_byte(out, '"');
    }
    return true;
}

/* Any other is UTF-8, unless it has surrogates, which are stored one by one. */
static bool read_string(struct kryo_walk *walk)
{
    if (starts_as_ascii(&walk->in))
        return read_ascii(walk);
    struct cursor stored = walk->in;
    struct bytes text = take_units(&walk->in);
    struct builder *out = walk->out;
    if (!text.start || walk->in.has_failed)
        return kryo_is_damaged(walk, "a string");
    if (!out)
        return true;
    note_text(walk);
    size_t start = out->size;
    if (!json_put_utf8(out, text)) {
        out->size = start;
        put_byte(out, '"');
        kryo_read_string(&stored, out);
        put_byte(out, '"');
    }
    return true;
}

static bool read_utf8(struct kryo_walk *walk)
{
    int32_t size = kryo_walk_int(walk);
    if (size < 0 || size > KRYO_MOST_BYTES)
        return kryo_is_damaged(walk, "a string's length");
    struct bytes text = take_bytes(&walk->in, (uint64_t)size);
    if (walk->out)
        json_put_text(walk->out, text);
    return true;
}

static bool read_char(struct kryo_walk *walk)
{
    uint32_t unit = (uint16_t)take_ordered(walk, 2);
    if (walk->out) {
        note_text(walk);
        put_byte(walk->out, '"');
        json_put_character(walk->out, unit);
        put_byte(walk->out, '"');
    }
    return true;
}

/* ---- Times and UUIDs ---- */

/* The zeros at the end are left out, and the last part before them is inverted. */
static struct local_time take_local_time(struct kryo_walk *walk)
{
    unsigned parts[3] = {0, 0, 0};
    for (size_t i = 0; i < 3; i++) {
        parts[i] = take_u8(&walk->in);
        if (parts[i] & TOP_BIT) {
            parts[i] ^= 0xff;
            return (struct local_time){parts[0], parts[1], parts[2], 0};
        }
    }
    return (struct local_time){parts[0], parts[1], parts[2], (uint32_t)kryo_walk_int(walk)};
}

static bool read_time(struct kryo_walk *walk, char letter)
{
    struct builder *out = walk->out;
    if (letter == 'H') {
        struct local_time time = take_local_time(walk);
        return out ? java_put_local_time(out, time) : java_time_is_valid(time);
    }
    if (letter == 'Y') {
        struct date date = {.year = kryo_walk_int(walk)};
        date.month = take_u8(&walk->in);
        date.day = take_u8(&walk->in);
        return out ? java_put_local_date(out, date) : java_date_is_valid(date);
    }
    int64_t amount = kryo_walk_long(walk);
    int32_t nanos = letter >= '4' ? kryo_walk_int(walk) : 0;
    if (!out)
        return true;
    if (letter == 'E')
        return java_put_instant(out, amount, nanos);
    if (letter == 'P')
        return java_put_duration(out, amount, nanos);
    if (letter == '4')
        return java_put_jdbc_timestamp(out, amount, nanos);
    (letter == '1'   ? java_put_date
     : letter == '2' ? java_put_jdbc_date
                     : java_put_jdbc_time)(out, amount);
    return true;
}

static bool read_uuid(struct kryo_walk *walk)
{
    uint64_t halves[2];
    for (size_t i = 0; i < 2; i++)
        halves[i] = htobe64((uint64_t)kryo_walk_long(walk));
    if (walk->out)
        put_uuid(walk->out, (struct bytes){(const uint8_t *)halves, sizeof halves});
    return true;
}

bool kryo_read_leaf(struct kryo_walk *walk, char letter)
{
    switch (letter) {
    case 'I':
        return put_integer(walk, kryo_walk_int(walk));
    case 'J':
        return put_integer(walk, kryo_walk_long(walk));
    case 'S':
        return put_integer(walk, take_ordered(walk, 2));
    case 'V': /* an int, and a long, that are never varints */
        return put_integer(walk, take_ordered(walk, 4));
    case 'W':
        return put_integer(walk, take_ordered(walk, 8));
    case 'B':
        return put_integer(walk, (int8_t)take_u8(&walk->in));
    case 'F':
    case 'D':
        read_real(walk, letter == 'F');
        return true;
    case 'Z':
        return read_boolean(walk);
    case 'C':
        return read_char(walk);
    case 'T': /* a String */
        return read_string(walk);
    case '8': /* a UTF8String */
        return read_utf8(walk);
    case 'N': /* a BigInteger */
    case 'M': /* a BigDecimal */
        return read_big_number(walk, letter == 'M');
    case 'U':
        return read_uuid(walk);
    default:
        /*
         * 1 to 4: java.util's Date, and java.sql's Date, Time and Timestamp. E, P, Y and H: an
         * Instant, a Duration, a LocalDate and a LocalTime.
         */
        return read_time(walk, letter) || kryo_is_damaged(walk, "a date or a time");
    }
}
