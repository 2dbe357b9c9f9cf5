#include "state/interface/reader.h"

#include "base/cancel.h"
#include "base/error.h"
#include "state/interface/engine.h"

#include <errno.h>
#include <sys/param.h>

struct selection selection_within(struct selection selection, struct selection other)
{
    selection.first_group = MAX(selection.first_group, other.first_group);
    selection.end_group = MIN(selection.end_group, other.end_group);
    return selection;
}

/* The index of a keyed state's first partition that ends after `group`. They are in order. */
static size_t partition_from(const struct state *state, uint32_t group)
{
    size_t low = 0;
    for (size_t high = state->partition_count; low < high;) {
        size_t middle = low + ((high - low) / 2);
        if (state->partitions[middle].end_group <= group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct reader reader_start(const struct state *state, struct selection selection)
{
    size_t first = state && !state->is_unkeyed ? partition_from(state, selection.first_group) : 0;
    return (struct reader){.state = state, .selection = selection, .next_partition = first};
}

static bool has_next_partition(const struct reader *reader)
{
    const struct state *state = reader->state;
    return reader->next_partition < state->partition_count &&
           (state->is_unkeyed ||
            state->partitions[reader->next_partition].first_group < reader->selection.end_group);
}

static void leave_partition(struct reader *reader)
{
    if (reader->scan)
        engine_of(reader->state)->end_scan(reader->scan);
    reader->scan = NULL;
    reader->origin.size = 0;
}

void reader_end(struct reader *reader)
{
    leave_partition(reader);
    row_free(&reader->row);
    builder_free(&reader->origin);
}

/* Leaves the scan NULL if the partition has nothing of the selection. */
static int enter_partition(struct reader *reader, const struct partition *partition)
{
    struct selection part = selection_within(reader->selection, groups_of(partition));
    if (part.first_group >= part.end_group)
        return 0;
    return engine_of(reader->state)->start_scan(reader->state, partition, part, &reader->scan);
}

struct bytes reader_entry_key(const struct reader *reader, const struct raw_entry *entry)
{
    return engine_of(reader->state)->entry_key(reader->scan, entry);
}

static bool is_selected(const struct reader *reader, const struct raw_entry *entry)
{
    if (!reader->selection.has_key)
        return true;
    if (reader->selection.is_matched_by_engine)
        return engine_of(reader->state)->key_matches(reader->scan, entry, reader->selection);
    return bytes_equal(reader_entry_key(reader, entry), reader->selection.key);
}

int reader_next_entry(struct reader *reader, struct raw_entry *entry)
{
    const struct state *state = reader->state;
    for (;;) {
        if (cancel_check() < 0)
            return -EINTR;
        int result = reader->scan ? engine_of(reader->state)->next_entry(reader->scan, entry) : 0;
        if (result < 0 || (result > 0 && is_selected(reader, entry)))
            return result;
        if (result > 0)
            continue;
        leave_partition(reader);
        if (!has_next_partition(reader))
            return 0;
        result = enter_partition(reader, &state->partitions[reader->next_partition]);
        if (result < 0)
            return result;
        reader->next_partition++;
    }
}

static void put_operator(const struct state_operator *op, struct builder *out)
{
    put_string(out, "\"operator_id\":\"");
    put_string(out, op->id);
    put_string(out, "\",\"operator\":");
    put_string(out, op->uid.text.size > 0 ? op->uid.json : "null");
}

static void put_number(struct builder *out, const char *name, bool applies, uint32_t number)
{
    put_string(out, ",\"");
    put_string(out, name);
    put_string(out, "\":");
    if (applies)
        put_decimal(out, number);
    else
        put_string(out, "null");
}

static void spell_origin(struct reader *reader)
{
    const struct state_engine *engine = engine_of(reader->state);
    struct builder *out = &reader->origin;
    uint32_t task = reader->scan->partition->number;
    out->size = 0;
    reader->origin_group = reader->row.key_group;
    put_operator(reader->state->owner, out);
    put_number(out, engine->partition_word, task != NO_TASK, task);
    if (engine->group_word)
        put_number(out, engine->group_word, !reader->state->is_unkeyed, reader->row.key_group);
    put_string(out, ",\"state\":");
    put_string(out, reader->state->name.json);
    put_string(out, ",\"kind\":\"");
    put_string(out, reader->row.kind);
    put_byte(out, '"');
}

int reader_next_row(struct reader *reader)
{
    const struct state_engine *engine = engine_of(reader->state);
    while (!reader->scan || !engine->next_row(reader->scan, &reader->row)) {
        int result = reader_next_entry(reader, &reader->entry);
        if (result <= 0)
            return result;
        engine->start_rows(reader->scan, &reader->entry, &reader->row);
    }
    if (reader->origin.size == 0 || reader->origin_group != reader->row.key_group)
        spell_origin(reader);
    if (row_is_out_of_memory(&reader->row) || reader->origin.has_failed)
        return error_with_errno(-ENOMEM, "cannot decode state %s", reader->state->name.json);
    return 1;
}

static inline void put_field(struct builder *out, const char *label, const struct builder *json)
{
    put_string(out, label);
    if (json->size > 0)
        put_bytes(out, json->start, json->size);
    else
        put_string(out, "null");
}

void reader_put_fields(const struct reader *reader, struct builder *out)
{
    const struct row *row = &reader->row;
    put_bytes(out, reader->origin.start, reader->origin.size);
    put_field(out, ",\"key\":", &row->key);
    if (row->key_bytes.start) {
        put_string(out, ",\"key_hex\":");
        json_put_hex(out, row->key_bytes);
    }
    put_field(out, ",\"namespace\":", &row->namespace);
    put_field(out, ",\"item\":", &row->item);
    row_put_value(row, "", out);
}
