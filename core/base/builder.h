/*
 * Bytes that grow at the end. All zeros is an empty builder. A failure to grow is remembered, so a
 * caller appends freely and checks once. Setting `size` lower takes back what was appended.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
struct bytes {
    const uint8_t *start;
    size_t size;
};

struct builder {
    uint8_t *start;
    size_t size;
    size_t capacity;
    bool has_failed;
    size_t limit; /* of its capacity, unless zero */
};

/* Makes room for `more` bytes after `size`. */
bool builder_grow(struct builder *builder, size_t more);
void builder_free(struct builder *builder);

static inline void put_bytes(struct builder *builder, const void *bytes, size_t size)
{
    if (size == 0 || (size > builder->capacity - builder->size && !builder_grow(builder, size)))
        return;
    memcpy(builder->start + builder->size, bytes, size);
    builder->size += size;
}

static inline void put_byte(struct builder *builder, unsigned byte)
{
    put_bytes(builder, &(uint8_t){(uint8_t)byte}, 1);
}

static inline void put_string(struct builder *builder, const char *text)
{
    put_bytes(builder, text, strlen(text));
}

/* For messages. It is too slow for rows. */
void put_format(struct builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void put_decimal(struct builder *builder, int64_t number);
void put_hex(struct builder *builder, struct bytes bytes);

/* Hex in groups of 4, 2, 2, 2 and 6 bytes. */
void put_uuid(struct builder *builder, struct bytes bytes);

void put_repeated(struct builder *builder, unsigned byte, size_t count);

/* The low `width` bytes of `number`. */
void put_big_endian(struct builder *builder, uint64_t number, size_t width);
void put_little_endian(struct builder *builder, uint64_t number, size_t width);

/* UTF-8. */
void put_character(struct builder *builder, uint32_t character);

/* Adds a NUL that `size` does not count. Gives "" after a failure. */
const char *builder_string(struct builder *builder);

static inline struct bytes built(const struct builder *builder)
{
    return (struct bytes){builder->start, builder->size};
}

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* Without the white space at its ends. */
struct bytes bytes_trimmed(struct bytes text);

/* As memcmp(), with a prefix before what it is the prefix of. */
int bytes_compare(struct bytes a, struct bytes b);

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && bytes_compare(a, b) == 0;
}

static inline bool bytes_start_with(struct bytes whole, struct bytes prefix)
{
    return whole.size >= prefix.size &&
           bytes_equal((struct bytes){whole.start, prefix.size}, prefix);
}

/* -1, 0 or 1, as the comparison functions of qsort() and the trees give. A subtraction could
 * overflow. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
