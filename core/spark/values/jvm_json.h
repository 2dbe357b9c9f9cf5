/*
 * The objects of a Java stream as JSON. Collections, numbers and times of Java, Scala and Spark are
 * spelled as what they mean, and any other object as its fields. Thread-safe.
 */
#pragma once

#include "java/graph.h"

/* What gets a line. */
enum jvm_lines {
    JVM_OBJECTS,
    JVM_PAIRS, /* each two objects, as [key, value] */
    JVM_KEYS,  /* the first of each two */
};

/*
 * Returns NULL, or why it cannot append the lines, and then the caller takes back the text. A lack
 * of memory is left in `out`.
 */
const char *jvm_put_lines(struct builder *out, struct bytes graph, struct java_slots objects,
                          enum jvm_lines lines);
