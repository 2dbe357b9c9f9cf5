/* Opens the snapshots of a query, and checks what it asks against what they have. */
#include "base/choices.h"
#include "base/error.h"
#include "base/log.h"
#include "state/queries/plans.h"

#include <errno.h>

/* What kinds of things a query selects. */
struct selected {
    bool has_operator;
    bool has_keyed;
    bool has_unkeyed;
    bool has_opaque;
};

static void add_selected(const struct query *query, const struct snapshot *snapshot,
                         struct selected *selected)
{
    for (struct state_operator *op = NULL; query_next_operator(query, snapshot, &op);) {
        selected->has_operator = true;
        selected->has_keyed |= query_next_state(query, op, &(const struct state *){NULL});
        for (size_t i = 0; i < op->unkeyed_count; i++) {
            bool is_selected = query_has_state(query, op->unkeyed[i].name.text);
            selected->has_opaque |= is_selected && op->unkeyed[i].is_opaque;
            selected->has_unkeyed |= is_selected && !op->unkeyed[i].is_opaque;
        }
    }
}

static int refuse_operator(const struct query *query)
{
    struct choices labels = {.count = 0};
    for (const struct query_side *side = query->sides; side < query->sides + query->side_count;
         side++)
        for (size_t i = 0; i < side->snapshot->operator_count; i++)
            choices_add(&labels, "'%s'", side->snapshot->operators[i].label);
    return error_explain(-ENOENT, "there is no operator '%s'; " CHOICES_FORMAT,
                         query->operator_name, CHOICES_ARGUMENTS(&labels));
}

static void add_names(struct choices *names, const struct state *states, size_t count)
{
    for (const struct state *state = states; state < states + count; state++)
        choices_add(names, "'%.*s'", (int)state->name.text.size, state->name.text.start);
}

static int refuse_state(const struct query *query)
{
    struct choices names = {.count = 0};
    for (size_t i = 0; i < query->side_count; i++) {
        for (struct state_operator *op = NULL;
             query_next_operator(query, query->sides[i].snapshot, &op);) {
            add_names(&names, op->states, op->state_count);
            add_names(&names, op->unkeyed, op->unkeyed_count);
        }
    }
    return error_explain(-ENOENT, "there is no state '%s'%s; " CHOICES_FORMAT, query->state_name,
                         query->operator_name ? " in that operator" : "",
                         CHOICES_ARGUMENTS(&names));
}

static int check_names(const struct query *query)
{
    struct selected selected = {.has_operator = false};
    for (size_t i = 0; i < query->side_count; i++)
        add_selected(query, query->sides[i].snapshot, &selected);
    if (query->operator_name && !selected.has_operator)
        return refuse_operator(query);
    if (query->state_name && !selected.has_keyed && !selected.has_unkeyed && !selected.has_opaque)
        return refuse_state(query);
    return 0;
}

/* Also notes the selected state that will be left out. */
static int check_readable(const struct query *query, const struct snapshot *snapshot)
{
    struct selected selected = {.has_operator = false};
    add_selected(query, snapshot, &selected);
    bool wants_only_unkeyed = query->state_name && selected.has_unkeyed;
    for (struct state_operator *op = NULL; query_next_operator(query, snapshot, &op);) {
        if (op->omitted_state && !query->state_name)
            log_line(BFS_LOG_INFO, "operator %s also has %s, which is not shown", op->label,
                     op->omitted_state);
        int error = wants_only_unkeyed ? 0 : operator_check_readable(op);
        if (error)
            return error;
    }
    if (selected.has_keyed)
        return 0;
    if (query->state_name && selected.has_opaque && !selected.has_unkeyed)
        return error_explain(-ENOTSUP,
                             "only the size of '%s' is known, which 'blockfs state list' shows",
                             query->state_name);
    if (selected.has_unkeyed && (query->key || query->top))
        log_line(BFS_LOG_INFO, "the selected state has no keys");
    else if (selected.has_unkeyed && !query->state_name && !query->wants_all)
        log_line(BFS_LOG_INFO,
                 "there is only state without keys, which --all or --state NAME shows");
    return 0;
}

int query_find(struct query *query)
{
    int error = 0;
    for (size_t i = 0; i < query->side_count && !error; i++)
        error = place_find(query->sides[i].path, &query->sides[i].place);
    return error;
}

static int open_side(const struct query *query, struct query_side *side)
{
    int error = place_open_at(&side->place, side->checkpoint, &side->snapshot);
    if (!error)
        error = query_fetch_operators(query, side->snapshot);
    for (struct state_operator *op = NULL;
         !error && query_next_operator(query, side->snapshot, &op);)
        error = operator_load(op);
    return error;
}

int query_open(struct query *query, bool reads_entries)
{
    int error = 0;
    for (size_t i = 0; i < query->side_count && !error; i++)
        error = open_side(query, &query->sides[i]);
    for (size_t i = 0; i < query->side_count && !error && reads_entries; i++)
        error = check_readable(query, query->sides[i].snapshot);
    if (!error)
        error = check_names(query);
    /* What a key needs depends on how it is read, so its search does the fetching. */
    for (size_t i = 0; i < query->side_count && !error && !query->key; i++)
        error = query_fetch_entries(query, query->sides[i].snapshot, NULL, !reads_entries);
    return error;
}

void query_close(struct query *query)
{
    for (size_t i = 0; i < query->side_count; i++)
        snapshot_release(query->sides[i].snapshot);
}
