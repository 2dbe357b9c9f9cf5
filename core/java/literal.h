/*
 * Reads the values that JSON has as strings, as a dump spells them or as people type them: spaces
 * around them and the case of letters do not matter. Each call is false for any other text.
 */
#pragma once

#include "base/cursor.h"
#include "java/time.h"

#define TYPED_MAX_DIGITS 1000

/* A date alone has midnight as its time, and a time alone has 1970-01-01 as its date. */
struct typed_time {
    bool has_date;
    bool has_time;
    struct date date;
    struct local_time time;
};

/* Such as "2024-02-29", "12:07", "2024-02-29 12:07:01.5" and "2024-02-29T12:07:01Z". */
bool parse_typed_time(struct bytes text, struct typed_time *typed);

/* False if they do not fit an int64_t. */
bool typed_time_millis(const struct typed_time *typed, int64_t *millis);
int64_t typed_time_seconds(const struct typed_time *typed);

struct typed_decimal {
    uint8_t bytes[TYPED_MAX_DIGITS / 2];
    size_t size; /* of the unscaled value, as BigInteger.toByteArray() gives it */
    int32_t scale;
    uint32_t hash; /* BigInteger's, of the unscaled value */
};

/* With a `scale`, the number is brought to it, unless that loses a digit. It may be NULL. */
bool parse_typed_decimal(struct bytes text, const int32_t *scale, struct typed_decimal *typed);

/* Appends the bytes. Hyphens are skipped, as a UUID has them. */
bool parse_typed_hex(struct bytes text, struct builder *out);

/* ---- The parts of those, which skip no spaces, and fail the cursor at any other text ---- */

enum digit_counts {
    ANY_COUNTS, /* up to nine digits in each number of a date, a time or an exponent */
    SQL_COUNTS  /* as Spark SQL has them: a year has at least four, and a minute exactly two */
};

/* `wanted` is in upper case. */
bool take_if(struct cursor *in, char wanted);
uint32_t take_typed_number(struct cursor *in, int least_digits, int most_digits);

struct date take_typed_date(struct cursor *in, enum digit_counts counts);
struct local_time take_typed_time(struct cursor *in, enum digit_counts counts);

/* The number is all that is left. */
bool take_typed_decimal(struct cursor in, enum digit_counts counts, const int32_t *scale,
                        struct typed_decimal *typed);
