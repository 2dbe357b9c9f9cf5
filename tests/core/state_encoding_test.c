/* Dates against the C library's, and decimals against their own parser. */
#include "base/calendar.h"
#include "base/decimal.h"
#include "java/literal.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"

Test(state_encoding, dates_are_those_of_gmtime_and_can_be_typed_back)
{
    struct builder out = {.start = NULL};
    for (int round = 0; round < 20000; round++) {
        time_t seconds = (time_t)dice_size(0, INT64_MAX / 1000000) * (round % 2 ? -1 : 1);
        uint32_t nanos = (uint32_t)dice_size(0, NANOS_PER_SECOND - 1);
        struct typed_time typed;
        struct tm parts;
        out.size = 0;
        put_date_time(&out, seconds, 'T', nanos, FRACTION_AS_NEEDED);
        holds(gmtime_r(&seconds, &parts) && parse_typed_time(built(&out), &typed));
        holds(typed.date.year == parts.tm_year + 1900 &&
              (int)typed.date.month == parts.tm_mon + 1 && (int)typed.date.day == parts.tm_mday &&
              (int)typed.time.hour == parts.tm_hour);
        holds(typed_time_seconds(&typed) == seconds && typed.time.nanos == nanos);
    }
    builder_free(&out);
}

Test(state_encoding, a_decimal_of_either_style_can_be_typed_back)
{
    struct builder out = {.start = NULL};
    for (int round = 0; round < 5000; round++) {
        uint8_t bytes[100];
        struct bytes unscaled = {bytes, dice_size(1, sizeof bytes)};
        int32_t scale = (int32_t)dice_between(0, 80) - 40;
        struct typed_decimal typed;
        dice_fill(bytes, sizeof bytes);
        bytes[0] = (uint8_t)dice_between(1, 254);
        out.size = 0;
        holds(
            put_big_scaled(&out, unscaled, scale, round % 2 ? DECIMAL_PLAIN : DECIMAL_SCIENTIFIC));
        holds(parse_typed_decimal(built(&out), round % 2 ? &scale : NULL, &typed));
        holds(typed.scale == scale &&
              bytes_equal((struct bytes){typed.bytes, typed.size}, unscaled));
    }
    builder_free(&out);
}

Test(state_encoding, decimals_end_at_the_stated_size)
{
    static uint8_t bytes[DECIMAL_MAX_BYTES + 1] = {0x80};
    struct builder out = {.start = NULL};
    cr_assert(!put_big_scaled(&out, (struct bytes){bytes, sizeof bytes}, 0, DECIMAL_PLAIN));
    cr_assert(put_big_scaled(&out, (struct bytes){bytes, DECIMAL_MAX_BYTES}, 0, DECIMAL_PLAIN));
    assert_number(out.size, strlen("-") + 19729);
    builder_free(&out);
}
