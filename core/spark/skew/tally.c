/*
 * A pass counts the rows of each suspect, a key that may be hot. Every other row adds its bytes to
 * one of many buckets, by its key. If no bucket reaches 1%, then no key in one does, and the counts
 * are complete. Otherwise each full bucket's majority becomes a suspect, and another pass follows.
 *
 * A short pass over the starts of some segments names the first suspects, so one full pass is
 * usually enough.
 */
#include "spark/skew/hot_keys.h"

#include "base/cores.h"
#include "base/error.h"
#include "spark/rows/guess.h"
#include "spark/rows/sql_shuffle.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    HOT_SHARE = 100,     /* a key is hot with one part in this many */
    SUSPECT_SHARE = 400, /* and a suspect with this, in the short pass */
    MOST_PASSES = 16,
    MOST_SUSPECTS = SUSPECT_SHARE + MOST_PASSES * HOT_SHARE,
    SLOTS = 4096, /* of the suspects' table; more than there can be suspects */
    BUCKET_BITS = 12,
    BUCKETS = 1 << BUCKET_BITS,
    SHORT_SEGMENTS = 32,
    SHORT_BYTES = 256 << 10, /* of each of them */
    MOST_THREADS = 64,
};

struct count {
    uint64_t rows, bytes;
};

/* `leader` is the fingerprint that Boyer and Moore's majority vote gives, by bytes. */
struct bucket {
    uint64_t bytes, leader, lead;
};

/* What one thread has counted, or all of them. Suspects are numbered from 1. */
struct counts {
    uint64_t bytes;
    struct count suspects[1 + MOST_SUSPECTS];
    struct bucket buckets[BUCKETS];
};

struct suspect {
    uint64_t fingerprint;
    struct builder values; /* from the first row that a pass meets */
};

struct job {
    const struct tally *tally;
    uint16_t slots[SLOTS]; /* a suspect's number, or zero */
    struct suspect suspects[1 + MOST_SUSPECTS];
    size_t suspect_count;
    unsigned pass; /* zero for the short one */
    uint64_t step;
    atomic_size_t next_segment;
    atomic_size_t segments_read;

    pthread_mutex_t lock; /* for the suspects' values, the misfits, and these: */
    struct counts total;
    _Atomic int error;
};

static size_t slot_of(const struct job *job, uint64_t fingerprint)
{
    size_t slot = fingerprint % SLOTS;
    while (job->slots[slot] && job->suspects[job->slots[slot]].fingerprint != fingerprint)
        slot = (slot + 1) % SLOTS;
    return slot;
}

/* A bucket names only one leader, so each pass uses other bits, to separate keys that shared one.
 */
static size_t bucket_of(const struct job *job, uint64_t fingerprint)
{
    return (fingerprint << (3 * job->pass)) >> (64 - BUCKET_BITS);
}

static void vote(struct bucket *bucket, uint64_t fingerprint, uint64_t weight)
{
    if (bucket->leader == fingerprint) {
        bucket->lead += weight;
    } else if (bucket->lead >= weight) {
        bucket->lead -= weight;
    } else {
        bucket->leader = fingerprint;
        bucket->lead = weight - bucket->lead;
    }
}

/* Binary and strings hash alike, so only a hot value itself can show that STRING was a wrong guess.
 */
static bool has_binary_for_text(const struct key *key, struct bytes row)
{
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_value value;
        if (part->type->kind == SQL_STRING &&
            key_part_value(part, key->column_count, row, &value) && !looks_like_text(value.bytes))
            return true;
    }
    return false;
}

static int note_values(struct job *job, struct suspect *suspect, struct bytes row)
{
    if (job->tally->are_types_guessed && has_binary_for_text(job->tally->key, row))
        return -EDOM;
    pthread_mutex_lock(&job->lock);
    bool fits = suspect->values.size > 0 || key_put_values(job->tally->key, row, &suspect->values);
    bool has_memory = !suspect->values.has_failed;
    pthread_mutex_unlock(&job->lock);
    if (!has_memory)
        return -ENOMEM;
    return fits ? 0 : -EDOM;
}

static int count_row(struct job *job, struct counts *counts, struct bytes row)
{
    const struct tally *tally = job->tally;
    uint64_t bytes = ROW_LENGTH_SIZE + row.size;
    uint64_t fingerprint;
    if (!key_fingerprint(tally->key, row, &fingerprint))
        return -EDOM;
    size_t number = job->slots[slot_of(job, fingerprint)];
    counts->bytes += bytes;
    if (number > 0) {
        counts->suspects[number].bytes += bytes;
        if (counts->suspects[number].rows++ > 0)
            return 0;
    } else {
        struct bucket *bucket = &counts->buckets[bucket_of(job, fingerprint)];
        bucket->bytes += bytes;
        vote(bucket, fingerprint, bytes);
    }
    if (!key_explains(tally->key, row, tally->reducer->first, tally->reducer->reducers))
        return -EDOM;
    return number > 0 ? note_values(job, &job->suspects[number], row) : 0;
}

