/*
 * What a checkpoint says of one stateful operator, in state/OPERATOR/. Failures raise errors.
 *
 * An operator has one store in each partition, or for a join four. A store is one state, unless it
 * has column families, which then are the states.
 */
#pragma once

#include "base/json.h"
#include "spark/sql/type.h"
#include "state/spark/batch.h"

enum {
    JOIN_STORE_COUNT = 4
};

#define UNKNOWN_OPERATOR "unknown"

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
    struct bytes key_json; /* as Spark wrote them, which also says what may be null */
    struct bytes value_json;
    enum key_encoder encoder;
    size_t prefix_columns; /* in the first of two rows */
};

/* Reads into the arena one schema for each column family, or one for a store without any. */
int schema_file_read(const char *path, struct arena *arena, struct stored_schema **schemas,
                     size_t *count);

enum state_kind {
    KIND_VALUE,
    KIND_LIST,
    KIND_MAP,
    KIND_TIMER,
    KIND_INDEX /* which Spark keeps for itself, such as that of a TTL */
};

struct stored_state {
    struct stored_schema schema; /* its name is always set */
    size_t store;
    bool is_column_family;
    enum state_kind kind;
    bool has_ttl;
    bool has_added_column; /* its key ends in a session's start, or the number of a join's row */
};

struct stored_operator {
    const char *id;
    const char *name;      /* as Spark's progress reports have it */
    bool is_name_recorded; /* and not told from the schema */
    struct path folder;
    uint32_t partition_count;
    bool has_one_task; /* whatever the settings say, since it groups by nothing */
    size_t store_count;
    int64_t declared_in;         /* the batch since which it has had these column families */
    const char *schema_location; /* of those, as Spark recorded it; otherwise NULL */
    struct stored_state *states;
    size_t state_count;
    const char *files[1 + JOIN_STORE_COUNT]; /* the paths of its metadata and its schemas */
    size_t file_count;

    /* The columns that Spark hashed. There are none unless a key is sure to lie where they say. */
    const struct sql_field *hashed_columns;
    size_t hashed_count;
};

/* Verifies the operator's metadata and schemas, and reads them into the arena. `id` is borrowed. */
int operator_read(const struct batch *batch, const char *id, struct arena *arena,
                  struct stored_operator *op);

/* Wants what that reads. Of the batch it needs only the folder and the number. */
void operator_want(struct fetch *fetch, const struct batch *batch, const char *id);

/* The folder that has the versions of a store in one partition. */
struct path operator_store_folder(const struct stored_operator *op, uint32_t partition,
                                  size_t store);

/*
 * Corrects the name, the value's schema or the number of partitions, which an older Spark leaves
 * open. It reads an entry only if one is in doubt. A failure is raised, and comes again in a scan.
 */
void older_operator_settle(const struct batch *batch, struct stored_operator *op);
