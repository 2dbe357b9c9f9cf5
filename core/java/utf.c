#include "java/utf.h"

#include "base/utf8.h"

uint16_t take_utf_unit(struct cursor *in)
{
    unsigned unit = take_u8(in);
    if (unit < 0x80)
        return (uint16_t)unit;
    if (unit < 0xc0 || unit >= 0xf0)
        return cursor_fail(in);
    int following = unit < 0xe0 ? 1 : 2;
    for (unit &= 0x3fU >> following; following > 0; following--) {
        uint8_t byte = take_u8(in);
        if ((byte & 0xc0) != 0x80)
            return cursor_fail(in);
        unit = unit << 6 | (byte & 0x3f);
    }
    return (uint16_t)unit;
}

uint16_t take_wide_unit(struct cursor *in)
{
    return (uint16_t)take_unsigned(in, 2);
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
        json_put_character(out, character);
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

struct name take_name(struct cursor *in, struct arena *arena)
{
    struct builder text = {.start = NULL};
    struct cursor units = cursor_over(take_utf(in));
    while (units.rest.size > 0) {
        uint32_t character = take_character(&units, true, take_utf_unit);
        put_character(&text, utf8_is_surrogate(character) ? '?' : character);
    }
    if (units.has_failed)
        cursor_fail(in);
    arena->has_failed |= text.has_failed;
    struct name name = in->has_failed ? EMPTY_NAME : name_in_arena(built(&text), arena);
    builder_free(&text);
    return name;
}
