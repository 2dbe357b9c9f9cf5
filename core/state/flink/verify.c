/* Whether a snapshot is whole. */
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/flink/snapshot.h"

#include <errno.h>

/* Loading an operator stops at the first file that is missing, and this names them all. */
static void check_file(struct stream_handle *handle, void *folder)
{
    handle_check(folder, handle);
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
    struct flink_snapshot *own = (struct flink_snapshot *)snapshot;
    if (fetch_in_rounds(own->folder, flink_want_all, own) < 0)
        return;
    own->keyspaces.has_all_tables = true;
    if (own->metadata.lacks_trailer)
        error_explain(-EIO, "%s is damaged or cut short after its last operator", own->path);
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        struct state_operator *op = &snapshot->operators[i];
        findings->op = op;
        handles_visit(&own->metadata.operators[i], check_file, own->folder);
        if (op->refusal)
            findings_add(findings, SEVERITY_ERROR, "not_read",
                         "only the sizes of its files were checked: %s", op->refusal);
        if (operator_load(op) == 0)
            read_states(op, findings);
    }
}
