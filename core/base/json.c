#include "base/json.h"

#include "base/utf8.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_surrogate(uint32_t character)
{
    return character >= 0xd800 && character < 0xe000;
}

static void put_escaped(struct builder *out, uint32_t character)
{
    static const char plain[] = "\"\\\n\r\t";
    if (character >= ' ' && character < 0x7f && character != '"' && character != '\\') {
        put_byte(out, character);
        return;
    }
    const char *known = character > 0 && character < 0x7f ? strchr(plain, (int)character) : NULL;
    if (known) {
        put_bytes(out, (char[]){'\\', "\"\\nrt"[known - plain]}, 2);
    } else if (character < 0xa0 || is_surrogate(character)) {
        put_string(out, "\\u");
        put_hex(out, (struct bytes){(uint8_t[]){(uint8_t)(character >> 8), (uint8_t)character}, 2});
    } else {
        put_character(out, character);
    }
}

/* Joins a surrogate pair, if `may_pair` says that another unit follows. */
static uint32_t take_character(struct cursor *in, bool may_pair,
                               uint16_t (*take_unit)(struct cursor *))
{
    uint32_t high = take_unit(in);
    if (!may_pair || high < 0xd800 || high >= 0xdc00)
        return high;
    struct cursor ahead = *in;
    uint32_t low = take_unit(&ahead);
    if (low < 0xdc00 || low >= 0xe000)
        return high;
    *in = ahead;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

void json_put_unquoted(struct builder *out, struct cursor *in, size_t count,
                       uint16_t (*take_unit)(struct cursor *in))
{
    while (count > 0 && !in->has_failed) {
        uint32_t character = take_character(in, count > 1, take_unit);
        put_escaped(out, character);
        count -= character < 0x10000 ? 1 : 2;
    }
}

void json_put_utf16(struct builder *out, struct cursor *in, size_t count,
                    uint16_t (*take_unit)(struct cursor *in))
{
    put_byte(out, '"');
    json_put_unquoted(out, in, count, take_unit);
    put_byte(out, '"');
}

bool json_put_utf8(struct builder *out, struct bytes text)
{
    put_byte(out, '"');
    for (size_t at = 0; at < text.size;) {
        uint32_t character;
        size_t size = utf8_decode(text.start + at, text.size - at, &character);
        if (size == 0)
            return false;
        put_escaped(out, character);
        at += size;
    }
    put_byte(out, '"');
    return true;
}

void json_put_hex(struct builder *out, struct bytes bytes)
{
    put_byte(out, '"');
    put_hex(out, bytes);
    put_byte(out, '"');
}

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

struct name take_name(struct cursor *in, struct arena *arena)
{
    struct builder text = {.start = NULL};
    struct cursor units = cursor_over(take_utf(in));
    while (units.rest.size > 0) {
        uint32_t character = take_character(&units, true, take_utf_unit);
        put_character(&text, is_surrogate(character) ? '?' : character);
    }
    if (units.has_failed)
        cursor_fail(in);
    arena->has_failed |= text.has_failed;
    struct name name = in->has_failed ? EMPTY_NAME : name_in_arena(built(&text), arena);
    builder_free(&text);
    return name;
}
