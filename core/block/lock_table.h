/* The calls on struct bfs_locks that only the store makes. The rest are in the public header. */
#pragma once

#include <blockfs/locks.h>

/* Called with the table's mutex held, and with a manager that is never NULL. */
typedef bool lock_table_exists(void *context, struct bfs_block_key key);

struct lock_holders {
    unsigned readers;
    bool has_writer;
};

/* Fails with -ENOMEM. */
int lock_table_create(lock_table_exists *exists, void *context, struct bfs_locks **locks);

/* No task may be waiting. Accepts NULL. */
void lock_table_destroy(struct bfs_locks *locks);

struct lock_holders lock_table_holders(struct bfs_locks *locks, struct bfs_block_key key);

/* Wakes the tasks that wait for a block which has just been removed, so that they give up. */
void lock_table_removed(struct bfs_locks *locks, struct bfs_block_key key);
