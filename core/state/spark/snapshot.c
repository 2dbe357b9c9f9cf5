#include "state/spark/snapshot.h"

#include "base/error.h"
#include "base/log.h"
#include "spark/sql/ddl.h"
#include "state/interface/place.h"
#include "state/spark/collected.h"
#include "state/spark/operator.h"
#include "state/spark/pattern.h"
#include "state/spark/position.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_OPERATORS = 1024
};

/* ---- Opening ---- */

/* Spark numbers the operators from zero, so one below the highest that has no folder is missing. */
static int count_operators(const struct batch *batch, size_t *count)
{
    int64_t highest;
    int error = find_newest(path_of("%s/state", batch->folder.text).text, INT64_MAX, &highest);
    *count = MAX((size_t)(highest + 1), batch_operator_count(batch));
    if (*count > MAX_OPERATORS)
        return error_explain(-EFBIG, "%s/state has more operators than the limit of %d",
                             batch->folder.text, MAX_OPERATORS);
    if (!error && *count == 0)
        log_line(BFS_LOG_WARNING,
                 "%s has nothing in state/: its query keeps no state, or that was not copied",
                 batch->folder.text);
    return error;
}

static int open_operator(struct spark_snapshot *snapshot, size_t number)
{
    struct arena *arena = &snapshot->arena;
    char digits[24];
    const char *id = arena_copy(arena, digits, (size_t)sprintf(digits, "%zu", number));
    struct stored_operator *stored = arena_array(arena, 1, sizeof *stored);
    if (arena->has_failed)
        return 0;
    int error = operator_read(&snapshot->batch, id, arena, stored);
    if (error)
        return error;
    older_operator_settle(&snapshot->batch, stored);
    snapshot->base.operators[number] = (struct state_operator){
        .snapshot = &snapshot->base,
        .id = id,
        .uid = EMPTY_NAME,
        .name = name_in_arena(bytes_of(stored->name), arena),
        .group_count = stored->partition_count,
        .is_keyed = true,
        .refusal = snapshot->batch.settings.refusal,
        .engine_data = stored,
    };
    return 0;
}

static int open_operators(struct spark_snapshot *snapshot)
{
    size_t count;
    int error = count_operators(&snapshot->batch, &count);
    if (error)
        return error;
    snapshot->base.time = snapshot->batch.time;
    struct state_operator *operators = arena_array(&snapshot->arena, count + 1, sizeof *operators);
    if (!operators)
        return file_failure(snapshot->batch.folder.text, -ENOMEM);
    snapshot->base.operators = operators;
    snapshot->base.operator_count = count + 1;
    error = position_operator(&snapshot->batch, &snapshot->arena, &operators[count]);
    operators[count].snapshot = &snapshot->base;
    for (size_t i = 0; i < count && !error; i++)
        error = open_operator(snapshot, i);
    if (!error && snapshot->arena.has_failed)
        return file_failure(snapshot->batch.folder.text, -ENOMEM);
    return error;
}

/* `context` is a batch that has only its folder and its number. */
static void want_opening(struct fetch *fetch, const void *context)
{
    const struct batch *batch = context;
    int64_t highest = newest_in(path_of("%s/state", batch->folder.text).text, MAX_OPERATORS);
    batch_want(fetch, batch->folder.text, batch->number);
    for (int64_t i = 0; i <= highest; i++)
        operator_want(fetch, batch, checkpoint_name_of("", i).text);
}

int spark_open_batch(const char *folder, int64_t number, struct snapshot **snapshot)
{
    struct spark_snapshot *opened = calloc(1, sizeof *opened);
    if (!opened)
        return file_failure(folder, -ENOMEM);
    opened->batch = (struct batch){.folder = path_of("%s", folder), .number = number};
    int error = fetch_in_rounds(folder, want_opening, &opened->batch);
    if (!error)
        error = batch_open(folder, number, &opened->batch);
    if (!error)
        error = open_operators(opened);
    if (error)
        spark_close(&opened->base);
    else
        *snapshot = &opened->base;
    return error;
}

