/* The columns and expressions by which Spark placed a shuffle's rows. Nothing here keeps state. */
#pragma once

#include "spark/sql/evaluate.h"
#include "spark/sql/hash.h"

enum {
    KEY_MAX_PARTS = 64
};

/* The `column` of a part that no column holds: an expression's value, or the key of an RDD. */
#define KEY_NO_COLUMN SIZE_MAX

struct key_part {
    size_t column;
    const struct sql_type *type;
    const struct sql_program *program; /* that computes the value, or NULL */
    bool is_proved;                    /* the type is the schema's or the log's, and no guess */
    bool is_input;     /* a column that stands in for the expression that reads it */
    const char *words; /* what the query calls it, such as "lower(email)"; or NULL */
};

struct key {
    size_t column_count; /* of the rows */
    size_t count;
    struct key_part parts[KEY_MAX_PARTS];
    bool is_hashed; /* Spark's hash of these parts gives each row's reducer */
};

/* Whether one of the first `count` parts is this column. */
bool key_has_column(const struct key *key, size_t count, size_t column);

/* The rest return false if the row does not fit a part's type, or its program. */

/* Values that GROUP BY takes for one, such as 0.0 and -0.0, come as one. A computed one may lie in
 * `room`. */
static inline bool key_part_value(const struct key_part *part, size_t column_count,
                                  struct bytes row, struct sql_room *room, struct sql_value *value)
{
    if (part->program ? !sql_evaluate(part->program, row, room, value)
                      : !sql_field_at(row, column_count, part->column, part->type, value))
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

/* 64 bits that stand for the key's value. Spark's 32 are too few to tell keys apart. An integer's
 * do not depend on its width. */
bool key_fingerprint(const struct key *key, struct bytes row, uint64_t *fingerprint);

/* Appends each part's value as JSON, with a NUL after it. */
bool key_put_values(const struct key *key, struct bytes row, struct builder *out);
