#include "state/flink/snapshot.h"

/* NULL if the operator has no keyed state, or only timers on the heap. */
static const struct subtask *first_backend(const struct state_operator *op)
{
    const struct flink_operator *own = op->engine_data;
    for (size_t i = 0; i < op->partition_count; i++)
        if (own->subtasks[i].backend.header)
            return &own->subtasks[i].backend;
    return NULL;
}

/* The other backends serve the asynchronous API with their ordinary states. */
static bool has_async_state(const struct state_operator *op)
{
    for (size_t i = 0; i < op->state_count; i++)
        if (((const struct state_schema *)op->states[i].engine_data)->is_async)
            return true;
    return false;
}

static bool has_only_timers(const struct state_operator *op)
{
    for (size_t i = 0; i < op->state_count; i++)
        if (((const struct state_schema *)op->states[i].engine_data)->kind != STATE_TIMER)
            return false;
    return true;
}

static void read_options(const struct subtask *subtask, struct builder *options)
{
    for (size_t i = 0; i < subtask->keyed->file_count; i++) {
        const struct database_file *file = &subtask->keyed->files[i];
        if (bytes_start_with(file->name.text, bytes_of("OPTIONS-")))
            handle_read_header(subtask->folder, &file->handle, file->handle.size, options);
    }
}

/*
 * RocksDB and the synchronous ForSt write the same files, but for their options. Both log into
 * Flink's log folder. Without one, RocksDB names no folder, and ForSt names its database's. Also,
 * only ForSt partitions its filters by default. The asynchronous ForSt shows in its states, and
 * until it has one, only in those filters.
 */
static unsigned backends_with_options(const char *options, bool may_be_async)
{
    const char *log_folder = strstr(options, " db_log_dir=/");
    const char *attempt = log_folder ? strstr(log_folder, "__attempt_") : NULL;
    if (attempt && attempt < strchrnul(log_folder, '\n'))
        return BACKEND_FORST;
    bool may_be_forst = (log_folder || may_be_async) && strstr(options, " partition_filters=true");
    return BACKEND_ROCKSDB | (may_be_forst ? BACKEND_FORST : 0);
}

/* ForSt came with Flink 2, and cannot write a canonical savepoint. */
unsigned backends_of(const struct state_operator *op)
{
    const struct subtask *subtask = first_backend(op);
    if (!subtask)
        return 0;
    if (subtask->format != &rocks_format)
        return BACKEND_HEAP | (subtask->format == &canonical_format ? BACKEND_ROCKSDB : 0);
    if (has_async_state(op))
        return BACKEND_FORST_ASYNC;
    if (!snapshot_of(op)->types.is_flink_2)
        return BACKEND_ROCKSDB;
    struct builder options = {.start = NULL};
    read_options(subtask, &options);
    unsigned backends = backends_with_options(builder_string(&options), has_only_timers(op));
    builder_free(&options);
    return backends;
}

unsigned backends_restoring(const struct state_operator *op)
{
    const struct subtask *subtask = first_backend(op);
    if (!subtask)
        return ALL_BACKENDS;
    if (subtask->format != &rocks_format)
        return backends_of(op);
    return BACKENDS_FORST | (has_async_state(op) ? 0 : BACKEND_ROCKSDB);
}

const char *backend_name(unsigned backends)
{
    if (backends & BACKEND_HEAP)
        return "the heap backend";
    return backends & BACKEND_ROCKSDB ? "RocksDB" : "ForSt";
}
