#include "base/builder.h"

#include "base/digits.h"

#include <ctype.h>
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    FIRST_CAPACITY = 64
};

bool builder_grow(struct builder *builder, size_t more)
{
    if (more <= builder->capacity - builder->size)
        return true;
    size_t capacity = MAX(MAX(builder->size + more, builder->capacity * 2), FIRST_CAPACITY);
    if (builder->limit > 0)
        capacity = MIN(capacity, builder->limit);
    bool fits = more < SIZE_MAX / 4 && builder->size + more <= capacity;
    uint8_t *start = fits ? realloc(builder->start, capacity) : NULL;
    if (start) {
        builder->start = start;
        builder->capacity = capacity;
    }
    builder->has_failed |= !start;
    return start != NULL;
}

void builder_free(struct builder *builder)
{
    free(builder->start);
    *builder = (struct builder){.start = NULL};
}

void put_format(struct builder *builder, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        builder->has_failed = true;
        return;
    }
    put_bytes(builder, text, (size_t)size);
    free(text);
}

/* printf would be most of the time that a dump takes. */
void put_decimal(struct builder *builder, int64_t number)
{
    uint8_t *at = builder_room(builder, sizeof "-9223372036854775808");
    if (at)
        builder_end_at(builder, write_signed(at, number));
}

void put_hex(struct builder *builder, struct bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++)
        put_bytes(builder, (char[]){digits[bytes.start[i] >> 4], digits[bytes.start[i] & 0xf]}, 2);
}

void put_uuid(struct builder *builder, struct bytes bytes)
{
    for (size_t at = 0; at + 2 <= bytes.size; at += 2) {
        put_string(builder, at >= 4 && at <= 10 ? "-" : "");
        put_hex(builder, (struct bytes){bytes.start + at, 2});
    }
}

void put_repeated(struct builder *builder, unsigned byte, size_t count)
{
    while (count-- > 0)
        put_byte(builder, byte);
}

void put_little_endian(struct builder *builder, uint64_t number, size_t width)
{
    put_bytes(builder, &(uint64_t){htole64(number)}, width);
}

void put_big_endian(struct builder *builder, uint64_t number, size_t width)
{
    while (width-- > 0)
        put_byte(builder, (unsigned)(number >> (8 * width)));
}

void put_character(struct builder *builder, uint32_t character)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    put_byte(builder, leads[following] | character >> (6 * following));
    while (following-- > 0)
        put_byte(builder, 0x80 | (character >> (6 * following) & 0x3f));
}

const char *builder_string(struct builder *builder)
{
    if (!builder_grow(builder, 1) || builder->has_failed)
        return "";
    builder->start[builder->size] = '\0';
    return (const char *)builder->start;
}

int bytes_compare(struct bytes a, struct bytes b)
{
    size_t common = MIN(a.size, b.size);
    int order = common > 0 ? memcmp(a.start, b.start, common) : 0;
    return order ? order : ORDER(a.size, b.size);
}

struct bytes bytes_trimmed(struct bytes text)
{
    while (text.size > 0 && isspace(text.start[0]))
        text = (struct bytes){text.start + 1, text.size - 1};
    while (text.size > 0 && isspace(text.start[text.size - 1]))
        text.size--;
    return text;
}
