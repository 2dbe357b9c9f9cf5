#include "base/decimal.h"

#include "base/cursor.h"
#include "base/digits.h"

enum {
    GROUP = 1000000000, /* the largest power of ten in a word */
    GROUP_DIGITS = 9,
    MAX_WORDS = DECIMAL_MAX_BYTES / 4,
    MAX_DIGITS = MAX_WORDS * 10,
    LONG_DIGITS = 18,
    LOWEST_PLAIN_EXPONENT = -6
};

static void put_with_point(struct builder *out, struct bytes digits, size_t before_point)
{
    put_bytes(out, digits.start, before_point);
    if (before_point < digits.size)
        put_byte(out, '.');
    put_bytes(out, digits.start + before_point, digits.size - before_point);
}

static void put_plain(struct builder *out, struct bytes digits, int64_t scale)
{
    int64_t before_point = (int64_t)digits.size - scale;
    if (scale < 0) {
        put_bytes(out, digits.start, digits.size);
        put_repeated(out, '0', digits.start[0] == '0' ? 0 : (size_t)-scale);
    } else if (before_point > 0) {
        put_with_point(out, digits, (size_t)before_point);
    } else {
        put_string(out, "0.");
        put_repeated(out, '0', (size_t)-before_point);
        put_bytes(out, digits.start, digits.size);
    }
}

/* There is at least one digit, and no needless zero in front. */
static void put_digits(struct builder *out, struct bytes digits, int64_t scale,
                       enum decimal_style style)
{
    int64_t exponent = (int64_t)digits.size - 1 - scale;
    bool wants_plain = style == DECIMAL_PLAIN && scale >= -DECIMAL_MAX_PLAIN_SCALE &&
                       scale <= DECIMAL_MAX_PLAIN_SCALE;
    if (wants_plain || (scale >= 0 && exponent >= LOWEST_PLAIN_EXPONENT)) {
        put_plain(out, digits, scale);
        return;
    }
    put_with_point(out, digits, 1);
    put_string(out, exponent < 0 ? "E" : "E+");
    put_decimal(out, exponent);
}

uint8_t *write_scaled(uint8_t *at, int64_t unscaled, int32_t scale)
{
    uint64_t number = magnitude_of_signed(unscaled);
    if (scale < 0 || scale > LONG_DIGITS ||
        (scale > -LOWEST_PLAIN_EXPONENT && number < powers_of_ten[scale + LOWEST_PLAIN_EXPONENT]))
        return NULL;
    at = write_sign(at, unscaled < 0);
    if (number < TEN_TO_THE_8 && scale > 0 && scale < 8) { /* Most need no division. */
        uint64_t digits = eight_digits(number);
        at = write_at_least(at, digits, (unsigned)scale + 1) - scale;
        *at = '.';
        return write_eight(at + 1, digits, 8 - (unsigned)scale);
    }
    at = write_unsigned(at, number / powers_of_ten[scale]);
    *at = '.';
    return scale > 0 ? write_padded(at + 1, number % powers_of_ten[scale], (unsigned)scale) : at;
}

void put_scaled(struct builder *out, int64_t unscaled, int32_t scale, enum decimal_style style)
{
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (!at)
        return;
    if ((at = write_scaled(at, unscaled, scale))) {
        builder_end_at(out, at);
        return;
    }
    uint8_t digits[WRITE_ROOM];
    uint8_t *end = write_unsigned(digits, magnitude_of_signed(unscaled));
    if (unscaled < 0)
        put_byte(out, '-');
    put_digits(out, (struct bytes){digits, (size_t)(end - digits)}, scale, style);
}

/* Fills `words` with the absolute value, the lowest word first, and returns their count. */
static size_t magnitude_of(struct bytes number, bool is_negative, uint32_t *words)
{
    size_t count = (number.size + 3) / 4;
    unsigned flip = is_negative ? 0xff : 0;
    unsigned carry = is_negative;
    memset(words, 0, count * sizeof *words);
    for (size_t i = 0; i < number.size; i++) {
        unsigned byte = (number.start[number.size - 1 - i] ^ flip) + carry;
        words[i / 4] |= (byte & 0xff) << (i % 4 * 8);
        carry = byte >> 8;
    }
    return count;
}

/* Divides in place by GROUP, and returns the remainder. */
static uint32_t take_group(uint32_t *words, size_t *count)
{
    uint64_t rest = 0;
    for (size_t i = *count; i-- > 0;) {
        rest = rest << 32 | words[i];
        words[i] = (uint32_t)(rest / GROUP);
        rest %= GROUP;
    }
    while (*count > 0 && words[*count - 1] == 0)
        --*count;
    return (uint32_t)rest;
}

bool put_big_scaled(struct builder *out, struct bytes unscaled, int32_t scale,
                    enum decimal_style style)
{
    if (unscaled.size == 0 || unscaled.size > DECIMAL_MAX_BYTES)
        return false;
    if (unscaled.size <= sizeof(int64_t)) {
        struct cursor in = cursor_over(unscaled);
        put_scaled(out, as_signed(take_unsigned(&in, unscaled.size), unscaled.size), scale, style);
        return true;
    }
    uint32_t words[MAX_WORDS];
    uint8_t digits[MAX_DIGITS];
    size_t first = sizeof digits;
    bool is_negative = unscaled.start[0] >> 7;
    size_t count = magnitude_of(unscaled, is_negative, words);
    do {
        uint32_t group = take_group(words, &count);
        for (int i = 0; i < GROUP_DIGITS; i++, group /= 10)
            digits[--first] = (uint8_t)('0' + group % 10);
    } while (count > 0);
    while (first < sizeof digits - 1 && digits[first] == '0')
        first++;
    if (is_negative)
        put_byte(out, '-');
    put_digits(out, (struct bytes){digits + first, sizeof digits - first}, scale, style);
    return true;
}
