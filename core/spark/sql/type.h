/*
 * The types of Spark SQL, as a tree in an arena. A schema is a struct type. Whether a field may be
 * null is not kept, since it changes nothing in a row's bytes. A finished tree is only read, so
 * threads may share it.
 */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

enum {
    SQL_MAX_DEPTH = 100, /* of types within types */
    SQL_MAX_PRECISION = 38,
    SQL_MAX_LONG_PRECISION = 18, /* a decimal of more digits is kept outside its slot */
};

enum sql_kind {
    SQL_VOID,
    SQL_BOOLEAN,
    SQL_TINYINT,
    SQL_SMALLINT,
    SQL_INT,
    SQL_BIGINT,
    SQL_FLOAT,
    SQL_DOUBLE,
    SQL_DECIMAL,
    SQL_DATE,
    SQL_TIME,
    SQL_TIMESTAMP,
    SQL_TIMESTAMP_NTZ,
    SQL_YEAR_MONTH, /* INTERVAL YEAR TO MONTH, or a part of it */
    SQL_DAY_TIME,   /* INTERVAL DAY TO SECOND, or a part of it */
    SQL_INTERVAL,   /* of months, days and microseconds at once */
    SQL_STRING,     /* also CHAR and VARCHAR */
    SQL_BINARY,
    SQL_VARIANT,
    SQL_ARRAY,
    SQL_MAP,
    SQL_STRUCT,
};

enum sql_unit {
    SQL_YEAR,
    SQL_MONTH,
    SQL_DAY,
    SQL_HOUR,
    SQL_MINUTE,
    SQL_SECOND,
};

struct sql_field {
    struct bytes name;  /* with a NUL after it; no other field of the struct has it */
    struct bytes label; /* the name as a JSON string, and a colon */
    const struct sql_type *type;
};

struct sql_type {
    enum sql_kind kind;
    unsigned precision, scale;  /* of a decimal */
    enum sql_unit first, last;  /* of SQL_YEAR_MONTH and SQL_DAY_TIME */
    bool is_hex;                /* binary that stands for an unknown type, and is shown as hex */
    bool is_tagged;             /* with `is_hex`: as {"@hex": "..."}, and not as a bare string */
    const char *collation;      /* of a string, in upper case; NULL for UTF8_BINARY */
    const struct sql_type *key; /* of a map */
    const struct sql_type *element; /* of an array, or a map's value */
    size_t field_count;
    struct sql_field *fields;
};

/* What a value has whose type nothing tells. It is shown as {"@hex": "..."}. */
extern const struct sql_type sql_unknown_type;

/* Both return NULL without memory. Each of a struct's fields must then be set. */
struct sql_type *sql_type_new(struct arena *arena, enum sql_kind kind);
struct sql_type *sql_struct_new(struct arena *arena, size_t field_count);

/* Copies the name. A lack of memory is left in `arena->has_failed`. */
void sql_set_field(struct arena *arena, struct sql_type *parent, size_t index, struct bytes name,
                   const struct sql_type *type);

/*
 * Spark lets the fields of a struct share a name, and an aggregation's buffer often does. This
 * numbers the later ones as map_names.h says: sum, sum_2, sum_3. A lack of memory is left in
 * `arena->has_failed`.
 */
void sql_rename_repeats(struct arena *arena, struct sql_type *parent);

/* In upper case, as DDL has them. */
const char *sql_kind_name(enum sql_kind kind);
const char *sql_unit_name(enum sql_unit unit);

/* How many bytes of its slot a value fills, or zero if the slot says where the value lies. */
static inline unsigned sql_width(const struct sql_type *type)
{
    switch (type->kind) {
    case SQL_BOOLEAN:
    case SQL_TINYINT:
        return 1;
    case SQL_SMALLINT:
        return 2;
    case SQL_INT:
    case SQL_FLOAT:
    case SQL_DATE:
    case SQL_YEAR_MONTH:
        return 4;
    case SQL_DECIMAL:
        return type->precision <= SQL_MAX_LONG_PRECISION ? 8 : 0;
    default:
        return type->kind < SQL_INTERVAL ? 8 : 0;
    }
}
