/*
 * Steele and White's method: write the number as the fraction rest / unit, and take off one digit
 * at a time until what is left is within `margin`, half the gap to the next number, of either end.
 * Java's results depend on its estimate of the exponent, and on whether the fraction fits in an int
 * or a long, where its sums overflow. So both are followed here. Neither matters for numbers of
 * everyday size, which take a shorter way to the same digits.
 */
#include "java/real.h"

#include "base/digits.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LIMBS = 40, /* of 32 bits; the smallest double needs about 1,130 bits */
    MOST_FIVES = 27,
    LEAST_EVERYDAY_EXPONENT = -9, /* of two */
    LEAST_SCIENTIFIC = 10000000,
};

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

/* significand * 2^(exponent - bits + 1), where the significand is odd and has `bits` bits. */
struct real {
    uint64_t significand;
    int bits;
    int exponent;
    int precision; /* how many bits the format keeps of this number */
};

/* 0.DIGITS * 10^point. */
struct digits {
    char text[32];
    int count;
    int point;
};

/* The powers of 2 and 5 in each term. The margin has as many fives as the rest. */
struct fraction {
    int rest_twos, rest_fives, unit_twos, unit_fives, margin_twos;
};

struct big {
    int count;
    uint32_t limbs[LIMBS];
};

static unsigned_wide power_of_five(int exponent)
{
    unsigned_wide power = 1;
    for (unsigned_wide square = 5; exponent > 0; exponent /= 2, square *= square)
        power *= exponent % 2 ? square : 1;
    return power;
}

static int bits_of_fives(int fives)
{
    if (fives >= MOST_FIVES)
        return 3 * fives;
    return fives == 0 ? 0 : fives * 2322 / 1000 + 1;
}

static void round_up(struct digits *digits)
{
    int at = digits->count - 1;
    for (; at > 0 && digits->text[at] == '9'; at--)
        digits->text[at] = '0';
    if (digits->text[at] == '9') {
        digits->text[at] = '0';
        digits->point++;
    }
    digits->text[at]++;
}

/*
 * Returns whether it was the last. `is_low` and `is_high` say that the digit, or the one above it,
 * is near enough. `half` compares what is left with half a unit.
 */
static inline bool add_digit(struct digits *digits, bool is_first, int digit, bool is_low,
                             bool is_high, int half)
{
    if (is_first && digit == 0 && !is_high)
        digits->point--;
    else
        digits->text[digits->count++] = (char)('0' + digit);
    bool is_scientific = digits->point < -2 || digits->point > 8;
    if ((is_first && is_scientific) || !(is_low || is_high) || digits->count == 0)
        return false;
    if (is_high && (!is_low || half > 0 || (half == 0 && digit % 2 == 1)))
        round_up(digits);
    return true;
}

static inline wide wrapped(unsigned_wide number, int width)
{
    if (width == 32)
        return (int32_t)number;
    return width == 64 ? (int64_t)number : (wide)number;
}

/* In Java's int or long. With a width of 128 nothing overflows, as in big_digits(). */
__attribute__((always_inline)) static inline void
word_digits(struct digits *digits, uint64_t significand, const struct fraction *terms, int width)
{
    unsigned_wide fives = power_of_five(terms->rest_fives);
    unsigned_wide rest = significand * fives << terms->rest_twos;
    unsigned_wide margin = fives << terms->margin_twos;
    unsigned_wide unit = power_of_five(terms->unit_fives) << terms->unit_twos;
    wide ten_units = (wide)(unit * 10);
    /* The top 28 bits give the digit, or one less, by a multiplication. */
    int length = unit >> 64 ? 128 - __builtin_clzll((uint64_t)(unit >> 64))
                            : 64 - __builtin_clzll((uint64_t)unit);
    int shift = MAX(length - 28, 0);
    uint64_t reciprocal = (UINT64_C(1) << 60) / ((uint64_t)(unit >> shift) + (shift > 0));
    for (bool is_first = true;; is_first = false) {
        uint64_t digit = (uint64_t)(rest >> shift) * reciprocal >> 60;
        rest -= digit * unit;
        if (rest >= unit) {
            rest -= unit;
            digit++;
        }
        rest *= 10;
        margin *= 10;
        wide signed_margin = wrapped(margin, width);
        bool has_overflowed = !is_first && signed_margin <= 0;
        bool is_low = has_overflowed || (wide)rest < signed_margin;
        bool is_high = has_overflowed || wrapped(rest + margin, width) > ten_units - (width == 128);
        int half = is_low && is_high ? ORDER(wrapped(2 * rest - unit * 10, width), 0) : 0;
        if (add_digit(digits, is_first, (int)digit, is_low, is_high, half))
            return;
    }
}

static void big_multiply(struct big *big, uint32_t factor)
{
    uint64_t carry = 0;
    for (int i = 0; i < big->count; i++, carry >>= 32) {
        carry += (uint64_t)big->limbs[i] * factor;
        big->limbs[i] = (uint32_t)carry;
    }
    if (carry > 0)
        big->limbs[big->count++] = (uint32_t)carry;
}

