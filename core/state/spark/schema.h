/* The files in which Spark records the types of a store's keys and values. Failures raise errors.
 */
#ifndef BLOCKFS_STATE_SPARK_SCHEMA_H
#define BLOCKFS_STATE_SPARK_SCHEMA_H

#include "base/json.h"
#include "spark/sql/type.h"

/* How RocksDB's provider lays a key out, so that it can scan by the key's first columns. */
enum key_encoder {
    KEY_WHOLE,
    KEY_PREFIX_SCAN, /* as two rows: of the first columns, and of the rest */
    KEY_RANGE_SCAN,  /* the same, with the first row's numbers in a form that sorts */
    KEY_UNKNOWN
};

struct stored_schema {
    struct name name;           /* of the column family; empty for a store without any */
    const struct sql_type *key; /* both are NULL for a store whose schema is missing */
    const struct sql_type *value;
    enum key_encoder encoder;
    size_t prefix_columns; /* in the first of two rows */
};

/* Gives one schema for each column family, or one for a store without any, in the arena. */
int schema_file_read(const char *path, struct arena *arena, struct stored_schema **schemas,
                     size_t *count);

#endif
