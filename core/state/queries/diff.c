/* Operators are paired by id, and states by name. */
#include "base/error.h"
#include "state/interface/engine.h"
#include "state/queries/answers.h"
#include "state/queries/buckets.h"

#include <errno.h>

struct diff {
    const struct query *query;
    struct bucket before;
    struct bucket after;
    struct builder lines;
    bool has_commas_on_one_side; /* in the lists of the state in hand */
    bool has_left_out;           /* a state that could not be compared */
};

static void put_change(struct builder *out, const char *change, const struct diff_row *row,
                       struct bytes more)
{
    put_string(out, "{\"change\":\"");
    put_string(out, change);
    put_string(out, "\",");
    put_bytes(out, row->fields.start, row->fields.size);
    put_bytes(out, more.start, more.size);
    put_string(out, "}\n");
}

/* Compares the next rows of the two sorted buckets. One that is used up comes last. */
static int order_at(const struct diff *diff, size_t before, size_t after)
{
    if (before == diff->before.count || after == diff->after.count)
        return before == diff->before.count ? 1 : -1;
    return bytes_compare(diff->before.rows[before].identity, diff->after.rows[after].identity);
}

static bool is_rest_of_list(const struct diff_row *row)
{
    static const char field[] = "\"old_rest_of_list\":true";
    size_t size = sizeof field - 1;
    return row->as_old.size >= size &&
           memcmp(row->as_old.start + row->as_old.size - size, field, size) == 0;
}

static bool differ_only_in_commas(struct bytes a, struct bytes b)
{
    struct bytes longer = a.size > b.size ? a : b;
    struct bytes shorter = a.size > b.size ? b : a;
    size_t matched = 0;
    for (size_t i = 0; i < longer.size; i++) {
        if (matched < shorter.size && longer.start[i] == shorter.start[matched])
            matched++;
        else if (longer.start[i] != ',')
            return false;
    }
    return matched == shorter.size;
}

/* The undecoded rest of a list is compared by its bytes, which depend on the backend. */
static bool is_unchanged(const struct diff *diff, const struct diff_row *before,
                         const struct diff_row *after)
{
    return bytes_equal(before->content, after->content) ||
           (diff->has_commas_on_one_side && is_rest_of_list(before) && is_rest_of_list(after) &&
            differ_only_in_commas(before->content, after->content));
}

static int compare_buckets(struct diff *diff)
{
    const struct diff_row *before = diff->before.rows;
    const struct diff_row *after = diff->after.rows;
    for (size_t i = 0, j = 0; i < diff->before.count || j < diff->after.count;) {
        int order = order_at(diff, i, j);
        if (order < 0)
            put_change(&diff->lines, "removed", &before[i], bytes_of(""));
        else if (order > 0)
            put_change(&diff->lines, "added", &after[j], bytes_of(""));
        else if (!is_unchanged(diff, &before[i], &after[j]))
            put_change(&diff->lines, "changed", &after[j], before[i].as_old);
        i += order <= 0;
        j += order >= 0;
    }
    return query_flush(diff->query, &diff->lines);
}

static int load_buckets(struct diff *diff, const struct state *before, const struct state *after,
                        struct selection groups)
{
    int error = bucket_load(&diff->before, before, groups);
    return error ? error : bucket_load(&diff->after, after, groups);
}

static int compare_by_hash(struct diff *diff, const struct state *before, const struct state *after)
{
    struct bucket_files on_disk[2] = {{.files = {NULL}}, {.files = {NULL}}};
    int error = bucket_files_fill(&on_disk[0], before);
    if (!error)
        error = bucket_files_fill(&on_disk[1], after);
    for (uint32_t number = 0; number < BUCKET_FILE_COUNT && !error; number++) {
        error = bucket_load_file(&diff->before, &on_disk[0], number);
        if (!error)
            error = bucket_load_file(&diff->after, &on_disk[1], number);
        if (!error)
            error = compare_buckets(diff);
    }
    bucket_files_free(&on_disk[0]);
    bucket_files_free(&on_disk[1]);
    return error;
}

/* Appends each row that stands for the rest of a map, whose entries could not be told apart. */
static int find_rests(const struct state *state, struct builder *rests)
{
    struct reader reader = reader_start(state, EVERYTHING);
    int result;
    while ((result = reader_next_row(&reader)) > 0) {
        if (!reader.row.is_rest_of_list)
            continue;
        put_bytes(rests, reader.entry.key.start, reader.entry.key.size);
        put_bytes(rests, reader.entry.value.start, reader.entry.value.size);
    }
    reader_end(&reader);
    return rests->has_failed ? error_with_errno(-ENOMEM, "cannot compare %s", state->name.json)
                             : result;
}

