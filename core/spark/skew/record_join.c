/*
 * A thread takes a reducer, and counts both sides of each key in a table. A full table takes no
 * more keys, but those with many rows tend to come early. So the output is never overstated.
 */
#include "spark/skew/record_join.h"

#include "base/cores.h"
#include "base/error.h"
#include "spark/skew/record_keys.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_KEYS = 250 * 1000,
    SLOTS = 1 << 19,
    MOST_THREADS = 16,
    LEFT_TAG = 1,
    RIGHT_TAG = 2,
};

struct sides {
    uint64_t fingerprint;
    uint64_t left, right;
};

struct job {
    const struct series *shuffle;
    struct arena *arena;
    _Atomic uint32_t next_reducer;
    _Atomic bool is_no_join;
    _Atomic int error;

    pthread_mutex_t lock; /* for the arena, and for this: */
    struct record_join join;
};

/* One thread's. */
struct counting {
    struct job *job;
    uint32_t *slots; /* each the number of a key, from 1; or zero */
    struct sides *keys;
    uint32_t key_count;
    uint32_t reducer;
    int tag; /* of the present segment */
    struct record_join join;
    struct builder leader; /* the JSON of the join's key */
};

static uint64_t sum(uint64_t a, uint64_t b)
{
    return __builtin_add_overflow(a, b, &a) ? UINT64_MAX : a;
}

