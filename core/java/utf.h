/*
 * Java's strings. They are made of UTF-16 units, which each format stores in its own way, so the
 * caller passes the function that reads one.
 */
#pragma once

#include "base/json.h"

/* In one to three bytes, as modified UTF-8 and Kryo have it. */
uint16_t take_utf_unit(struct cursor *in);

/* In two bytes, the higher first. */
uint16_t take_wide_unit(struct cursor *in);

/* Appends a JSON string of `count` UTF-16 units, each of which is read by `take_unit`. */
void json_put_utf16(struct builder *out, struct cursor *in, size_t count,
                    uint16_t (*take_unit)(struct cursor *in));

/* The same without the quotes, for a piece of a longer string. */
void json_put_unquoted(struct builder *out, struct cursor *in, size_t count,
                       uint16_t (*take_unit)(struct cursor *in));

/*
 * Reads what writeUTF() wrote, into the arena. The name is empty if the cursor or the arena fails.
 */
struct name take_name(struct cursor *in, struct arena *arena);
