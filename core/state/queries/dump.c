/* Threads take an operator's partitions one by one, and write in the order of the partitions. */
#include "base/cores.h"
#include "base/error.h"
#include "base/monotonic.h"
#include "state/interface/engine.h"
#include "state/queries/answers.h"
#include "state/queries/key_search.h"
#include "state/queries/plans.h"
#include "state/queries/turns.h"

#include <errno.h>

enum {
    MAX_THREADS = 2
};

/* What the threads share. */
struct dump {
    const struct query *query;
    const struct key_reading *key; /* NULL for all keys */
    int64_t now;                   /* in milliseconds */
    const struct state_operator *op;
    _Atomic size_t next_partition;
    struct turns turns;
    _Atomic uint64_t rows;
    _Atomic uint64_t undecoded;
    _Atomic bool has_failed; /* one state has; the others are still dumped */
};

/* One thread's part. It counts on its own, so that no two threads write to one cache line. */
struct worker {
    struct dump *dump;
    struct turn turn; /* its number is the index of the partition */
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
    return error_explain(-ENOENT,
                         "--ttl is for Flink's states with a TTL, and none is named '%.*s'",
                         (int)name.size, (const char *)name.start);
}

static void end_worker(struct worker *worker)
{
    worker->dump->rows += worker->rows;
    worker->dump->undecoded += worker->undecoded;
    builder_free(&worker->turn.lines);
}

static void put_row(struct worker *worker, const struct reader *reader, const struct ttl *ttl)
{
    struct builder *lines = &worker->turn.lines;
    put_byte(lines, '{');
    reader_put_fields(reader, lines);
    if (ttl && reader->row.has_timestamp) {
        bool has_expired = reader->row.timestamp <= worker->dump->now - (int64_t)ttl->milliseconds;
        /* The time is that of the row's first element, and any later ones may be newer. */
        const char *if_expired = reader->row.is_rest_of_list ? "null" : "true";
        put_string(lines, ",\"expired\":");
        put_string(lines, has_expired ? if_expired : "false");
    }
    put_string(lines, "}\n");
    worker->rows++;
    worker->undecoded += !reader->row.is_decoded;
    if (lines->size >= FLUSH_SIZE || lines->has_failed)
        turn_pass_lines(&worker->turn);
}

static void dump_rows(struct worker *worker, const struct state *state, struct selection groups)
{
    struct dump *dump = worker->dump;
    const struct ttl *ttl = ttl_of(dump->query, state);
    struct builder key = {.start = NULL};
    struct selection sought = groups;
    int result = dump->key ? key_reading_select(dump->key, state, groups, &key, &sought) : 1;
    struct reader reader = reader_start(state, sought);
    while (result > 0 && !dump->turns.has_failed && (result = reader_next_row(&reader)) > 0)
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
    struct worker worker = {.dump = dump, .turn.turns = &dump->turns};
    while (!dump->turns.has_failed &&
           (worker.turn.number = dump->next_partition++) < op->partition_count) {
        for (const struct state *state = NULL; query_next_state(dump->query, op, &state);)
            dump_rows(&worker, state, groups_of(&op->partitions[worker.turn.number]));
        turn_end(&worker.turn);
    }
    end_worker(&worker);
}

static void dump_operator(struct dump *dump, const struct state_operator *op)
{
    dump->op = op;
    dump->next_partition = 0;
    run_on_cores(op->snapshot->engine->dumps_in_parallel ? MAX_THREADS : 1, dump_partitions, dump);
    struct worker worker = {.dump = dump,
                            .turn = {.turns = &dump->turns, .number = dump->turns.current}};
    for (size_t i = 0; i < op->unkeyed_count; i++)
        if (query_reads_unkeyed(dump->query, &op->unkeyed[i]))
            dump_rows(&worker, &op->unkeyed[i], EVERYTHING);
    turn_end(&worker.turn);
    end_worker(&worker);
    turns_reset(&dump->turns);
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
    struct dump dump = {.query = query, .now = clock_ms(CLOCK_REALTIME), .turns = TURNS_OF(query)};
    bool is_key_refused = query->key && dump_key(&dump);
    if (!query->key)
        dump_operators(&dump);
    *totals =
        (struct dump_totals){dump.rows, dump.undecoded, dump.turns.has_failed, is_key_refused};
    return dump.has_failed || dump.turns.has_failed || is_key_refused ? -EIO : 0;
}
