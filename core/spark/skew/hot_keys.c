#include "spark/skew/hot_keys.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/progress.h"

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
    const struct sql_type *schema; /* or NULL */
    struct hot_keys *keys;
    struct series shuffle; /* the maps, for all of their reducers */
    struct key planned;    /* of no parts unless the event log names them */
    size_t planned_columns;
    struct row_sample sample;
};

static int give_up(struct hunt *hunt, const char *reason)
{
    hunt->keys->key.count = 0;
    hunt->keys->why_none = reason;
    return 0;
}

static struct series reducer_of(const struct hunt *hunt, size_t hot)
{
    struct series reducer = hunt->shuffle;
    reducer.first = (uint32_t)hunt->stats->hot[hot].reducer;
    reducer.end = reducer.first + 1;
    return reducer;
}

/* Another column may equal the key everywhere but in the hot reducers, so sample those too. */
static int take_sample(struct hunt *hunt)
{
    int error = sample_series(&hunt->sample, &hunt->shuffle, BLOCKS_SAMPLED);
    size_t count = MIN(hunt->stats->hot_count, HOT_BLOCKS_SAMPLED);
    for (size_t i = 0; !error && i < count; i++) {
        struct series reducer = reducer_of(hunt, i);
        error = sample_series(&hunt->sample, &reducer, HOT_BLOCKS_SAMPLED / count);
    }
    return error;
}

static int search(struct hunt *hunt)
{
    static const char *const reasons[] = {
        [KEY_UNEXPLAINED] =
            "no choice of columns explains the reducers, as with range or "
            "round-robin partitioning, an expression, or a deeply nested key without --schema",
        [KEY_UNCERTAIN] = "there are too few keys and reducers to tell the key's columns from "
                          "chance; --events would name them",
    };
    struct row_format format = {.schema = hunt->schema};
    struct key_question question = {&hunt->sample, &format, hunt->shuffle.reducers,
                                    hunt->planned.count > 0 ? &hunt->planned : NULL,
                                    &hunt->keys->arena};
    struct key_answer answer;
    int error = hunt->sample.kind->fit(&format, &hunt->sample, NULL);
    if (!error && question.planned && hunt->planned_columns != format.schema->field_count)
        error =
            error_explain(-EBADMSG, "the rows have %zu columns, but the event log's plan has %zu",
                          format.schema->field_count, hunt->planned_columns);
    if (!error && key_search(&question, &answer) < 0)
        error = error_explain(-ENOMEM, "out of memory");
    arena_free(&format.arena);
    if (error)
        return error;
    hunt->keys->key = answer.key;
    hunt->keys->twin = answer.twin;
    return answer.verdict == KEY_FOUND ? 0 : give_up(hunt, reasons[answer.verdict]);
}

static int compare_keys(const void *first, const void *second)
{
    const struct hot_key *a = first;
    const struct hot_key *b = second;
    int order = ORDER(b->bytes, a->bytes);
    order = order ? order : ORDER(a->reducer, b->reducer);
    return order ? order : strcmp(a->values, b->values);
}

static int count_keys(struct hunt *hunt)
{
    struct hot_keys *keys = hunt->keys;
    struct builder found = {.start = NULL};
    int error = 0;
    for (size_t i = 0; !error && i < hunt->stats->hot_count; i++) {
        progress_show("Counting keys: %zu of %zu reducers", i, hunt->stats->hot_count);
        struct series reducer = reducer_of(hunt, i);
        error = tally_keys(&(struct tally){&keys->key, &reducer, &keys->arena, &found,
                                           &hunt->sample, !hunt->schema});
    }
    progress_clear();
    if (error || found.size == 0) {
        builder_free(&found);
        return error;
    }
    keys->all = (struct hot_key *)found.start;
    keys->count = found.size / sizeof *keys->all;
    qsort(keys->all, keys->count, sizeof *keys->all, compare_keys);
    return 0;
}

/* A row of a hot reducer that refutes the key joins the sample, and the search starts again. */
static int find_and_confirm(struct hunt *hunt)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int error = search(hunt);
        if (!error && hunt->keys->key.count > 0)
            error = count_keys(hunt);
        if (error != -EDOM)
            return error;
    }
    return give_up(hunt, "no choice of columns explains the hot reducers");
}

static int read_rows(struct hunt *hunt)
{
    int error = take_sample(hunt);
    bool expects_rows = hunt->sample.count > 0 || hunt->schema || hunt->planned.count > 0;
    if (error == -EMEDIUMTYPE && !expects_rows)
        return give_up(hunt, "this is an RDD's shuffle, not Spark SQL's");
    if (error || hunt->sample.count > 0)
        return error ? error : find_and_confirm(hunt);
    if (hunt->shuffle.has_kept_indexes)
        return give_up(
            hunt, "the mount has kept only the indexes; a larger keep_max= keeps more data files");
    return give_up(hunt, hunt->shuffle.without_data > 0 ? "the data files are missing"
                                                        : "there are no rows");
}

/* The query's plan may name the key's columns, or show that there are none. */
static int follow_plan(struct hunt *hunt, const struct exchange *exchange)
{
    if (exchange->kind == EXCHANGE_NOT_BY_HASH)
        return give_up(hunt, "the rows are not placed by the hash of a key");
    if (exchange->kind == EXCHANGE_BY_EXPRESSION)
        return give_up(hunt, "the key is an expression, which no column holds");
    if (exchange->key_count > KEY_MAX_PARTS)
        return give_up(hunt, "the key has more than the limit of 64 columns");
    hunt->planned_columns = exchange->column_count;
    hunt->planned.count = exchange->kind == EXCHANGE_BY_COLUMNS ? exchange->key_count : 0;
    for (size_t i = 0; i < hunt->planned.count; i++)
        hunt->planned.parts[i] =
            (struct key_part){exchange->keys[i].column, NULL, exchange->keys[i].is_cast_to_bigint};
    return read_rows(hunt);
}

static int select_maps(struct hunt *hunt)
{
    const struct shuffle_stats *stats = hunt->stats;
    uint32_t reducers = (uint32_t)stats->reducers;
    struct map_output *maps = arena_array(&hunt->keys->arena, stats->index_count, sizeof *maps);
    if (!maps)
        return error_explain(-ENOMEM, "out of memory");
    hunt->shuffle = (struct series){stats->indexes->shuffle, 0, reducers, reducers, .maps = maps};
    for (const struct map_index *index = stats->indexes;
         index < stats->indexes + stats->index_count; index++)
        if (!index->is_left_out)
            maps[hunt->shuffle.map_count++] = (struct map_output){index->set, index->map};
    series_drop_bare_indexes(&hunt->shuffle);
    hunt->keys->maps_without_data = hunt->shuffle.without_data;
    return 0;
}

int hot_keys_find(const struct shuffle_stats *stats, const struct logged_shuffle *logged,
                  const struct sql_type *schema, struct hot_keys *keys)
{
    struct hunt hunt = {stats, schema, .keys = keys};
    struct error_catch failure = {.visit = NULL};
    error_catch(&failure);
    int error = select_maps(&hunt);
    if (!error)
        error = logged ? follow_plan(&hunt, &logged->exchange) : read_rows(&hunt);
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
    arena_free(&keys->arena);
}
