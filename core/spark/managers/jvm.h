/*
 * Recognizing the Spark processes that have a block manager: executors and drivers, but not a
 * Worker or a shuffle service. These calls read /proc, so the caller holds no lock.
 */
#pragma once

#include "base/process.h"

#include <limits.h>

/* A command line may hold secrets, so nothing but these is kept. Each is empty if it is unknown. */
struct spark_names {
    char app[NAME_MAX + 1];
    char app_name[NAME_MAX + 1];
    char executor[NAME_MAX + 1];
};

struct spark_jvm {
    struct process_id id;
    uid_t user;
    struct spark_names names;
};

/* Whether the process with these arguments is an executor or a driver. Fills `jvm` if so. */
bool spark_jvm_read(pid_t pid, struct process_strings arguments, struct spark_jvm *jvm);

/* Finds the executor or driver that `thread` is part of, or that has started its process. */
bool spark_jvm_behind(pid_t thread, struct spark_jvm *jvm);

/* The value that the arguments give to one of Spark's properties, or NULL. It lies in them. */
const char *spark_property(struct process_strings arguments, const char *key);

/*
 * Copies the name of the path's last folder that is an application's id, if there is one. Only the
 * exact forms count, as application_1700000000000_0001 and app-20240229120000-0001, since people
 * give names such as app-01 to folders that many applications share.
 */
bool spark_app_in_path(const char *path, char app[NAME_MAX + 1]);
