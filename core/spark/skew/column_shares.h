/* Which columns make a shuffle's rows large. */
#pragma once

#include "spark/rows/sample.h"
#include "spark/sql/type.h"

/*
 * Each column's share of the bytes that the sample's columns take: its slot, and what that points
 * to. The result lives in the arena. It is NULL for rows without columns, and without memory.
 */
const double *column_shares_of(const struct row_sample *sample, const struct sql_type *schema,
                               struct arena *arena);
