/*
 * Writes JSON text. jansson cannot hold a lone surrogate, which a Java string can, and
 * its trees would make a dump several times slower.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

/*
 * Strings are escaped in two ways, which mean the same to a parser. These two escape each control
 * character, so that their text is safe on a terminal. The first adds no quotes, and takes a lone
 * surrogate too. The second returns false if the text is not UTF-8.
 */
void json_put_character(struct builder *out, uint32_t character);
bool json_put_utf8(struct builder *out, struct bytes text);

/* This gives the very text that Jackson, and so Spark, writes. What is not UTF-8 becomes U+FFFD. */
void json_put_text(struct builder *out, struct bytes text);

/* The same as digits.h says, in 2 bytes more than the text has. Returns NULL unless it is plain
 * ASCII. */
uint8_t *json_write_plain(uint8_t *at, struct bytes text);

/* Appends JSON, with an escape for each character that could steer a terminal. */
void json_put_for_terminal(struct builder *out, struct bytes json);

/* Turns the JSON from `start` on into a string, unless it is one. */
void json_quote_since(struct builder *out, size_t start);

void json_put_hex(struct builder *out, struct bytes bytes);

/* The shortest digits that give the same bits back. NaN and the infinities become strings. */
void json_put_double(struct builder *out, uint64_t bits);
void json_put_float(struct builder *out, uint32_t bits);

/* A name from a snapshot, which may hold any character. Both are followed by a NUL. */
struct name {
    struct bytes text; /* UTF-8, with '?' for a lone surrogate, as Java encodes it */
    const char *json;  /* quoted; also what messages show */
};

#define EMPTY_NAME ((struct name){bytes_of(""), "\"\""})

/* A copy of the text. The name is empty if the text is not UTF-8, or if the arena fails. */
struct name name_in_arena(struct bytes text, struct arena *arena);
