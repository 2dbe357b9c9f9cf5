/* Whether a changed job's source can read the splits and the enumerator of the old one. */
#ifndef BLOCKFS_STATE_FLINK_RESTORE_SOURCE_H
#define BLOCKFS_STATE_FLINK_RESTORE_SOURCE_H

#include "state/interface/engine.h"

/* Adds nothing unless both operators, which are loaded, are sources. Failures raise errors. */
void compare_sources(const struct state_operator *before, const struct state_operator *after,
                     struct findings *findings);

#endif
