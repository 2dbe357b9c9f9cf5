/* Casts. A node's variant says that it is a try_cast, which gives null where a cast overflows. */
#include "base/calendar.h"
#include "base/decimal.h"
#include "base/digits.h"
#include "java/real.h"
#include "spark/sql/function.h"
#include "spark/sql/scan.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MOST_REAL_BYTES = 64
};

/* ---- From strings ---- */

static struct bytes without_blanks(struct bytes text)
{
    while (text.size > 0 && text.start[text.size - 1] <= ' ')
        text.size--;
    while (text.size > 0 && text.start[0] <= ' ')
        text = (struct bytes){text.start + 1, text.size - 1};
    return text;
}

static bool is_one_of(struct bytes text, const char *const words[5])
{
    for (size_t i = 0; i < 5; i++)
        if (strlen(words[i]) == text.size &&
            strncasecmp((const char *)text.start, words[i], text.size) == 0)
            return true;
    return false;
}

static bool parse_boolean(const struct call *call, struct bytes text)
{
    if (is_one_of(text, (const char *[]){"true", "t", "yes", "y", "1"}))
        return give_integer(call, true);
    return is_one_of(text, (const char *[]){"false", "f", "no", "n", "0"})
               ? give_integer(call, false)
               : give_null(call);
}

/* Returns how many digits it added. It stops before the number has more than a decimal can. */
static unsigned take_more_digits(struct cursor *in, __int128 *number)
{
    unsigned count = 0;
    for (; scan_has_digit(in) && *number < power_of_ten(SQL_MAX_PRECISION - 1); count++)
        *number = *number * 10 + (take_u8(in) - '0');
    return count;
}

/* An integer's fraction is cut off, except by try_cast. A decimal's exponent is not known here. */
static bool parse_exact(const struct call *call, struct bytes text)
{
    struct cursor in = cursor_over(text);
    int sign = scan_sign(&in);
    __int128 number = 0;
    unsigned digits = take_more_digits(&in, &number);
    __int128 whole = sign * number;
    bool has_point = scan_byte(&in, '.');
    unsigned scale = has_point ? take_more_digits(&in, &number) : 0;
    bool is_decimal = call->node->type->kind == SQL_DECIMAL;
    if (scan_has_digit(&in) || scale > SQL_MAX_PRECISION || (has_point && digits + scale == 0) ||
        (is_decimal && tolower(scan_peek(&in)) == 'e'))
        return false;
    if (in.rest.size > 0 || digits + scale == 0)
        return give_null(call);
    if (is_decimal)
        return give_decimal(call, sign * number, scale);
    give_integer(call, (int64_t)whole);
    return ((int64_t)call->result->word == whole && !(has_point && call->node->variant)) ||
           give_null(call);
}

/* Java also takes a 'd' or an 'f' at the end. */
static bool parse_real(const struct call *call, struct bytes text)
{
    char copy[MOST_REAL_BYTES] = "";
    if (text.size >= sizeof copy || memchr(text.start, 'x', text.size) ||
        memchr(text.start, 'X', text.size))
        return false;
    memcpy(copy, text.start, text.size);
    char *end;
    double real = call->node->type->kind == SQL_FLOAT ? strtof(copy, &end) : strtod(copy, &end);
    size_t size = (size_t)(end - copy) + (end > copy && *end && strchr("dDfF", *end));
    return size > 0 && size == text.size ? give_real(call, real) : give_null(call);
}

static bool from_string(const struct call *call)
{
    const struct sql_type *to = call->node->type;
    struct bytes text = without_blanks(text_at(call, 0));
    if (to->kind == SQL_BOOLEAN)
        return parse_boolean(call, text);
    if (is_number(to))
        return is_real(to) ? parse_real(call, text) : parse_exact(call, text);
    return to->kind == SQL_DATE ? give_parsed_date(call, text) : give_parsed_timestamp(call, text);
}

/* ---- To strings ---- */

