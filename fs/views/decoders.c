#include "fs/views/decoders.h"

#include "base/cancel.h"
#include "base/monotonic.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    /*
     * A reader counts as idle only after this long. One that is just between two reads keeps its
     * decoder, so it need not decode a long frame from the start again.
     */
    IDLE_AFTER_MS = 100,
    RETRY_AFTER_US = 10 * 1000,
    STASH_SHARE_OF_FREE_SPACE = 4 /* stash files may take a quarter of it */
};

void decoders_init(struct decoders *decoders, struct bfs_store *store, const char *stash_folder)
{
    *decoders = (struct decoders){
        .store = store, .stash_folder = stash_folder, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&decoders->idle);
}

static bool evict_locked(struct decoders *decoders)
{
    struct decoder_use *use = TAILQ_FIRST(&decoders->idle);
    if (!use || monotonic_ms() - use->idle_since_ms < IDLE_AFTER_MS)
        return false;
    TAILQ_REMOVE(&decoders->idle, use, link);
    plain_reader_drop_decoder(use->idle_reader);
    use->idle_reader = NULL;
    return true;
}

static bool would_fit_alone_locked(const struct decoder_use *use, uint64_t bytes)
{
    struct bfs_store *store = use->decoders->store;
    uint64_t others = use->decoders->memory - use->memory;
    if (bytes <= others)
        return true;
    if (vfs_claim(store, BFS_TIER_MEMORY, bytes - others) < 0)
        return false;
    vfs_unclaim(store, BFS_TIER_MEMORY, bytes - others);
    return true;
}

static int claim_memory(void *context, uint64_t bytes)
{
    struct decoder_use *use = context;
    struct decoders *decoders = use->decoders;
    int error = 0;
    pthread_mutex_lock(&decoders->lock);
    while (!error && vfs_claim(decoders->store, BFS_TIER_MEMORY, bytes) < 0) {
        if (!would_fit_alone_locked(use, bytes))
            error = -ENOMEM;
        else if (!evict_locked(decoders))
            error = -EAGAIN;
    }
    if (!error) {
        use->memory += bytes;
        decoders->memory += bytes;
    }
    pthread_mutex_unlock(&decoders->lock);
    return error;
}

/* This must not take the lock, because evict_locked() gets here with the lock held. */
static void unclaim_memory(void *context, uint64_t bytes)
{
    struct decoder_use *use = context;
    vfs_unclaim(use->decoders->store, BFS_TIER_MEMORY, bytes);
    use->decoders->memory -= bytes;
    use->memory -= bytes;
}

static int claim_disk(void *context, uint64_t bytes)
{
    struct decoders *decoders = context;
    struct statvfs room;
    uint64_t stashed = atomic_fetch_add(&decoders->stashed, bytes) + bytes;
    int error = vfs_statfs(decoders->store, VFS_ROOT, &room);
    if (!error &&
        stashed > (room.f_bavail * room.f_frsize + stashed - bytes) / STASH_SHARE_OF_FREE_SPACE)
        error = -ENOSPC;
    if (!error)
        error = vfs_claim(decoders->store, BFS_TIER_DISK, bytes);
    if (error)
        decoders->stashed -= bytes;
    return error;
}

static void unclaim_disk(void *context, uint64_t bytes)
{
    struct decoders *decoders = context;
    decoders->stashed -= bytes;
    vfs_unclaim(decoders->store, BFS_TIER_DISK, bytes);
}

struct plain_reader_room decoder_use_room(struct decoder_use *use)
{
    return (struct plain_reader_room){
        .memory = {claim_memory, unclaim_memory, use},
        .disk = {claim_disk, unclaim_disk, use->decoders},
        .stash_folder = use->decoders->stash_folder,
    };
}

/* Nothing announces that a reader has been idle for long enough, so this polls. */
int decoder_use_wait(void)
{
    usleep(RETRY_AFTER_US);
    return cancel_check();
}

void decoder_use_pause(struct decoder_use *use, struct plain_reader *reader)
{
    if (use->memory == 0)
        return;
    pthread_mutex_lock(&use->decoders->lock);
    use->idle_reader = reader;
    use->idle_since_ms = monotonic_ms();
    TAILQ_INSERT_TAIL(&use->decoders->idle, use, link);
    pthread_mutex_unlock(&use->decoders->lock);
}

void decoder_use_resume(struct decoder_use *use)
{
    pthread_mutex_lock(&use->decoders->lock);
    if (use->idle_reader)
        TAILQ_REMOVE(&use->decoders->idle, use, link);
    use->idle_reader = NULL;
    pthread_mutex_unlock(&use->decoders->lock);
}
