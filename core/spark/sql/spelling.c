#include "spark/sql/spelling.h"

#include "base/calendar.h"
#include "base/digits.h"

void sql_put_base64(struct builder *out, struct bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    put_byte(out, '"');
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t left = bytes.size - at;
        unsigned group = bytes.start[at] << 16 | (left > 1 ? bytes.start[at + 1] << 8 : 0) |
                         (left > 2 ? bytes.start[at + 2] : 0);
        uint8_t text[] = {digits[group >> 18], digits[group >> 12 & 63],
                          left > 1 ? digits[group >> 6 & 63] : '=',
                          left > 2 ? digits[group & 63] : '='};
        put_bytes(out, text, sizeof text);
    }
    put_byte(out, '"');
}

/* In months or in microseconds. */
static const int64_t unit_sizes[] = {
    [SQL_YEAR] = 12,
    [SQL_MONTH] = 1,
    [SQL_DAY] = SECONDS_PER_DAY * MICROS_PER_SECOND,
    [SQL_HOUR] = 3600 * MICROS_PER_SECOND,
    [SQL_MINUTE] = 60 * MICROS_PER_SECOND,
    [SQL_SECOND] = MICROS_PER_SECOND,
};

void sql_put_ansi_interval(struct builder *out, const struct sql_type *type, int64_t amount)
{
    static const char separators[] = " -  ::";
    uint64_t rest = magnitude_of_signed(amount);
    put_string(out, amount < 0 ? "\"INTERVAL '-" : "\"INTERVAL '");
    for (enum sql_unit unit = type->first; unit <= type->last; unit++) {
        uint64_t count = rest / (uint64_t)unit_sizes[unit];
        rest %= (uint64_t)unit_sizes[unit];
        if (unit > type->first)
            put_byte(out, (unsigned)separators[unit]);
        if (unit >= SQL_HOUR && count < 10)
            put_byte(out, '0');
        put_decimal(out, (int64_t)count);
    }
    if (type->last == SQL_SECOND)
        put_fraction(out, (uint32_t)rest * 1000, FRACTION_SHORTEST);
    put_string(out, "' ");
    put_string(out, sql_unit_name(type->first));
    if (type->last != type->first) {
        put_string(out, " TO ");
        put_string(out, sql_unit_name(type->last));
    }
    put_byte(out, '"');
}

static void put_amount(struct builder *out, int64_t amount, const char *unit)
{
    if (amount == 0)
        return;
    put_decimal(out, amount);
    put_string(out, unit);
}

void sql_put_calendar_interval(struct builder *out, int32_t months, int32_t days, int64_t micros)
{
    put_byte(out, '"');
    put_amount(out, months / 12, " years ");
    put_amount(out, months % 12, " months ");
    put_amount(out, days, " days ");
    put_amount(out, micros / unit_sizes[SQL_HOUR], " hours ");
    put_amount(out, micros % unit_sizes[SQL_HOUR] / unit_sizes[SQL_MINUTE], " minutes ");
    int64_t rest = micros % unit_sizes[SQL_MINUTE];
    if (rest != 0 || (months == 0 && days == 0 && micros == 0)) {
        put_string(out, rest < 0 ? "-" : "");
        put_decimal(out, (int64_t)(magnitude_of_signed(rest) / MICROS_PER_SECOND));
        put_fraction(out, (uint32_t)(magnitude_of_signed(rest) % MICROS_PER_SECOND * 1000),
                     FRACTION_SHORTEST);
        put_string(out, " seconds ");
    }
    if (!out->has_failed)
        out->start[out->size - 1] = '"'; /* in place of the last space */
}
