/* blockfs state dump: a line of JSON for each entry. */
#include "base/cores.h"
#include "state/interface/engine.h"
#include "state/interface/keys.h"
#include "state/queries/engines.h"
#include "tools/cli/state_lines.h"
#include "tools/cli/state_subcommands.h"
#include "tools/cli/state_turns.h"

#include <inttypes.h>
#include <jansson.h>

enum {
    MAX_THREADS = 2,
    MAX_LINES_AHEAD = 32 << 20 /* in bytes, that a thread gathers before its partition's turn */
};

/* Each thread has a copy. */
struct dump {
    const struct query *query;
    struct bytes key; /* as typed, if the query has one */
    int64_t now;      /* in milliseconds */
    struct builder lines;
    uint64_t rows;
    uint64_t undecoded;
    bool has_failed; /* one state has; the others are still dumped */
    bool must_stop;
    struct turns *turns; /* while partitions are dumped; otherwise NULL */
    size_t partition;
};

struct operator_dump {
    const struct state_operator *op;
    struct turns turns;
    struct dump threads[MAX_THREADS];
};

static const struct ttl *ttl_of(const struct query *query, const struct state *state)
{
    for (size_t i = query->ttl_count; i-- > 0;)
        if (bytes_equal(query->ttls[i].state, state->name.text))
            return &query->ttls[i];
    return NULL;
}

static bool has_ttl_state(const struct query *query, struct snapshot *snapshot, struct bytes name)
{
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        const struct state_operator *op = &snapshot->operators[i];
        const struct state *state = query_has_operator(query, op) ? operator_state(op, name) : NULL;
        if (state && state->has_ttl)
            return true;
    }
    return false;
}

static int check_ttls(const struct query *query, struct snapshot *snapshot)
{
    for (const struct ttl *ttl = query->ttls; ttl < query->ttls + query->ttl_count; ttl++)
        if (!has_ttl_state(query, snapshot, ttl->state))
            return cli_fail("there is no state '%.*s' with a TTL", (int)ttl->state.size,
                            (const char *)ttl->state.start);
    return STATUS_DONE;
}

static void flush_in_turn(struct dump *dump)
{
    if (dump->turns)
        turn_await(dump->turns, dump->partition);
    dump->must_stop = dump->must_stop || !flush_lines(&dump->lines);
}

static bool should_flush(const struct dump *dump)
{
    if (dump->lines.size < FLUSH_SIZE)
        return dump->lines.has_failed;
    return !dump->turns || turn_has_come(dump->turns, dump->partition) ||
           dump->lines.size >= MAX_LINES_AHEAD || dump->lines.has_failed;
}

static void put_row(struct dump *dump, const struct reader *reader, const struct ttl *ttl)
{
    put_byte(&dump->lines, '{');
    reader_put_fields(reader, &dump->lines);
    if (ttl && reader->row.has_timestamp) {
        bool has_expired = reader->row.timestamp <= dump->now - (int64_t)ttl->milliseconds;
        /* The time is that of the row's first element, and any later ones may be newer. */
        const char *if_expired = reader->row.is_rest_of_list ? "null" : "true";
        put_string(&dump->lines, ",\"expired\":");
        put_string(&dump->lines, has_expired ? if_expired : "false");
    }
    put_string(&dump->lines, "}\n");
    dump->rows++;
    dump->undecoded += !reader->row.is_decoded;
    if (should_flush(dump))
        flush_in_turn(dump);
}

static void dump_rows(struct dump *dump, const struct state *state, struct selection selection)
{
    const struct ttl *ttl = ttl_of(dump->query, state);
    struct reader reader = reader_start(state, selection);
    int result = 0;
    while (!dump->must_stop && (result = reader_next_row(&reader)) > 0)
        put_row(dump, &reader, ttl);
    reader_end(&reader);
    dump->has_failed |= result < 0;
}

/* A key whose group is not certain is sought in all of `groups`. */
static void dump_key(struct dump *dump, const struct state *state, struct selection groups)
{
    struct builder key = {.start = NULL};
    struct selection expected;
    if (state_select_key(state, dump->key, &key, &expected)) {
        struct selection sought = expected;
        sought.first_group = groups.first_group;
        sought.end_group = groups.end_group;
        dump_rows(dump, state, state->has_exact_key ? selection_within(sought, expected) : sought);
    } else if (key.has_failed) {
        dump->has_failed = true;
        cli_note("out of memory");
    }
    builder_free(&key);
}

/* All states of one partition after another, so that each database is opened once. */
static void dump_partitions(void *context, size_t thread)
{
    struct operator_dump *shared = context;
    const struct state_operator *op = shared->op;
    struct dump own = shared->threads[thread]; /* so that no two threads share a cache line */
    while (!own.must_stop && (own.partition = turns_take(own.turns)) < op->partition_count) {
        for (size_t i = 0; i < op->state_count && !own.must_stop; i++)
            if (query_has_state(own.query, op->states[i].name.text))
                (own.query->key ? dump_key : dump_rows)(&own, &op->states[i],
                                                        groups_of(&op->partitions[own.partition]));
        flush_in_turn(&own);
        turn_end(own.turns);
    }
    builder_free(&own.lines);
    shared->threads[thread] = own;
}

