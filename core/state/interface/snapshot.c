#include "state/interface/snapshot.h"

#include "base/error.h"
#include "state/interface/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct snapshot *snapshot_retain(struct snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->references > 0)
        return;
    for (size_t i = 0; i < snapshot->operator_count; i++)
        free(snapshot->operators[i].label);
    snapshot->engine->close(snapshot);
}

bool snapshot_exists(const struct snapshot *snapshot)
{
    return snapshot->engine->exists(snapshot);
}

int snapshot_check(struct snapshot *snapshot)
{
    const struct state_operator *first = NULL;
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        int error = operator_check_readable(&snapshot->operators[i]);
        if (!error)
            error = operator_load(&snapshot->operators[i]);
        if (error)
            return error;
        if (!first && snapshot->operators[i].partition_count > 0)
            first = &snapshot->operators[i];
    }
    if (!first || !snapshot->engine->check_partition)
        return 0;
    return snapshot->engine->check_partition(first, first->partitions);
}

static const char *text_of(struct name name)
{
    return name.text.size > 0 ? (const char *)name.text.start : NULL;
}

static const char *wanted_label(const struct state_operator *op)
{
    return text_of(op->uid) ? text_of(op->uid) : text_of(op->name);
}

/* `is_shared` maps each id and wanted label to whether it has been seen more than once. */
static bool note_use(json_t *is_shared, const char *word)
{
    return !word || json_object_set_new_nocheck(
                        is_shared, word, json_boolean(json_object_get(is_shared, word))) == 0;
}

/* Names need not be unique, so one that is shared is followed by the id. */
static char *make_label(const struct state_operator *op, const json_t *is_shared)
{
    const char *wanted = wanted_label(op);
    char *label;
    if (!wanted || text_of(op->uid) || json_is_false(json_object_get(is_shared, wanted)))
        return strdup(wanted ? wanted : op->id);
    return asprintf(&label, "%s@%s", wanted, op->id) < 0 ? NULL : label;
}

int snapshot_label_operators(struct snapshot *snapshot)
{
    json_auto_t *is_shared = json_object();
    struct state_operator *operators = snapshot->operators;
    bool has_memory = true;
    for (size_t i = 0; i < snapshot->operator_count; i++)
        has_memory &= note_use(is_shared, operators[i].id) &&
                      note_use(is_shared, wanted_label(&operators[i]));
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        operators[i].label = make_label(&operators[i], is_shared);
        has_memory &= operators[i].label != NULL;
    }
    return has_memory ? 0 : error_with_errno(-ENOMEM, "cannot name the operators");
}

struct state_operator *snapshot_operator(const struct snapshot *snapshot, const char *id)
{
    for (size_t i = 0; i < snapshot->operator_count; i++)
        if (strcmp(snapshot->operators[i].id, id) == 0)
            return &snapshot->operators[i];
    return NULL;
}

bool operator_is_called(const struct state_operator *op, struct bytes name)
{
    const struct state_engine *engine = op->snapshot->engine;
    return bytes_equal(name, bytes_of(op->id)) || bytes_equal(name, bytes_of(op->label)) ||
           (name.size > 0 && bytes_equal(name, op->uid.text)) ||
           (engine->id_matches && engine->id_matches(op->id, name));
}

int operator_check_readable(const struct state_operator *op)
{
    return op->refusal
               ? error_explain(-ENOTSUP, "cannot read operator %s: %s", op->label, op->refusal)
               : 0;
}

static int load_locked(struct state_operator *op)
{
    int error = op->snapshot->engine->load_operator(op);
    for (size_t i = 0; !error && i < op->state_count; i++) {
        op->states[i].partitions = op->partitions;
        op->states[i].partition_count = op->partition_count;
    }
    op->is_loaded = error == 0;
    return error;
}

int operator_load(struct state_operator *op)
{
    pthread_mutex_lock(&op->snapshot->load_lock);
    int error = op->is_loaded ? 0 : load_locked(op);
    pthread_mutex_unlock(&op->snapshot->load_lock);
    return error;
}

int state_order(const void *a, const void *b)
{
    return bytes_compare(((const struct state *)a)->name.text,
                         ((const struct state *)b)->name.text);
}

const struct state *operator_state(const struct state_operator *op, struct bytes name)
{
    if (op->state_count == 0)
        return NULL;
    return bsearch(&(struct state){.name.text = name}, op->states, op->state_count,
                   sizeof *op->states, state_order);
}

const struct state *operator_unkeyed_state(const struct state_operator *op, struct bytes name)
{
    for (size_t i = 0; i < op->unkeyed_count; i++)
        if (!op->unkeyed[i].is_opaque && bytes_equal(op->unkeyed[i].name.text, name))
            return &op->unkeyed[i];
    return NULL;
}
