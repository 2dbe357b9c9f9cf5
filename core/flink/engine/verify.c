#include "flink/engine/verify.h"

static void read_entries(const struct state *state, const struct partition *partition,
                         struct findings *findings)
{
    struct reader reader = reader_start(state, groups_of(partition));
    struct raw_entry entry;
    findings->state = state;
    while (reader_next_entry(&reader, &entry) > 0)
        continue;
    reader_end(&reader);
}

void flink_verify(struct snapshot *snapshot, struct findings *findings)
{
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        struct state_operator *op = &snapshot->operators[i];
        findings->op = op;
        findings->state = NULL;
        if (operator_load(op) < 0)
            continue;
        for (size_t j = 0; j < op->partition_count; j++)
            for (size_t k = 0; k < op->state_count; k++)
                read_entries(&op->states[k], &op->partitions[j], findings);
    }
}
