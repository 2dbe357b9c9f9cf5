/*
 * The order in which blocks are imported.
 *
 * A shuffle's data, checksum and index files make sense only together: an index beside the data
 * of another run would serve wrong bytes under a good name. Such files form a set, which is
 * accepted or refused as one. Any other block is a set by itself.
 *
 * The index is the last of its set, so a range never shows before its bytes. Files that have the
 * name of a range follow all sets, so they are compared with the range that they would hide.
 */
#ifndef BLOCKFS_SPARK_MANAGERS_IMPORT_ORDER_H
#define BLOCKFS_SPARK_MANAGERS_IMPORT_ORDER_H

#include "spark/managers/source.h"

/*
 * Afterwards the blocks of a set are neighbours, and so are blocks with the same manager and name.
 */
void import_order_sort(struct block_list *list);

bool import_same_set(const struct found_block *a, const struct found_block *b);

#endif
