/* A partition that PySpark has cached: batches of pickled values, each as a byte array of Kryo's.
 */
#ifndef BLOCKFS_SPARK_VERIFY_PICKLE_WALK_H
#define BLOCKFS_SPARK_VERIFY_PICKLE_WALK_H

#include "java/walk.h"

bool starts_pickles(const uint8_t *head, size_t size);

/* Checks the first and the last byte of each batch. */
void walk_pickles(struct value_walk *walk);

#endif
