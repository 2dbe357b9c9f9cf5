/*
 * Threads take an operator's partitions one by one, and write in the order of the partitions. A
 * partition's turn to write comes when the one before it is done. Until then its lines are
 * gathered.
 */
#include "base/cores.h"
#include "base/error.h"
#include "base/monotonic.h"
#include "state/interface/engine.h"
#include "state/queries/answers.h"
#include "state/queries/key_search.h"
#include "state/queries/plans.h"

#include <errno.h>

enum {
    MAX_THREADS = 2,
    MAX_LINES_AHEAD = 32 << 20 /* in bytes, that a thread gathers before its partition's turn */
};

/* What the threads share. */
struct dump {
    const struct query *query;
    const struct key_reading *key; /* NULL for all keys */
    int64_t now;                   /* in milliseconds */
    const struct state_operator *op;
    _Atomic size_t next_partition;
    _Atomic size_t turn; /* the partition that may write; changed with `lock` held */
    pthread_mutex_t lock;
    pthread_cond_t turn_has_moved;
    _Atomic uint64_t rows;
    _Atomic uint64_t undecoded;
    _Atomic bool has_failed; /* one state has; the others are still dumped */
    _Atomic bool must_stop;
};

/* One thread's part. It counts on its own, so that no two threads write to one cache line. */
struct worker {
    struct dump *dump;
    size_t partition;
    struct builder lines;
    uint64_t rows;
    uint64_t undecoded;
};

static const struct ttl *ttl_of(const struct query *query, const struct state *state)
{
    for (size_t i = query->ttl_count; i-- > 0;)
        if (bytes_equal(query->ttls[i].state, state->name.text))
            return &query->ttls[i];
    return NULL;
}

static int check_ttl(const struct query *query, struct bytes name)
{
    for (struct state_operator *op = NULL;
         query_next_operator(query, query->sides[0].snapshot, &op);) {
        const struct state *state = operator_state(op, name);
        if (state && state->has_ttl)
            return 0;
    }
    return error_explain(-ENOENT, "there is no state '%.*s' with a TTL", (int)name.size,
                         (const char *)name.start);
}

static void flush_in_turn(struct worker *worker)
{
    struct dump *dump = worker->dump;
    pthread_mutex_lock(&dump->lock);
    while (dump->turn != worker->partition)
        pthread_cond_wait(&dump->turn_has_moved, &dump->lock);
    pthread_mutex_unlock(&dump->lock);
    if (!dump->must_stop && query_flush(dump->query, &worker->lines) < 0)
        dump->must_stop = true;
}

static void end_turn(struct worker *worker)
{
    flush_in_turn(worker);
    pthread_mutex_lock(&worker->dump->lock);
    worker->dump->turn++;
    pthread_cond_broadcast(&worker->dump->turn_has_moved);
    pthread_mutex_unlock(&worker->dump->lock);
}

static void end_worker(struct worker *worker)
{
    worker->dump->rows += worker->rows;
    worker->dump->undecoded += worker->undecoded;
    builder_free(&worker->lines);
}

static bool should_flush(const struct worker *worker)
{
    size_t size = worker->lines.size;
    return worker->lines.has_failed || size >= MAX_LINES_AHEAD ||
           (size >= FLUSH_SIZE && worker->dump->turn == worker->partition);
}

static void put_row(struct worker *worker, const struct reader *reader, const struct ttl *ttl)
{
    put_byte(&worker->lines, '{');
    reader_put_fields(reader, &worker->lines);
    if (ttl && reader->row.has_timestamp) {
        bool has_expired = reader->row.timestamp <= worker->dump->now - (int64_t)ttl->milliseconds;
        /* The time is that of the row's first element, and any later ones may be newer. */
        const char *if_expired = reader->row.is_rest_of_list ? "null" : "true";
        put_string(&worker->lines, ",\"expired\":");
        put_string(&worker->lines, has_expired ? if_expired : "false");
    }
    put_string(&worker->lines, "}\n");
    worker->rows++;
    worker->undecoded += !reader->row.is_decoded;
    if (should_flush(worker))
        flush_in_turn(worker);
}

static void dump_rows(struct worker *worker, const struct state *state, struct selection groups)
{
    struct dump *dump = worker->dump;
    const struct ttl *ttl = ttl_of(dump->query, state);
    struct builder key = {.start = NULL};
    struct selection sought = groups;
    int result = dump->key ? key_reading_select(dump->key, state, groups, &key, &sought) : 1;
    struct reader reader = reader_start(state, sought);
    while (result > 0 && !dump->must_stop && (result = reader_next_row(&reader)) > 0)
        put_row(worker, &reader, ttl);
    reader_end(&reader);
    builder_free(&key);
    if (result < 0)
        dump->has_failed = true;
}

/* All states of one partition after another, so that each database is opened once. */
static void dump_partitions(void *context, size_t thread)
{
    (void)thread;
    struct dump *dump = context;
    const struct state_operator *op = dump->op;
    struct worker worker = {.dump = dump};
    while (!dump->must_stop && (worker.partition = dump->next_partition++) < op->partition_count) {
        for (const struct state *state = NULL; query_next_state(dump->query, op, &state);)
            dump_rows(&worker, state, groups_of(&op->partitions[worker.partition]));
        end_turn(&worker);
    }
    end_worker(&worker);
}

static void dump_operator(struct dump *dump, const struct state_operator *op)
{
    dump->op = op;
    dump->turn = dump->next_partition = 0;
    run_on_cores(op->snapshot->engine->dumps_in_parallel ? MAX_THREADS : 1, dump_partitions, dump);
    struct worker worker = {.dump = dump, .partition = dump->turn};
    for (size_t i = 0; i < op->unkeyed_count; i++)
        if (query_reads_unkeyed(dump->query, &op->unkeyed[i]))
            dump_rows(&worker, &op->unkeyed[i], EVERYTHING);
    end_turn(&worker);
    end_worker(&worker);
}

static void dump_operators(struct dump *dump)
{
    for (struct state_operator *op = NULL;
         query_next_operator(dump->query, dump->query->sides[0].snapshot, &op);)
        dump_operator(dump, op);
}

/* Tries each reading of the key until one finds an entry. Returns whether the key is refused. */
static bool dump_key(struct dump *dump)
{
    struct key_readings readings;
    dump->has_failed = key_readings_make(&readings, dump->query->key) < 0;
    for (size_t i = 0; i < readings.count && dump->rows == 0 && !dump->has_failed; i++) {
        dump->key = &readings.all[i];
        if (query_fetch_entries(dump->query, dump->query->sides[0].snapshot, dump->key, false) < 0)
            dump->has_failed = true;
        else
            dump_operators(dump);
    }
    dump->key = NULL;
    bool is_refused =
        dump->rows == 0 && !dump->has_failed && key_explain_absence(dump->query, &readings) < 0;
    key_readings_free(&readings);
    return is_refused;
}

int state_dump(const struct query *query, struct dump_totals *totals)
{
    for (size_t i = 0; i < query->ttl_count; i++)
        if (check_ttl(query, query->ttls[i].state) < 0)
            return -ENOENT;
    struct dump dump = {.query = query,
                        .now = clock_ms(CLOCK_REALTIME),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .turn_has_moved = PTHREAD_COND_INITIALIZER};
    bool is_key_refused = query->key && dump_key(&dump);
    if (!query->key)
        dump_operators(&dump);
    *totals = (struct dump_totals){dump.rows, dump.undecoded, dump.must_stop, is_key_refused};
    return dump.has_failed || dump.must_stop || is_key_refused ? -EIO : 0;
}