static void dump_keyed(struct dump *dump, const struct state_operator *op)
{
    struct operator_dump shared = {.op = op, .turns = TURNS_INITIALIZER};
    flush_in_turn(dump);
    for (struct dump *own = shared.threads; own < shared.threads + MAX_THREADS; own++)
        *own = (struct dump){dump->query, dump->key, dump->now, .must_stop = dump->must_stop,
                             .turns = &shared.turns};
    run_on_cores(op->snapshot->engine->dumps_in_parallel ? MAX_THREADS : 1, dump_partitions,
                 &shared);
    for (const struct dump *own = shared.threads; own < shared.threads + MAX_THREADS; own++) {
        dump->rows += own->rows;
        dump->undecoded += own->undecoded;
        dump->has_failed |= own->has_failed;
        dump->must_stop |= own->must_stop;
    }
}

static void dump_operator(struct dump *dump, const struct state_operator *op)
{
    dump_keyed(dump, op);
    for (size_t i = 0; i < op->unkeyed_count && !dump->must_stop; i++)
        if (query_reads_unkeyed(dump->query, &op->unkeyed[i]))
            dump_rows(dump, &op->unkeyed[i], EVERYTHING);
}

static void dump_operators(struct dump *dump, struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->operator_count; i++)
        if (query_has_operator(dump->query, &snapshot->operators[i]))
            dump_operator(dump, &snapshot->operators[i]);
}

/* False if no selected state could have the key. Then `why` has the reason of the first. */
static bool is_key_understood(const struct query *query, struct snapshot *snapshot,
                              struct bytes key, struct builder *why)
{
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        const struct state_operator *op = &snapshot->operators[i];
        size_t count = query_has_operator(query, op) ? op->state_count : 0;
        for (size_t j = 0; j < count; j++) {
            size_t first_size = why->size;
            if (!query_has_state(query, op->states[j].name.text))
                continue;
            put_string(why, "in state ");
            put_string(why, op->states[j].name.json);
            put_string(why, " of ");
            put_string(why, op->label);
            put_string(why, ", ");
            if (!state_refuses_key(&op->states[j], key, why))
                return true;
            if (first_size > 0)
                why->size = first_size;
        }
    }
    return false;
}

/* `unquoted` is the key as a JSON string reads, and starts at NULL if it is not one. */
static int report_no_entry(const struct query *query, struct snapshot *snapshot,
                           struct bytes unquoted)
{
    struct builder why = {.start = NULL};
    int status = STATUS_DONE;
    if (is_key_understood(query, snapshot, bytes_of(query->key), &why) ||
        (unquoted.start && is_key_understood(query, snapshot, unquoted, &why))) {
        cli_note("no entry has the key '%s'", query->key);
    } else {
        struct bytes reason = why.size > 0 ? built(&why) : bytes_of("none of them has keys");
        cli_note("'%s' is not understood as a key of any selected state: %.*s", query->key,
                 (int)reason.size, (const char *)reason.start);
        status = STATUS_USAGE;
    }
    builder_free(&why);
    return status;
}

/*
 * If no key matched, tries it as a JSON string. People copy keys from a dump with their quotes, and
 * it is also the only way to type a NUL.
 */
static int retry_without_quotes(struct dump *dump, struct snapshot *snapshot)
{
    json_auto_t *quoted = json_loads(dump->query->key, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    dump->key =
        (struct bytes){(const uint8_t *)json_string_value(quoted), json_string_length(quoted)};
    if (json_is_string(quoted))
        dump_operators(dump, snapshot);
    if (dump->rows > 0 || dump->has_failed)
        return STATUS_DONE;
    return report_no_entry(dump->query, snapshot, dump->key);
}

static int dump_snapshot(const struct query *query, struct snapshot *snapshot)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct dump dump = {
        .query = query,
        .key = bytes_of(query->key ? query->key : ""),
        .now = now.tv_sec * 1000 + now.tv_nsec / 1000000,
    };
    dump_operators(&dump, snapshot);
    int status = STATUS_DONE;
    if (query->key && dump.rows == 0 && !dump.has_failed)
        status = retry_without_quotes(&dump, snapshot);
    dump.must_stop = dump.must_stop || !flush_lines(&dump.lines) || fflush(stdout) != 0;
    builder_free(&dump.lines);
    if (dump.undecoded > 0 && !dump.must_stop)
        cli_note("%" PRIu64 " of %" PRIu64 " entries could not be decoded, and are given as bytes",
                 dump.undecoded, dump.rows);
    return dump.has_failed || dump.must_stop ? STATUS_FAILED : status;
}

int state_dump(const struct query *query)
{
    struct state_place place;
    struct snapshot *snapshot;
    if (query->operand_count != 1)
        return cli_usage(query->command, "state dump needs one snapshot");
    if (place_find(query->operands[0], &place) < 0)
        return STATUS_FAILED;
    if (place.kind == PLACE_DATABASES)
        return databases_dump(query, &place);
    if (query_open(query, 0, &place, &snapshot) < 0)
        return STATUS_FAILED;
    int status = query_check_readable(query, snapshot);
    if (status == STATUS_DONE)
        status = query_check_names(query, snapshot, NULL);
    if (status == STATUS_DONE)
        status = check_ttls(query, snapshot);
    if (status == STATUS_DONE)
        status = dump_snapshot(query, snapshot);
    snapshot_release(snapshot);
    return status;
}
