/* The folders of a streaming query's checkpoint. The calls are those of struct state_engine. */
#ifndef BLOCKFS_STATE_SPARK_FOLDERS_H
#define BLOCKFS_STATE_SPARK_FOLDERS_H

#include "state/interface/place.h"

int spark_find_place(const char *given, struct state_place *place);
struct timespec spark_batches_changed(const char *folder);

#endif
