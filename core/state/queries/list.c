#include "base/error.h"
#include "state/interface/engine.h"
#include "state/interface/summary.h"
#include "state/queries/answers.h"
#include "state/queries/positions.h"

#include <errno.h>
#include <sys/param.h>

/* `rows` maps what identifies a state, in any snapshot, to its row. */
struct state_listing {
    const struct query *query;
    json_t *rows;
    uint64_t operator_bytes; /* that the rows of the current operator account for */
    bool is_operator_inexact;
    bool is_out_of_memory;
};

/* Returns `row`, whose reference goes to the listing, or NULL without memory. */
static json_t *add_row(struct state_listing *listing, const struct state_operator *op,
                       const char *identity, json_t *row)
{
    if (listing->query->is_for_table)
        json_object_set_new(row, "label", json_string(op->label));
    return json_object_set_new(listing->rows, identity, row) == 0 ? row : NULL;
}

/* Finds or adds it. Keyed and unkeyed states can have one name, and so can opaque ones. */
static json_t *row_of(struct state_listing *listing, const struct state *state)
{
    json_auto_t *text = json_sprintf("%s %d %d %s", state->owner->id, state->is_unkeyed,
                                     state->is_opaque, state->name.json);
    const char *identity = json_string_value(text);
    json_t *row = json_object_get(listing->rows, identity);
    return row ? row : add_row(listing, state->owner, identity, state_json(state));
}

static json_int_t number_in(const json_t *row, const char *field)
{
    return json_integer_value(json_object_get(row, field));
}

static void set_number(struct state_listing *listing, json_t *row, const char *field,
                       json_int_t number)
{
    listing->is_out_of_memory |= json_object_set_new(row, field, json_integer(number)) < 0;
}

static void add_to(struct state_listing *listing, json_t *row, const char *field, uint64_t more)
{
    uint64_t sum = (uint64_t)number_in(row, field) + more;
    set_number(listing, row, field, (json_int_t)sum);
}

static bool is_inexact(const json_t *row)
{
    return json_is_false(json_object_get(row, "bytes_exact"));
}

static void mark_inexact(struct state_listing *listing, json_t *row)
{
    listing->is_out_of_memory |= json_object_set_new(row, "bytes_exact", json_false()) < 0;
}

static void add_partition(struct state_listing *listing, json_t *row, const char *word,
                          uint32_t task, const struct state_size *size)
{
    if (!json_object_get(row, "partitions"))
        json_object_set_new(row, "partitions", json_array());
    /* clang-format off */
    json_t *partition = json_pack("{so sI so*}",
        word, task == NO_TASK ? json_null() : json_integer(task),
        "bytes", (json_int_t)size->bytes,
        "entries", size->has_entries ? json_integer((json_int_t)size->entries) : NULL);
    /* clang-format on */
    if (size->is_inexact)
        mark_inexact(listing, partition);
    listing->is_out_of_memory |=
        json_array_append_new(json_object_get(row, "partitions"), partition) < 0;
}

static int add_state(struct state_listing *listing, const struct state *state,
                     const struct partition *partition)
{
    struct state_size size = {.bytes = 0};
    if (!query_has_state(listing->query, state->name.text))
        return 0;
    int error = engine_of(state)->measure(state, partition, &size);
    json_t *row = row_of(listing, state);
    if (size.bytes_saved > 0 && !json_object_get(row, "stored_bytes"))
        set_number(listing, row, "stored_bytes", number_in(row, "bytes"));
    add_to(listing, row, "bytes", size.bytes);
    if (json_object_get(row, "stored_bytes"))
        add_to(listing, row, "stored_bytes", size.bytes - size.bytes_saved);
    if (partition->has_table_files)
        add_to(listing, row, "table_files", size.table_files);
    if (size.has_entries)
        add_to(listing, row, "entries", size.entries);
    if (size.is_inexact)
        mark_inexact(listing, row);
    listing->is_operator_inexact |= size.is_inexact;
    add_partition(listing, row, engine_of(state)->partition_word, partition->number, &size);
    listing->operator_bytes += size.bytes - size.bytes_saved;
    return error;
}

/* What the operator's files hold beside its states: headers, lengths, and RocksDB's own files. */
static void add_overhead(struct state_listing *listing, const struct state_operator *op)
{
    json_t *row = operator_json(op);
    json_t *rest = json_pack("{ss ss sI}", "state", "overhead", "kind", "OVERHEAD", "bytes",
                             (json_int_t)(op->stored_bytes - listing->operator_bytes));
    listing->is_out_of_memory |= json_object_update_new(row, rest) < 0;
    if (listing->is_operator_inexact)
        mark_inexact(listing, row);
    listing->is_out_of_memory |= !add_row(listing, op, op->id, row);
}

