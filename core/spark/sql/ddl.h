/*
 * Types as text: what `df.schema.toDDL` prints, and what people type. Case, white space, a byte
 * order mark and SQL comments do not matter. NOT NULL, COMMENT and DEFAULT are read and dropped.
 */
#pragma once

#include "spark/sql/type.h"

enum {
    SQL_MAX_DDL_SIZE = 4 << 20
};

/*
 * A schema is "a INT, b STRING", with or without parentheses, or "STRUCT<a: INT, b: STRING>". The
 * result lives in the arena. Both raise -EINVAL or -ENOMEM.
 */
int sql_parse_schema(struct bytes ddl, struct arena *arena, const struct sql_type **schema);
int sql_parse_type(struct bytes ddl, struct arena *arena, const struct sql_type **type);

/* Append "a INT, b STRING" and "STRUCT<a: INT, b: STRING>", which the parsers read back. */
void sql_put_schema(struct builder *out, const struct sql_type *schema);
void sql_put_type(struct builder *out, const struct sql_type *type);

/*
 * Spark's other text of a type: what `StructType.json` and `DataType.json` print. A user-defined
 * type becomes its `sqlType`. The result lives in the arena, and need not be a struct. Raises
 * -EINVAL, -EFBIG or -ENOMEM.
 */
int sql_parse_json_type(struct bytes json, struct arena *arena, const struct sql_type **type);
