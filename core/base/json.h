/*
 * Java's values as JSON text. jansson cannot hold a lone surrogate, which a Java string can, and
 * its trees would make a dump several times slower.
 */
#ifndef BLOCKFS_BASE_JSON_H
#define BLOCKFS_BASE_JSON_H

#include "base/arena.h"
#include "base/cursor.h"

/* Appends a JSON string of `count` UTF-16 units, each of which is read by `take_unit`. */
void json_put_utf16(struct builder *out, struct cursor *in, size_t count,
                    uint16_t (*take_unit)(struct cursor *in));

/* The same without the quotes, for a piece of a longer string. */
void json_put_unquoted(struct builder *out, struct cursor *in, size_t count,
                       uint16_t (*take_unit)(struct cursor *in));

/* Returns false if the text is not UTF-8. */
bool json_put_utf8(struct builder *out, struct bytes text);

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

/*
 * Reads what writeUTF() wrote, into the arena. The name is empty if the cursor or the arena fails.
 */
struct name take_name(struct cursor *in, struct arena *arena);

#endif
