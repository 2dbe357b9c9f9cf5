/*
 * V.zip, a snapshot of RocksDB's provider: a database without its table files, which lie in SSTs/
 * beside it. It is put together again in the scratch folder. Failures raise errors.
 */
#ifndef BLOCKFS_STATE_SPARK_ROCKS_ZIP_H
#define BLOCKFS_STATE_SPARK_ROCKS_ZIP_H

#include "state/spark/records.h"

#include <jansson.h>

/* Verifies the zip's checksum, and gives the object in its file `metadata`. The caller owns it. */
int rocks_zip_metadata(const char *path, json_t **metadata);

/*
 * Gives the entries whose keys start with `prefix`, which is borrowed, in the order of their keys.
 * `metadata` is the zip's own, and gets a reference.
 */
int rocks_zip_open(const char *path, json_t *metadata, struct bytes prefix,
                   struct records **entries);

/* Calls `visit` with the path of each table file and archived log that the metadata lists. */
typedef int table_visitor(const char *path, const json_t *table, void *context);
int rocks_zip_visit_tables(const char *path, const json_t *metadata, table_visitor *visit,
                           void *context);

#endif