/* Returns 1 if they do, and 0 if not. */
static int rests_differ(const struct state *before, const struct state *after)
{
    struct builder rests[2] = {{.start = NULL}, {.start = NULL}};
    int result = find_rests(before, &rests[0]);
    if (result == 0)
        result = find_rests(after, &rests[1]);
    if (result == 0)
        result = !bytes_equal(built(&rests[0]), built(&rests[1]));
    builder_free(&rests[0]);
    builder_free(&rests[1]);
    return result;
}

static bool has_unpaired_rows(const struct diff *diff)
{
    for (size_t i = 0; i < diff->before.count || i < diff->after.count; i++)
        if (order_at(diff, i, i) != 0)
            return true;
    return false;
}

/* An entry that one side seems to lack can lie in the rest of its map. */
static int compare_unkeyed(struct diff *diff, const struct state *before, const struct state *after)
{
    int result = load_buckets(diff, before, after, EVERYTHING);
    if (result == 0 && before && after && has_unpaired_rows(diff))
        result = rests_differ(before, after);
    if (result <= 0 || !after)
        return result < 0 ? result : compare_buckets(diff);
    diff->has_left_out = true;
    error_explain(
        -ENOTSUP,
        "state %s of %s has changed, but blockfs cannot tell how, as it cannot step over some "
        "of its entries",
        after->name.json, after->owner->label);
    return 0;
}

/* `other` is the state of that name in the other snapshot, or NULL. */
static int compare_state(struct diff *diff, const struct state *state, const struct state *other,
                         bool is_earlier)
{
    const struct state *before = is_earlier ? state : other;
    const struct state *after = is_earlier ? other : state;
    uint32_t groups = state->owner->group_count;
    if (state->is_unkeyed)
        return compare_unkeyed(diff, before, after);
    if (engine_of(state)->has_large_groups || (other && other->owner->group_count != groups))
        return compare_by_hash(diff, before, after);
    int error = 0;
    for (uint32_t group = 0; group < groups && !error; group++) {
        error = load_buckets(diff, before, after, one_group(group));
        if (!error)
            error = compare_buckets(diff);
    }
    return error;
}

/* Each side is read with what the other knows of its types, so that equal bytes read the same. */
static int compare_pair(struct diff *diff, const struct state *state, const struct state *other,
                        bool is_earlier)
{
    struct state pair[2] = {*state, *other};
    pair[0].counterpart = other;
    pair[1].counterpart = state;
    diff->has_commas_on_one_side = state->lacks_commas != other->lacks_commas;
    return compare_state(diff, &pair[0], &pair[1], is_earlier);
}

/*
 * Is called for the operators of the earlier snapshot, and then for those of the later one. The
 * second pass skips the states that the first has compared.
 */
static int pair_state(struct diff *diff, const struct state *state,
                      const struct state_operator *other_op, bool is_earlier)
{
    const struct state *same = NULL;
    if (other_op)
        same = (state->is_unkeyed ? operator_unkeyed_state : operator_state)(other_op,
                                                                             state->name.text);
    bool is_done = !is_earlier && same && query_has_operator(diff->query, other_op);
    return is_done ? 0 : (same ? compare_pair : compare_state)(diff, state, same, is_earlier);
}

static int compare_operator(struct diff *diff, const struct state_operator *op,
                            struct snapshot *other, bool is_earlier)
{
    struct state_operator *other_op = snapshot_operator(other, op->id);
    int error = other_op ? operator_load(other_op) : 0;
    for (const struct state *state = NULL; !error && query_next_state(diff->query, op, &state);)
        error = pair_state(diff, state, other_op, is_earlier);
    for (size_t i = 0; i < op->unkeyed_count && !error; i++)
        if (query_reads_unkeyed(diff->query, &op->unkeyed[i]))
            error = pair_state(diff, &op->unkeyed[i], other_op, is_earlier);
    return error;
}

int state_diff(const struct query *query)
{
    struct diff diff = {.query = query};
    int error = 0;
    for (size_t side = 0; side < 2; side++)
        for (struct state_operator *op = NULL;
             !error && query_next_operator(query, query->sides[side].snapshot, &op);)
            error = compare_operator(&diff, op, query->sides[1 - side].snapshot, side == 0);
    bucket_free(&diff.before);
    bucket_free(&diff.after);
    builder_free(&diff.lines);
    return !error && diff.has_left_out ? -ENOTSUP : error;
}
