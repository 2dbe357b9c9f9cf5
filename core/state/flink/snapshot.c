#include "state/flink/snapshot.h"

#include "base/error.h"
#include "base/murmur.h"
#include "state/flink/remote_files.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* ---- Opening ---- */

/* Those with a uid come first, in its order, and then the others in the order of their ids. */
static int compare_operators(const void *first, const void *second)
{
    const struct operator_metadata *a = first;
    const struct operator_metadata *b = second;
    int order = (a->uid.text.size == 0) - (b->uid.text.size == 0);
    if (order == 0)
        order = bytes_compare(a->uid.text, b->uid.text);
    return order ? order : memcmp(a->id, b->id, sizeof a->id);
}

static void write_id(const uint8_t id[OPERATOR_ID_SIZE], char text[ID_TEXT_SIZE])
{
    for (size_t i = 0; i < OPERATOR_ID_SIZE; i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
}

static void describe_operator(struct flink_snapshot *snapshot, size_t index,
                              struct flink_operator *own)
{
    const struct operator_metadata *metadata = &snapshot->metadata.operators[index];
    struct state_operator *op = &snapshot->base.operators[index];
    *own = (struct flink_operator){.metadata = metadata};
    write_id(metadata->id, own->id);
    *op = (struct state_operator){.snapshot = &snapshot->base,
                                  .id = own->id,
                                  .uid = metadata->uid,
                                  .name = metadata->name,
                                  .group_count = metadata->max_parallelism,
                                  .has_unkeyed = metadata->coordinator.size > 0,
                                  .stored_bytes = operator_size(metadata),
                                  .engine_data = own};
    for (size_t i = 0; i < metadata->subtask_count; i++) {
        const struct subtask_metadata *subtask = &metadata->subtasks[i];
        op->is_keyed |=
            subtask->keyed.format != KEYED_NONE || subtask->raw_keyed.format != KEYED_NONE;
        op->has_unkeyed |= subtask->unkeyed.count > 0;
        if (subtask->keyed.format == KEYED_CHANGELOG)
            op->refusal = "it uses the changelog state backend; take a savepoint instead";
    }
}

static int read_metadata(struct flink_snapshot *snapshot)
{
    struct metadata *metadata = &snapshot->metadata;
    int error = io_map(snapshot->path, &snapshot->mapping, &snapshot->file);
    if (error == -ENOENT && io_is_remote(snapshot->path))
        return handle_report_removed(snapshot->folder);
    if (error)
        return error_with_errno(error, "cannot read %s", snapshot->path);
    const char *refusal = metadata_parse(snapshot->mapping, &snapshot->arena, metadata);
    if (refusal && !snapshot->arena.has_failed)
        return error_explain(metadata->is_foreign ? -ENOTSUP : -EIO, "cannot read %s: %s",
                             snapshot->path, refusal);
    /* Flink 2.0 brought both version 5 and a new Kryo. */
    snapshot->types =
        (struct type_context){.arena = &snapshot->arena, .is_flink_2 = metadata->version >= 5};
    size_t count = metadata->operator_count;
    struct flink_operator *own = arena_array(&snapshot->arena, count, sizeof *own);
    snapshot->base.operators =
        arena_array(&snapshot->arena, count, sizeof *snapshot->base.operators);
    if (snapshot->arena.has_failed)
        return error_with_errno(-ENOMEM, "cannot read %s", snapshot->path);
    qsort(metadata->operators, count, sizeof *metadata->operators, compare_operators);
    for (size_t i = 0; i < count; i++)
        describe_operator(snapshot, i, &own[i]);
    snapshot->base.operator_count = count;
    snapshot->base.time = snapshot->file.modified;
    return 0;
}

int flink_open(const char *folder, struct snapshot **snapshot)
{
    struct flink_snapshot *opened = malloc(sizeof *opened);
    if (!opened)
        return error_with_errno(-ENOMEM, "cannot read %s", folder);
    *opened = (struct flink_snapshot){.keyspaces.lock = PTHREAD_MUTEX_INITIALIZER};
    strlcpy(opened->folder, folder, sizeof opened->folder);
    snprintf(opened->path, sizeof opened->path, "%s/" METADATA_NAME, opened->folder);
    int error = read_metadata(opened);
    if (!error && io_is_remote(folder))
        error = remote_files_find(opened);
    if (error)
        flink_close(&opened->base);
    else
        *snapshot = &opened->base;
    return error;
}

int flink_open_checkpoint(const char *job, int64_t number, struct snapshot **snapshot)
{
    return flink_open(path_of("%s/" CHECKPOINT_PREFIX "%" PRId64, job, number).text, snapshot);
}

void flink_close(struct snapshot *base)
{
    struct flink_snapshot *snapshot = (struct flink_snapshot *)base;
    keyspace_pool_close(&snapshot->keyspaces);
    arena_free(&snapshot->arena);
    io_unmap(snapshot->mapping);
    free(snapshot);
}

bool flink_exists(const struct snapshot *base)
{
    const struct flink_snapshot *snapshot = (const struct flink_snapshot *)base;
    struct io_status now;
    return io_stat(snapshot->path, &now) == 0 &&
           memcmp(now.identity, snapshot->file.identity, sizeof now.identity) == 0;
}

/* ---- Operators ---- */

/* An id is the hash of the uid, so a uid finds its operator even if the snapshot lacks it. */
bool flink_id_matches(const char *id, struct bytes name)
{
    if (name.size == strlen(id) && strncasecmp((const char *)name.start, id, name.size) == 0)
        return true;
    uint8_t hash[OPERATOR_ID_SIZE];
    char derived[ID_TEXT_SIZE];
    murmur_128(name, hash);
    write_id(hash, derived);
    return strcmp(derived, id) == 0;
}

void *flink_keep_array(struct flink_snapshot *snapshot, struct builder *array)
{
    void *kept = array->has_failed ? NULL : arena_copy(&snapshot->arena, array->start, array->size);
    builder_free(array);
    return kept;
}

int flink_report_header(const struct flink_snapshot *snapshot, const struct stream_handle *stream,
                        const char *refusal)
{
    if (snapshot->arena.has_failed)
        return error_with_errno(-ENOMEM, "cannot read %s", snapshot->path);
    if (refusal)
        return error_explain(refusal == newer_header ? -ENOTSUP : -EIO, "cannot read %s: %s",
                             handle_label(snapshot->folder, stream).text, refusal);
    return 0;
}
