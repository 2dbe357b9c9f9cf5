#include "java/literal.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    NANO_DIGITS = 9,
    MAX_NUMBER_DIGITS = 9
};

static struct cursor trimmed(struct bytes text)
{
    struct cursor in = cursor_over(text);
    if (bytes_start_with(text, bytes_of(BYTE_ORDER_MARK)))
        take_bytes(&in, strlen(BYTE_ORDER_MARK));
    return cursor_over(bytes_trimmed(in.rest));
}

bool take_if(struct cursor *in, char wanted)
{
    return in->rest.size > 0 && toupper(in->rest.start[0]) == wanted && take_u8(in);
}

static bool take_is_negative(struct cursor *in)
{
    return !take_if(in, '+') && take_if(in, '-');
}

static bool is_at_digit(const struct cursor *in)
{
    return in->rest.size > 0 && isdigit(in->rest.start[0]);
}

uint32_t take_typed_number(struct cursor *in, int least_digits, int most_digits)
{
    uint32_t number = 0;
    int count = 0;
    for (; count < most_digits && is_at_digit(in); count++)
        number = number * 10 + take_u8(in) - '0';
    return count >= least_digits ? number : cursor_fail(in);
}

static uint32_t take_number(struct cursor *in, enum digit_counts counts, int sql_least,
                            int sql_most)
{
    return counts == SQL_COUNTS ? take_typed_number(in, sql_least, sql_most)
                                : take_typed_number(in, 1, MAX_NUMBER_DIGITS);
}

/* ---- Times ---- */

struct date take_typed_date(struct cursor *in, enum digit_counts counts)
{
    int64_t sign = take_is_negative(in) ? -1 : 1;
    struct date date = {.year = sign * take_number(in, counts, 4, 7)};
    date.month = take_if(in, '-') ? take_number(in, counts, 1, 2) : 0;
    date.day = take_if(in, '-') ? take_number(in, counts, 1, 2) : 0;
    if (!java_date_is_valid(date))
        cursor_fail(in);
    return date;
}

struct local_time take_typed_time(struct cursor *in, enum digit_counts counts)
{
    struct local_time time = {.hour = take_number(in, counts, 1, 2)};
    time.minute = take_if(in, ':') ? take_number(in, counts, 2, 2) : cursor_fail(in);
    bool has_seconds = take_if(in, ':');
    time.second = has_seconds ? take_number(in, counts, 2, 2) : 0;
    if (has_seconds && take_if(in, '.')) {
        size_t before = in->rest.size;
        time.nanos = take_typed_number(in, counts == SQL_COUNTS, NANO_DIGITS);
        for (size_t count = before - in->rest.size; count < NANO_DIGITS; count++)
            time.nanos *= 10;
    }
    if (!java_time_is_valid(time))
        cursor_fail(in);
    return time;
}

bool parse_typed_time(struct bytes text, struct typed_time *typed)
{
    struct cursor in = trimmed(text);
    *typed = (struct typed_time){.date = {1970, 1, 1}};
    typed->has_date = in.rest.size > 0 && memchr(in.rest.start, '-', in.rest.size);
    if (typed->has_date)
        typed->date = take_typed_date(&in, ANY_COUNTS);
    typed->has_time = !typed->has_date || take_if(&in, 'T') || take_if(&in, ' ');
    if (typed->has_time) {
        typed->time = take_typed_time(&in, ANY_COUNTS);
        take_if(&in, 'Z');
    }
    return cursor_is_done(&in);
}

int64_t typed_time_seconds(const struct typed_time *typed)
{
    unsigned second = typed->time.hour * 3600 + typed->time.minute * 60 + typed->time.second;
    return days_of_date(typed->date) * SECONDS_PER_DAY + second;
}

bool typed_time_millis(const struct typed_time *typed, int64_t *millis)
{
    return !__builtin_mul_overflow(typed_time_seconds(typed), 1000, millis) &&
           !__builtin_add_overflow(*millis, typed->time.nanos / NANOS_PER_MILLI, millis);
}

/* ---- Decimals ---- */

