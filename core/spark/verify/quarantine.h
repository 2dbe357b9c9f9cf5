#ifndef BLOCKFS_SPARK_VERIFY_QUARANTINE_H
#define BLOCKFS_SPARK_VERIFY_QUARANTINE_H

#include "spark/managers/block_scan.h"
#include "spark/verify/verdict.h"

/*
 * Moves the files of a map's output to lost+found, so that Spark computes the map again. The source
 * says where that is. Nothing there is replaced. A file that the verdict doubts
 * stays, and so does the whole map if one of its files has changed since the scan.
 * Reports what it did or why it could not, and returns whether the map has been set aside.
 */
bool quarantine(const struct block_set *set, const struct verdict *verdict);

#endif
