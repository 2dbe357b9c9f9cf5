/*
 * On the heap, a serializer's snapshot often lacks a POJO's subclasses that were not registered.
 * Another snapshot of the job may have them. A restore too reads such values by the class as the
 * later job has it.
 */
#ifndef BLOCKFS_STATE_FLINK_TYPES_SUBCLASSES_H
#define BLOCKFS_STATE_FLINK_TYPES_SUBCLASSES_H

#include "state/flink_types/type.h"

/*
 * Gives `type`, with each subclass that only `other` describes. The result points into both and
 * into the arena, whose has_failed shows a lack of memory.
 */
struct type type_with_subclasses_of(const struct type *type, const struct type *other,
                                    struct arena *arena);

#endif
