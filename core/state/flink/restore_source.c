/*
 * Whether a changed job's source can read the splits and the enumerator of the old one.
 * Flink hands a source's bytes to whichever connector has its uid now, and checks nothing. So all
 * that there is to go by is the layout of the bytes that each job wrote.
 */
#include "state/flink/engine.h"

#include "state/flink_types/connectors.h"

#define PROBLEM "source_changed"

struct source_state {
    struct connector_mark split; /* of the first one */
    struct connector_mark enumerator;
    struct builder enumerator_bytes;
};

/* Leaves `value` empty if there is no such state, or if it has no entry. */
static int read_first(const struct state_operator *op, const char *name, struct builder *value)
{
    const struct state *state = operator_unkeyed_state(op, bytes_of(name));
    if (!state)
        return 0;
    struct reader reader = reader_start(state, EVERYTHING);
    struct raw_entry entry;
    int result = reader_next_entry(&reader, &entry);
    if (result > 0)
        put_bytes(value, entry.value.start, entry.value.size);
    reader_end(&reader);
    return result < 0 ? result : 0;
}

static int read_source(const struct state_operator *op, struct source_state *source)
{
    struct builder split = {.start = NULL};
    int error = read_first(op, SPLITS_STATE, &split);
    if (!error)
        error = read_first(op, "coordinator", &source->enumerator_bytes);
    source->split = connector_of_split(built(&split));
    source->enumerator = connector_of_coordinator(built(&source->enumerator_bytes));
    builder_free(&split);
    return error;
}

static const char *connector_of(const struct source_state *source)
{
    return source->split.name ? source->split.name : source->enumerator.name;
}

/* What the new job wrote itself, it can read. */
static bool writes_the_same(const struct source_state *old, const struct source_state *now)
{
    return !connector_of(old) && !connector_of(now) && old->split.version == now->split.version &&
           bytes_equal(built(&old->enumerator_bytes), built(&now->enumerator_bytes));
}

static void judge(const struct source_state *old, const struct source_state *now,
                  struct findings *findings)
{
    const char *before = connector_of(old);
    const char *after = connector_of(now);
    if (before && after && strcmp(before, after) != 0)
        findings_add(
            findings, SEVERITY_ERROR, PROBLEM,
            "it was %s, and is now %s, which cannot read those splits; give it another uid", before,
            after);
    else if (old->enumerator.name && now->enumerator.name &&
             old->enumerator.version > now->enumerator.version)
        findings_add(findings, SEVERITY_ERROR, PROBLEM,
                     "it is %s, but of an older release that cannot read its enumerator", after);
    else if (!(before && after) && !writes_the_same(old, now))
        findings_add(findings, SEVERITY_WARNING, PROBLEM,
                     "it was %s, and is now %s; the restore fails unless they are one connector",
                     before ? before : "a source that blockfs does not know",
                     after ? after : "a source that blockfs does not know");
}

void compare_sources(const struct state_operator *before, const struct state_operator *after,
                     struct findings *findings)
{
    if (!operator_unkeyed_state(before, bytes_of(SPLITS_STATE)) ||
        !operator_unkeyed_state(after, bytes_of(SPLITS_STATE)))
        return;
    struct source_state old = {.split.name = NULL};
    struct source_state now = old;
    if (read_source(before, &old) == 0 && read_source(after, &now) == 0)
        judge(&old, &now, findings);
    builder_free(&old.enumerator_bytes);
    builder_free(&now.enumerator_bytes);
}
