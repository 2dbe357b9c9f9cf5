/*
 *     commits/N    v1, {"nextBatchWatermarkMs":T}
 *                  v2, {…,"stateUniqueIds":{OPERATOR:[[ID of each store] of each partition]}}
 */
#include "state/spark/batch.h"

#include "base/error.h"

#include <sys/param.h>

/* ---- Which batches there are ---- */

static int64_t batch_before_newest(const char *folder)
{
    int64_t number = newest_in(path_of("%s/offsets", folder).text, INT64_MAX) - 1;
    return number >= 0 && io_exists(log_path_of(folder, "offsets", number).text) ? number : -1;
}

int64_t batch_last(const char *folder)
{
    int64_t started = batch_before_newest(folder);
    int64_t committed = newest_in(path_of("%s/commits", folder).text, INT64_MAX);
    return MAX(started, committed);
}

/* ---- One batch ---- */

int commit_read(const char *path, json_t **commit)
{
    struct builder text = {.start = NULL};
    int error = file_read(path, &text);
    struct bytes rest = built(&text);
    if (!error)
        error = take_version(path, &rest, 2);
    if (!error && rest.size > 0)
        error = json_object_parse(path, take_line(&rest), commit);
    builder_free(&text);
    return error;
}

/* Returns whether it is a commit. */
static bool find_proof(struct batch *batch)
{
    batch->proof = log_path_of(batch->folder.text, "commits", batch->number);
    bool has_commit =
        io_exists(batch->proof.text) || batch_before_newest(batch->folder.text) != batch->number;
    if (!has_commit)
        batch->proof = log_path_of(batch->folder.text, "offsets", batch->number + 1);
    return has_commit;
}

void batch_want(struct fetch *fetch, const char *folder, int64_t number)
{
    struct batch batch = {.folder = path_of("%s", folder), .number = number};
    find_proof(&batch);
    want_verified(fetch, batch.proof.text);
    want_verified(fetch, log_path_of(folder, "offsets", number).text);
}

static int read_proof(struct batch *batch)
{
    struct io_status file;
    bool has_commit = find_proof(batch);
    int error = io_stat(batch->proof.text, &file);
    if (error)
        return error_with_errno(error, "cannot read %s", batch->proof.text);
    batch->time = file.modified;
    return has_commit ? commit_read(batch->proof.text, &batch->commit) : 0;
}

int batch_open(const char *folder, int64_t number, struct batch *batch)
{
    *batch = (struct batch){.folder = path_of("%s", folder), .number = number};
    int error = read_proof(batch);
    if (error)
        return error;
    error = offsets_read(folder, number, &batch->offsets);
    return error ? error : offsets_settings(&batch->offsets, &batch->settings);
}

void batch_close(struct batch *batch)
{
    offsets_free(&batch->offsets);
    json_decref(batch->commit);
}

static const json_t *ids_of(const struct batch *batch)
{
    return json_object_get(batch->commit, "stateUniqueIds");
}

size_t batch_operator_count(const struct batch *batch)
{
    return json_object_size(ids_of(batch));
}

const char *batch_store_id(const struct batch *batch, const char *operator_id, uint32_t partition,
                           size_t store)
{
    if (batch_operator_count(batch) == 0)
        return "";
    const json_t *partitions = json_object_get(ids_of(batch), operator_id);
    return json_string_value(json_array_get(json_array_get(partitions, partition), store));
}
