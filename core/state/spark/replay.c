#include "state/spark/records.h"

#include "base/cancel.h"
#include "base/error.h"
#include "state/spark/overlay.h"

#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    BUCKET_COUNT = 32,
    /* A bucket that is too large is split again. That cannot help if a single key fills it. */
    MAX_SPLITS = 2
};

struct replay {
    struct records records;
    size_t memory;
    unsigned splits; /* that its streams have been through */
    struct records *base;
    struct overlay overlay;

    bool is_split;
    struct records *bases[BUCKET_COUNT];
    struct records *changes[BUCKET_COUNT];
    size_t next_bucket;
    struct records *bucket; /* the replay of the one before that */
};

static int fail_for_memory(void)
{
    return error_with_errno(-ENOMEM, "cannot replay a store's changes");
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_SPLITS levels */

static int open_replay(struct records *base, struct records *changes, size_t memory,
                       unsigned splits, struct records **entries);

static int next_in_buckets(struct replay *replay, struct record *entry)
{
    int result;
    while ((result = records_next(replay->bucket, entry)) == 0 &&
           replay->next_bucket < BUCKET_COUNT) {
        size_t next = replay->next_bucket++;
        records_close(replay->bucket);
        replay->bucket = NULL;
        result = open_replay(replay->bases[next], replay->changes[next], replay->memory,
                             replay->splits + 1, &replay->bucket);
        if (result < 0)
            break;
    }
    return result;
}

/* First what has become of the base's entries, and then the keys that are new. */
static int next_in_memory(struct replay *replay, struct record *record)
{
    int result = cancel_check() < 0 ? -EINTR : records_next(replay->base, record);
    if (result > 0)
        return overlay_apply(&replay->overlay, record) < 0 ? fail_for_memory() : 1;
    if (result < 0)
        return result;
    records_close(replay->base);
    replay->base = NULL;
    result = overlay_next(&replay->overlay, record);
    return result < 0 ? fail_for_memory() : result;
}

static int next_entry(struct records *records, struct record *entry)
{
    struct replay *replay = (struct replay *)records;
    if (replay->is_split)
        return next_in_buckets(replay, entry);
    int result;
    while ((result = next_in_memory(replay, entry)) > 0 && entry->kind == RECORD_DELETE)
        continue;
    entry->kind = RECORD_PUT;
    return result;
}

static void close_replay(struct records *records)
{
    struct replay *replay = (struct replay *)records;
    for (size_t i = replay->next_bucket; i < BUCKET_COUNT; i++) {
        records_close(replay->bases[i]);
        records_close(replay->changes[i]);
    }
    records_close(replay->bucket);
    records_close(replay->base);
    overlay_free(&replay->overlay);
    free(replay);
}

static int write_to_bucket(const struct replay *replay, struct records *buckets[BUCKET_COUNT],
                           const struct record *record)
{
    uint64_t hash = XXH3_64bits_withSeed(record->key.start, record->key.size, replay->splits + 1);
    return cancel_check() < 0 ? -EINTR : spool_write(&buckets[hash % BUCKET_COUNT], record);
}

static int spread(const struct replay *replay, struct records *from,
                  struct records *buckets[BUCKET_COUNT])
{
    struct record record;
    int result;
    while ((result = records_next(from, &record)) > 0 &&
           (result = write_to_bucket(replay, buckets, &record)) == 0)
        continue;
    return result;
}

static int split(struct replay *replay, struct records *changes)
{
    struct record change;
    int result;
    replay->is_split = true;
    while ((result = overlay_next(&replay->overlay, &change)) > 0)
        if ((result = write_to_bucket(replay, replay->changes, &change)) < 0)
            return result;
    if (result < 0)
        return fail_for_memory();
    overlay_free(&replay->overlay);
    result = spread(replay, changes, replay->changes);
    return result < 0 ? result : spread(replay, replay->base, replay->bases);
}

static int take_changes(struct replay *replay, struct records *changes)
{
    struct record change;
    int result;
    while ((result = records_next(changes, &change)) > 0) {
        if (cancel_check() < 0)
            return -EINTR;
        if (overlay_add(&replay->overlay, &change) < 0)
            return fail_for_memory();
        if (overlay_memory(&replay->overlay) > replay->memory && replay->splits < MAX_SPLITS)
            return split(replay, changes);
    }
    return result;
}

static int open_replay(struct records *base, struct records *changes, size_t memory,
                       unsigned splits, struct records **entries)
{
    struct replay *replay = malloc(sizeof *replay);
    if (!replay) {
        records_close(base);
        records_close(changes);
        return fail_for_memory();
    }
    *replay =
        (struct replay){{.next = next_entry, .close = close_replay}, memory, splits, .base = base};
    int error = take_changes(replay, changes);
    records_close(changes);
    if (error) {
        close_replay(&replay->records);
        return error;
    }
    replay->records.held_bytes = replay->is_split ? memory : overlay_memory(&replay->overlay);
    *entries = &replay->records;
    return 0;
}

/* NOLINTEND(misc-no-recursion) */

int replay_open(struct records *base, struct records *changes, size_t memory,
                struct records **entries)
{
    return open_replay(base, changes, memory, 0, entries);
}
