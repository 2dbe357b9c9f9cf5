#include "spark/skew/key.h"

#include "base/cursor.h"
#include "base/text.h"
#include "spark/sql/letter_case.h"
#include "spark/sql/row_json.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct folded {
    uint8_t bytes[4096];
};

/*
 * Spark 4.1 compares and hashes a string after the _RTRIM and the UTF8_LCASE of its collation. The
 * result may lie in `room`. What is too long for that, and any of ICU's collations, stays as it is,
 * so that its hash explains no reducer. Inlined, it would slow the rows that have no collation.
 */
__attribute__((noinline)) static struct bytes fold_text(const char *collation, struct bytes text,
                                                        struct folded *room)
{
    for (bool trims = strstr(collation, "_RTRIM");
         trims && text.size > 0 && text.start[text.size - 1] == ' ';)
        text.size--;
    if (!starts_with(collation, "UTF8_LCASE"))
        return text;
    /* At its limit from the start, the builder never allocates. */
    struct builder out = {room->bytes, .capacity = sizeof room->bytes, .limit = sizeof room->bytes};
    return put_in_case(&out, text, FOLDED_CASE) && !out.has_failed ? built(&out) : text;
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
