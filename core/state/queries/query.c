#include "state/queries/query.h"

#include "base/error.h"

#include <errno.h>

bool query_has_operator(const struct query *query, const struct state_operator *op)
{
    const char *name = query->operator_name;
    if (!name || operator_is_called(op, bytes_of(name)))
        return true;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `op` is an element of an array. */
    return name[0] && bytes_equal(op->name.text, bytes_of(name));
}

bool query_has_state(const struct query *query, struct bytes name)
{
    return !query->state_name || bytes_equal(name, bytes_of(query->state_name));
}

bool query_next_operator(const struct query *query, const struct snapshot *snapshot,
                         struct state_operator **op)
{
    for (size_t i = *op ? (size_t)(*op - snapshot->operators) + 1 : 0; i < snapshot->operator_count;
         i++) {
        *op = &snapshot->operators[i];
        if (query_has_operator(query, *op))
            return true;
    }
    return false;
}

bool query_next_state(const struct query *query, const struct state_operator *op,
                      const struct state **state)
{
    for (size_t i = *state ? (size_t)(*state - op->states) + 1 : 0; i < op->state_count; i++) {
        *state = &op->states[i];
        if (query_has_state(query, (*state)->name.text))
            return true;
    }
    return false;
}

bool query_reads_unkeyed(const struct query *query, const struct state *state)
{
    return !state->is_opaque && !query->key && (query->wants_all || query->state_name) &&
           query_has_state(query, state->name.text);
}

int query_flush(const struct query *query, struct builder *lines)
{
    if (lines->has_failed)
        return error_explain(-ENOMEM, "out of memory");
    int error = lines->size > 0 ? query->write_lines(built(lines)) : 0;
    lines->size = 0;
    return error;
}
