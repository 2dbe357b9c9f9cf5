/*
 * What the kernel may cache of aliases and their directories, and telling it when that has changed.
 *
 * 1. The attributes of a finished block are cached until they are withdrawn, if its origin reports
 *    each change. The size of a file that is still being written never is.
 * 2. Its name is cached too, if every user of the mount may look it up. The kernel shares what it
 *    caches between users.
 * 3. Withdrawing attributes never waits, and the kernel then asks again before it uses the name.
 *    If the name is wrong by then, the answer is -ESTALE, and the kernel looks it up anew.
 * 4. That cannot work while the file is open, since fstat() must still succeed, nor if the name is
 *    right for some users only. Only then is the name itself dropped, which has to wait for the
 *    directory's lock.
 * 5. A directory is cached only for a moment, and only while a tool walks it file by file. At other
 *    times each path through it brings a request, which catches up with the disk first.
 */
#pragma once

#include "base/caller.h"
#include "store/index/index.h"

enum cached {
    CACHED_NOTHING,
    CACHED_ATTRIBUTES,
    CACHED_NAME_TOO
};

/* Says what the kernel may cache of this file's alias, or of this alias directory, and notes that.
 */
enum cached cached_grant(struct block_index *index, struct node *node);

/* Call it when a file's attributes or bytes change. */
void cached_withdraw(struct block_index *index, struct node *file);

/* Call it before a block loses its alias. */
void cached_withdraw_alias(struct block_index *index, const struct entry *block);

/* Call it when a name may no longer lead some user to a file, or to all the files below a
 * directory. */
void cached_withdraw_name(struct block_index *index, const struct node *node);

/* Says whether the origin of a slot learns of each change at once. `top` holds all its files. */
void cached_allow(struct block_index *index, const struct node *top, bool is_allowed);

/* For a file that was withdrawn: whether no lookup would give the caller its alias now. */
bool cached_name_is_stale(const struct block_index *index, const struct node *file,
                          const struct caller *caller);
