#include "state/spark/engine.h"

#include "state/spark/key.h"
#include "state/spark/records.h"
#include "state/spark/snapshot.h"

/* ---- The files behind a snapshot ---- */

/* An operator's name comes from its metadata, or else from its schema. */
static int visit_snapshot(const struct snapshot *snapshot, struct file_visitor visitor)
{
    const struct batch *batch = &((const struct spark_snapshot *)snapshot)->batch;
    const char *folder = batch->folder.text;
    int error = visitor.visit(batch->proof.text, visitor.context);
    if (!error)
        error = visitor.visit(log_path_of(folder, "offsets", batch->number).text, visitor.context);
    for (size_t i = 0; i < stateful_count(snapshot); i++) {
        const struct stored_operator *stored = snapshot->operators[i].engine_data;
        for (size_t j = 0; j < stored->file_count && !error; j++)
            error = visitor.visit(stored->files[j], visitor.context);
    }
    return error;
}

static int visit_table(const char *path, const json_t *table, void *context)
{
    const struct file_visitor *visitor = context;
    (void)table;
    return visitor->visit(path, visitor->context);
}

static int visit_version(struct version *version, struct file_visitor visitor)
{
    int error = 0;
    for (size_t i = 0; i < version_change_count(version) && !error; i++)
        error = visitor.visit(version_change_path(version, i).text, visitor.context);
    if (error || version->snapshot.number == 0)
        return error;
    struct path path = version_snapshot_path(version);
    error = visitor.visit(path.text, visitor.context);
    if (!error)
        error = version_read_metadata(version);
    if (!error && version->zip_metadata)
        error = rocks_zip_visit_tables(path.text, version->zip_metadata, visit_table, &visitor);
    return error;
}

static int visit_partition(const struct state_operator *op, size_t index,
                           struct file_visitor visitor)
{
    const struct stored_operator *stored = op->engine_data;
    int error = 0;
    for (size_t store = 0; store < stored->store_count && !error; store++) {
        struct version version;
        error = version_find(&version, batch_of(op), stored, op->partitions[index].number, store);
        if (!error)
            error = visit_version(&version, visitor);
        version_free(&version);
    }
    return error;
}

static void want_partition(const struct state *state, const struct partition *partition,
                           struct fetch *fetch)
{
    const struct entry_codec *codec = state->engine_data;
    if (!state->is_unkeyed && !state->owner->refusal)
        version_want(fetch, batch_of(state->owner), state->owner->engine_data, partition->number,
                     codec->state->store, VERSION_SCANNED);
}

/* ---- The engine ---- */

const struct state_engine spark_engine = {
    .partition_word = "partition",
    .has_large_groups = true,
    .dumps_in_parallel = true,

    .find_place = spark_find_place,
    .layout = {.folder = "/commits", .prefix = "", .marker = "", .other_folder = "/offsets"},
    .last_checkpoint = batch_last,
    .job_changed = spark_batches_changed,
    .checkpoint_prefix = "batch-",

    .open_checkpoint = spark_open_batch,
    .close = spark_close,
    .exists = spark_exists,

    .load_operator = spark_load_operator,
    .describe = spark_describe,
    .measure = spark_measure,

    .want_partition = want_partition,

    .visit_snapshot = visit_snapshot,
    .visit_partition = visit_partition,

    .verify = spark_verify,
    .verify_unfinished = restart_verify_first_batch,
    .compare_jobs = spark_compare_jobs,

    .judge_files = spark_judge_files,

    .select_key = spark_select_key,
    .key_json = spark_key_json,
    .refuses_key = spark_refuses_key,

    .start_scan = spark_start_scan,
    .end_scan = spark_end_scan,
    .next_entry = spark_next_entry,
    .entry_key = spark_entry_key,
    .key_matches = spark_key_matches,
    .start_rows = spark_start_rows,
    .next_row = spark_next_row,
};
