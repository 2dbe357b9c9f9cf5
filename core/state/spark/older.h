/* What the files of an older Spark leave open about an operator, and its entries tell. */
#ifndef BLOCKFS_STATE_SPARK_OLDER_H
#define BLOCKFS_STATE_SPARK_OLDER_H

#include "state/spark/operator.h"

/*
 * Corrects the name, the value's schema or the number of partitions. It reads an entry only if one
 * of those is in doubt. A failure to do so is raised, and will come again in a scan.
 */
void older_operator_settle(const struct batch *batch, struct stored_operator *op);

#endif
