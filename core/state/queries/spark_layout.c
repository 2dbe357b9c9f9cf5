#include "state/queries/layout.h"
#include "state/spark/rocks_zip.h"
#include "state/spark/snapshot.h"

#include <inttypes.h>

/* An operator's name comes from its metadata, or else from its schema. */
static int visit_snapshot(const struct snapshot *snapshot, struct file_visitor visitor)
{
    const struct batch *batch = &((const struct spark_snapshot *)snapshot)->batch;
    const char *folder = batch->folder.text;
    int error = visit(visitor, batch->proof.text);
    if (!error)
        error = visit(visitor, path_of("%s/offsets/%" PRId64, folder, batch->number).text);
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        const struct stored_operator *stored = snapshot->operators[i].engine_data;
        for (size_t j = 0; j < stored->file_count && !error; j++)
            error = visit(visitor, stored->files[j]);
    }
    return error;
}

static int visit_table(const char *path, const json_t *table, void *visitor)
{
    (void)table;
    return visit(*(struct file_visitor *)visitor, path);
}

static int visit_version(struct version *version, struct file_visitor visitor)
{
    int error = 0;
    for (size_t i = 0; i < version_change_count(version) && !error; i++)
        error = visit(visitor, version_change_path(version, i).text);
    if (error || version->snapshot.number == 0)
        return error;
    struct path path = version_snapshot_path(version);
    error = visit(visitor, path.text);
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
        error = spark_find_version(op, op->partitions[index].number, store, &version);
        if (!error)
            error = visit_version(&version, visitor);
        version_free(&version);
    }
    return error;
}

const struct layout spark_layout = {
    .folder = "/commits",
    .prefix = "",
    .marker = "",
    .other_folder = "/offsets",
    .visit_snapshot = visit_snapshot,
    .visit_partition = visit_partition,
};
