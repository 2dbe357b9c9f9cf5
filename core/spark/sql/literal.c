#include "spark/sql/literal.h"

#include "base/calendar.h"
#include "spark/sql/spelling.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

__extension__ typedef __int128 wide;

/* Ignores case. */
static bool accept(const char **text, const char *word)
{
    bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static int take_sign(const char **text)
{
    if (accept(text, "-"))
        return -1;
    accept(text, "+");
    return 1;
}

/* -1 unless there are from `least` to `most` digits. */
static int64_t take_digits(const char **text, int least, int most)
{
    int64_t number = 0;
    int count = 0;
    for (; count < most && isdigit((unsigned char)**text); count++)
        number = number * 10 + *(*text)++ - '0';
    return count >= least ? number : -1;
}

/* ---- Numbers ---- */

/* The number times 10^scale, if that is whole and has at most `precision` digits. */
static bool parse_scaled(const char *text, unsigned precision, unsigned scale, wide *number)
{
    int sign = take_sign(&text);
    const char *digits = text;
    size_t whole = strspn(text, "0123456789");
    text += whole;
    size_t fraction = accept(&text, ".") ? strspn(text, "0123456789") : 0;
    text += fraction;
    int64_t wanted = (int64_t)(whole + scale); /* digits before the point, once it is scaled */
    if (accept(&text, "e")) {
        int direction = take_sign(&text);
        int64_t exponent = take_digits(&text, 1, 3);
        if (exponent < 0)
            return false;
        wanted += direction * exponent;
    }
    *number = 0;
    for (size_t i = 0, used = 0; i < whole + fraction || (int64_t)i < wanted; i++) {
        int digit = i < whole + fraction ? digits[i + (i >= whole)] - '0' : 0;
        used += used > 0 || digit > 0;
        if ((int64_t)i < wanted ? used > precision : digit > 0)
            return false;
        if ((int64_t)i < wanted)
            *number = *number * 10 + digit;
    }
    *number *= sign;
    return whole + fraction > 0 && *text == '\0';
}

static bool parse_integer(const struct sql_type *type, const char *text, uint64_t *word)
{
    wide number;
    wide limit = (wide)1 << (8 * sql_width(type) - 1);
    if (!parse_scaled(text, SQL_MAX_PRECISION, 0, &number) || number < -limit || number >= limit)
        return false;
    *word = (uint64_t)(number & (2 * limit - 1));
    return true;
}

static bool parse_decimal(const struct sql_type *type, const char *text, struct sql_value *value,
                          uint8_t room[SQL_RESERVED_SIZE])
{
    wide number;
    if (!parse_scaled(text, type->precision, type->scale, &number))
        return false;
    uint64_t words[] = {htobe64((uint64_t)(number >> 64)), htobe64((uint64_t)number)};
    value->word = (uint64_t)number;
    value->bytes = (struct bytes){memcpy(room, words, sizeof words), sizeof words};
    return true;
}

static bool parse_real(enum sql_kind kind, const char *text, uint64_t *word)
{
    char *end;
    errno = 0;
    double number = kind == SQL_FLOAT ? strtof(text, &end) : strtod(text, &end);
    bool is_out_of_range = errno == ERANGE && (isinf(number) || number == 0);
    union {
        float real;
        uint32_t bits;
    } narrow = {(float)number};
    if (kind == SQL_FLOAT)
        *word = narrow.bits;
    else
        memcpy(word, &number, sizeof number);
    return end > text && *end == '\0' && !is_out_of_range;
}

/* ---- Dates and times ---- */

static bool take_date(const char **text, int64_t *days)
{
    int sign = take_sign(text);
    int64_t year = take_digits(text, 4, 7);
    int64_t month = accept(text, "-") ? take_digits(text, 1, 2) : -1;
    int64_t day = accept(text, "-") ? take_digits(text, 1, 2) : -1;
    if (year < 0 || month < 1 || month > 12 || day < 1)
        return false;
    *days = days_of_date((struct date){sign * year, (unsigned)month, (unsigned)day});
    return date_of_days(*days).day == day;
}

static int64_t take_nanos(const char **text)
{
    const char *start = *text;
    int64_t nanos = take_digits(text, 1, 9);
    for (ptrdiff_t count = *text - start; count < 9; count++)
        nanos *= 10;
    return nanos;
}

static bool take_time_of_day(const char **text, int64_t *nanos)
{
    int64_t hour = take_digits(text, 1, 2);
    int64_t minute = accept(text, ":") ? take_digits(text, 2, 2) : -1;
    bool has_seconds = accept(text, ":");
    int64_t second = has_seconds ? take_digits(text, 2, 2) : 0;
    int64_t fraction = has_seconds && accept(text, ".") ? take_nanos(text) : 0;
    *nanos = (hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND + fraction;
    return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60 &&
           fraction >= 0;
}

/* Nothing, Z, UTC, +02, +0200 or +02:00. */
static bool take_zone(const char **text, int64_t *seconds)
{
    accept(text, " ");
    if (accept(text, "Z") || accept(text, "UTC") || (**text != '+' && **text != '-'))
        return true;
    int sign = take_sign(text);
    int64_t hours = take_digits(text, 2, 2);
    int64_t minutes = accept(text, ":") || **text ? take_digits(text, 2, 2) : 0;
    *seconds = sign * (hours * 3600 + minutes * 60);
    return hours >= 0 && hours <= 18 && minutes >= 0 && minutes < 60;
}

static bool parse_timestamp(enum sql_kind kind, const char *text, uint64_t *word)
{
    int64_t days;
    int64_t nanos = 0;
    int64_t zone = 0;
    if (!take_date(&text, &days))
        return false;
    if ((accept(&text, "T") || accept(&text, " ")) &&
        (!take_time_of_day(&text, &nanos) || (kind == SQL_TIMESTAMP && !take_zone(&text, &zone))))
        return false;
    wide micros = (wide)(days * SECONDS_PER_DAY - zone) * MICROS_PER_SECOND + nanos / 1000;
    *word = (uint64_t)micros;
    return *text == '\0' && micros == (int64_t)micros;
}

bool sql_parse_literal(const struct sql_type *type, const char *text, struct sql_value *value,
                       uint8_t room[SQL_RESERVED_SIZE])
{
    int64_t number = 0;
    bool fits;
    *value = (struct sql_value){.is_null = false};
    switch (type->kind) {
    case SQL_BOOLEAN:
        value->word = strcasecmp(text, "true") == 0;
        return value->word || strcasecmp(text, "false") == 0;
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INT:
    case SQL_BIGINT:
        return parse_integer(type, text, &value->word);
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return parse_real(type->kind, text, &value->word);
    case SQL_DECIMAL:
        return parse_decimal(type, text, value, room);
    case SQL_TIMESTAMP:
    case SQL_TIMESTAMP_NTZ:
        return parse_timestamp(type->kind, text, &value->word);
    case SQL_DATE:
        fits = take_date(&text, &number) && number == (int32_t)number;
        value->word = (uint32_t)number;
        return fits && *text == '\0';
    case SQL_TIME:
        fits = take_time_of_day(&text, &number);
        value->word = (uint64_t)number;
        return fits && *text == '\0';
    default:
        return false;
    }
}
