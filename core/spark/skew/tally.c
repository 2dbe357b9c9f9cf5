/*
 * A pass counts the rows of each suspect, a key that may be hot. Every other row adds its bytes to
 * one of many buckets, by its key. If no bucket reaches 1%, then no key in one does, and the counts
 * are complete. Otherwise each full bucket's majority becomes a suspect, and another pass follows.
 *
 * A short pass over the starts of some segments names the first suspects, so one full pass is
 * usually enough.
 *
 * The buckets are also the registers of a HyperLogLog, which estimates how many other keys there
 * are.
 */
#include "spark/skew/tally.h"

#include "base/cores.h"
#include "base/error.h"

#include <errno.h>
#include <math.h>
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
    FEW_ROWS = 10,
};

struct count {
    uint64_t rows, bytes;
    double squares;
};

/* `leader` is the fingerprint that Boyer and Moore's majority vote gives, by bytes. */
struct bucket {
    uint64_t bytes, leader, lead;
};

/* What one thread has counted, or all of them. Suspects are numbered from 1. */
struct counts {
    uint64_t rows, bytes;
    struct count suspects[1 + MOST_SUSPECTS];
    struct bucket buckets[BUCKETS];
    uint8_t
        ranks[BUCKETS]; /* the highest place of a lowest set bit, among a bucket's fingerprints */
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

struct key_counter {
    struct job *job;
    size_t last; /* the suspect that was added last */
    struct counts counts;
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

static void add_count(struct count *sum, struct count count)
{
    sum->rows += count.rows;
    sum->bytes += count.bytes;
    sum->squares += count.squares;
}

/* A rank must not depend on the bits that choose the bucket, which differ from pass to pass. */
static uint8_t rank_of(uint64_t fingerprint)
{
    return (uint8_t)(1 + __builtin_ctzll((fingerprint ^ fingerprint >> 32) | UINT64_C(1) << 32));
}

enum key_standing key_counter_add(struct key_counter *counter, struct keyed_rows rows)
{
    const struct job *job = counter->job;
    struct counts *counts = &counter->counts;
    counts->rows += rows.rows;
    counts->bytes += rows.bytes;
    counter->last = job->slots[slot_of(job, rows.fingerprint)];
    if (counter->last > 0) {
        struct count *count = &counts->suspects[counter->last];
        bool is_new = count->rows == 0;
        add_count(count, (struct count){rows.rows, rows.bytes, rows.squares});
        return is_new ? KEY_UNSPELLED : KEY_FREQUENT;
    }
    size_t bucket = bucket_of(job, rows.fingerprint);
    counts->buckets[bucket].bytes += rows.bytes;
    vote(&counts->buckets[bucket], rows.fingerprint, rows.bytes);
    counts->ranks[bucket] = MAX(counts->ranks[bucket], rank_of(rows.fingerprint));
    return KEY_RARE;
}

void key_counter_spell(struct key_counter *counter, struct bytes values)
{
    struct job *job = counter->job;
    struct builder *kept = &job->suspects[counter->last].values;
    pthread_mutex_lock(&job->lock);
    if (kept->size == 0)
        put_bytes(kept, values.start, values.size);
    pthread_mutex_unlock(&job->lock);
}

static void fail(struct job *job, int error, const struct block_rows *rows, struct bytes row)
{
    pthread_mutex_lock(&job->lock);
    if (!job->error && error == -EDOM && job->tally->misfits)
        error =
            row_sample_add(job->tally->misfits, row, job->tally->reducer->first) ? -ENOMEM : error;
    if (!job->error)
        job->error = error == -EDOM ? error : block_rows_explain(rows, error);
    pthread_mutex_unlock(&job->lock);
}

static void count_segment(struct job *job, struct key_batch *batch, struct block_rows *rows,
                          struct row_block segment)
{
    uint64_t end = job->pass == 0 ? SHORT_BYTES : UINT64_MAX;
    const struct key_reader *reader = job->tally->reader;
    struct bytes read[ROWS_AT_ONCE];
    int error = block_rows_open(rows, segment, job->pass == 1 ? UINT64_MAX : 0);
    while (!error && rows->reader.offset < end) {
        int count = row_kind_read(&rows->reader, read, ROWS_AT_ONCE);
        error = count < 0 ? count : 0;
        if (count <= 0)
            break;
        *batch = (struct key_batch){rows->reader.kind, read,           (size_t)count,
                                    batch->reducer,    batch->counter, .state = batch->state};
        if ((error = reader->read(reader->context, batch)) < 0) {
            fail(job, error, rows, read[batch->at]);
            return;
        }
    }
    /* A healthy RDD can hold, in any record, what only the user's own classes can read. */
    if (rows->reach != ROWS_OF_SQL_SHUFFLES && (error == -EBADMSG || rows->reader.secret))
        error = -EDOM;
    if (error)
        fail(job, error, rows, (struct bytes){.size = 0});
    job->segments_read += rows->reader.offset > 0;
}

static void add_to_total(struct job *job, const struct counts *counts)
{
    struct counts *total = &job->total;
    pthread_mutex_lock(&job->lock);
    total->rows += counts->rows;
    total->bytes += counts->bytes;
    for (size_t i = 1; i <= job->suspect_count; i++)
        add_count(&total->suspects[i], counts->suspects[i]);
    for (size_t i = 0; i < BUCKETS; i++) {
        total->buckets[i].bytes += counts->buckets[i].bytes;
        vote(&total->buckets[i], counts->buckets[i].leader, counts->buckets[i].lead);
        total->ranks[i] = MAX(total->ranks[i], counts->ranks[i]);
    }
    pthread_mutex_unlock(&job->lock);
}

static void work(void *context, size_t thread)
{
    (void)thread;
    struct job *job = context;
    struct key_counter counter = {.job = job};
    struct key_batch batch = {.reducer = job->tally->reducer->first, .counter = &counter};
    struct block_rows rows = {.reach = job->tally->reducer->reach};
    uint64_t count = series_count(job->tally->reducer);
    for (uint64_t i; !job->error && (job->pass > 0 || job->segments_read < SHORT_SEGMENTS) &&
                     (i = job->next_segment++) < count;)
        count_segment(job, &batch, &rows, series_at(job->tally->reducer, i * job->step % count));
    add_to_total(job, &counter.counts);
    if (batch.state)
        job->tally->reader->free_state(batch.state);
    block_rows_free(&rows);
}

static bool has_share(uint64_t bytes, uint64_t total, unsigned share)
{
    return bytes > 0 && bytes * share >= total;
}

static void add_suspect(struct job *job, uint64_t fingerprint)
{
    size_t slot = slot_of(job, fingerprint);
    if (job->slots[slot] == 0) {
        job->slots[slot] = (uint16_t)++job->suspect_count;
        job->suspects[job->suspect_count].fingerprint = fingerprint;
    }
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
        add_suspect(job, bucket->leader);
    }
    return has_full_bucket;
}

static int run_pass(struct job *job)
{
    size_t cores = usable_cores();
    size_t transfers = series_transfers(job->tally->reducer);
    size_t threads = MIN(MAX(cores, transfers), MOST_THREADS);
    uint64_t segments = series_count(job->tally->reducer);
    memset(&job->total, 0, sizeof job->total);
    job->next_segment = 0;
    run_on_threads(MIN(segments, threads), work, job);
    return job->error;
}

static int count_until_complete(struct job *job)
{
    for (; job->pass <= MOST_PASSES; job->pass++) {
        if (run_pass(job) < 0)
            return job->error;
        if (!add_suspects(job, job->pass == 0 ? SUSPECT_SHARE : HOT_SHARE) && job->pass > 0)
            return 0;
    }
    return error_explain(-ESTALE, "the rows keep changing while they are counted");
}

/* Flajolet and others' estimate, which goes by the empty buckets while there are many. */
static uint64_t count_distinct(const struct job *job)
{
    double empty = 0;
    double sum = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        empty += job->total.ranks[i] == 0;
        sum += 1 / (double)(UINT64_C(1) << job->total.ranks[i]);
    }
    double estimate = 0.7213 * BUCKETS * BUCKETS / sum;
    if (estimate < 3 * BUCKETS && empty > 0)
        estimate = BUCKETS * log(BUCKETS / empty);
    uint64_t distinct = (uint64_t)llround(estimate);
    for (size_t i = 1; i <= job->suspect_count; i++)
        distinct += job->total.suspects[i].rows > 0;
    return MIN(distinct, job->total.rows);
}

