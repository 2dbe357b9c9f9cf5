/* SQL's types, which a snapshot holds as Java-serialized objects of the class LogicalType. */
#ifndef BLOCKFS_STATE_FLINK_TYPES_LOGICAL_TYPE_H
#define BLOCKFS_STATE_FLINK_TYPES_LOGICAL_TYPE_H

#include "state/flink_types/type.h"

/*
 * Reads one, and gives the type of its values, with `sql_type` set. What we do not know of it
 * becomes TYPE_SQL_RAW. If the object cannot be read, the cursor fails and `type` is unchanged.
 */
bool take_logical_type(struct cursor *in, struct arena *arena, struct type *type);

/* Whether a decimal or a timestamp of this precision is stored as one i64. */
static inline bool sql_is_compact(const struct type *type)
{
    return type->precision <= (type->kind == TYPE_SQL_DECIMAL ? 18 : 3);
}

#endif