struct digits {
    uint8_t values[TYPED_MAX_DIGITS];
    size_t count;
    int64_t scale;
};

static size_t take_digits(struct cursor *in, struct digits *digits)
{
    size_t before = digits->count;
    while (is_at_digit(in) && digits->count < TYPED_MAX_DIGITS)
        digits->values[digits->count++] = take_u8(in) - '0';
    return digits->count - before;
}

static bool rescale(struct digits *digits, int32_t scale)
{
    for (; digits->scale < scale && digits->count < TYPED_MAX_DIGITS; digits->scale++)
        digits->values[digits->count++] = 0;
    for (; digits->scale > scale && digits->count > 0 && !digits->values[digits->count - 1];
         digits->scale--)
        digits->count--;
    return digits->scale == scale || digits->count == 0;
}

/* The magnitude, with zeros in front to fill `bytes`, whose size is a multiple of four. */
static void to_magnitude(const struct digits *digits, struct typed_decimal *typed)
{
    memset(typed->bytes, 0, sizeof typed->bytes);
    for (size_t i = 0; i < digits->count; i++) {
        unsigned carry = digits->values[i];
        for (size_t at = sizeof typed->bytes; at-- > sizeof typed->bytes - 1 - i / 2; carry >>= 8) {
            carry += typed->bytes[at] * 10U;
            typed->bytes[at] = (uint8_t)carry;
        }
    }
    typed->hash = 0;
    for (struct cursor in = cursor_over((struct bytes){typed->bytes, sizeof typed->bytes});
         in.rest.size > 0;)
        typed->hash = typed->hash * 31 + (uint32_t)take_unsigned(&in, 4);
}

static void negate(struct typed_decimal *typed)
{
    unsigned carry = 1;
    for (size_t at = sizeof typed->bytes; at-- > 0; carry >>= 8) {
        carry += typed->bytes[at] ^ 0xffU;
        typed->bytes[at] = (uint8_t)carry;
    }
    typed->hash = -typed->hash;
}

/* Drops the bytes in front that only repeat the sign. */
static void shorten(struct typed_decimal *typed)
{
    size_t first = 0;
    while (first + 1 < sizeof typed->bytes &&
           typed->bytes[first] == (typed->bytes[first + 1] >> 7 ? 0xff : 0))
        first++;
    typed->size = sizeof typed->bytes - first;
    memmove(typed->bytes, typed->bytes + first, typed->size);
}

bool take_typed_decimal(struct cursor in, enum digit_counts counts, const int32_t *scale,
                        struct typed_decimal *typed)
{
    struct digits digits = {.count = 0};
    bool is_negative = take_is_negative(&in);
    take_digits(&in, &digits);
    if (take_if(&in, '.'))
        digits.scale = (int64_t)take_digits(&in, &digits);
    if (take_if(&in, 'E')) {
        int64_t sign = take_is_negative(&in) ? -1 : 1;
        digits.scale -= sign * take_number(&in, counts, 1, 3);
    }
    if (!cursor_is_done(&in) || digits.count == 0 || (scale && !rescale(&digits, *scale)))
        return false;
    typed->scale = scale ? *scale : (int32_t)digits.scale;
    to_magnitude(&digits, typed);
    if (is_negative)
        negate(typed);
    shorten(typed);
    return true;
}

bool parse_typed_decimal(struct bytes text, const int32_t *scale, struct typed_decimal *typed)
{
    return take_typed_decimal(trimmed(text), ANY_COUNTS, scale, typed);
}

/* ---- Bytes ---- */

static unsigned take_hex_digit(struct cursor *in)
{
    int digit = tolower(take_u8(in));
    if (!isxdigit(digit))
        return cursor_fail(in);
    return (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
}

bool parse_typed_hex(struct bytes text, struct builder *out)
{
    struct cursor in = trimmed(text);
    while (in.rest.size > 0) {
        take_if(&in, '-');
        unsigned high = take_hex_digit(&in);
        put_byte(out, high << 4 | take_hex_digit(&in));
    }
    return !in.has_failed;
}
