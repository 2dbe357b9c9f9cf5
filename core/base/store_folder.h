/* The names by which the commands tell a store's folder from one of Spark's. */
#ifndef BLOCKFS_BASE_STORE_FOLDER_H
#define BLOCKFS_BASE_STORE_FOLDER_H

#include <stdbool.h>

#define DISK_CATALOG "catalog.db"
#define DISK_PAYLOADS "payloads"

bool directory_is_store(const char *path);

#endif
