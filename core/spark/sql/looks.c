#include "spark/sql/looks.h"

#include "base/utf8.h"

#include <stdlib.h>

/* An array, a map or a struct may be valid UTF-8 too, but is padded, and full of zeros. */
bool looks_like_text(struct bytes bytes)
{
    size_t zeros = 0;
    size_t at = 0;
    while (at < bytes.size && (int8_t)bytes.start[at] > 0) /* Most text is ASCII. */
        at++;
    for (size_t size; at < bytes.size; at += size) {
        uint32_t character;
        if ((size = utf8_decode(bytes.start + at, bytes.size - at, &character)) == 0)
            return false;
        zeros += character == 0;
    }
    return zeros < 3 || (bytes.size % 8 != 0 && zeros < at / 4);
}

bool looks_like_double(uint64_t word)
{
    int exponent = (int)(word >> 52 & 0x7ff) - 1023;
    bool is_special = exponent == 1024 && word << 13 == 0; /* an infinity, or Java's NaN */
    return abs(exponent) < 100 || is_special;
}
