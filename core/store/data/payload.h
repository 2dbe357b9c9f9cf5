/*
 * A payload is the state of a regular file while it is in use or in memory. An idle file on disk
 * has none, and so costs no descriptor. Whoever works on a payload is one of its users, and each
 * user pins the node.
 *
 * A file that its origin does not hold is only ever read, from the descriptor that the origin
 * gives. Its size changes under the tree's lock alone, so reading never goes by that.
 *
 * In this layer, a function that takes a payload needs the payload's lock and must be called
 * without the tree's, unless its header says otherwise.
 */
#pragma once

#include "store/data/data.h"
#include "store/data/io.h"
#include "store/disk/pages.h"
#include "store/tree/path.h"

/* The kernel lets the open files of one inode all use passthrough, or none of them. */
struct io_mode {
    unsigned files;
    int backing_id; /* zero without passthrough */
};

struct payload {
    pthread_mutex_t sync_lock;
    pthread_mutex_t lock;
    struct data *data;
    struct tree *tree;
    struct node *node;

    /* Under the tree's lock. */
    TAILQ_ENTRY(payload) by_use;
    TAILQ_ENTRY(payload) by_due;
    int64_t due_ms;
    unsigned users;
    bool is_evictable;
    bool is_scheduled;

    /* Written under both locks, so either is enough to read them. */
    bool may_be_mapped; /* for writing, by passthrough */
    unsigned readers;
    unsigned writers;
    struct guard guard;

    /* The rest is under the payload's lock. */
    struct io_mode own_mode;
    struct io_mode alias_mode; /* to the kernel, the alias is another inode */
    uint64_t changes;          /* a count, by which a sync notices a write that overtook it */
    unsigned files;
    bool wants_memory; /* a move that waits for the last close, and the last mapping */

    /* The backing file. */
    bool name_is_synced;
    bool keeps_descriptors; /* or else they are closed whenever the lock is dropped */
    int read_fd;
    int write_fd;
    uint64_t preallocated_end;
    struct timespec seen_mtime; /* when it was last looked at */

    /* The bytes in memory. */
    struct pages pages;
    struct span unsaved;
    bool is_unsaved;     /* the backing file lacks the size, and the bytes in `unsaved` */
    bool is_being_saved; /* by a thread that has dropped the lock; see payload_begin_save() */
    bool save_failed;
    pthread_cond_t save_ended;
};

static inline const struct origin_kind *payload_origin(const struct payload *payload)
{
    return payload->data->origins[payload->node->origin]->kind;
}

/* ---- The caller holds the tree's lock, and no other ---- */

/* NULL unless the node is a regular file that has one. */
static inline struct payload *payload_of(const struct node *node)
{
    return S_ISREG(node->mode) ? node->payload : NULL;
}

/* Makes the caller a user of a regular file's payload, which is made if need be. NULL for -ENOMEM.
 */
struct payload *payload_use(struct data *data, struct node *file);

/* Another process has changed the file, which ends its ranges. */
static inline void payload_note_outside_write(struct node *file)
{
    file->version++;
}

/* Accepts NULL. */
void payload_free(struct payload *payload);

/* ---- The caller holds no lock ---- */

enum payload_purpose {
    TO_CHANGE,
    TO_READ /* which need not wait for a save, but must leave the backing file alone during one */
};

/* Uses and locks it, until payload_leave(). -ESTALE, -EROFS, -EISDIR, -EINVAL or -ENOMEM. */
int payload_enter(struct data *data, vfs_ino ino, enum payload_purpose purpose,
                  struct payload **payload);

/* For one who is a user already. */
void payload_lock(struct payload *payload, enum payload_purpose purpose);

/* ---- The caller holds the payload's lock ---- */

void payload_unlock(struct payload *payload);

/* Unlocks it, and ends the caller's use. The payload, and a node with no name, may then be gone. */
void payload_leave(struct payload *payload);

/*
 * Between these two, readers may have the lock, so that a slow disk does not hold up bytes that are
 * in memory. All others wait, and so the caller may go on as if it held the lock.
 */
void payload_begin_save(struct payload *payload);
void payload_end_save(struct payload *payload);

void payload_close_writer(struct payload *payload);
void payload_close_backing(struct payload *payload);

/* Records the size and the space that the file has now. */
void payload_set_size(struct payload *payload, uint64_t size, uint64_t allocated);

/* Logs "PATH: cannot ACTION: cause", and returns `error`. */
int payload_failure(struct payload *payload, int error, const char *action);

/* Logs that the file is refused for disk=, and returns -ENOSPC. */
int payload_refuse_space(struct payload *payload);

struct path_text payload_path(struct payload *payload);

/* ---- descriptors.c: its descriptors of the backing file. Failures are logged. ---- */

/* The payload owns them, and they last until its lock is dropped. Both make the file if need be. */
int payload_reader(struct payload *payload);
int payload_writer(struct payload *payload);

/* For the store's own files: a new descriptor of the backing file, which is made if need be. */
int payload_open_backing(struct payload *payload, int access);

/* As payload_reader(), for use without the lock while the file is open. Return it when done. */
struct vfs_descriptor payload_lend_reader(struct payload *payload);

/* Writes to the backing file. On a full disk it frees what can be freed, and tries again. */
int payload_write(struct payload *payload, struct span span, const void *bytes);

/*
 * queues.c: the two queues of payloads: by last use, for spilling, and by due time, for the
 * writeback thread.
 */

/* ---- The caller holds the tree's lock ---- */

/* Makes the payload the last to leave memory, or takes it out of the queue if it cannot leave. */
void lru_touch(struct payload *payload);
void lru_remove(struct payload *payload);

void writeback_unschedule(struct payload *payload);

/* Memory or a backing id has been freed, which the system may have back once things are quiet. */
void writeback_request_trim(struct data *data);

/* ---- The caller does not ---- */

/*
 * Has the payload saved and settled in two seconds at the latest. Returns whether the caller should
 * save it instead, because the thread is too far behind to keep to that.
 */
bool writeback_schedule(struct payload *payload);