/* One partition after another, so that each database is opened once. */
static int add_operator(struct state_listing *listing, const struct state_operator *op)
{
    int error = 0;
    listing->operator_bytes = 0;
    listing->is_operator_inexact = false;
    for (size_t i = 0; i < op->partition_count; i++)
        for (size_t j = 0; j < op->state_count && !error; j++)
            error = add_state(listing, &op->states[j], &op->partitions[i]);
    for (size_t i = 0; i < op->unkeyed_count; i++)
        for (size_t j = 0; j < op->unkeyed[i].partition_count && !error; j++)
            error = add_state(listing, &op->unkeyed[i], &op->unkeyed[i].partitions[j]);
    if (!listing->query->state_name && op->stored_bytes > listing->operator_bytes)
        add_overhead(listing, op);
    return error;
}

static int add_snapshot(struct state_listing *listing, struct snapshot *snapshot)
{
    int error = 0;
    for (struct state_operator *op = NULL;
         !error && query_next_operator(listing->query, snapshot, &op);)
        error = add_operator(listing, op);
    return error;
}

/* `later` is the same state's row in the later snapshot, or NULL. */
static void move_position(struct state_listing *listing, json_t *earlier, json_t *later)
{
    json_t *position = json_object_get(earlier, "position");
    if (position)
        listing->is_out_of_memory |=
            json_object_set(later ? later : earlier, "position_before", position) < 0 ||
            json_object_set_new(earlier, "position", json_null()) < 0;
}

/* A state that is gone stays in the list, with no bytes. */
static int add_growth(struct state_listing *listing, struct snapshot *snapshot)
{
    struct state_listing earlier = {.query = listing->query, .rows = json_object()};
    int error = add_snapshot(&earlier, snapshot);
    const char *identity;
    json_t *row;
    json_object_foreach(listing->rows, identity, row)
        set_number(listing, row, "bytes_before",
                   number_in(json_object_get(earlier.rows, identity), "bytes"));
    json_object_foreach(earlier.rows, identity, row) {
        if (is_inexact(row) && json_object_get(listing->rows, identity))
            mark_inexact(listing, json_object_get(listing->rows, identity));
        move_position(listing, row, json_object_get(listing->rows, identity));
        set_number(listing, row, "bytes_before", number_in(row, "bytes"));
        set_number(listing, row, "bytes", 0);
        json_object_del(row, "table_files");
        json_object_del(row, "stored_bytes");
        json_object_del(row, "entries");
        json_array_clear(json_object_get(row, "partitions"));
    }
    listing->is_out_of_memory |=
        earlier.is_out_of_memory || json_object_update_missing(listing->rows, earlier.rows) < 0;
    json_object_foreach(listing->rows, identity, row)
        add_to(listing, row, "growth",
               (uint64_t)number_in(row, "bytes") - (uint64_t)number_in(row, "bytes_before"));
    json_decref(earlier.rows);
    return error;
}

/* For the table: the largest partition's share of the entries, or else of the bytes. */
static void add_largest_share(json_t *row)
{
    const char *field = json_object_get(row, "entries") ? "entries" : "bytes";
    const json_t *partitions = json_object_get(row, "partitions");
    json_int_t largest = 0;
    for (size_t i = 0; i < json_array_size(partitions); i++)
        largest = MAX(largest, number_in(json_array_get(partitions, i), field));
    if (json_array_size(partitions) > 1 && largest > 0 && !is_inexact(row))
        json_object_set_new(
            row, "largest_share",
            json_sprintf("%.0f%%", 100 * (double)largest / (double)number_in(row, field)));
}

/* Returns whether a size is not exact. */
static bool hand_over_rows(const struct state_listing *listing)
{
    const char *identity;
    json_t *row;
    bool has_inexact = false;
    json_object_foreach(listing->rows, identity, row) {
        has_inexact |= is_inexact(row);
        if (listing->query->is_for_table)
            add_largest_share(row);
        if (listing->query->is_for_table && json_object_get(row, "position"))
            positions_hand_over(listing->query, row);
        else
            listing->query->add_row(json_incref(row));
    }
    return has_inexact;
}

int state_list(const struct query *query)
{
    struct state_listing listing = {.query = query, .rows = json_object()};
    int result = add_snapshot(&listing, query->sides[query->side_count - 1].snapshot);
    if (result == 0 && query->side_count == 2)
        result = add_growth(&listing, query->sides[0].snapshot);
    if (result == 0)
        result = listing.is_out_of_memory ? error_explain(-ENOMEM, "out of memory")
                                          : hand_over_rows(&listing);
    json_decref(listing.rows);
    return result;
}
