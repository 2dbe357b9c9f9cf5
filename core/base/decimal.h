/*
 * Java's BigDecimal as text. Its value is unscaled * 10^-scale, and a BigInteger is one of scale
 * zero. No function adds quotes.
 */
#pragma once

#include "base/builder.h"

/* Finding the digits takes quadratic time. This many bytes hold more than 19,000 of them. */
#define DECIMAL_MAX_BYTES 8192

/* Beyond this scale, in either direction, a plain number is given an exponent and not its zeros. */
#define DECIMAL_MAX_PLAIN_SCALE 1000

enum decimal_style {
    DECIMAL_SCIENTIFIC, /* toString(): 12.50, but 1E+3 and 1.2E-7 */
    DECIMAL_PLAIN,      /* toPlainString(): 12.50, 1000 and 0.00000012 */
};

void put_scaled(struct builder *out, int64_t unscaled, int32_t scale, enum decimal_style style);

/* As digits.h says, for a number that both styles spell alike. Returns NULL for some others. */
uint8_t *write_scaled(uint8_t *at, int64_t unscaled, int32_t scale);

/*
 * `unscaled` is in two's complement, the highest byte first, as BigInteger.toByteArray() gives it.
 * If it is empty or longer than DECIMAL_MAX_BYTES, this appends nothing and returns false.
 */
bool put_big_scaled(struct builder *out, struct bytes unscaled, int32_t scale,
                    enum decimal_style style);
