/*
 * A stream of changes to a store, or of its entries, whatever they are read from. A stream is for
 * one thread at a time. Failures raise errors.
 */
#pragma once

#include "base/builder.h"

#include <jansson.h>

struct record {
    enum record_kind {
        RECORD_PUT,
        RECORD_DELETE,
        RECORD_MERGE /* appends MERGE_DELIMITER and the value, or is a put if the key has none */
    } kind;
    struct bytes key;
    struct bytes value;
};

#define MERGE_DELIMITER ','

/* Each kind of stream has a struct that starts with this. */
struct records {
    int (*next)(struct records *records, struct record *record);
    void (*close)(struct records *records);
    size_t held_bytes; /* about the most that it keeps in memory, beside buffers of a fixed size */
};

/* Returns 1 with a record that lives until the next call, or 0 at the end. NULL has no records. */
static inline int records_next(struct records *records, struct record *record)
{
    return records ? records->next(records, record) : 0;
}

/* Accepts NULL. */
static inline void records_close(struct records *records)
{
    if (records)
        records->close(records);
}

/* ---- record_file.c: the compressed files V.delta, V.snapshot and V.changelog ---- */

/*
 * Verifies the file's checksum, and gives its records whose keys start with `prefix`, which is
 * borrowed. A file that is cut short or damaged gives -EIO, at the latest in place of its end.
 */
int record_file_open(const char *path, struct bytes prefix, struct records **records);

/*
 * The versions that a changelog of the newer checkpoint format follows on, as an array of objects
 * with "version" and "checkpointUniqueId". The caller owns it.
 */
int record_file_lineage(const char *path, json_t **lineage);

/* ---- rocks_zip.c: V.zip, a snapshot of RocksDB's provider ---- */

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

/* False for an archived log, which Spark's restart needs, but which is no part of the database. */
bool rocks_zip_is_table(const json_t *table);

/* ---- replay.c: the entries that a store has after a run of changes, in bounded memory ---- */

/*
 * Gives a RECORD_PUT for each key that is left once `changes` are applied to `base`, which has each
 * key once. Takes over both streams, also if it fails; either may be NULL.
 *
 * It reads all of `changes` at once. If they need more than `memory` bytes, both streams are split
 * by key into files of the scratch folder, and those are replayed one after another.
 */
int replay_open(struct records *base, struct records *changes, size_t memory,
                struct records **entries);

/* ---- spool.c: records that wait in a nameless file of the scratch folder ---- */

/*
 * Appends a record, and makes the spool first if `*spool` is NULL. It is read as any stream is,
 * from its start, and cannot be written after that.
 */
int spool_write(struct records **spool, const struct record *record);
