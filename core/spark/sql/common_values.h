/* The spelling of the values that most columns hold, for loops that cannot afford a call for each.
 */
#pragma once

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/digits.h"
#include "java/real.h"
#include "spark/sql/spelling.h"

static inline uint8_t *sql_write_timestamp(uint8_t *at, int64_t micros, bool has_zone)
{
    const int64_t micros_per_day = SECONDS_PER_DAY * MICROS_PER_SECOND;
    uint32_t millis = (uint32_t)((uint64_t)floor_mod(micros, micros_per_day) / 1000);
    *at = '"';
    at = write_date(at + 1, floor_div(micros, micros_per_day));
    *at = 'T';
    at = write_time_of_day(at + 1, millis / 1000);
    write_two(at, millis % 1000 / 100);
    *at = '.'; /* in place of a zero */
    at = write_two(at + 2, millis % 100);
    *at = 'Z';
    at += has_zone;
    *at = '"';
    return at + 1;
}

/*
 * A value whose sql_width() is not zero, as digits.h says. Returns NULL for one that it leaves to
 * sql_put_value(), such as an interval.
 */
__attribute__((always_inline)) static inline uint8_t *
sql_write_word(uint8_t *at, const struct sql_type *type, uint64_t word)
{
    switch (type->kind) {
    case SQL_BOOLEAN:
        memcpy(at, word ? "true" : "false", 5);
        return at + 4 + !word;
    case SQL_TINYINT:
        return write_signed(at, (int8_t)word);
    case SQL_SMALLINT:
        return write_signed(at, (int16_t)word);
    case SQL_INT:
        return write_signed(at, (int32_t)word);
    case SQL_BIGINT:
        return write_signed(at, (int64_t)word);
    case SQL_FLOAT:
        return java_write_float(at, (uint32_t)word);
    case SQL_DOUBLE:
        return java_write_double(at, word);
    case SQL_DECIMAL:
        return write_scaled(at, (int64_t)word, (int32_t)type->scale);
    case SQL_DATE:
        *at = '"';
        at = write_date(at + 1, (int32_t)word);
        *at = '"';
        return at + 1;
    case SQL_TIMESTAMP:
    case SQL_TIMESTAMP_NTZ:
        return sql_write_timestamp(at, (int64_t)word, type->kind == SQL_TIMESTAMP);
    default:
        return NULL;
    }
}
