/* The columns by which Spark placed a shuffle's rows. Nothing here keeps state. */
#pragma once

#include "spark/sql/hash.h"

enum {
    KEY_MAX_PARTS = 64
};

/* The `column` of a part that no column holds: an expression's value, or the key of an RDD. */
#define KEY_NO_COLUMN SIZE_MAX

struct key_part {
    size_t column;
    const struct sql_type *type;
    bool is_widened;   /* a narrower integer that is hashed as a BIGINT, as in a join with one */
    bool is_proved;    /* the type is the schema's or the log's, and no guess */
    bool is_input;     /* a column that stands in for the expression that reads it */
    const char *words; /* what the query calls it, such as "lower(email)"; or NULL */
};

struct key {
    size_t column_count; /* of the rows */
    size_t count;
    struct key_part parts[KEY_MAX_PARTS];
};

/* All return false if the row does not fit the part's type. */

/* Values that GROUP BY takes for one, such as 0.0 and -0.0, come as one. */
static inline bool key_part_value(const struct key_part *part, size_t column_count,
                                  struct bytes row, struct sql_value *value)
{
    if (!sql_field_at(row, column_count, part->column, part->type, value))
        return false;
    unsigned width = sql_width(part->type);
    if (!value->is_null && width > 0 && width < 8 && value->word >> (8 * width) != 0)
        return false;
    if (part->type->kind == SQL_FLOAT || part->type->kind == SQL_DOUBLE)
        value->word = sql_normal_real(part->type->kind, value->word);
    return true;
}

bool key_part_hash(const struct key_part *part, const struct sql_value *value, uint32_t *hash);

/* Whether Spark's hash of the key leads to this reducer. */
bool key_explains(const struct key *key, struct bytes row, uint32_t reducer, uint32_t reducers);

/* 64 bits that stand for the key's value. Spark's 32 are too few to tell keys apart. */
bool key_fingerprint(const struct key *key, struct bytes row, uint64_t *fingerprint);

/* Appends each part's value as JSON, with a NUL after it. */
bool key_put_values(const struct key *key, struct bytes row, struct builder *out);
