/* The quick ways to spell numbers and times, beside the C library's. */
#include "base/digits.h"
#include "spark/sql/row_json.h"
#include "tests/support/dice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static bool is_spelled(struct sql_type type, int64_t number, const char *expected)
{
    struct builder out = {.start = NULL};
    sql_put_value(&out, &type, &(struct sql_value){.word = (uint64_t)number});
    bool is_equal = strcmp(builder_string(&out), expected) == 0;
    builder_free(&out);
    return is_equal;
}

Test(digits, integers_and_decimals_of_each_length_are_as_printf_has_them)
{
    for (int round = 0; round < 20000; round++) {
        uint64_t size = round < 38 ? powers_of_ten[round / 2] - round % 2 : dice_size(1, INT64_MAX);
        bool is_negative = size > 0 && dice_between(0, 1);
        int64_t number = is_negative ? -(int64_t)size : (int64_t)size;
        char expected[64];
        snprintf(expected, sizeof expected, "%" PRId64, number);
        holds(is_spelled((struct sql_type){.kind = SQL_BIGINT}, number, expected));
        unsigned scale = (unsigned)dice_between(1, 18);
        snprintf(expected, sizeof expected, "%s%" PRIu64 ".%0*" PRIu64, is_negative ? "-" : "",
                 size / powers_of_ten[scale], (int)scale, size % powers_of_ten[scale]);
        bool has_exponent = scale > 6 && size < powers_of_ten[scale - 6];
        holds(is_spelled((struct sql_type){SQL_DECIMAL, 18, .scale = scale}, number, expected) !=
              has_exponent);
    }
}

Test(digits, timestamps_are_as_gmtime_has_them)
{
    const int64_t year_zero = -62167219200;
    for (int round = 0; round < 20000; round++) {
        time_t seconds = year_zero + (int64_t)dice_between(0, UINT64_C(3652425) * 86400 - 1);
        int micros = (int)dice_between(0, 999999);
        struct tm parts;
        char expected[96];
        gmtime_r(&seconds, &parts);
        snprintf(expected, sizeof expected, "\"%04d-%02d-%02dT%02d:%02d:%02d.%03dZ\"",
                 parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min,
                 parts.tm_sec, micros / 1000);
        holds(is_spelled((struct sql_type){.kind = SQL_TIMESTAMP}, seconds * 1000000 + micros,
                         expected));
    }
}

/* Fifteen digits always survive a double, so no shorter text gives the same one. */
Test(digits, an_everyday_double_has_the_digits_that_it_was_read_from)
{
    for (int round = 0; round < 20000; round++) {
        char typed[64];
        snprintf(typed, sizeof typed, "%zu.%0*zu%zu", dice_size(1, 9999999) - 1,
                 (int)dice_between(1, 7), dice_between(0, 9), dice_between(1, 9));
        double number = strtod(typed, NULL);
        int64_t bits;
        memcpy(&bits, &number, sizeof bits);
        holds(number < 0.001 || is_spelled((struct sql_type){.kind = SQL_DOUBLE}, bits, typed));
    }
}
