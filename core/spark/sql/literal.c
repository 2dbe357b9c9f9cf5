#include "spark/sql/respell.h"

#include "java/literal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

__extension__ typedef __int128 wide;

/* ---- Numbers ---- */

/* The number times 10^scale, if that is whole and has at most `precision` digits. */
static bool parse_scaled(const char *text, unsigned precision, unsigned scale, wide *number)
{
    struct typed_decimal typed;
    if (!take_typed_decimal(cursor_over(bytes_of(text)), SQL_COUNTS, &(int32_t){(int32_t)scale},
                            &typed) ||
        typed.size > sizeof *number)
        return false;
    *number = as_signed(typed.bytes[0], 1);
    for (size_t i = 1; i < typed.size; i++)
        *number = *number * 256 + typed.bytes[i];
    wide limit = 1;
    while (precision-- > 0)
        limit *= 10;
    return *number > -limit && *number < limit;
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

/* Nothing, Z, UTC, +02, +0200 or +02:00, as seconds. */
static int64_t take_zone(struct cursor *in)
{
    take_if(in, ' ');
    if (take_if(in, 'U'))
        return take_if(in, 'T') && take_if(in, 'C') ? 0 : cursor_fail(in);
    bool is_behind = take_if(in, '-');
    if (!is_behind && !take_if(in, '+')) {
        take_if(in, 'Z');
        return 0;
    }
    int64_t hours = take_typed_number(in, 2, 2);
    int64_t minutes = take_if(in, ':') || in->rest.size > 0 ? take_typed_number(in, 2, 2) : 0;
    if (hours > 18 || minutes >= 60)
        return cursor_fail(in);
    return (is_behind ? -60 : 60) * (hours * 60 + minutes);
}

static bool parse_time(enum sql_kind kind, const char *text, uint64_t *word)
{
    struct cursor in = cursor_over(bytes_of(text));
    struct typed_time typed = {.date = {1970, 1, 1}};
    int64_t zone = 0;
    if (kind != SQL_TIME)
        typed.date = take_typed_date(&in, SQL_COUNTS);
    if (kind == SQL_TIME || (kind != SQL_DATE && (take_if(&in, 'T') || take_if(&in, ' ')))) {
        typed.time = take_typed_time(&in, SQL_COUNTS);
        zone = kind == SQL_TIMESTAMP ? take_zone(&in) : 0;
    }
    if (!cursor_is_done(&in))
        return false;
    wide nanos = (wide)(typed_time_seconds(&typed) - zone) * NANOS_PER_SECOND + typed.time.nanos;
    wide number = kind == SQL_DATE   ? days_of_date(typed.date)
                  : kind == SQL_TIME ? nanos
                                     : (nanos - typed.time.nanos % 1000) / 1000;
    *word = kind == SQL_DATE ? (uint32_t)number : (uint64_t)number;
    return number == (kind == SQL_DATE ? (int32_t)number : (int64_t)number);
}

bool sql_parse_literal(const struct sql_type *type, const char *text, struct sql_value *value,
                       uint8_t room[SQL_RESERVED_SIZE])
{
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
    case SQL_DATE:
    case SQL_TIME:
    case SQL_TIMESTAMP:
    case SQL_TIMESTAMP_NTZ:
        return parse_time(type->kind, text, &value->word);
    default:
        return false;
    }
}
