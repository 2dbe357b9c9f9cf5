/* Recognizes the folders that Flink writes. `struct state_engine` describes each call. */
#ifndef BLOCKFS_STATE_FLINK_FOLDERS_H
#define BLOCKFS_STATE_FLINK_FOLDERS_H

#include "state/interface/engine.h"

int flink_find_place(const char *given, struct state_place *place);
int64_t flink_last_checkpoint(const char *job);
struct timespec flink_job_changed(const char *job);
bool flink_find_database(const char *folder, struct database_place *database);

#endif
