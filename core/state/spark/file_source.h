/*
 * The log in which a source of files notes which files each batch took. Failures raise errors.
 *
 *     sources/SOURCE/N            v1, then a line {"path":…} for each file
 *     sources/SOURCE/N.compact    the same, with the files of all batches up to N
 */
#ifndef BLOCKFS_STATE_SPARK_FILE_SOURCE_H
#define BLOCKFS_STATE_SPARK_FILE_SOURCE_H

#include <stdint.h>

/* Reads what a restart reads of the log in `folder`, which must reach at least to `number`. */
int file_source_verify(const char *folder, int64_t number);

#endif
