/* Which files of a remote snapshot a load or a check reads. states.c has the plans for scans. */
#include "state/flink/engine.h"
#include "state/flink/snapshot.h"

void flink_want_operator(const struct state_operator *op, struct fetch *fetch)
{
    const struct operator_metadata *metadata = metadata_of(op);
    for (size_t i = 0; i < metadata->subtask_count; i++) {
        const struct subtask_metadata *subtask = &metadata->subtasks[i];
        if (!op->refusal) {
            handle_want(&subtask->keyed.stream, fetch);
            handle_want(&subtask->raw_keyed.stream, fetch);
        }
        handle_want(&subtask->unkeyed.stream, fetch);
    }
}

void flink_want_all(struct fetch *fetch, const void *snapshot)
{
    const struct snapshot *base = snapshot;
    for (const struct state_operator *op = base->operators;
         op < base->operators + base->operator_count; op++) {
        const struct operator_metadata *metadata = metadata_of(op);
        flink_want_operator(op, fetch);
        handle_want(&metadata->coordinator, fetch);
        for (size_t i = 0; i < metadata->subtask_count && !op->refusal; i++)
            for (size_t j = 0; j < metadata->subtasks[i].keyed.file_count; j++)
                handle_want(&metadata->subtasks[i].keyed.files[j].handle, fetch);
    }
}
