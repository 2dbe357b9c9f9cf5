/* The names by which the commands tell a store's folder from one of Spark's. */
#ifndef BLOCKFS_BASE_STORE_FOLDER_H
#define BLOCKFS_BASE_STORE_FOLDER_H

#define DISK_CATALOG "catalog.db"
#define DISK_PAYLOADS "payloads"

#endif
