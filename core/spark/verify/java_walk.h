/* A block that Spark's default serializer wrote, with Java's ObjectOutputStream. */
#ifndef BLOCKFS_SPARK_VERIFY_JAVA_WALK_H
#define BLOCKFS_SPARK_VERIFY_JAVA_WALK_H

#include "spark/verify/walk.h"

bool starts_java_stream(const uint8_t *head, size_t size);

/*
 * Checks each type code, name and string. It stops beyond 1024 classes between two resets, or 1000
 * levels of nesting.
 */
void walk_java_stream(struct value_walk *walk);

#endif