static void put_real(const struct call *call)
{
    double real = real_at(call, 0);
    if (!isfinite(real))
        put_string(call->room, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
    else if (type_at(call, 0)->kind == SQL_FLOAT)
        java_put_float(call->room, (uint32_t)call->arguments[0].word);
    else
        java_put_double(call->room, call->arguments[0].word);
}

static bool to_string(const struct call *call)
{
    const struct sql_type *from = type_at(call, 0);
    size_t start = call->room->size;
    if (from->kind == SQL_BOOLEAN) {
        put_string(call->room, integer_at(call, 0) ? "true" : "false");
    } else if (is_real(from)) {
        put_real(call);
    } else if (is_number(from)) {
        __int128 unscaled = unscaled_at(call, 0);
        if (unscaled != (int64_t)unscaled)
            return false;
        put_scaled(call->room, (int64_t)unscaled, (int32_t)from->scale, DECIMAL_PLAIN);
    } else if (from->kind == SQL_DATE) {
        put_date(call->room, integer_at(call, 0));
    } else {
        int64_t local = local_at(call, 0);
        put_date_time(call->room, floor_div(local, MICROS_PER_SECOND), ' ',
                      (uint32_t)floor_mod(local, MICROS_PER_SECOND) * 1000, FRACTION_SHORTEST);
    }
    return give_built(call, start);
}

/* ---- Among numbers and times ---- */

static bool give_whole(const struct call *call, __int128 whole)
{
    give_integer(call, (int64_t)whole);
    return (int64_t)call->result->word == whole || !call->node->variant || give_null(call);
}

static bool from_real(const struct call *call)
{
    const struct sql_type *to = call->node->type;
    double real = real_at(call, 0);
    if (is_real(to))
        return give_real(call, real);
    if (to->kind == SQL_BOOLEAN)
        return give_integer(call, real != 0);
    if (to->kind == SQL_TIMESTAMP)
        return isfinite(real) ? give_integer(call, real_to_long(real * 1e6)) : give_null(call);
    int64_t whole = real_to_long(real);
    if (call->node->variant)
        return fabs(real) < 0x1p63 ? give_whole(call, whole) : give_null(call);
    return give_integer(call,
                        to->kind == SQL_BIGINT ? whole : MAX(MIN(whole, INT32_MAX), INT32_MIN));
}

/* From a boolean, an integer, a decimal, or a TIMESTAMP's seconds. */
static bool from_exact(const struct call *call)
{
    const struct sql_type *to = call->node->type;
    bool is_time = type_at(call, 0)->kind == SQL_TIMESTAMP;
    unsigned scale = is_time ? 6 : type_at(call, 0)->scale;
    __int128 number = unscaled_at(call, 0);
    if (is_integer(to))
        return give_whole(call, is_time     ? floor_div((int64_t)number, MICROS_PER_SECOND)
                                : scale > 0 ? number / power_of_ten(scale)
                                            : number);
    if (is_real(to))
        return give_real(call, (double)number / (double)power_of_ten(scale));
    if (to->kind == SQL_TIMESTAMP)
        return scale == 0 && give_integer(call, (int64_t)((uint64_t)number * MICROS_PER_SECOND));
    return to->kind == SQL_DECIMAL ? give_decimal(call, number, scale)
                                   : give_integer(call, number != 0);
}

static bool among_times(const struct call *call)
{
    int64_t local = type_at(call, 0)->kind == SQL_DATE
                        ? (int64_t)(call->arguments[0].word * MICROS_PER_DAY)
                        : local_at(call, 0);
    return call->node->type->kind == SQL_DATE ? give_integer(call, floor_div(local, MICROS_PER_DAY))
                                              : give_local(call, local);
}

static bool unchanged(const struct call *call)
{
    return give_value(call, 0);
}

static bool is_text(const struct sql_type *type)
{
    return type->kind == SQL_STRING || type->kind == SQL_BINARY;
}

static bool is_time(const struct sql_type *type)
{
    return type->kind == SQL_DATE || is_timestamp(type);
}

static bool is_countable(const struct sql_type *type)
{
    return type->kind == SQL_BOOLEAN || is_number(type) || type->kind == SQL_TIMESTAMP;
}

bool prepare_cast(struct sql_program *node)
{
    static const struct function casts[] = {{.apply = unchanged}, {.apply = from_string},
                                            {.apply = to_string}, {.apply = among_times},
                                            {.apply = from_real}, {.apply = from_exact}};
    const struct sql_type *from = node->arguments->type;
    const struct sql_type *to = node->type;
    bool are_countable = is_countable(from) && is_countable(to);
    const bool fits[] = {
        is_text(from) && is_text(to),
        from->kind == SQL_STRING && (is_countable(to) || is_time(to)),
        to->kind == SQL_STRING && (is_countable(from) || is_time(from)),
        is_time(from) && is_time(to),
        are_countable && is_real(from) && to->kind != SQL_DECIMAL,
        are_countable && !is_real(from),
    };
    for (size_t i = 0; !node->function && i < sizeof fits / sizeof *fits; i++)
        node->function = fits[i] ? &casts[i] : NULL;
    return node->function != NULL;
}
