/* Spark's other text of a type: what `StructType.json` and `DataType.json` print. */
#ifndef BLOCKFS_SPARK_SQL_SCHEMA_JSON_H
#define BLOCKFS_SPARK_SQL_SCHEMA_JSON_H

#include "spark/sql/type.h"

/*
 * A user-defined type becomes its `sqlType`. The result lives in the arena, and need not be a
 * struct. Raises -EINVAL, -EFBIG or -ENOMEM.
 */
int sql_parse_json_type(struct bytes json, struct arena *arena, const struct sql_type **type);

#endif
