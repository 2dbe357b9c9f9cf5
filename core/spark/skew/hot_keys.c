#include "spark/skew/hot_keys.h"

#include "base/error.h"
#include "base/progress.h"
#include "spark/skew/census.h"
#include "spark/skew/column_shares.h"
#include "spark/skew/record_keys.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BLOCKS_SAMPLED = 192,
    HOT_BLOCKS_SAMPLED = 64,
    MOST_ROUNDS = 8,
};

struct hunt {
    const struct shuffle_stats *stats;
    const struct exchange *exchange; /* all zeros if there is none */
    const struct sql_type *schema;   /* or NULL */
    struct hot_keys *keys;
    struct row_sample sample;
    struct row_format format;
};

static int give_up(struct hunt *hunt, const char *reason)
{
    census_forget(hunt->keys);
    hunt->keys->basis = KEY_UNKNOWN;
    hunt->keys->key.count = 0;
    hunt->keys->why_none = reason;
    return 0;
}

/*
 * The other reducers' many keys give the hash most to check. But another column may equal the key
 * everywhere but in the hot reducers, so sample those too.
 */
static int take_sample(struct hunt *hunt)
{
    const struct key_census *census = hunt->keys->census;
    int error = sample_series(&hunt->sample, &census->shuffle, BLOCKS_SAMPLED);
    size_t count = MIN(hunt->stats->hot_count, HOT_BLOCKS_SAMPLED);
    for (size_t i = 0; !error && i < count; i++) {
        struct series reducer = census_reducer(census, (uint32_t)hunt->stats->hot[i].reducer);
        error = sample_series(&hunt->sample, &reducer, HOT_BLOCKS_SAMPLED / count);
    }
    return error;
}

/* A key borrows its types from the format, so they go to the arena of the keys. */
static int fit_format(struct hunt *hunt)
{
    struct hot_keys *keys = hunt->keys;
    struct known_columns known = hunt->format.known;
    hunt->format = (struct row_format){keys->arena, hunt->schema, .known = known};
    int error = hunt->sample.kind->fit(&hunt->format, &hunt->sample, NULL);
    keys->arena = hunt->format.arena;
    if (error)
        return error;
    keys->column_shares = column_shares_of(&hunt->sample, hunt->format.schema, &keys->arena);
    keys->column_count = keys->column_shares ? hunt->format.schema->field_count : 0;
    return 0;
}

static int ask(const struct key_question *question, struct key_answer *answer)
{
    if (question->plan && question->plan->method == EXCHANGE_RANGE)
        return key_take_unhashed(question, false, answer);
    int error = key_search(question, answer);
    if (error || !question->plan || answer->verdict == KEY_FOUND)
        return error;
    return key_take_unhashed(question, answer->verdict == KEY_UNEXPLAINED, answer);
}

static int search(struct hunt *hunt)
{
    static const char *const reasons[] = {
        [KEY_UNEXPLAINED] = "no choice of columns explains the reducers, as with range or "
                            "round-robin partitioning, an expression, or a deeply nested key; "
                            "--events would name the key",
        [KEY_UNCERTAIN] = "there are too few keys and reducers to tell the key's columns from "
                          "chance; --events would name them",
    };
    struct hot_keys *keys = hunt->keys;
    bool is_planned = hunt->exchange->method != EXCHANGE_OTHER && hunt->exchange->key_count > 0;
    const struct exchange *plan = is_planned ? hunt->exchange : NULL;
    size_t columns = hunt->format.schema->field_count;
    if (plan && plan->column_count != columns)
        return error_explain(-EBADMSG,
                             "the rows have %zu columns, but the event log's plan has %zu", columns,
                             plan->column_count);
    struct key_question question = {&hunt->sample, &hunt->format, keys->census->shuffle.reducers,
                                    plan, &keys->arena};
    struct key_answer answer;
    if (ask(&question, &answer) < 0)
        return error_explain(-ENOMEM, "out of memory");
    if (answer.verdict != KEY_FOUND)
        return give_up(hunt,
                       plan ? "the columns that the plan's key reads do not explain the reducers"
                            : reasons[answer.verdict]);
    keys->basis = answer.has_inputs ? KEY_BY_INPUTS : KEY_BY_VALUE;
    keys->key = answer.key;
    keys->twin = answer.twin;
    return 0;
}

static int count_hot_reducers(struct hunt *hunt)
{
    const struct shuffle_stats *stats = hunt->stats;
    int error = 0;
    census_forget(hunt->keys);
    for (size_t i = 0; !error && i < stats->hot_count; i++) {
        progress_show("Counting keys: %zu of %zu reducers", i, stats->hot_count);
        error = hot_keys_list_reducer(hunt->keys, (uint32_t)stats->hot[i].reducer);
    }
    progress_clear();
    return error;
}

