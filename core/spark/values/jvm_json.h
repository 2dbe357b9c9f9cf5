/*
 * The objects of a Java stream as JSON. Collections, numbers and times of Java, Scala and Spark are
 * spelled as what they mean, and any other object as its fields. Thread-safe.
 */
#pragma once

#include "java/graph.h"

/*
 * Appends a line for each object, or with `in_pairs` a [key, value] for each two. Returns NULL, or
 * why it cannot, and then the caller takes back the text. A lack of memory is left in `out`.
 */
const char *jvm_put_lines(struct builder *out, struct bytes graph, struct java_slots objects,
                          bool in_pairs);
