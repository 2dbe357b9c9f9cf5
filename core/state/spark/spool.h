/* Records that wait in a nameless file of the scratch folder. Failures raise errors. */
#ifndef BLOCKFS_STATE_SPARK_SPOOL_H
#define BLOCKFS_STATE_SPARK_SPOOL_H

#include "state/spark/records.h"

/*
 * Appends a record, and makes the spool first if `*spool` is NULL. It is read as any stream is,
 * from its start, and cannot be written after that.
 */
int spool_write(struct records **spool, const struct record *record);

#endif