const struct hot_key *reducer_keys_find(const struct reducer_keys *reducer, uint64_t fingerprint)
{
    for (size_t i = 0; reducer && i < reducer->count; i++)
        if (reducer->all[i].fingerprint == fingerprint)
            return &reducer->all[i];
    return NULL;
}

bool hot_key_is_few_rows(const struct hot_key *key)
{
    return key->row_bytes * FEW_ROWS >= key->bytes;
}

int hot_key_compare(const void *first, const void *second)
{
    const struct hot_key *a = first;
    const struct hot_key *b = second;
    int order = ORDER(b->bytes, a->bytes);
    order = order ? order : ORDER(a->reducer, b->reducer);
    return order ? order : strcmp(a->values, b->values);
}

static int list_hot_keys(const struct job *job, struct arena *arena, struct reducer_keys *counted)
{
    const struct counts *total = &job->total;
    *counted = (struct reducer_keys){
        job->tally->reducer->first, total->rows, total->bytes, count_distinct(job),
        .all = arena_array(arena, MIN(job->suspect_count, HOT_SHARE), sizeof *counted->all)};
    for (size_t i = 1; !arena->has_failed && i <= job->suspect_count; i++) {
        const struct suspect *suspect = &job->suspects[i];
        struct count count = total->suspects[i];
        if (!has_share(count.bytes, total->bytes, HOT_SHARE))
            continue;
        arena->has_failed |= suspect->values.has_failed;
        counted->all[counted->count++] =
            (struct hot_key){counted->reducer,
                             arena_copy(arena, suspect->values.start, suspect->values.size),
                             count.rows,
                             count.bytes,
                             total->bytes,
                             suspect->fingerprint,
                             .row_bytes = (uint64_t)llround(count.squares / (double)count.bytes)};
    }
    if (arena->has_failed)
        return error_explain(-ENOMEM, "out of memory");
    qsort(counted->all, counted->count, sizeof *counted->all, hot_key_compare);
    return 0;
}

static struct job *job_new(const struct tally *tally)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->tally = tally;
    job->step = spreading_step(series_count(tally->reducer));
    pthread_mutex_init(&job->lock, NULL);
    return job;
}

static void job_free(struct job *job)
{
    for (size_t i = 1; i <= job->suspect_count; i++)
        builder_free(&job->suspects[i].values);
    free(job);
}

int tally_keys(const struct tally *tally, struct arena *arena, struct reducer_keys *counted)
{
    struct job *job = job_new(tally);
    if (!job)
        return error_explain(-ENOMEM, "out of memory");
    int error = count_until_complete(job);
    if (!error)
        error = list_hot_keys(job, arena, counted);
    job_free(job);
    return error;
}

int tally_wanted(const struct tally *tally, const struct reducer_keys *wanted, uint64_t *rows)
{
    struct job *job = job_new(tally);
    if (!job)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t i = 0; i < wanted->count; i++)
        add_suspect(job, wanted->all[i].fingerprint);
    job->pass = 1;
    int error = run_pass(job);
    for (size_t i = 0; i < wanted->count; i++)
        rows[i] = job->total.suspects[job->slots[slot_of(job, wanted->all[i].fingerprint)]].rows;
    job_free(job);
    return error;
}
