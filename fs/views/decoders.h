/*
 * Shares out memory and disk space among the decoded files of a mount. When memory is short, the
 * decoders of idle readers are freed, and a reader that still has no room waits for the others. It
 * gets ENOMEM only if it would not fit even alone. Thread-safe, but each decoder_use is for one
 * thread at a time.
 */
#pragma once

#include "spark/formats/plain_reader.h"
#include "store/ops/vfs.h"

#include <bsd/sys/queue.h>
#include <pthread.h>

struct decoders {
    struct bfs_store *store;
    const char *stash_folder;
    pthread_mutex_t lock;           /* comes before the store's locks */
    TAILQ_HEAD(, decoder_use) idle; /* the one that has been idle longest comes first */
    _Atomic uint64_t memory;
    _Atomic uint64_t stashed;
};

/* The memory that one scan or one reader uses. It starts as all zeros, except for `decoders`. */
struct decoder_use {
    struct decoders *decoders;
    uint64_t memory;
    struct plain_reader *idle_reader; /* NULL unless it is in the queue */
    int64_t idle_since_ms;
    TAILQ_ENTRY(decoder_use) link;
};

/* Both are borrowed. */
void decoders_init(struct decoders *decoders, struct bfs_store *store, const char *stash_folder);

/*
 * The quotas to give a reader. A claim of memory fails with -EAGAIN if waiting for other readers
 * would help, and otherwise with -ENOMEM.
 */
struct plain_reader_room decoder_use_room(struct decoder_use *use);

/*
 * A scan that got -EAGAIN frees its decoder, and then waits here. Returns zero if it should try
 * again, or -EINTR if its caller has given up.
 */
int decoder_use_wait(void);

/*
 * Pause after each read, and resume before the next. While it is paused another thread may free the
 * reader's decoder, so do not touch the reader.
 */
void decoder_use_pause(struct decoder_use *use, struct plain_reader *reader);
void decoder_use_resume(struct decoder_use *use);
