#include "state/flink/engine.h"

#include "state/flink/keys.h"
#include "state/flink/snapshot.h"

/* ---- The files behind a snapshot ---- */

static int visit_snapshot(const struct snapshot *snapshot, struct file_visitor visitor)
{
    return visitor.visit(((const struct flink_snapshot *)snapshot)->path, visitor.context);
}

static int visit_handle(const struct state_operator *op, const struct stream_handle *handle,
                        struct file_visitor visitor)
{
    if (handle->kind <= HANDLE_INLINE)
        return 0;
    struct path path;
    int error = handle_locate(snapshot_of(op)->folder, handle, &path);
    return error ? error : visitor.visit(path.text, visitor.context);
}

static int visit_operator(const struct state_operator *op, struct file_visitor visitor)
{
    const struct operator_metadata *metadata = metadata_of(op);
    int error = visit_handle(op, &metadata->coordinator, visitor);
    for (size_t i = 0; i < metadata->subtask_count && !error; i++) {
        const struct subtask_metadata *subtask = &metadata->subtasks[i];
        const struct stream_handle *streams[] = {&subtask->keyed.stream, &subtask->raw_keyed.stream,
                                                 &subtask->unkeyed.stream, NULL};
        for (size_t j = 0; streams[j] && !error; j++)
            error = visit_handle(op, streams[j], visitor);
    }
    return error;
}

static int visit_partition(const struct state_operator *op, size_t index,
                           struct file_visitor visitor)
{
    const struct flink_operator *own = op->engine_data;
    const struct keyed_handle *keyed = own->subtasks[index].backend.keyed;
    int error = 0;
    for (size_t i = 0; keyed && i < keyed->file_count && !error; i++)
        error = visit_handle(op, &keyed->files[i].handle, visitor);
    return error;
}

/* ---- The engine ---- */

const struct state_engine flink_engine = {
    .partition_word = "subtask",
    .group_word = "key_group",

    .find_place = flink_find_place,
    .layout = {.folder = "", .prefix = CHECKPOINT_PREFIX, .marker = "/" METADATA_NAME},
    .last_checkpoint = flink_last_checkpoint,
    .job_changed = flink_job_changed,
    .checkpoint_prefix = CHECKPOINT_PREFIX,
    .find_database = flink_find_database,

    .open = flink_open,
    .open_checkpoint = flink_open_checkpoint,
    .close = flink_close,
    .exists = flink_exists,

    .id_matches = flink_id_matches,
    .load_operator = flink_load_operator,
    .check_partition = flink_check_partition,
    .describe = flink_describe,
    .measure = flink_measure,

    .want_operator = flink_want_operator,
    .want_partition = flink_want_partition,
    .want_measured = flink_want_measured,

    .visit_snapshot = visit_snapshot,
    .visit_operator = visit_operator,
    .visit_partition = visit_partition,

    .verify = flink_verify,
    .compare = flink_compare,

    .judge_files = flink_judge_files,

    .select_key = flink_select_key,
    .key_json = flink_key_json,
    .refuses_key = flink_refuses_key,

    .start_scan = flink_start_scan,
    .end_scan = flink_end_scan,
    .next_entry = flink_next_entry,
    .entry_key = flink_entry_key,
    .key_matches = flink_key_matches,
    .start_rows = flink_start_rows,
    .next_row = flink_next_row,
};
