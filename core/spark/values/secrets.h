/* What marks a value that can hold credentials, under either serializer. Nothing keeps state. */
#pragma once

#include "base/builder.h"

enum {
    TASK_BINARY_HEAD_SIZE = 20
};

/* Whether a class of that full name carries Hadoop's settings, among which are storage keys. */
bool is_configuration_class(struct bytes name);

/*
 * Whether a broadcast byte array is a task's closure: a Java stream of a pair. `head` has the
 * array's first TASK_BINARY_HEAD_SIZE bytes, or all of a shorter one.
 */
bool is_task_binary(struct bytes head);
