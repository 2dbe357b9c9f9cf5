/* The thread that removes kept blocks when their time is up, or free space is below the reserve. */
#pragma once

#include "store/data/space.h"

struct keeper {
    struct space *space;
    const struct data *data;
    struct worker worker;
    uint64_t free_bytes; /* on the disk when it was last measured; zero if it has not been */
};

/* These two need no lock. Once the thread is stopped, no file lingers any more. */
void keeper_init(struct keeper *keeper, struct space *space, const struct data *data);
void keeper_stop(struct keeper *keeper);

/* For the hook: the first block has been kept. */
void keeper_note_kept(struct keeper *keeper);

/* Whether a passthrough writer could fill the disk before the thread has removed any kept block. */
bool keeper_may_be_outrun(const struct keeper *keeper);
