#include "state/flink/snapshot.h"
#include "state/queries/layout.h"

static int visit_snapshot(const struct snapshot *snapshot, struct file_visitor visitor)
{
    return visit(visitor, ((const struct flink_snapshot *)snapshot)->path);
}

static int visit_handle(const struct state_operator *op, const struct stream_handle *handle,
                        struct file_visitor visitor)
{
    if (handle->kind <= HANDLE_INLINE)
        return 0;
    char path[PATH_MAX];
    int error = handle_locate(((struct flink_snapshot *)op->snapshot)->folder, handle, path);
    return error ? error : visit(visitor, path);
}

static int visit_operator(const struct state_operator *op, struct file_visitor visitor)
{
    const struct operator_metadata *metadata = ((struct flink_operator *)op->engine_data)->metadata;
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

const struct layout flink_layout = {
    .folder = "",
    .prefix = CHECKPOINT_PREFIX,
    .marker = "/" METADATA_NAME,
    .visit_snapshot = visit_snapshot,
    .visit_operator = visit_operator,
    .visit_partition = visit_partition,
};
