/* What the daemon and the commands must agree on about a store's folder, and its kept links. */
#pragma once

#include "base/process.h"

#include <stdbool.h>

/* The names by which the commands tell a store's folder from one of Spark's. */
#define DISK_CATALOG "catalog.db"
#define DISK_PAYLOADS "payloads"

bool directory_is_store(const char *path);

/*
 * A watched directory's .blockfs-kept holds:
 *
 *     STORE-ID/NUMBER        a hard link to a block
 *     .STORE-ID PROCESS/     an empty folder, whose name says which daemon uses that store's links
 *
 * A lock would say that more simply, but its open descriptor would keep the disk from being
 * unmounted. `kept` is a descriptor of the .blockfs-kept. These calls can block.
 */
#define WATCH_KEPT_FOLDER ".blockfs-kept"

enum {
    STORE_ID_SIZE = 17 /* hex digits, and a NUL */
};

bool kept_folder_is_store_id(const char *name);

/*
 * Records that this process uses the store's links. Returns 1 if an earlier daemon has left its
 * record, as it does when it is killed, and otherwise 0 or a negative errno.
 */
int kept_folder_claim(int kept, const char *store_id);

/* Removes the record, whoever made it. */
void kept_folder_release(int kept, const char *store_id);

/* Whether the daemon on record still runs, and its pid. PROCESS_DEAD if there is no record. */
enum process_state kept_folder_daemon(int kept, const char *store_id, pid_t *pid);