static struct big big_of(uint64_t number, int fives, int twos)
{
    struct big big = {2, {(uint32_t)number, (uint32_t)(number >> 32)}};
    for (; fives > 0; fives -= 13)
        big_multiply(&big, (uint32_t)power_of_five(MIN(fives, 13)));
    for (; twos > 0; twos -= 31)
        big_multiply(&big, UINT32_C(1) << MIN(twos, 31));
    return big;
}

/* The sign of a + b - c. Limbs beyond `count` are zero. */
static int big_compare(const struct big *a, const struct big *b, const struct big *c)
{
    int64_t difference = 0;
    for (int i = MAX(MAX(a->count, b->count), c->count) - 1; i >= 0 && labs(difference) < 2; i--)
        difference = difference * (INT64_C(1) << 32) + a->limbs[i] + b->limbs[i] - c->limbs[i];
    return ORDER(difference, 0);
}

static void big_subtract(struct big *big, const struct big *less)
{
    uint64_t borrow = 0;
    for (int i = 0; i < big->count; i++) {
        uint64_t difference = (uint64_t)big->limbs[i] - less->limbs[i] - borrow;
        big->limbs[i] = (uint32_t)difference;
        borrow = difference >> 63;
    }
}

static void big_digits(struct digits *digits, uint64_t significand, const struct fraction *terms)
{
    static const struct big zero;
    struct big rest = big_of(significand, terms->rest_fives, terms->rest_twos);
    struct big margin = big_of(1, terms->rest_fives, terms->margin_twos);
    struct big unit = big_of(1, terms->unit_fives, terms->unit_twos);
    struct big ten_units = unit;
    big_multiply(&ten_units, 10);
    for (bool is_first = true;; is_first = false) {
        int digit = 0;
        for (; big_compare(&rest, &zero, &unit) >= 0; digit++)
            big_subtract(&rest, &unit);
        big_multiply(&rest, 10);
        big_multiply(&margin, 10);
        if (add_digit(digits, is_first, digit, big_compare(&rest, &zero, &margin) < 0,
                      big_compare(&rest, &margin, &ten_units) >= 0,
                      big_compare(&rest, &rest, &ten_units)))
            return;
    }
}

/* A whole number below 2^63 keeps its own digits, but for those below its precision. */
static void whole_digits(struct digits *digits, const struct real *real)
{
    uint64_t number = real->significand << (real->exponent - real->bits + 1);
    uint64_t dropped = 1;
    for (uint64_t gap = UINT64_C(1) << MAX(real->exponent - real->precision - 1, 0); gap >= 10;
         gap /= 10, digits->point++)
        dropped *= 10;
    for (number = (number + dropped / 2) / dropped; number % 10 == 0; number /= 10)
        digits->point++;
    for (uint64_t rest = number; rest > 0; rest /= 10)
        digits->count++;
    for (int i = digits->count - 1; i >= 0; i--, number /= 10)
        digits->text[i] = (char)('0' + number % 10);
    digits->point += digits->count;
}

/* The tangent of log10 at 1.5 never falls short, so this is the exponent or one more. */
static int estimate_exponent(const struct real *real)
{
    double leading = (double)real->significand / (double)(UINT64_C(1) << (real->bits - 1));
    double log = (leading - 1.5) * 0.289529654 + 0.176091259 + real->exponent * 0.301029995663981;
    return (int)log - (log < (int)log);
}

static void drop_common_twos(struct fraction *terms)
{
    int common = MIN(MIN(terms->rest_twos, terms->unit_twos), terms->margin_twos);
    terms->rest_twos -= common;
    terms->unit_twos -= common;
    terms->margin_twos -= common;
    assert(terms->rest_twos >= 0 && terms->unit_twos >= 0 && terms->margin_twos >= 0);
}

static void find_digits(struct digits *digits, const struct real *real)
{
    int fraction_bits = MAX(real->bits - real->exponent - 1, 0);
    if (fraction_bits == 0 && real->exponent <= 62) {
        whole_digits(digits, real);
        return;
    }
    int exponent = estimate_exponent(real);
    struct fraction terms = {.rest_fives = MAX(-exponent, 0), .unit_fives = MAX(exponent, 0)};
    int top = terms.rest_fives + fraction_bits + real->exponent;
    terms.rest_twos = top - real->bits + 1;
    terms.unit_twos = terms.unit_fives + fraction_bits;
    terms.margin_twos = top - real->precision - (real->bits == 1);
    drop_common_twos(&terms);
    int width = MAX(real->bits + terms.rest_twos + bits_of_fives(terms.rest_fives),
                    terms.unit_twos + 1 + bits_of_fives(terms.unit_fives + 1));
    digits->point = exponent + 1;
    if (width < 64)
        word_digits(digits, real->significand, &terms, width < 32 ? 32 : 64);
    else if (width < 120)
        word_digits(digits, real->significand, &terms, 128);
    else
        big_digits(digits, real->significand, &terms);
}

