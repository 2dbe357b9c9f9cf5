/* Reads one state in one partition. */
#include "base/error.h"
#include "spark/sql/row_json.h"
#include "state/spark/collected.h"
#include "state/spark/engine.h"
#include "state/spark/pattern.h"
#include "state/spark/snapshot.h"

#include <errno.h>
#include <stdlib.h>

struct spark_scan {
    struct state_scan base;
    const struct entry_codec *codec;
    struct version version;
    struct builder prefix; /* of the stored keys that are wanted */
    size_t family_size;    /* of the column family's id, with which that starts */
    struct records *entries;
    struct key_pattern pattern;
    struct builder grouping_key;

    /* Of the entry that is being decoded. */
    bool has_rows;
    bool is_key_decoded;
    struct bytes rest;
    int64_t position; /* in a list */
};

/*
 * A column family's keys start with its id, a little-endian i16. Only snapshots record the ids, so
 * Spark takes one whenever it makes a family. Returns 0 if this one was never made, and else 1.
 */
static int put_family(struct spark_scan *scan, const struct state *state)
{
    const struct stored_operator *op = state->owner->engine_data;
    int error = version_read_metadata(&scan->version);
    if (error)
        return error;
    const json_t *id =
        json_object_getn(json_object_get(scan->version.zip_metadata, "columnFamilyMapping"),
                         (const char *)state->name.text.start, state->name.text.size);
    if (!json_is_integer(id) && scan->version.snapshot.number > op->declared_in)
        return 0;
    if (!json_is_integer(id))
        return error_explain(-ENOENT, "%s has no zip yet that says which keys belong to state %s",
                             scan->version.folder.text, state->name.json);
    uint16_t bytes = htole16((uint16_t)json_integer_value(id));
    put_bytes(&scan->prefix, &bytes, sizeof bytes);
    scan->family_size = sizeof bytes;
    return 1;
}

static int open_entries(struct spark_scan *scan, const struct state *state,
                        struct selection selection)
{
    const struct stored_state *stored = scan->codec->state;
    int result = version_find(&scan->version, batch_of(state->owner), state->owner->engine_data,
                              scan->base.partition->number, stored->store);
    if (result < 0 || (stored->is_column_family && (result = put_family(scan, state)) <= 0))
        return result;
    if (selection.has_key && selection.is_matched_by_engine)
        scan->pattern = key_pattern_of(scan->codec, selection.key);
    else if (selection.has_key)
        entry_put_stored_prefix(scan->codec, selection.key, &scan->prefix);
    if (scan->prefix.has_failed || scan->pattern.has_failed)
        return file_failure(scan->version.folder.text, -ENOMEM);
    result = version_open(&scan->version, built(&scan->prefix), &scan->entries);
    scan->base.held_bytes = scan->entries ? scan->entries->held_bytes : 0;
    return result;
}

int spark_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **scan)
{
    const struct entry_codec *codec = state->engine_data;
    int error = operator_check_readable(state->owner);
    if (!error && codec->collected && !selection.wants_no_rows)
        error = collected_sample(codec->collected, state);
    if (error)
        return error;
    struct spark_scan *started = malloc(sizeof *started);
    if (!started)
        return error_with_errno(-ENOMEM, "cannot read state %s", state->name.json);
    *started = (struct spark_scan){.base.partition = partition, .codec = codec};
    error = open_entries(started, state, selection);
    if (error)
        spark_end_scan(&started->base);
    else
        *scan = &started->base;
    return error;
}

void spark_end_scan(struct state_scan *scan)
{
    struct spark_scan *own = (struct spark_scan *)scan;
    records_close(own->entries);
    version_free(&own->version);
    builder_free(&own->prefix);
    builder_free(&own->grouping_key);
    key_pattern_free(&own->pattern);
    free(own);
}

int spark_next_entry(struct state_scan *scan, struct raw_entry *entry)
{
    struct spark_scan *own = (struct spark_scan *)scan;
    struct record record;
    own->has_rows = false;
    int result = records_next(own->entries, &record);
    if (result <= 0)
        return result;
    if (record.kind != RECORD_PUT)
        return file_is_damaged(version_snapshot_path(&own->version).text, "it deletes a key");
    *entry = (struct raw_entry){
        scan->partition->number,
        {record.key.start + own->family_size, record.key.size - own->family_size},
        record.value};
    return 1;
}

struct bytes spark_entry_key(struct state_scan *scan, const struct raw_entry *entry)
{
    struct spark_scan *own = (struct spark_scan *)scan;
    return entry_grouping_key(own->codec, entry->key, &own->grouping_key);
}

bool spark_key_matches(struct state_scan *scan, const struct raw_entry *entry,
                       struct selection selection)
{
    (void)selection;
    return key_pattern_matches(&((struct spark_scan *)scan)->pattern, entry->key);
}

void spark_start_rows(struct state_scan *scan, const struct raw_entry *entry, struct row *row)
{
    struct spark_scan *own = (struct spark_scan *)scan;
    own->has_rows = true;
    own->rest = entry->value;
    own->position = 0;
    own->is_key_decoded = entry_decode_key(own->codec, entry->key, row);
    row->key_group = entry->key_group;
    row->may_be_rounded = true;
    row->kind = state_kind_word(own->codec->state->kind);
    row->key_bytes = own->is_key_decoded ? (struct bytes){NULL, 0} : entry->key;
}

static bool decode_value(struct spark_scan *scan, struct row *row)
{
    struct bytes *value = &row->exact_value;
    row->value.size = 0;
    const struct sql_type *schema = scan->codec->state->schema.value;
    bool is_decoded = entry_take_value(scan->codec, &scan->rest, value) && schema &&
                      sql_put_row(&row->value, schema, *value) == 0;
    row->value_bytes = is_decoded ? (struct bytes){NULL, 0} : *value;
    row->collected.size = 0;
    if (is_decoded && scan->codec->collected)
        put_collected(&row->collected, scan->codec->collected, *value);
    return is_decoded;
}

bool spark_next_row(struct state_scan *scan, struct row *row)
{
    struct spark_scan *own = (struct spark_scan *)scan;
    if (!own->has_rows)
        return false;
    if (own->codec->state->kind == KIND_LIST) {
        row->item.size = 0;
        put_decimal(&row->item, own->position++);
    }
    row->is_decoded = (row->is_timer || decode_value(own, row)) && own->is_key_decoded;
    if (row->value.size == 0)
        put_string(&row->value, "null");
    row->bytes_left = row->is_timer ? 0 : own->rest.size;
    own->has_rows = row->bytes_left > 0;
    return true;
}

/* No file records the size of a state, so this reads all of it. */
int spark_measure(const struct state *state, const struct partition *partition,
                  struct state_size *size)
{
    struct selection selection = groups_of(partition);
    selection.wants_no_rows = true;
    struct reader reader = reader_start(state, selection);
    struct raw_entry entry;
    int result;
    size->has_entries = true;
    while ((result = reader_next_entry(&reader, &entry)) > 0) {
        struct bytes element;
        size->bytes += entry.key.size + entry.value.size;
        do {
            entry_take_value(state->engine_data, &entry.value, &element);
            size->entries++;
        } while (entry.value.size > 0);
    }
    reader_end(&reader);
    return result;
}
