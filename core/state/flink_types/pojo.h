/* What reading and writing a POJO or a Row have in common. value.c describes their bytes. */
#ifndef BLOCKFS_STATE_FLINK_TYPES_POJO_H
#define BLOCKFS_STATE_FLINK_TYPES_POJO_H

#include "state/flink_types/type.h"

/* The field of a POJO's JSON that names its subclass. No field in Java can have this name. */
#define POJO_CLASS_FIELD "@class"

#define ROW_KIND_BITS 2

enum pojo_flag {
    POJO_NULL = 1,
    POJO_PLAIN = 2,
    POJO_SUBCLASS = 4,
    POJO_REGISTERED_SUBCLASS = 8
};

static inline size_t row_mask_size(const struct type *row)
{
    return (row->table.count + (row->has_row_kind ? ROW_KIND_BITS : 0) + 7) / 8;
}

#endif