static uint8_t *write_digits(uint8_t *at, struct digits *digits)
{
    bool is_plain = digits->point > -3 && digits->point < 8;
    int whole = is_plain ? digits->point : 1;
    while (digits->count <= whole)
        digits->text[digits->count++] = '0';
    if (whole > 0) {
        at = mempcpy(at, digits->text, (size_t)whole);
        *at++ = '.';
    } else {
        at = mempcpy(at, "0.00", (size_t)(2 - whole));
        whole = 0;
    }
    at = mempcpy(at, digits->text + whole, (size_t)(digits->count - whole));
    *at = 'E';
    return is_plain ? at : write_signed(at + 1, digits->point - 1);
}

/* The number is significand * 2^exponent. */
static uint8_t *write_any(uint8_t *at, uint64_t significand, int exponent)
{
    struct digits digits = {.point = significand == 0};
    if (significand > 0) {
        int precision = 64 - __builtin_clzll(significand);
        int zeros = __builtin_ctzll(significand);
        find_digits(&digits, &(struct real){significand >> zeros, precision - zeros,
                                            exponent + precision - 1, precision});
    }
    return write_digits(at, &digits);
}

/* A point and `count` digits, from 1 to 19, without the zeros at their end but for a first one. */
static inline uint8_t *write_fraction(uint8_t *at, uint64_t fraction, unsigned count)
{
    *at++ = '.';
    uint8_t *first = at;
    if (count > 16) {
        uint64_t head = four_digits[fraction / TEN_TO_THE_16];
        at = write_eight(at, head << 32, 24 - count);
        fraction %= TEN_TO_THE_16;
    } else {
        fraction *= powers_of_ten[16 - count];
    }
    uint64_t high = eight_digits(fraction / TEN_TO_THE_8);
    uint64_t low = eight_digits(fraction % TEN_TO_THE_8);
    write_eight(write_eight(at, high, 0), low, 0);
    if (fraction > 0)
        return at + (low ? 16 : 8) - (unsigned)__builtin_clzll(low ? low : high) / 8;
    for (at++; at > first + 1 && at[-1] == '0';)
        at--;
    return at;
}

/*
 * For significand / 2^shift, with a shift from 1 to 61. With `places` decimal places, the gap to
 * the next number is 1 to 10 units wide. So at most one multiple of ten reads back as this number,
 * and has the fewest digits. Without one, the nearest unit is taken.
 */
static inline uint8_t *write_everyday(uint8_t *at, uint64_t significand, unsigned shift)
{
    unsigned places = (shift * 1233 >> 12) + 1; /* 1233 / 4096 is log10(2). */
    uint64_t scale = powers_of_ten[places];
    unsigned_wide exact = (unsigned_wide)significand * scale;
    uint64_t units = (uint64_t)(exact >> 64) << (64 - shift) | (uint64_t)exact >> shift;
    uint64_t unit = UINT64_C(1) << shift;
    uint64_t rest = (uint64_t)exact & (unit - 1);
    uint64_t too_low = units + (uint64_t)(((int64_t)rest - (int64_t)(scale / 2)) >> shift);
    uint64_t tens = (units + ((rest + scale / 2) >> shift)) / 10 * 10;
    units += rest + (units & 1) > unit / 2; /* A tie goes to the even digit. */
    units = tens > too_low ? tens : units;
    uint64_t whole = significand >> shift;
    if (whole < LEAST_SCIENTIFIC)
        return write_fraction(write_short(at, whole), units - whole * scale, places);
    unsigned count = units >= TEN_TO_THE_16 ? 16 : 15; /* after the first; no float gets here */
    *at = (uint8_t)('0' + units / powers_of_ten[count]);
    at = write_fraction(at + 1, units % powers_of_ten[count], count);
    *at = 'E';
    return write_short(at + 1, count - places);
}

__attribute__((always_inline)) static inline uint8_t *
write_real(uint8_t *at, uint64_t bits, int fraction_bits, int exponent_bits)
{
    int most = (1 << exponent_bits) - 1;
    int biased = (int)(bits >> fraction_bits) & most;
    bool is_negative = bits >> (fraction_bits + exponent_bits);
    uint64_t significand = bits & ((UINT64_C(1) << fraction_bits) - 1);
    if (biased == most) {
        const char *infinity = is_negative ? "\"-Infinity\"" : "\"Infinity\"";
        return (uint8_t *)stpcpy((char *)at, significand ? "\"NaN\"" : infinity);
    }
    at = write_sign(at, is_negative);
    significand |= (uint64_t)(biased > 0) << fraction_bits;
    int exponent = MAX(biased, 1) - most / 2;
    if (exponent >= LEAST_EVERYDAY_EXPONENT && exponent < fraction_bits)
        return write_everyday(at, significand, (unsigned)(fraction_bits - exponent));
    return write_any(at, significand, exponent - fraction_bits);
}

uint8_t *java_write_double(uint8_t *at, uint64_t bits)
{
    return write_real(at, bits, 52, 11);
}

uint8_t *java_write_float(uint8_t *at, uint32_t bits)
{
    return write_real(at, bits, 23, 8);
}

void java_put_double(struct builder *out, uint64_t bits)
{
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (at)
        builder_end_at(out, java_write_double(at, bits));
}

void java_put_float(struct builder *out, uint32_t bits)
{
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (at)
        builder_end_at(out, java_write_float(at, bits));
}
