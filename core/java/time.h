/*
 * Java's classes for time, each spelled as its toString() does in UTC. Nothing here adds quotes.
 * Those that return a bool are false for numbers that the class cannot hold.
 */
#pragma once

#include "base/calendar.h"

#define NANOS_PER_MILLI 1000000

struct local_time {
    unsigned hour;
    unsigned minute;
    unsigned second;
    uint32_t nanos;
};

bool java_date_is_valid(struct date date);
bool java_time_is_valid(struct local_time time);

bool java_put_local_date(struct builder *out, struct date date);
bool java_put_local_time(struct builder *out, struct local_time time);
bool java_put_instant(struct builder *out, int64_t seconds, int64_t nanos);
bool java_put_duration(struct builder *out, int64_t seconds, int64_t nanos);
bool java_put_offset(struct builder *out, int64_t seconds);

/* From the milliseconds since 1970, and the nanoseconds after those. */
bool java_put_local_date_time(struct builder *out, int64_t millis, int64_t nanos_of_milli);

/* java.util.Date, which is spelled as an Instant. */
void java_put_date(struct builder *out, int64_t millis);

/*
 * java.sql's. A Date or a Time that was made in another time zone is not a plain day or time of day
 * in UTC, and is then spelled as an Instant.
 */
void java_put_jdbc_date(struct builder *out, int64_t millis);
void java_put_jdbc_time(struct builder *out, int64_t millis);
bool java_put_jdbc_timestamp(struct builder *out, int64_t millis, int64_t nanos);