static void fail(struct job *job, int error, const struct block_rows *rows, struct bytes row)
{
    pthread_mutex_lock(&job->lock);
    if (!job->error && error == -EDOM)
        error =
            row_sample_add(job->tally->misfits, row, job->tally->reducer->first) ? -ENOMEM : error;
    if (!job->error)
        job->error = error == -EDOM ? error : block_rows_explain(rows, error);
    pthread_mutex_unlock(&job->lock);
}

static void count_segment(struct job *job, struct counts *counts, struct block_rows *rows,
                          struct row_block segment)
{
    uint64_t end = job->pass == 0 ? SHORT_BYTES : UINT64_MAX;
    struct bytes read[ROWS_AT_ONCE];
    int error = block_rows_open(rows, segment, job->pass == 1 ? UINT64_MAX : 0);
    for (int count = 1; !error && count > 0 && rows->reader.offset < end;) {
        count = row_kind_read(&rows->reader, read, ROWS_AT_ONCE);
        error = count < 0 ? count : 0;
        for (int i = 0; i < count; i++) {
            if ((error = count_row(job, counts, read[i])) < 0) {
                fail(job, error, rows, read[i]);
                return;
            }
        }
    }
    if (error)
        fail(job, error, rows, (struct bytes){.size = 0});
    job->segments_read += rows->reader.offset > 0;
}

static void add_to_total(struct job *job, const struct counts *counts)
{
    struct counts *total = &job->total;
    pthread_mutex_lock(&job->lock);
    total->bytes += counts->bytes;
    for (size_t i = 1; i <= job->suspect_count; i++) {
        total->suspects[i].rows += counts->suspects[i].rows;
        total->suspects[i].bytes += counts->suspects[i].bytes;
    }
    for (size_t i = 0; i < BUCKETS; i++) {
        total->buckets[i].bytes += counts->buckets[i].bytes;
        vote(&total->buckets[i], counts->buckets[i].leader, counts->buckets[i].lead);
    }
    pthread_mutex_unlock(&job->lock);
}

static void work(void *context, size_t thread)
{
    (void)thread;
    struct job *job = context;
    struct counts counts = {.bytes = 0};
    struct block_rows rows = {.decoder = NULL};
    uint64_t count = series_count(job->tally->reducer);
    for (uint64_t i; !job->error && (job->pass > 0 || job->segments_read < SHORT_SEGMENTS) &&
                     (i = job->next_segment++) < count;)
        count_segment(job, &counts, &rows, series_at(job->tally->reducer, i * job->step % count));
    add_to_total(job, &counts);
    block_rows_free(&rows);
}

static bool has_share(uint64_t bytes, uint64_t total, unsigned share)
{
    return bytes > 0 && bytes * share >= total;
}

/* Returns whether any bucket was full. */
static bool add_suspects(struct job *job, unsigned share)
{
    bool has_full_bucket = false;
    for (const struct bucket *bucket = job->total.buckets; bucket < job->total.buckets + BUCKETS;
         bucket++) {
        if (!has_share(bucket->bytes, job->total.bytes, share))
            continue;
        has_full_bucket = true;
        size_t slot = slot_of(job, bucket->leader);
        if (job->slots[slot] == 0) {
            job->slots[slot] = (uint16_t)++job->suspect_count;
            job->suspects[job->suspect_count].fingerprint = bucket->leader;
        }
    }
    return has_full_bucket;
}

static int count_until_complete(struct job *job)
{
    size_t cores = usable_cores();
    size_t transfers = series_transfers(job->tally->reducer);
    size_t threads = MIN(MAX(cores, transfers), MOST_THREADS);
    for (; job->pass <= MOST_PASSES; job->pass++) {
        memset(&job->total, 0, sizeof job->total);
        job->next_segment = 0;
        uint64_t segments = series_count(job->tally->reducer);
        run_on_threads(MIN(segments, threads), work, job);
        if (job->error)
            return job->error;
        if (!add_suspects(job, job->pass == 0 ? SUSPECT_SHARE : HOT_SHARE) && job->pass > 0)
            return 0;
    }
    return error_explain(-ESTALE, "the rows keep changing while they are counted");
}

static int list_hot_keys(const struct job *job)
{
    const struct tally *tally = job->tally;
    for (size_t i = 1; i <= job->suspect_count; i++) {
        const struct builder *values = &job->suspects[i].values;
        struct count counted = job->total.suspects[i];
        if (!has_share(counted.bytes, job->total.bytes, HOT_SHARE))
            continue;
        struct hot_key key = {tally->reducer->first,
                              arena_copy(tally->arena, values->start, values->size), counted.rows,
                              counted.bytes, job->total.bytes};
        put_bytes(tally->hot_keys, &key, sizeof key);
    }
    bool has_failed = tally->arena->has_failed || tally->hot_keys->has_failed;
    return has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

int tally_keys(const struct tally *tally)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return error_explain(-ENOMEM, "out of memory");
    job->tally = tally;
    job->step = spreading_step(series_count(tally->reducer));
    pthread_mutex_init(&job->lock, NULL);
    int error = count_until_complete(job);
    if (!error)
        error = list_hot_keys(job);
    for (size_t i = 1; i <= job->suspect_count; i++)
        builder_free(&job->suspects[i].values);
    free(job);
    return error;
}
