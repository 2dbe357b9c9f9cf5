/* Whether a snapshot is whole. */
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/flink/snapshot.h"

#include <errno.h>

static void check_keyed_files(const char *folder, const struct keyed_handle *keyed)
{
    handle_check(folder, &keyed->stream);
    for (size_t i = 0; i < keyed->file_count; i++)
        handle_check(folder, &keyed->files[i].handle);
}

/* Loading an operator stops at the first file that is missing, and this names them all. */
static void check_files(const char *folder, const struct operator_metadata *metadata)
{
    handle_check(folder, &metadata->coordinator);
    for (size_t i = 0; i < metadata->subtask_count; i++) {
        const struct subtask_metadata *subtask = &metadata->subtasks[i];
        check_keyed_files(folder, &subtask->keyed);
        check_keyed_files(folder, &subtask->raw_keyed);
        handle_check(folder, &subtask->unkeyed.stream);
        handle_check(folder, &subtask->raw_unkeyed.stream);
        for (const struct opaque_stream *opaque = subtask->opaque; opaque; opaque = opaque->next)
            handle_check(folder, &opaque->handle);
    }
}

static void read_entries(const struct state *state, struct selection selection)
{
    struct reader reader = reader_start(state, selection);
    struct raw_entry entry;
    while (reader_next_entry(&reader, &entry) > 0)
        continue;
    reader_end(&reader);
}

/*
 * To measure a stream is to read all of it. Unlike a scan, that does not fail on entries of the
 * heap backend that are sound but cannot be told apart.
 */
static void read_keyed(const struct state *state, const struct partition *partition)
{
    struct state_size size = {.bytes = 0};
    if (flink_measure(state, partition, &size) == 0 && size.table_files > 0)
        read_entries(state, groups_of(partition));
}

static void read_states(const struct state_operator *op, struct findings *findings)
{
    for (size_t i = 0; i < op->partition_count; i++)
        for (findings->state = op->states; findings->state < op->states + op->state_count;
             findings->state++)
            read_keyed(findings->state, &op->partitions[i]);
    for (findings->state = op->unkeyed; findings->state < op->unkeyed + op->unkeyed_count;
         findings->state++)
        if (!findings->state->is_opaque)
            read_entries(findings->state, EVERYTHING);
    findings->state = NULL;
}

void flink_verify(struct snapshot *snapshot, struct findings *findings)
{
    const struct flink_snapshot *own = (struct flink_snapshot *)snapshot;
    if (own->metadata.lacks_trailer)
        error_explain(-EIO, "%s is damaged or cut short after its last operator", own->path);
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        struct state_operator *op = &snapshot->operators[i];
        findings->op = op;
        check_files(own->folder, metadata_of(op));
        if (op->refusal)
            findings_add(findings, SEVERITY_ERROR, "not_read",
                         "only the sizes of its files were checked: %s", op->refusal);
        if (operator_load(op) == 0)
            read_states(op, findings);
    }
}