static uint64_t product(uint64_t a, uint64_t b)
{
    return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

static uint64_t key_output(const struct record_join *join)
{
    return product(join->left_rows, join->right_rows);
}

/* NULL for a new key, if the table is full. */
static struct sides *sides_of(struct counting *counting, uint64_t fingerprint)
{
    size_t slot = fingerprint % SLOTS;
    for (; counting->slots[slot]; slot = (slot + 1) % SLOTS)
        if (counting->keys[counting->slots[slot] - 1].fingerprint == fingerprint)
            return &counting->keys[counting->slots[slot] - 1];
    if (counting->key_count == MOST_KEYS)
        return NULL;
    counting->keys[counting->key_count] = (struct sides){.fingerprint = fingerprint};
    counting->slots[slot] = ++counting->key_count;
    return &counting->keys[counting->key_count - 1];
}

static void count_pair(void *context, const struct pair *pair)
{
    struct counting *counting = context;
    struct record_join *join = &counting->join;
    bool is_left = pair->tag == LEFT_TAG;
    if ((!is_left && pair->tag != RIGHT_TAG) ||
        (counting->tag != PAIR_NO_TAG && counting->tag != pair->tag)) {
        counting->job->is_no_join = true;
        return;
    }
    counting->tag = pair->tag;
    join->input_rows += pair->listed;
    struct sides *sides = sides_of(counting, record_key_fingerprint(pair));
    if (!sides)
        return;
    uint64_t *own = is_left ? &sides->left : &sides->right;
    uint64_t other = is_left ? sides->right : sides->left;
    *own += pair->listed;
    if (product(*own, other) <= key_output(join))
        return;
    join->fingerprint = sides->fingerprint;
    join->reducer = counting->reducer;
    join->left_rows = sides->left;
    join->right_rows = sides->right;
    counting->leader.size = 0;
    put_bytes(&counting->leader, pair->key.start, pair->key.size);
}

static bool goes_on(const struct job *job)
{
    return !job->is_no_join && !job->error;
}

static int count_segment(struct counting *counting, struct block_rows *rows,
                         struct pair_visitor *visitor, struct row_block segment)
{
    counting->tag = PAIR_NO_TAG;
    int error = block_rows_open(rows, segment, 0);
    int result = error ? error : 1;
    while (result > 0 && goes_on(counting->job) && !rows->reader.lacks_keys)
        result = record_keys_visit_next(&rows->reader, visitor);
    if (rows->reader.lacks_keys || result == -EBADMSG)
        counting->job->is_no_join = true;
    return result < 0 && result != -EBADMSG ? block_rows_explain(rows, result) : 0;
}

/* A reducer often has few keys, so this empties only the run of slots in which one lies. */
static void clear_run(uint32_t *slots, uint64_t fingerprint)
{
    for (size_t slot = fingerprint % SLOTS; slots[slot]; slot = (slot + 1) % SLOTS)
        slots[slot] = 0;
}

/* Adds up the reducer's keys, and empties the table. */
static void close_reducer(struct counting *counting)
{
    struct record_join *join = &counting->join;
    for (const struct sides *key = counting->keys; key < counting->keys + counting->key_count;
         key++) {
        clear_run(counting->slots, key->fingerprint);
        if (key->left == 0 || key->right == 0)
            continue;
        join->matched_keys++;
        join->matched_left_rows += key->left;
        join->matched_right_rows += key->right;
        join->output_rows = sum(join->output_rows, product(key->left, key->right));
    }
    counting->key_count = 0;
}

static int count_reducers(struct counting *counting)
{
    struct job *job = counting->job;
    struct series reducer = *job->shuffle;
    struct block_rows rows = {.reach = reducer.reach};
    struct pair_visitor visitor = {count_pair, counting, .keys.start = NULL};
    int error = 0;
    while (!error && goes_on(job) && (reducer.first = job->next_reducer++) < job->shuffle->end) {
        reducer.end = reducer.first + 1;
        counting->reducer = reducer.first;
        for (uint64_t i = 0; !error && goes_on(job) && i < series_count(&reducer); i++)
            error = count_segment(counting, &rows, &visitor, series_at(&reducer, i));
        close_reducer(counting);
    }
    builder_free(&visitor.keys);
    block_rows_free(&rows);
    return error;
}

/* Between keys with the same output, the lower reducer wins, whichever thread had it. */
static void add_to_total(struct job *job, const struct counting *counting)
{
    const struct record_join *part = &counting->join;
    struct record_join *total = &job->join;
    pthread_mutex_lock(&job->lock);
    total->input_rows += part->input_rows;
    total->matched_keys += part->matched_keys;
    total->matched_left_rows += part->matched_left_rows;
    total->matched_right_rows += part->matched_right_rows;
    total->output_rows = sum(total->output_rows, part->output_rows);
    int order = ORDER(key_output(part), key_output(total));
    if (order > 0 || (order == 0 && part->output_rows > 0 && part->reducer < total->reducer)) {
        total->values = arena_copy(job->arena, counting->leader.start, counting->leader.size);
        total->fingerprint = part->fingerprint;
        total->reducer = part->reducer;
        total->left_rows = part->left_rows;
        total->right_rows = part->right_rows;
    }
    pthread_mutex_unlock(&job->lock);
}

static void work(void *context, size_t thread)
{
    (void)thread;
    struct job *job = context;
    struct counting counting = {job, calloc(SLOTS, sizeof *counting.slots),
                                .keys = calloc(MOST_KEYS, sizeof *counting.keys)};
    bool has_memory = counting.slots && counting.keys;
    int error = has_memory ? count_reducers(&counting) : 0;
    if (!error && (!has_memory || counting.leader.has_failed))
        error = error_explain(-ENOMEM, "out of memory");
    if (error)
        job->error = error;
    else
        add_to_total(job, &counting);
    builder_free(&counting.leader);
    free(counting.slots);
    free(counting.keys);
}

int record_join_measure(const struct series *shuffle, struct arena *arena, struct record_join *join)
{
    struct job job = {shuffle, arena, shuffle->first, .lock = PTHREAD_MUTEX_INITIALIZER};
    run_on_cores(MIN(shuffle->end - shuffle->first, MOST_THREADS), work, &job);
    if (!job.error && arena->has_failed)
        job.error = error_explain(-ENOMEM, "out of memory");
    bool is_join = goes_on(&job) && job.join.output_rows > 0;
    *join = is_join ? job.join : (struct record_join){.input_rows = 0};
    return job.error;
}
