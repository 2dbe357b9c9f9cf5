/* A VARIANT as Spark 4 keeps it in a row: the value's size in 4 bytes, the value, its metadata. */
#ifndef BLOCKFS_SPARK_SQL_VARIANT_H
#define BLOCKFS_SPARK_SQL_VARIANT_H

#include "base/builder.h"

/* Appends it as JSON. Returns false if it is malformed, or nests deeper than Spark allows. */
bool sql_put_variant(struct builder *out, struct bytes variant);

#endif