/* A row of a hot reducer that refutes the key joins the sample, and the search starts again. */
static int find_and_confirm(struct hunt *hunt)
{
    struct key_census *census = hunt->keys->census;
    int error = -ENODATA;
    census->misfits = &hunt->sample;
    for (int round = 0; error == -ENODATA && round < MOST_ROUNDS; round++) {
        error = fit_format(hunt);
        if (!error)
            error = search(hunt);
        if (!error && hunt->keys->key.count > 0)
            error = count_hot_reducers(hunt);
    }
    census->misfits = NULL;
    return error == -ENODATA ? give_up(hunt, "no choice of columns explains the hot reducers")
                             : error;
}

/* Returns NULL if there may be a key to find. */
static const char *why_keyless(const struct exchange *exchange)
{
    if (exchange->method == EXCHANGE_SINGLE)
        return "all rows go to a single partition";
    if (exchange->method == EXCHANGE_ROUND_ROBIN)
        return "the rows are dealt out in turn, not by a key";
    if (exchange->method == EXCHANGE_RANGE && exchange->key_count == 0)
        return "the rows are sorted, but the plan's text does not say by which columns";
    return exchange->key_count > KEY_MAX_PARTS ? "the key has more than the limit of 64 columns"
                                               : NULL;
}

static int read_sql_rows(struct hunt *hunt)
{
    struct hot_keys *keys = hunt->keys;
    keys->census->reader = sql_key_reader(keys);
    static const struct exchange single = {.method = EXCHANGE_SINGLE};
    bool is_single = hunt->stats->reducers == 1 && hunt->exchange->method == EXCHANGE_OTHER;
    const struct exchange *exchange = is_single ? &single : hunt->exchange;
    const char *reason = why_keyless(exchange);
    if (!reason)
        return find_and_confirm(hunt);
    keys->why_none = reason;
    if (exchange->method == EXCHANGE_SINGLE || exchange->method == EXCHANGE_ROUND_ROBIN)
        keys->basis = KEY_NEEDLESS;
    /* A bare count shuffles rows without columns. */
    return row_sample_at(&hunt->sample, 0).bytes.size > 0 ? fit_format(hunt) : 0;
}

static int read_records(struct hunt *hunt)
{
    struct hot_keys *keys = hunt->keys;
    struct key_census *census = keys->census;
    census->shuffle.reach = ROWS_BUT_NO_SECRETS;
    int error = record_keys_open(&census->shuffle, &keys->arena, &census->reader, &keys->why_none);
    if (error || !census->reader.read)
        return error;
    keys->basis = KEY_OF_RECORD;
    keys->key = (struct key){.count = 1, .parts = {{KEY_NO_COLUMN, .type = &sql_unknown_type}}};
    error = count_hot_reducers(hunt);
    return error == -ENODATA ? give_up(hunt, "some of the RDD's records cannot be read") : error;
}

static int read_rows(struct hunt *hunt)
{
    const struct series *shuffle = &hunt->keys->census->shuffle;
    int error = take_sample(hunt);
    bool expects_rows = hunt->sample.count > 0 || hunt->schema || hunt->exchange->key_count > 0;
    if (error == -EMEDIUMTYPE && !expects_rows)
        return read_records(hunt);
    if (error || hunt->sample.count > 0)
        return error ? error : read_sql_rows(hunt);
    if (shuffle->has_kept_indexes)
        return give_up(
            hunt, "the mount has kept only the indexes; a larger keep_max= keeps more data files");
    return give_up(hunt,
                   shuffle->without_data > 0 ? "the data files are missing" : "there are no rows");
}

int hot_keys_find(const struct shuffle_stats *stats, const struct logged_shuffle *logged,
                  const struct sql_type *schema, struct hot_keys *keys)
{
    static const struct logged_shuffle unlogged = {.maps = NULL};
    logged = logged ? logged : &unlogged;
    struct hunt hunt = {stats, &logged->exchange, schema, keys, .format.known = logged->columns};
    struct error_catch failure = {.visit = NULL};
    error_catch(&failure);
    int error = census_start(keys, stats);
    if (!error)
        error = read_rows(&hunt);
    error_release(&failure);
    row_sample_free(&hunt.sample);
    if (!error)
        return 0;
    const char *cause = arena_copy(&keys->arena, failure.first.cause, strlen(failure.first.cause));
    give_up(&hunt, cause ? cause : "out of memory");
    return error_explain(error, "shuffle %d: %s", stats->indexes->shuffle, failure.first.cause);
}

void hot_keys_free(struct hot_keys *keys)
{
    free(keys->all);
    if (keys->census)
        arena_free(&keys->census->arena);
    arena_free(&keys->arena);
}
