/* The compressed files of records: V.delta, V.snapshot and V.changelog. Failures raise errors. */
#ifndef BLOCKFS_STATE_SPARK_RECORD_FILE_H
#define BLOCKFS_STATE_SPARK_RECORD_FILE_H

#include "state/spark/records.h"

#include <jansson.h>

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

#endif
