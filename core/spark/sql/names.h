/*
 * Spark lets the fields of a struct share a name, and an aggregation's buffer often does. A JSON
 * parser keeps only one value for each name, so blockfs gives every field a name of its own.
 */
#ifndef BLOCKFS_SPARK_SQL_NAMES_H
#define BLOCKFS_SPARK_SQL_NAMES_H

#include "spark/sql/type.h"

/*
 * Renames the later fields of one name: sum, sum_2, sum_3. It skips a number if another field has
 * that name already. A lack of memory is left in `arena->has_failed`.
 */
void sql_rename_repeats(struct arena *arena, struct sql_type *parent);

#endif
