#include "spark/sql/spelling.h"

#include "base/calendar.h"
#include "base/utf8.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

/* is_plain() of eight bytes at once: a subtraction sets the top bit of a byte that is too small. */
static bool are_plain(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t marks = word | (word - EACH_BYTE(' ')) | ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                     ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
    return (marks & EACH_BYTE(0x80)) == 0;
}

/* The length of the start of the text that needs no change. */
static size_t plain_size(const uint8_t *text, size_t size)
{
    size_t at = 0;
    for (;;) {
        while (size - at >= 8 && are_plain(text + at))
            at += 8;
        while (at < size && is_plain(text[at]))
            at++;
        uint32_t character;
        size_t length =
            at < size && text[at] >= 0x80 ? utf8_decode(text + at, size - at, &character) : 0;
        if (length == 0)
            return at;
        at += length;
    }
}

/* Java replaces at once as many bytes as could have been the start of one character. */
static size_t malformed_size(const uint8_t *text, size_t size)
{
    uint8_t lead = text[0];
    if (lead < 0xe0 || lead > 0xf4 || size < 2)
        return 1;
    unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    if (text[1] < least || text[1] > (lead == 0xf4 ? 0x8f : 0xbf))
        return 1;
    return size > 2 && (text[2] & 0xc0) == 0x80 ? 3 : 2;
}

static void put_escape(struct builder *out, uint8_t byte)
{
    static const char named[] = "\"\\\b\t\n\f\r";
    static const char digits[] = "0123456789ABCDEF";
    const char *known = memchr(named, byte, sizeof named - 1);
    if (known)
        put_bytes(out, (char[]){'\\', "\"\\btnfr"[known - named]}, 2);
    else
        put_bytes(out, (char[]){'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 0xf]}, 6);
}

void sql_put_string(struct builder *out, struct bytes text)
{
    put_byte(out, '"');
    for (size_t at = 0; at < text.size;) {
        size_t size = plain_size(text.start + at, text.size - at);
        put_bytes(out, text.start + at, size);
        at += size;
        if (at < text.size && text.start[at] < 0x80) {
            put_escape(out, text.start[at++]);
        } else if (at < text.size) {
            put_character(out, UTF8_REPLACEMENT);
            at += malformed_size(text.start + at, text.size - at);
        }
    }
    put_byte(out, '"');
}

void sql_put_for_terminal(struct builder *out, struct bytes json)
{
    for (size_t at = 0, size; at < json.size; at += size) {
        uint32_t character;
        size = utf8_decode(json.start + at, json.size - at, &character);
        size += size == 0;
        if (character == '\n' || character == UTF8_REPLACEMENT || !utf8_needs_escape(character)) {
            put_bytes(out, json.start + at, size);
        } else {
            put_string(out, "\\u");
            put_hex(out, (struct bytes){(uint8_t[]){character >> 8, character & 0xff}, 2});
        }
    }
}

void sql_put_base64(struct builder *out, struct bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    put_byte(out, '"');
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t left = bytes.size - at;
        unsigned group = bytes.start[at] << 16 | (left > 1 ? bytes.start[at + 1] << 8 : 0) |
                         (left > 2 ? bytes.start[at + 2] : 0);
        uint8_t text[] = {digits[group >> 18], digits[group >> 12 & 63],
                          left > 1 ? digits[group >> 6 & 63] : '=',
                          left > 2 ? digits[group & 63] : '='};
        put_bytes(out, text, sizeof text);
    }
    put_byte(out, '"');
}

void sql_put_short_fraction(struct builder *out, uint32_t nanos)
{
    int digits = 9;
    for (uint32_t rest = nanos; digits > 0 && rest % 10 == 0; rest /= 10)
        digits--;
    put_fraction(out, nanos, digits);
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* In months or in microseconds. */
static const int64_t unit_sizes[] = {
    [SQL_YEAR] = 12,
    [SQL_MONTH] = 1,
    [SQL_DAY] = SECONDS_PER_DAY * MICROS_PER_SECOND,
    [SQL_HOUR] = 3600 * MICROS_PER_SECOND,
    [SQL_MINUTE] = 60 * MICROS_PER_SECOND,
    [SQL_SECOND] = MICROS_PER_SECOND,
};

void sql_put_ansi_interval(struct builder *out, const struct sql_type *type, int64_t amount)
{
    static const char separators[] = " -  ::";
    uint64_t rest = magnitude(amount);
    put_string(out, amount < 0 ? "\"INTERVAL '-" : "\"INTERVAL '");
    for (enum sql_unit unit = type->first; unit <= type->last; unit++) {
        uint64_t count = rest / (uint64_t)unit_sizes[unit];
        rest %= (uint64_t)unit_sizes[unit];
        if (unit > type->first)
            put_byte(out, (unsigned)separators[unit]);
        if (unit >= SQL_HOUR && count < 10)
            put_byte(out, '0');
        put_decimal(out, (int64_t)count);
    }
    if (type->last == SQL_SECOND)
        sql_put_short_fraction(out, (uint32_t)rest * 1000);
    put_string(out, "' ");
    put_string(out, sql_unit_name(type->first));
    if (type->last != type->first) {
        put_string(out, " TO ");
        put_string(out, sql_unit_name(type->last));
    }
    put_byte(out, '"');
}

static void put_amount(struct builder *out, int64_t amount, const char *unit)
{
    if (amount == 0)
        return;
    put_decimal(out, amount);
    put_string(out, unit);
}

void sql_put_calendar_interval(struct builder *out, int32_t months, int32_t days, int64_t micros)
{
    put_byte(out, '"');
    put_amount(out, months / 12, " years ");
    put_amount(out, months % 12, " months ");
    put_amount(out, days, " days ");
    put_amount(out, micros / unit_sizes[SQL_HOUR], " hours ");
    put_amount(out, micros % unit_sizes[SQL_HOUR] / unit_sizes[SQL_MINUTE], " minutes ");
    int64_t rest = micros % unit_sizes[SQL_MINUTE];
    if (rest != 0 || (months == 0 && days == 0 && micros == 0)) {
        put_string(out, rest < 0 ? "-" : "");
        put_decimal(out, (int64_t)(magnitude(rest) / MICROS_PER_SECOND));
        sql_put_short_fraction(out, (uint32_t)(magnitude(rest) % MICROS_PER_SECOND * 1000));
        put_string(out, " seconds ");
    }
    if (!out->has_failed)
        out->start[out->size - 1] = '"'; /* in place of the last space */
}
