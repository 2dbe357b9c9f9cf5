#include "spark/skew/key.h"

#include "base/cursor.h"
#include "base/text.h"
#include "base/utf8.h"
#include "spark/sql/row_json.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    DOTTED_CAPITAL_I = 0x130,
    FINAL_SIGMA = 0x3c2,
    SIGMA = 0x3c3,
};

struct folded {
    uint8_t bytes[4096];
};

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static void put_lower(struct builder *out, uint32_t character)
{
    if (character == DOTTED_CAPITAL_I)
        put_string(out, "i\u0307");
    else
        put_character(out, character == FINAL_SIGMA ? SIGMA : towlower_l(character, unicode));
}

/*
 * Spark 4.1 compares and hashes a string after the _RTRIM and the UTF8_LCASE of its collation. The
 * result may lie in `room`. What is too long for that, and any of ICU's collations, stays as it is,
 * so that its hash explains no reducer. Inlined, it would slow the rows that have no collation.
 */
__attribute__((noinline)) static struct bytes fold_text(const char *collation, struct bytes text,
                                                        struct folded *room)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    for (bool trims = strstr(collation, "_RTRIM");
         trims && text.size > 0 && text.start[text.size - 1] == ' ';)
        text.size--;
    if (!starts_with(collation, "UTF8_LCASE") || pthread_once(&once, load_unicode) != 0 || !unicode)
        return text;
    /* At its limit from the start, the builder never allocates. */
    struct builder out = {room->bytes, .capacity = sizeof room->bytes, .limit = sizeof room->bytes};
    for (size_t at = 0, size; at < text.size && !out.has_failed; at += size) {
        uint32_t character;
        if ((size = utf8_decode(text.start + at, text.size - at, &character)) == 0)
            return text;
        put_lower(&out, character);
    }
    return out.has_failed ? text : built(&out);
}

static inline void fold(const struct key_part *part, struct sql_value *value, struct folded *room)
{
    if (part->type->collation && !value->is_null)
        value->bytes = fold_text(part->type->collation, value->bytes, room);
}

bool key_part_hash(const struct key_part *part, const struct sql_value *value, uint32_t *hash)
{
    if (!part->type->collation)
        return sql_hash_value(part->type, value, hash);
    struct sql_value hashed = *value;
    struct folded room;
    fold(part, &hashed, &room);
    return sql_hash_value(part->type, &hashed, hash);
}

bool key_has_column(const struct key *key, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++)
        if (key->parts[i].column == column)
            return true;
    return false;
}

bool key_explains(const struct key *key, struct bytes row, uint32_t reducer, uint32_t reducers)
{
    uint32_t hash = SQL_HASH_SEED;
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_room computed;
        struct sql_value value;
        if (!key_part_value(part, key->column_count, row, &computed, &value) ||
            !key_part_hash(part, &value, &hash))
            return false;
    }
    return sql_partition(hash, reducers) == reducer;
}

bool key_fingerprint(const struct key *key, struct bytes row, uint64_t *fingerprint)
{
    uint64_t hash = 0;
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_room computed;
        struct sql_value value;
        if (!key_part_value(part, key->column_count, row, &computed, &value))
            return false;
        struct folded room;
        fold(part, &value, &room);
        unsigned width = sql_width(part->type);
        if (value.is_null)
            hash = XXH3_64bits_withSeed(NULL, 0, ~hash);
        else if (width == 0)
            hash = XXH3_64bits_withSeed(value.bytes.start, value.bytes.size, hash);
        else
            hash = XXH3_64bits_withSeed(&(int64_t){as_signed(value.word, width)}, sizeof(int64_t),
                                        hash);
    }
    *fingerprint = hash;
    return true;
}

bool key_put_values(const struct key *key, struct bytes row, struct builder *out)
{
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_room computed;
        struct sql_value value;
        if (!key_part_value(part, key->column_count, row, &computed, &value))
            return false;
        struct folded room;
        fold(part, &value, &room);
        if (sql_put_value(out, part->type, &value) < 0)
            return false;
        put_byte(out, '\0');
    }
    return true;
}
