/* Where the files of a snapshot in a remote store are. */
#pragma once

#include "state/flink/snapshot.h"

/*
 * Sets `url` in each handle whose file is in the snapshot's own bucket. Call it once, before the
 * snapshot is shared. A missing file is no failure, unless the job has removed the whole snapshot.
 */
int remote_files_find(struct flink_snapshot *snapshot);
