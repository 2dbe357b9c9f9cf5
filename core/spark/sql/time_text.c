/* Dates and times from text, as a cast reads them; and to and from text by a pattern. */
#include "base/calendar.h"
#include "base/digits.h"
#include "spark/sql/function.h"
#include "spark/sql/scan.h"

#include <sys/param.h>

/* The fields of a time, in the order of their letters in a pattern. */
enum field {
    YEAR,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    FIELDS
};

static const char letters[FIELDS] = {'y', 'M', 'd', 'H', 'm', 's'};

/* Returns false if there is no such time. */
static bool local_of(const int64_t fields[FIELDS], int64_t *local)
{
    if (fields[MONTH] < 1 || fields[MONTH] > 12 || fields[DAY] < 1 || fields[DAY] > 31 ||
        fields[HOUR] > 23 || fields[MINUTE] > 59 || fields[SECOND] > 59)
        return false;
    int64_t days =
        days_of_date((struct date){fields[YEAR], (unsigned)fields[MONTH], (unsigned)fields[DAY]});
    *local = (((days * 24 + fields[HOUR]) * 60 + fields[MINUTE]) * 60 + fields[SECOND]) *
             MICROS_PER_SECOND;
    return fields[DAY] <= 28 || date_of_days(days).day == fields[DAY];
}

/* Takes the fields after `first` up to `last`, as far as the separator comes. Returns the last. */
static enum field take_fields(struct cursor *in, uint8_t separator, int64_t fields[FIELDS],
                              enum field first, enum field last)
{
    while (first < last && scan_byte(in, separator))
        fields[++first] = scan_digits(in, 1, 2);
    return first;
}

/* "2024", "2024-2" or "2024-02-29". Returns whether a time follows. */
static bool take_date(struct cursor *in, int64_t fields[FIELDS])
{
    fields[YEAR] = scan_digits(in, 4, 4);
    return take_fields(in, '-', fields, YEAR, DAY) == DAY &&
           (scan_byte(in, ' ') || scan_byte(in, 'T'));
}

/* Spark also reads years that have a sign or up to 7 digits. */
static bool has_odd_year(struct bytes text)
{
    struct cursor in = cursor_over(text);
    scan_sign(&in);
    bool has_sign = in.rest.size < text.size;
    scan_digits(&in, has_sign ? 4 : 5, 7);
    return !in.has_failed && !scan_has_digit(&in);
}

bool give_parsed_date(const struct call *call, struct bytes text)
{
    struct cursor in = cursor_over(text);
    int64_t fields[FIELDS] = {[MONTH] = 1, [DAY] = 1};
    int64_t local;
    if ((take_date(&in, fields) || cursor_is_done(&in)) && local_of(fields, &local))
        return give_integer(call, local / MICROS_PER_DAY);
    return !has_odd_year(text) && give_null(call);
}

/* Digits beyond the sixth are dropped. */
static int64_t take_micros(struct cursor *in)
{
    size_t size = in->rest.size;
    int64_t micros = scan_digits(in, 0, 6);
    micros *= (int64_t)powers_of_ten[6 - (size - in->rest.size)];
    while (scan_has_digit(in))
        take_u8(in);
    return micros;
}

/* A time without a date is on the day that the query ran, which is not known. */
bool give_parsed_timestamp(const struct call *call, struct bytes text)
{
    struct cursor in = cursor_over(text);
    int64_t fields[FIELDS] = {[MONTH] = 1, [DAY] = 1};
    int64_t micros = 0;
    bool has_time = take_date(&in, fields);
    if (!has_time && !cursor_is_done(&in))
        return !has_odd_year(text) && !memchr(text.start, ':', MIN(text.size, 4)) &&
               give_null(call);
    if (has_time) {
        fields[HOUR] = scan_digits(&in, 1, 2);
        if (take_fields(&in, ':', fields, HOUR, SECOND) == SECOND && scan_byte(&in, '.'))
            micros = take_micros(&in);
    }
    int64_t local;
    int32_t offset;
    if (in.has_failed || !local_of(fields, &local))
        return give_null(call);
    if (in.rest.size == 0)
        return give_local(call, local + micros);
    if (!zone_parse_offset(bytes_trimmed(in.rest), &offset))
        return false;
    bool has_zone = call->node->type->kind == SQL_TIMESTAMP;
    return give_integer(call, local + micros - (has_zone ? offset * MICROS_PER_SECOND : 0));
}

/* ---- Patterns ---- */

struct token {
    enum field field; /* FIELDS for text that stands for itself */
    struct bytes text;
};

/* Fails on names of months and days, zones, fractions and optional parts. */
static struct token take_token(struct cursor *pattern)
{
    struct cursor start = *pattern;
    uint8_t first = take_u8(pattern);
    if (first == '\'') {
        start = *pattern;
        skip_to(pattern, bytes_of("'"));
        struct token quoted = {FIELDS, taken_since(&start, pattern)};
        if (!scan_byte(pattern, '\'') || quoted.text.size == 0)
            cursor_fail(pattern);
        return quoted;
    }
    while (scan_byte(pattern, first))
        continue;
    const char *letter = memchr(letters, first, FIELDS);
    struct token token = {letter ? (enum field)(letter - letters) : FIELDS,
                          taken_since(&start, pattern)};
    if (letter ? token.text.size > (token.field == YEAR ? 4 : 2) : isalpha(first) || first == '[')
        cursor_fail(pattern);
    return token;
}

bool put_by_pattern(struct builder *out, struct bytes pattern, int64_t local)
{
    struct date date = date_of_days(floor_div(local, MICROS_PER_DAY));
    int64_t second = floor_mod(local, MICROS_PER_DAY) / MICROS_PER_SECOND;
    int64_t fields[FIELDS] = {date.year,     date.month,       date.day,
                              second / 3600, second / 60 % 60, second % 60};
    if (date.year < 1 || date.year > 9999)
        return false;
    for (struct cursor in = cursor_over(pattern); in.rest.size > 0;) {
        struct token token = take_token(&in);
        uint8_t *at = builder_room(out, WRITE_ROOM);
        if (in.has_failed || !at)
            return false;
        if (token.field == FIELDS) {
            put_bytes(out, token.text.start, token.text.size);
            continue;
        }
        uint64_t number =
            (uint64_t)(token.text.size == 2 ? fields[token.field] % 100 : fields[token.field]);
        builder_end_at(out, write_at_least(at, eight_digits(number), (unsigned)token.text.size));
    }
    return true;
}

bool parse_by_pattern(struct bytes text, struct bytes pattern, int64_t *local, bool *is_valid)
{
    int64_t fields[FIELDS] = {1970, 1, 1};
    struct cursor in = cursor_over(text);
    for (struct cursor rest = cursor_over(pattern); rest.rest.size > 0;) {
        struct token token = take_token(&rest);
        size_t width = token.text.size;
        if (rest.has_failed)
            return false;
        if (token.field == YEAR)
            fields[YEAR] = width == 2 ? 2000 + scan_digits(&in, 2, 2) : scan_digits(&in, width, 4);
        else if (token.field < FIELDS)
            fields[token.field] = scan_digits(&in, width, 2);
        else if (!bytes_equal(take_bytes(&in, width), token.text))
            cursor_fail(&in);
    }
    *is_valid = cursor_is_done(&in) && local_of(fields, local);
    return true;
}
