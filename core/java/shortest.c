#include "java/shortest.h"

#include "base/digits.h"
#include "base/json.h"
#include "java/real.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Between these, Java's digits are the fewest, and json_put_double() writes no exponent. */
#define LEAST_EVERYDAY 0x1p-9
#define EVERYDAY_END 1e15

#define LEAST_SCIENTIFIC 1e7 /* in Java */

/* Turns 1.2345678E7 into 12345678.0, in place. */
static uint8_t *drop_exponent(uint8_t *start, uint8_t *end)
{
    uint8_t *point = start + 1 + (*start == '-');
    bool has_two_digits = end[-2] != 'E';
    size_t exponent = (size_t)(end[-1] - '0') + (has_two_digits ? 10 : 0);
    end -= 2 + has_two_digits;
    while (end < point + exponent + 2)
        *end++ = '0';
    memmove(point, point + 1, exponent);
    point[exponent] = '.';
    return end;
}

static void put_subnormal(struct builder *out, double number)
{
    char text[WRITE_ROOM];
    int digits = 0;
    do
        snprintf(text, sizeof text, "%.*g", ++digits, number);
    while (strtod(text, NULL) != number);
    put_string(out, text);
}

void put_shortest_double(struct builder *out, uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    if (fpclassify(number) == FP_SUBNORMAL) {
        put_subnormal(out, number);
        return;
    }
    number = fabs(number);
    if (number != 0 && !(number >= LEAST_EVERYDAY && number < EVERYDAY_END)) {
        json_put_double(out, bits);
        return;
    }
    uint8_t *start = builder_room(out, WRITE_ROOM);
    if (!start)
        return;
    uint8_t *end = java_write_double(start, bits);
    builder_end_at(out, number < LEAST_SCIENTIFIC ? end : drop_exponent(start, end));
}
