/* What marks a value that can hold credentials, under either serializer. Nothing keeps state. */
#pragma once

#include "base/builder.h"

/* What a block is, if it holds credentials. */
enum secret {
    SECRET_NONE,
    SECRET_TASK_BINARY,
    SECRET_HADOOP_CONFIGURATION,
    SECRET_PYTHON_TASK
};

/* Whether a class of that full name carries Hadoop's settings, among which are storage keys. */
bool is_configuration_class(struct bytes name);

/*
 * Searches a broadcast's objects for what would be printed as base64 or hex: a task's closure, or
 * Hadoop's settings as a class of any name writes them. The bytes may be cut or damaged.
 */
enum secret secret_within(struct bytes objects);
