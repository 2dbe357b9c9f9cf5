#include "spark/skew/hot_keys.h"

#include "base/error.h"
#include "base/order.h"
#include "base/progress.h"
#include "spark/rows/sampling.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BLOCKS_SAMPLED = 192,
    HOT_BLOCKS_SAMPLED = 64,
    MOST_ROUNDS = 8,
};

static struct selection reducer_of(const struct hot_key_question *question, size_t hot)
{
    struct selection reducer = *question->shuffle;
    reducer.first = question->hot_reducers[hot];
    reducer.end = reducer.first + 1;
    return reducer;
}

/* Another column can equal the key everywhere but in the hot reducers, so they have a share. */
static int take_sample(const struct hot_key_question *question, struct row_sample *sample,
                       struct sql_problem *problem)
{
    int error = sample_selection(sample, question->shuffle, BLOCKS_SAMPLED, problem);
    size_t count =
        question->hot_count < HOT_BLOCKS_SAMPLED ? question->hot_count : HOT_BLOCKS_SAMPLED;
    for (size_t i = 0; !error && i < count; i++) {
        struct selection reducer = reducer_of(question, i);
        error = sample_selection(sample, &reducer, HOT_BLOCKS_SAMPLED / count, problem);
    }
    return error;
}

static int search(const struct hot_key_question *question, const struct row_sample *sample,
                  struct hot_keys *keys)
{
    static const char *const reasons[] = {
        [KEY_FOUND] = "",
        [KEY_UNEXPLAINED] =
            "no choice of columns explains the reducers, as with range or "
            "round-robin partitioning, an expression, or a deeply nested key without --schema",
        [KEY_UNCERTAIN] = "there are too few keys and reducers to tell the key's columns from "
                          "chance; --events would name them",
    };
    struct row_format format = {.schema = question->schema};
    struct key_answer answer;
    int error = row_format_fit(&format, sample, &keys->why_none);
    if (!error && question->planned && question->planned_columns != format.schema->field_count)
        error = sql_fail(&keys->why_none, -EBADMSG,
                         "the rows have %zu columns, but the event log's plan has %zu",
                         format.schema->field_count, question->planned_columns);
    struct key_question asked = {sample, &format, question->shuffle->reducers, question->planned,
                                 &keys->arena};
    if (!error && key_search(&asked, &answer) < 0)
        error = sql_fail(&keys->why_none, -ENOMEM, "out of memory");
    arena_free(&format.arena);
    if (error)
        return error;
    keys->key = answer.key;
    keys->twin = answer.twin;
    keys->key.count = answer.verdict == KEY_FOUND ? answer.key.count : 0;
    return sql_fail(&keys->why_none, 0, "%s", reasons[answer.verdict]);
}

static int compare_keys(const void *first, const void *second)
{
    const struct hot_key *a = first;
    const struct hot_key *b = second;
    int order = ORDER(b->bytes, a->bytes);
    order = order ? order : ORDER(a->reducer, b->reducer);
    return order ? order : strcmp(a->values, b->values);
}

static int count_keys(const struct hot_key_question *question, struct row_sample *sample,
                      struct hot_keys *keys)
{
    struct builder found = {.start = NULL};
    int error = 0;
    for (size_t i = 0; !error && i < question->hot_count; i++) {
        progress_show("Counting keys: %zu of %zu reducers", i, question->hot_count);
        struct selection reducer = reducer_of(question, i);
        error = tally_keys(
            &(struct tally){&keys->key, &reducer, &keys->arena, &found, sample, !question->schema},
            &keys->why_none);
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
static int find_and_confirm(const struct hot_key_question *question, struct row_sample *sample,
                            struct hot_keys *keys)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int error = search(question, sample, keys);
        if (!error && keys->key.count > 0)
            error = count_keys(question, sample, keys);
        if (error != -EDOM)
            return error;
    }
    keys->key.count = 0;
    return sql_fail(&keys->why_none, 0, "no choice of columns explains the hot reducers");
}

static const char *why_no_rows(const struct selection *shuffle)
{
    if (shuffle->has_kept_indexes)
        return "the mount has kept only the indexes; a larger keep_max= keeps more data files";
    return shuffle->without_data > 0 ? "the data files are missing" : "there are no rows";
}

int hot_keys_find(const struct hot_key_question *question, struct hot_keys *keys)
{
    struct row_sample sample = {.count = 0};
    int error = take_sample(question, &sample, &keys->why_none);
    bool expects_rows = sample.count > 0 || question->schema || question->planned;
    if (error == -EMEDIUMTYPE && !expects_rows)
        error = sql_fail(&keys->why_none, 0, "this is an RDD's shuffle, not Spark SQL's");
    else if (!error && sample.count == 0)
        sql_fail(&keys->why_none, 0, "%s", why_no_rows(question->shuffle));
    else if (!error)
        error = find_and_confirm(question, &sample, keys);
    row_sample_free(&sample);
    if (!error)
        return 0;
    keys->key.count = 0;
    return error_explain(error, "shuffle %d: %s", question->shuffle->shuffle, keys->why_none.text);
}

void hot_keys_free(struct hot_keys *keys)
{
    free(keys->all);
    arena_free(&keys->arena);
}
