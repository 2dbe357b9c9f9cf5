#include "spark/skew/key.h"

#include "base/cursor.h"
#include "spark/skew/folding.h"
#include "spark/sql/row_json.h"

#include <xxhash.h>

static void fold(const struct key_part *part, struct sql_value *value, struct folded *room)
{
    if (part->type->collation && !value->is_null)
        value->bytes = fold_text(part->type->collation, value->bytes, room);
}

bool key_part_hash(const struct key_part *part, const struct sql_value *value, uint32_t *hash)
{
    static const struct sql_type bigint = {.kind = SQL_BIGINT};
    if (!part->is_widened && !part->type->collation)
        return sql_hash_value(part->type, value, hash);
    struct sql_value hashed = *value;
    struct folded room;
    fold(part, &hashed, &room);
    if (part->is_widened)
        hashed.word = (uint64_t)as_signed(value->word, sql_width(part->type));
    return sql_hash_value(part->is_widened ? &bigint : part->type, &hashed, hash);
}

bool key_explains(const struct key *key, struct bytes row, uint32_t reducer, uint32_t reducers)
{
    uint32_t hash = SQL_HASH_SEED;
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_value value;
        if (!key_part_value(part, key->column_count, row, &value) ||
            !key_part_hash(part, &value, &hash))
            return false;
    }
    return sql_partition(hash, reducers) == reducer;
}

bool key_fingerprint(const struct key *key, struct bytes row, uint64_t *fingerprint)
{
    uint64_t hash = 0;
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_value value;
        if (!key_part_value(part, key->column_count, row, &value))
            return false;
        struct folded room;
        fold(part, &value, &room);
        if (value.is_null)
            hash = XXH3_64bits_withSeed(NULL, 0, ~hash);
        else if (value.bytes.start)
            hash = XXH3_64bits_withSeed(value.bytes.start, value.bytes.size, hash);
        else
            hash = XXH3_64bits_withSeed(&value.word, sizeof value.word, hash);
    }
    *fingerprint = hash;
    return true;
}

bool key_put_values(const struct key *key, struct bytes row, struct builder *out)
{
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_value value;
        if (!key_part_value(part, key->column_count, row, &value))
            return false;
        struct folded room;
        struct sql_problem problem;
        fold(part, &value, &room);
        if (sql_put_value(out, part->type, &value, &problem) < 0)
            return false;
        put_byte(out, '\0');
    }
    return true;
}
