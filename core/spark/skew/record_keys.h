/*
 * The keys of an RDD's shuffle: PySpark's, or the JVM's in Java serialization or Kryo. Each record
 * names its own key, so no hash has to confirm it, and any partitioner will do. Two keys are equal
 * if their JSON is.
 */
#pragma once

#include "spark/rows/series.h"
#include "spark/skew/key_reader.h"

/*
 * Reads a sample of a shuffle whose reach is ROWS_BUT_NO_SECRETS. If its records have no keys, or
 * cannot be decoded, `reader->read` is NULL and `why_none`, which may be in the arena, says why.
 * That is no failure. Damage is, and is raised.
 */
int record_keys_open(const struct series *shuffle, struct arena *arena, struct key_reader *reader,
                     const char **why_none);

enum record_shape {
    RECORDS_OF_JVM,
    RECORDS_PICKLED,
    RECORDS_GROUPED, /* pickled, with a list of a key's values in each. Each value is a row. */
};

/* Of a reader that record_keys_open() has made. */
enum record_shape record_keys_shape(const struct key_reader *reader);

uint64_t record_key_fingerprint(const struct pair *pair);

/*
 * Shows the visitor the pairs in the next record of an open segment. Returns 1, 0 at the end, or
 * fails as row_kind_read() does.
 */
int record_keys_visit_next(struct row_reader *segment, struct pair_visitor *visitor);