void spark_close(struct snapshot *snapshot)
{
    struct spark_snapshot *own = (struct spark_snapshot *)snapshot;
    batch_close(&own->batch);
    arena_free(&own->arena);
    free(own);
}

/* A query that starts afresh in the same folder makes the same numbers again. */
bool spark_exists(const struct snapshot *snapshot)
{
    const struct batch *batch = &((const struct spark_snapshot *)snapshot)->batch;
    struct io_status proof;
    return io_stat(batch->proof.text, &proof) == 0 &&
           timespeccmp(&proof.modified, &batch->time, ==);
}

/* ---- Operators and states ---- */

int spark_load_operator(struct state_operator *op)
{
    struct spark_snapshot *snapshot = (struct spark_snapshot *)op->snapshot;
    const struct stored_operator *stored = op->engine_data;
    struct entry_codec *codecs = arena_array(&snapshot->arena, stored->state_count, sizeof *codecs);
    op->states = arena_array(&snapshot->arena, stored->state_count, sizeof *op->states);
    op->partitions = arena_array(&snapshot->arena, stored->partition_count, sizeof *op->partitions);
    if (!codecs || !op->states || !op->partitions)
        return file_failure(stored->folder.text, -ENOMEM);
    op->state_count = stored->state_count;
    op->partition_count = stored->partition_count;
    for (uint32_t i = 0; i < stored->partition_count; i++)
        op->partitions[i] = (struct partition){.number = i, .first_group = i, .end_group = i + 1};
    for (size_t i = 0; i < stored->state_count; i++) {
        codecs[i] = entry_codec_of(&stored->states[i], snapshot->batch.settings.provider);
        codecs[i].collected = collected_new(stored->states[i].schema.value, &snapshot->arena);
        op->states[i] = (struct state){
            .owner = op,
            .name = stored->states[i].schema.name,
            .has_one_entry_per_key = !codecs[i].is_key_nested && !codecs[i].is_key_extended,
            .has_text_key = key_is_simple(&codecs[i]),
            .has_exact_key = true,
            .engine_data = &codecs[i],
        };
    }
    qsort(op->states, op->state_count, sizeof *op->states, state_order);
    return snapshot->arena.has_failed ? file_failure(stored->folder.text, -ENOMEM) : 0;
}

const char *state_kind_word(enum state_kind kind)
{
    static const char *const words[] = {[KIND_VALUE] = "VALUE",
                                        [KIND_LIST] = "LIST",
                                        [KIND_MAP] = "MAP",
                                        [KIND_TIMER] = "TIMER",
                                        [KIND_INDEX] = "INDEX"};
    return words[kind];
}

static json_t *ddl_json(const struct sql_type *type)
{
    if (!type)
        return json_null();
    struct builder text = {.start = NULL};
    (type->kind == SQL_STRUCT ? sql_put_schema : sql_put_type)(&text, type);
    json_t *json = text.has_failed ? NULL : json_stringn(builder_string(&text), text.size);
    builder_free(&text);
    return json;
}

json_t *spark_describe(const struct state *state)
{
    const struct entry_codec *codec = state->engine_data;
    const struct stored_state *stored = codec->state;
    const struct batch *batch = batch_of(state->owner);
    bool is_map = codec->is_key_nested && stored->kind == KIND_MAP;
    /* clang-format off */
    return json_pack("{ss so so so sb ss sI}",
        "kind", state_kind_word(stored->kind),
        "key_type", ddl_json(entry_key_type(codec)),
        "item_type", ddl_json(is_map ? codec->parts[1].fields[0].type : NULL),
        "value_type", ddl_json(stored->kind == KIND_TIMER ? NULL : stored->schema.value),
        "ttl", (int)stored->has_ttl,
        "provider", batch->settings.provider == PROVIDER_ROCKSDB ? "rocksdb" : "default",
        "batch", (json_int_t)batch->number);
    /* clang-format on */
}
