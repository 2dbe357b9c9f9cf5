/*
 * gmtime_r() takes a lock, and its year is an int. So this counts in years that start on 1 March,
 * which puts the leap day last, and in the cycles of 400 years after which the calendar repeats.
 */
#include "base/calendar.h"

enum {
    DAYS_PER_CYCLE = 146097,
    DAYS_BEFORE_1970 = 719468, /* since 0000-03-01 */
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

struct date date_of_days(int64_t days)
{
    int64_t cycle = floor_div(days + DAYS_BEFORE_1970, DAYS_PER_CYCLE);
    unsigned day = (unsigned)floor_mod(days + DAYS_BEFORE_1970, DAYS_PER_CYCLE);
    unsigned year = day / 365;
    if (days_before_year(year) > day)
        year--;
    day -= days_before_year(year);
    unsigned month = (5 * day + 2) / 153;
    return (struct date){.year = cycle * 400 + year + (month >= 10),
                         .month = (month + 2) % 12 + 1,
                         .day = day - days_before_month(month) + 1};
}

int64_t days_of_date(struct date date)
{
    int64_t year = date.year - (date.month <= 2);
    return floor_div(year, 400) * DAYS_PER_CYCLE +
           days_before_year((unsigned)floor_mod(year, 400)) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_BEFORE_1970;
}

static void write_digits(char *text, uint32_t number, int count)
{
    for (; count > 0; number /= 10)
        text[--count] = (char)('0' + number % 10);
}

void put_date(struct builder *out, int64_t days)
{
    struct date date = date_of_days(days);
    int64_t year = date.year < 0 ? -date.year : date.year;
    if (date.year < 0 || date.year > 9999)
        put_byte(out, date.year < 0 ? '-' : '+');
    if (year > 9999)
        put_decimal(out, year / 10000);
    char text[] = "YYYY-MM-DD";
    write_digits(text, (uint32_t)(year % 10000), 4);
    write_digits(text + 5, date.month, 2);
    write_digits(text + 8, date.day, 2);
    put_bytes(out, text, sizeof text - 1);
}

void put_time_of_day(struct builder *out, uint32_t second)
{
    char text[] = "HH:MM:SS";
    write_digits(text, second / 3600, 2);
    write_digits(text + 3, second / 60 % 60, 2);
    write_digits(text + 6, second % 60, 2);
    put_bytes(out, text, sizeof text - 1);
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
    char text[1 + NANO_DIGITS] = {'.'};
    write_digits(text + 1, nanos, NANO_DIGITS);
    put_bytes(out, text, digits < NANO_DIGITS ? 1 + (size_t)digits : sizeof text);
}

void put_date_time(struct builder *out, int64_t seconds, char separator, uint32_t nanos, int digits)
{
    put_date(out, floor_div(seconds, SECONDS_PER_DAY));
    put_byte(out, (unsigned)separator);
    put_time_of_day(out, (uint32_t)floor_mod(seconds, SECONDS_PER_DAY));
    put_fraction(out, nanos, digits);
}
