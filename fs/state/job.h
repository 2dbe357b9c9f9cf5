/*
 * The root of a mount that follows a job. It has a directory, such as chk-7, for each checkpoint
 * that is finished at the moment, and a symbolic link `latest` to the last of them.
 */
#ifndef BLOCKFS_FS_STATE_JOB_H
#define BLOCKFS_FS_STATE_JOB_H

#include "fs/session/view.h"
#include "state/interface/place.h"

/* Makes the node for a PLACE_JOB. It fails only with -ENOMEM. */
int job_make(const struct state_place *place, struct view_node **node);

/*
 * Releases the checkpoints that were looked up and that the job has since removed, and appends a
 * struct checkpoint_name for each. If many are open, only some of the calls look for them.
 */
void job_take_removed(struct view_node *node, struct builder *names);

#endif
