/*
 * Doubles and floats as Java's toString() wrote them up to Java 18. Its digits always give the same
 * bits back, but are not always the fewest that do: 2e23 is 1.9999999999999998E23.
 */
#pragma once

#include "base/builder.h"

/* NaN, Infinity and -Infinity are written in quotes, as Spark's JSON has them. */
void java_put_double(struct builder *out, uint64_t bits);
void java_put_float(struct builder *out, uint32_t bits);

/* The same, as digits.h says. */
uint8_t *java_write_double(uint8_t *at, uint64_t bits);
uint8_t *java_write_float(uint8_t *at, uint32_t bits);
