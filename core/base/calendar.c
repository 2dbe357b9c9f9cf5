/*
 * gmtime_r() takes a lock, and its year is an int. So this counts in years that start on 1 March,
 * which puts the leap day last, and in the cycles of 400 years after which the calendar repeats.
 */
#include "base/calendar.h"

#include "base/digits.h"

enum {
    DAYS_PER_CYCLE = 146097,
    DAYS_PER_FOUR_YEARS = 1461,
    DAYS_BEFORE_10000 = 2932897, /* since 1970-01-01 */
    DAYS_BEFORE_1970 = 719468,   /* since 0000-03-01 */
    NANO_DIGITS = 9
};

static unsigned days_before_year(unsigned year_of_cycle)
{
    return year_of_cycle * 365 + year_of_cycle / 4 - year_of_cycle / 100 + year_of_cycle / 400;
}

/* From March on, every five months have 153 days. */
static unsigned days_before_month(unsigned months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

/* In quarters of a day, all centuries are equally long, and so are the years within one. */
static inline struct date date_since_year_zero(uint32_t days)
{
    unsigned century = (4 * days + 3) / DAYS_PER_CYCLE;
    unsigned quarters = (4 * days + 3) % DAYS_PER_CYCLE | 3;
    unsigned day = quarters % DAYS_PER_FOUR_YEARS / 4;
    unsigned month = (5 * day + 2) / 153;
    return (struct date){.year = 100 * century + quarters / DAYS_PER_FOUR_YEARS + (month >= 10),
                         .month = month >= 10 ? month - 9 : month + 3,
                         .day = day - days_before_month(month) + 1};
}

struct date date_of_days(int64_t days)
{
    struct date date =
        date_since_year_zero((uint32_t)floor_mod(days + DAYS_BEFORE_1970, DAYS_PER_CYCLE));
    date.year += 400 * floor_div(days + DAYS_BEFORE_1970, DAYS_PER_CYCLE);
    return date;
}

int64_t days_of_date(struct date date)
{
    int64_t year = date.year - (date.month <= 2);
    return floor_div(year, 400) * DAYS_PER_CYCLE +
           days_before_year((unsigned)floor_mod(year, 400)) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_BEFORE_1970;
}

static inline uint8_t *write_after(uint8_t *at, uint8_t separator, unsigned number)
{
    *at = separator;
    return write_two(at + 1, number);
}

static inline uint8_t *write_short_date(uint8_t *at, unsigned year, struct date date)
{
    at = write_two(write_two(at, year / 100), year % 100);
    return write_after(write_after(at, '-', date.month), '-', date.day);
}

uint8_t *write_date(uint8_t *at, int64_t days)
{
    if (days >= -DAYS_BEFORE_1970 && days < DAYS_BEFORE_10000) {
        struct date date = date_since_year_zero((uint32_t)(days + DAYS_BEFORE_1970));
        return write_short_date(at, (unsigned)date.year, date);
    }
    struct date date = date_of_days(days);
    uint64_t year = magnitude_of_signed(date.year);
    if (date.year != 0)
        *at++ = date.year < 0 ? '-' : '+';
    if (year > 9999)
        at = write_unsigned(at, year / 10000);
    return write_short_date(at, year % 10000, date);
}

uint8_t *write_time_of_day(uint8_t *at, uint32_t second)
{
    at = write_two(at, second / 3600);
    return write_after(write_after(at, ':', second / 60 % 60), ':', second % 60);
}

void put_date(struct builder *out, int64_t days)
{
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (at)
        builder_end_at(out, write_date(at, days));
}

void put_time_of_day(struct builder *out, uint32_t second)
{
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (at)
        builder_end_at(out, write_time_of_day(at, second));
}

void put_fraction(struct builder *out, uint32_t nanos, int digits)
{
    uint32_t rest = nanos;
    if (digits == FRACTION_AS_NEEDED)
        digits = nanos == 0 ? 0 : nanos % 1000000 == 0 ? 3 : nanos % 1000 == 0 ? 6 : NANO_DIGITS;
    if (digits == FRACTION_SHORTEST)
        for (digits = NANO_DIGITS; digits > 0 && rest % 10 == 0; rest /= 10)
            digits--;
    if (digits <= 0)
        return;
    uint8_t text[1 + NANO_DIGITS] = {'.'};
    write_padded(text + 1, nanos, NANO_DIGITS);
    put_bytes(out, text, digits < NANO_DIGITS ? 1 + (size_t)digits : sizeof text);
}

void put_date_time(struct builder *out, int64_t seconds, char separator, uint32_t nanos, int digits)
{
    put_date(out, floor_div(seconds, SECONDS_PER_DAY));
    put_byte(out, (unsigned)separator);
    put_time_of_day(out, (uint32_t)floor_mod(seconds, SECONDS_PER_DAY));
    put_fraction(out, nanos, digits);
}
