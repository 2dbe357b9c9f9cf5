#include "base/json.h"

#include "base/digits.h"
#include "base/utf8.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* ---- Strings ---- */

static bool is_plain(uint32_t character)
{
    return character >= ' ' && character < 0x7f && character != '"' && character != '\\';
}

/* is_plain() of eight bytes at once: a byte that is too small or too large gets its top bit set. */
static inline bool is_plain_word(uint64_t word)
{
    uint64_t marks = (word + EACH_BYTE(1)) | (word - EACH_BYTE(' ')) |
                     ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                     ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
    return (marks & EACH_BYTE(0x80)) == 0;
}

static inline bool are_plain(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return is_plain_word(word);
}

/* The length of the start of the text that neither way of escaping changes. */
static inline size_t plain_size(const uint8_t *text, size_t size)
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
        if (length == 0 || character < 0xa0)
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

/* Jackson has two more short escapes, and hex in upper case. */
static void put_escape(struct builder *out, uint32_t unit, bool as_jackson)
{
    static const char named[] = "\"\\\n\r\t\b\f";
    const char *digits = as_jackson ? "0123456789ABCDEF" : "0123456789abcdef";
    const char *known = unit < 0x80 ? memchr(named, (int)unit, as_jackson ? 7 : 5) : NULL;
    put_bytes(out, (char[]){'\\', "\"\\nrtbfu"[known ? known - named : 7]}, 2);
    for (int shift = 12; !known && shift >= 0; shift -= 4)
        put_byte(out, (unsigned)digits[unit >> shift & 0xf]);
}

void json_put_character(struct builder *out, uint32_t character)
{
    if (is_plain(character))
        put_byte(out, character);
    else if (character < 0xa0 || utf8_is_surrogate(character))
        put_escape(out, character, false);
    else
        put_character(out, character);
}

static inline bool put_quoted(struct builder *out, struct bytes text, bool as_jackson)
{
    put_byte(out, '"');
    for (size_t at = 0; at < text.size;) {
        size_t size = plain_size(text.start + at, text.size - at);
        put_bytes(out, text.start + at, size);
        at += size;
        if (at == text.size)
            break;
        uint32_t character;
        size = utf8_decode(text.start + at, text.size - at, &character);
        if (size == 0 && !as_jackson)
            return false;
        if (size == 0 || (as_jackson && character >= 0x7f))
            put_character(out, size > 0 ? character : UTF8_REPLACEMENT);
        else
            put_escape(out, character, as_jackson);
        at += size > 0 ? size : malformed_size(text.start + at, text.size - at);
    }
    put_byte(out, '"');
    return true;
}

bool json_put_utf8(struct builder *out, struct bytes text)
{
    return put_quoted(out, text, false);
}

/* Up to 8 bytes, in pieces that may overlap, so that no loop depends on the size. */
static inline bool copy_short_if_plain(uint8_t *copy, const uint8_t *text, size_t size)
{
    if (size < 4)
        return size == 0 ||
               (is_plain(copy[0] = text[0]) && is_plain(copy[size / 2] = text[size / 2]) &&
                is_plain(copy[size - 1] = text[size - 1]));
    uint32_t head;
    uint32_t tail;
    memcpy(&head, text, 4);
    memcpy(&tail, text + size - 4, 4);
    memcpy(copy, &head, 4);
    memcpy(copy + size - 4, &tail, 4);
    return is_plain_word((uint64_t)head << 32 | tail);
}

static inline bool copy_long_if_plain(uint8_t *copy, const uint8_t *text, size_t size)
{
    size_t last = size - 8;
    for (size_t at = 0; at < last; at += 8) {
        if (!are_plain(text + at))
            return false;
        memcpy(copy + at, text + at, 8);
    }
    memcpy(copy + last, text + last, 8);
    return are_plain(text + last);
}

/* Most text is plain ASCII, so this copies it while it checks it. */
uint8_t *json_write_plain(uint8_t *at, struct bytes text)
{
    at[0] = at[text.size + 1] = '"';
    bool is_copied = text.size <= 8 ? copy_short_if_plain(at + 1, text.start, text.size)
                                    : copy_long_if_plain(at + 1, text.start, text.size);
    return is_copied ? at + text.size + 2 : NULL;
}

void json_put_text(struct builder *out, struct bytes text)
{
    uint8_t *at = builder_room(out, text.size + 2);
    if (at && (at = json_write_plain(at, text)))
        builder_end_at(out, at);
    else
        put_quoted(out, text, true);
}

void json_put_for_terminal(struct builder *out, struct bytes json)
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

void json_quote_since(struct builder *out, size_t start)
{
    if (out->has_failed || out->start[start] == '"')
        return;
    size_t size = out->size - start;
    if (!builder_grow(out, 2 * size + 2)) /* so that the text does not move while it is read */
        return;
    json_put_text(out, (struct bytes){out->start + start, size});
    out->size -= size;
    memmove(out->start + start, out->start + start + size, out->size - start);
}

void json_put_hex(struct builder *out, struct bytes bytes)
{
    put_byte(out, '"');
    put_hex(out, bytes);
    put_byte(out, '"');
}

/* ---- Numbers and names ---- */

static void put_real(struct builder *out, double number, bool is_float)
{
    if (!isfinite(number)) {
        put_string(out, isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"");
        return;
    }
    char text[64];
    for (int digits = is_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if ((is_float ? strtof(text, NULL) : strtod(text, NULL)) == number)
            break;
    }
    put_string(out, text);
    if (!strpbrk(text, ".e"))
        put_string(out, ".0");
}

void json_put_double(struct builder *out, uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    put_real(out, number, false);
}

void json_put_float(struct builder *out, uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    put_real(out, number, true);
}

struct name name_in_arena(struct bytes text, struct arena *arena)
{
    struct builder json = {.start = NULL};
    bool is_utf8 = json_put_utf8(&json, text);
    struct name name = {{(uint8_t *)arena_copy(arena, text.start, text.size), text.size},
                        arena_copy(arena, json.start, json.size)};
    arena->has_failed |= json.has_failed;
    builder_free(&json);
    return is_utf8 && !arena->has_failed ? name : EMPTY_NAME;
}
