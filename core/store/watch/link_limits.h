/*
 * Holding a disk's links to keep_max= and reserve=, in bytes and in inodes:
 *
 * 1. All links on a disk, to live and to kept blocks, stay within keep_max=.
 * 2. A disk that has less than reserve= available holds no links, so what a job deletes there is
 *    free at once.
 *
 * The caller holds the tree's lock, which these drop while they use the disk. A directory whose
 * links have not been sorted out has no ledger yet, and no room.
 */
#pragma once

#include "store/watch/ledger.h"

/* Measures the disk, and drops links until both rules will hold once those are removed. */
void link_limits_check(struct watched *watched);

/* Nothing announces that a disk fills. This is how soon it could be at its reserve. */
int64_t link_limits_pause_ms(const struct watched *watched);

bool link_limits_is_below_reserve(const struct ledger *ledger);

/*
 * Removes older links until the candidate's fits, as of the last check, and counts that in the
 * ledger. If it gives NULL, the block's `miss` says why.
 */
struct link *link_limits_admit(struct watched *watched, const struct candidate *candidate);

/* Removes some of the disk's dropped links. False if none was waiting. */
bool link_limits_remove_dropped(struct watched *watched);

/* Returns once no link of the disk is waiting to be removed, or being removed. */
void link_limits_await_removals(struct watched *watched);
