/* Arithmetic and rounding. That of decimals is left out, but for their rounding. */
#include "base/digits.h"
#include "spark/sql/function.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_PLACES = 18 /* to round to, on either side of the point */
};

__int128 power_of_ten(unsigned exponent)
{
    return (__int128)powers_of_ten[exponent / 2] * powers_of_ten[exponent - exponent / 2];
}

int64_t real_to_long(double real)
{
    if (isnan(real))
        return 0;
    return real >= 0x1p63 ? INT64_MAX : real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

/* A wide decimal is in two's complement, the highest byte first, and as short as it can be. */
__int128 unscaled_at(const struct call *call, size_t index)
{
    if (sql_width(type_at(call, index)) > 0)
        return integer_at(call, index);
    struct bytes bytes = text_at(call, index);
    __int128 number = bytes.start[0] < 0x80 ? 0 : -1;
    for (size_t i = 0; i < bytes.size; i++)
        number = number * 256 + bytes.start[i];
    return number;
}

static bool give_wide(const struct call *call, __int128 number)
{
    size_t start = call->room->size;
    int shift = 0;
    while (number >> (shift + 7) != 0 && number >> (shift + 7) != -1)
        shift += 8;
    for (; shift >= 0; shift -= 8)
        put_byte(call->room, (uint8_t)(number >> shift));
    return !call->room->has_failed && give_built(call, start);
}

/* Half is rounded away from zero. */
static __int128 divide_rounding(__int128 number, __int128 divisor)
{
    __int128 rest = number % divisor;
    return number / divisor + (rest >= divisor - rest) - (-rest >= divisor + rest);
}

bool give_decimal(const struct call *call, __int128 unscaled, unsigned scale)
{
    const struct sql_type *type = call->node->type;
    __int128 limit = power_of_ten(type->precision);
    if (scale > type->scale)
        unscaled = divide_rounding(unscaled, power_of_ten(scale - type->scale));
    else if (__builtin_mul_overflow(unscaled, power_of_ten(type->scale - scale), &unscaled))
        return give_null(call);
    if (unscaled >= limit || unscaled <= -limit)
        return give_null(call);
    return sql_width(type) > 0 ? give_integer(call, (int64_t)unscaled) : give_wide(call, unscaled);
}

/* ---- Arithmetic. The variant is the operator, with 'p' for pmod. ---- */

static bool divide_integers(const struct call *call)
{
    int64_t a = integer_at(call, 0);
    int64_t b = integer_at(call, 1);
    if (b == 0)
        return give_null(call);
    if (call->node->variant == '/')
        return give_integer(call, b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b);
    int64_t rest = b == -1 ? 0 : a % b;
    return give_integer(call, call->node->variant == 'p' && rest < 0 && b > 0 ? rest + b : rest);
}

static bool combine_integers(const struct call *call)
{
    uint64_t a = call->arguments[0].word;
    uint64_t b = call->arguments[1].word;
    switch (call->node->variant) {
    case '+':
        return give_integer(call, (int64_t)(a + b));
    case '-':
        return give_integer(call, (int64_t)(a - b));
    case '*':
        return give_integer(call, (int64_t)(a * b));
    case '&':
        return give_integer(call, (int64_t)(a & b));
    case '|':
        return give_integer(call, (int64_t)(a | b));
    default:
        return give_integer(call, (int64_t)(a ^ b));
    }
}

static bool combine_reals(const struct call *call)
{
    double a = real_at(call, 0);
    double b = real_at(call, 1);
    switch (call->node->variant) {
    case '+':
        return give_real(call, a + b);
    case '-':
        return give_real(call, a - b);
    case '*':
        return give_real(call, a * b);
    case '/':
        return b == 0 ? give_null(call) : give_real(call, a / b);
    default:
        return b == 0 ? give_null(call) : give_real(call, fmod(a, b));
    }
}

static bool takes_reals(struct sql_program *node, struct arena *arena)
{
    (void)arena;
    return is_real(node->arguments->type);
}

static bool shift(const struct call *call)
{
    unsigned count =
        (unsigned)integer_at(call, 1) % (call->node->type->kind == SQL_BIGINT ? 64 : 32);
    return give_integer(call, call->node->variant == '<'
                                  ? (int64_t)(call->arguments[0].word << count)
                                  : integer_at(call, 0) >> count);
}

/* The variant says that only a negative number changes its sign. */
static bool change_sign(const struct call *call)
{
    if (is_real(call->node->type))
        return give_real(call, call->node->variant ? fabs(real_at(call, 0)) : -real_at(call, 0));
    if (call->node->variant && integer_at(call, 0) >= 0)
        return give_value(call, 0);
    return sql_width(call->node->type) > 0 &&
           give_integer(call, (int64_t)(0 - call->arguments[0].word));
}

/* ---- Rounding ---- */

/* A decimal gains a digit before its point, and keeps at most `places` after it. */
static bool narrow_decimal(struct sql_program *node, unsigned places, struct arena *arena)
{
    const struct sql_type *from = node->arguments->type;
    struct sql_type *type = sql_type_new(arena, SQL_DECIMAL);
    if (!type)
        return false;
    type->scale = MIN(from->scale, places);
    type->precision = MIN(from->precision - from->scale + 1 + type->scale, SQL_MAX_PRECISION);
    node->type = type;
    return true;
}

static bool prepare_whole(struct sql_program *node, struct arena *arena)
{
    const struct sql_type *from = node->arguments->type;
    if (from->kind != SQL_DECIMAL)
        return true;
    node->type = from;
    return from->scale == 0 || narrow_decimal(node, 0, arena);
}

/* The variant is -1 for down, and 1 for up. */
static bool to_whole(const struct call *call)
{
    int direction = call->node->variant;
    const struct sql_type *from = type_at(call, 0);
    if (is_integer(from))
        return give_value(call, 0);
    if (is_real(from))
        return give_integer(call, real_to_long((direction < 0 ? floor : ceil)(real_at(call, 0))));
    __int128 number = unscaled_at(call, 0);
    __int128 one = power_of_ten(from->scale);
    return give_decimal(call, number / one + (number % one * direction > 0 ? direction : 0), 0);
}

static bool prepare_round(struct sql_program *node, struct arena *arena)
{
    int64_t places = (int64_t)node->arguments[1].constant.word;
    if (node->arguments[1].kind != NODE_CONSTANT || llabs(places) > MOST_PLACES)
        return false;
    return node->type->kind == SQL_DECIMAL
               ? places >= 0 && narrow_decimal(node, (unsigned)places, arena)
               : node->type->kind != SQL_FLOAT;
}

/*
 * Spark rounds the shortest decimal spelling, so 1.005 goes up although its bits are below that. It
 * is at or above a tie exactly if the number is at or above the double that is nearest to the tie.
 */
static bool round_real(const struct call *call, int64_t places)
{
    double real = fabs(real_at(call, 0));
    double unit = (double)powers_of_ten[llabs(places)];
    double whole = floor(places >= 0 ? real * unit : real / unit);
    if (!isfinite(real))
        return give_value(call, 0);
    if (whole >= 1e14)
        return places >= 0 && real == floor(real) && give_value(call, 0);
    whole += real >= (places >= 0 ? (whole + 0.5) / unit : (whole + 0.5) * unit);
    real = places >= 0 ? whole / unit : whole * unit;
    return give_real(call, real == 0 ? 0 : copysign(real, real_at(call, 0)));
}

static bool round_number(const struct call *call)
{
    int64_t places = integer_at(call, 1);
    if (call->node->type->kind == SQL_DECIMAL)
        return give_decimal(call, unscaled_at(call, 0), type_at(call, 0)->scale);
    if (is_real(call->node->type))
        return round_real(call, places);
    __int128 unit = power_of_ten(places < 0 ? (unsigned)-places : 0);
    return give_integer(call, (int64_t)(divide_rounding(integer_at(call, 0), unit) * unit));
}

const struct function number_functions[] = {
    {"+", "ww", 'w', combine_integers, .variant = '+'},
    {"-", "ww", 'w', combine_integers, .variant = '-'},
    {"*", "ww", 'w', combine_integers, .variant = '*'},
    {"&", "ww", 'w', combine_integers, .variant = '&'},
    {"|", "ww", 'w', combine_integers, .variant = '|'},
    {"^", "ww", 'w', combine_integers, .variant = '^'},
    {"div", "ww", 'l', divide_integers, .variant = '/'},
    {"%", "ww", 'w', divide_integers, .variant = '%'},
    {"pmod", "ww", 'w', divide_integers, .variant = 'p'},
    {"+", "nn", 'n', combine_reals, '+', .prepare = takes_reals},
    {"-", "nn", 'n', combine_reals, '-', .prepare = takes_reals},
    {"*", "nn", 'n', combine_reals, '*', .prepare = takes_reals},
    {"/", "nn", 'n', combine_reals, '/', .prepare = takes_reals},
    {"%", "nn", 'n', combine_reals, '%', .prepare = takes_reals},
    {"shiftleft", "wi", 'w', shift, .variant = '<'},
    {"shiftright", "wi", 'w', shift, .variant = '>'},
    {"<<", "wi", 'w', shift, .variant = '<'},
    {">>", "wi", 'w', shift, .variant = '>'},
    {"-", "n", 'n', change_sign, .variant = false},
    {"abs", "n", 'n', change_sign, .variant = true},
    {"FLOOR", "n", 'l', to_whole, -1, .prepare = prepare_whole},
    {"CEIL", "n", 'l', to_whole, 1, .prepare = prepare_whole},
    {"CEILING", "n", 'l', to_whole, 1, .prepare = prepare_whole},
    {"round", "ni", 'n', round_number, .prepare = prepare_round},
    {.name = NULL},
};
