#include "java/time.h"

#include <stdlib.h>

enum {
    MAX_YEAR = 999999999,
    MAX_OFFSET = 18 * 3600,
    MILLIS_PER_DAY = SECONDS_PER_DAY * 1000
};

static bool is_nanos(int64_t nanos)
{
    return nanos >= 0 && nanos < NANOS_PER_SECOND;
}

bool java_date_is_valid(struct date date)
{
    return date.year >= -MAX_YEAR && date.year <= MAX_YEAR && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 && date.day <= 31 && date_of_days(days_of_date(date)).day == date.day;
}

bool java_time_is_valid(struct local_time time)
{
    return time.hour < 24 && time.minute < 60 && time.second < 60 && is_nanos(time.nanos);
}

bool java_put_local_date(struct builder *out, struct date date)
{
    if (!java_date_is_valid(date))
        return false;
    put_date(out, days_of_date(date));
    return true;
}

/* A whole minute has no seconds. */
static void put_short_time(struct builder *out, uint32_t second, uint32_t nanos)
{
    put_time_of_day(out, second);
    put_fraction(out, nanos, FRACTION_AS_NEEDED);
    if (second % 60 == 0 && nanos == 0 && !out->has_failed)
        out->size -= strlen(":00");
}

bool java_put_local_time(struct builder *out, struct local_time time)
{
    if (!java_time_is_valid(time))
        return false;
    put_short_time(out, time.hour * 3600 + time.minute * 60 + time.second, time.nanos);
    return true;
}

bool java_put_instant(struct builder *out, int64_t seconds, int64_t nanos)
{
    put_date_time(out, seconds, 'T', (uint32_t)nanos, FRACTION_AS_NEEDED);
    put_byte(out, 'Z');
    return is_nanos(nanos);
}

static void put_amount(struct builder *out, const char *sign, uint64_t amount)
{
    put_string(out, sign);
    put_decimal(out, (int64_t)amount);
}

/* Such as PT1H30M, or PT-1M-0.5S. The nanoseconds count forward, even from a negative second. */
bool java_put_duration(struct builder *out, int64_t seconds, int64_t nanos)
{
    if (!is_nanos(nanos))
        return false;
    const char *sign = seconds < 0 ? "-" : "";
    bool borrows = seconds < 0 && nanos > 0;
    uint64_t whole = (seconds < 0 ? -(uint64_t)seconds : (uint64_t)seconds) - borrows;
    put_string(out, "PT");
    if (whole >= 3600) {
        put_amount(out, sign, whole / 3600);
        put_byte(out, 'H');
    }
    if (whole / 60 % 60 > 0) {
        put_amount(out, sign, whole / 60 % 60);
        put_byte(out, 'M');
    }
    if (whole % 60 > 0 || nanos > 0 || whole == 0) {
        put_amount(out, sign, whole % 60);
        put_fraction(out, (uint32_t)(borrows ? NANOS_PER_SECOND - nanos : nanos),
                     FRACTION_SHORTEST);
        put_byte(out, 'S');
    }
    return true;
}

bool java_put_offset(struct builder *out, int64_t seconds)
{
    if (seconds < -MAX_OFFSET || seconds > MAX_OFFSET)
        return false;
    put_byte(out, seconds == 0 ? 'Z' : seconds < 0 ? '-' : '+');
    if (seconds != 0)
        put_short_time(out, (uint32_t)labs(seconds), 0);
    return true;
}

bool java_put_local_date_time(struct builder *out, int64_t millis, int64_t nanos_of_milli)
{
    if (nanos_of_milli < 0 || nanos_of_milli >= NANOS_PER_MILLI)
        return false;
    put_date(out, floor_div(millis, MILLIS_PER_DAY));
    put_byte(out, 'T');
    put_short_time(out, (uint32_t)(floor_mod(millis, MILLIS_PER_DAY) / 1000),
                   (uint32_t)(floor_mod(millis, 1000) * NANOS_PER_MILLI + nanos_of_milli));
    return true;
}

void java_put_date(struct builder *out, int64_t millis)
{
    java_put_instant(out, floor_div(millis, 1000), floor_mod(millis, 1000) * NANOS_PER_MILLI);
}

void java_put_jdbc_date(struct builder *out, int64_t millis)
{
    if (millis % MILLIS_PER_DAY == 0)
        put_date(out, millis / MILLIS_PER_DAY);
    else
        java_put_date(out, millis);
}

void java_put_jdbc_time(struct builder *out, int64_t millis)
{
    if (millis >= 0 && millis < MILLIS_PER_DAY && millis % 1000 == 0)
        put_time_of_day(out, (uint32_t)(millis / 1000));
    else
        java_put_date(out, millis);
}

bool java_put_jdbc_timestamp(struct builder *out, int64_t millis, int64_t nanos)
{
    put_date_time(out, floor_div(millis, 1000), ' ', (uint32_t)nanos,
                  nanos ? FRACTION_SHORTEST : 1);
    return is_nanos(nanos);
}
