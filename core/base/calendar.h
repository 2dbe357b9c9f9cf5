/*
 * Dates and times as ISO 8601 text, spelled as java.time spells them. The calendar is the proleptic
 * Gregorian one, and nothing here knows time zones. No function adds quotes.
 */
#pragma once

#include "base/builder.h"

#define SECONDS_PER_DAY 86400
#define NANOS_PER_SECOND 1000000000

/* For `digits`. Both give none for a whole second, and otherwise lose nothing. */
#define FRACTION_AS_NEEDED (-1) /* 3, 6 or 9 */
#define FRACTION_SHORTEST (-2)

struct date {
    int64_t year; /* 0 is 1 BC */
    unsigned month;
    unsigned day;
};

/* Java's Math.floorDiv() and floorMod(), for a positive divisor. They split times before 1970. */
static inline int64_t floor_div(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline int64_t floor_mod(int64_t number, int64_t divisor)
{
    return number % divisor + (number % divisor < 0 ? divisor : 0);
}

/* Days count from 1970-01-01. Both hold for any day whose seconds fit an int64_t. */
struct date date_of_days(int64_t days);
int64_t days_of_date(struct date date);

/* "2024-02-29". A year after 9999 has a plus sign, and one before 0 a minus sign. */
void put_date(struct builder *out, int64_t days);

/* "23:59:07", for a second from 0 to 86399. */
void put_time_of_day(struct builder *out, uint32_t second);

/* A point and the first `digits` of the nine that `nanos` has. Nothing if `digits` is zero. */
void put_fraction(struct builder *out, uint32_t nanos, int digits);

/* The first two again, as digits.h says. */
uint8_t *write_date(uint8_t *at, int64_t days);
uint8_t *write_time_of_day(uint8_t *at, uint32_t second);

/* The date, the separator, the time of day and the fraction, for seconds since 1970. */
void put_date_time(struct builder *out, int64_t seconds, char separator, uint32_t nanos,
                   int digits);
