/*
 * _metadata has the offset of each element of a list, so each one ends where the next starts. A
 * broadcast state has one offset, at which there are n x (key, value). In a compressed stream, each
 * offset is that of a Snappy chunk.
 */
#include "state/flink/unkeyed.h"

#include "base/error.h"
#include "state/flink_types/connectors.h"

#include <errno.h>

void unkeyed_scan_end(struct unkeyed_scan *scan)
{
    bfs_buffer_free(scan->stream);
    group_reader_free(&scan->reader);
    builder_free(&scan->identity);
    builder_free(&scan->item);
    builder_free(&scan->value);
    builder_free(&scan->row_kinds);
}

/* Reads from the next offset to the one after it. Returns 0 if there is none. */
static int read_range(struct unkeyed_scan *scan, struct bytes *bytes)
{
    const struct unkeyed_part *part = scan->part;
    struct cursor offsets = cursor_over(part->offsets ? part->offsets->offsets : bytes_of(""));
    if (scan->ranges_read == (part->offsets ? offsets.rest.size / 8 : 1))
        return 0;
    take_bytes(&offsets, 8 * scan->ranges_read++);
    uint64_t start = take_unsigned(&offsets, 8);
    uint64_t end = offsets.rest.size > 0 ? take_unsigned(&offsets, 8) : part->end;
    if (start > end || end > part->stream->size)
        return handle_report(part->folder, part->stream, -EIO, "its offsets are out of order");
    int error =
        group_reader_read_all(&scan->reader, scan->stream, part->is_compressed, start, end, bytes);
    return error ? handle_report(part->folder, part->stream, error, scan->reader.damage) : 1;
}

static void decode_value(struct unkeyed_scan *scan, struct bytes bytes)
{
    const struct type *type = &scan->part->schema->value;
    scan->outcome = value_decode_all(type, bytes, &scan->value, &scan->row_kinds);
    if (scan->outcome == VALUE_UNDECODED || type->kind == TYPE_KRYO)
        scan->hex = bytes;
}

static void decode_element(struct unkeyed_scan *scan, struct bytes bytes)
{
    put_decimal(&scan->item, (int64_t)scan->ranges_read - 1);
    if (connector_decode_element(scan->part->name.text, bytes, &scan->value, &scan->identity)) {
        struct cursor in = cursor_over(bytes);
        scan->hex = scan->part->schema->value.kind == TYPE_BYTES ? take_blob(&in) : bytes;
        return;
    }
    decode_value(scan, bytes);
    put_big_endian(&scan->identity, scan->part->task, 4);
    put_big_endian(&scan->identity, scan->ranges_read, 4);
}

static void decode_coordinator(struct unkeyed_scan *scan, struct bytes bytes)
{
    put_byte(&scan->identity, 0);
    if (connector_decode_coordinator(bytes, &scan->value))
        return;
    scan->outcome = VALUE_UNDECODED;
    scan->hex = bytes;
}

/* After a key or a value that cannot be stepped over, one row has the rest of the map. */
static struct bytes decode_map_entry(struct unkeyed_scan *scan)
{
    const struct unkeyed_schema *schema = scan->part->schema;
    struct cursor *in = &scan->map;
    struct cursor start = *in;
    enum value_outcome item = value_take(&schema->item, in, &scan->item, NULL);
    put_big_endian(&scan->identity, scan->part->task, 4);
    put_bytes(&scan->identity, start.rest.start, taken_since(&start, in).size);
    start = *in;
    scan->left_in_map--;
    if (item != VALUE_UNDECODED && (scan->left_in_map == 0 || value_skip(&schema->value, in))) {
        struct bytes value = scan->left_in_map == 0 ? in->rest : taken_since(&start, in);
        decode_value(scan, value);
        scan->outcome = item < scan->outcome ? item : scan->outcome;
        return value;
    }
    scan->is_rest_of_map = scan->left_in_map > 0;
    scan->left_in_map = 0;
    scan->outcome = VALUE_UNDECODED;
    scan->hex = in->rest;
    return in->rest;
}

static int next_in_map(struct unkeyed_scan *scan, struct bytes *value)
{
    while (scan->left_in_map == 0) {
        int result = read_range(scan, &scan->map.rest);
        if (result <= 0)
            return result;
        scan->left_in_map = take_count(&scan->map, 1);
        if (scan->map.has_failed)
            return handle_report(scan->part->folder, scan->part->stream, -EIO,
                                 "a broadcast state is cut short");
    }
    *value = decode_map_entry(scan);
    return 1;
}

int unkeyed_scan_next(struct unkeyed_scan *scan, struct raw_entry *entry)
{
    const struct unkeyed_offsets *offsets = scan->part->offsets;
    bool is_map = offsets && offsets->mode == MODE_BROADCAST;
    scan->identity.size = scan->item.size = scan->value.size = scan->row_kinds.size = 0;
    scan->hex = (struct bytes){NULL, 0};
    scan->outcome = VALUE_DECODED;
    scan->is_rest_of_map = false;
    int result = is_map ? next_in_map(scan, &entry->value) : read_range(scan, &entry->value);
    if (result > 0 && !is_map)
        (offsets ? decode_element : decode_coordinator)(scan, entry->value);
    if (scan->identity.has_failed || scan->item.has_failed || scan->value.has_failed ||
        scan->row_kinds.has_failed)
        return error_with_errno(-ENOMEM, "cannot decode state %s", scan->part->name.json);
    entry->key = built(&scan->identity);
    scan->has_row = result > 0;
    return result;
}

static void set_field(struct builder *field, struct bytes json)
{
    field->size = 0;
    put_bytes(field, json.start, json.size);
    put_string(field, json.size > 0 ? "" : "null");
}

bool unkeyed_scan_row(struct unkeyed_scan *scan, struct row *row)
{
    if (!scan->has_row)
        return false;
    scan->has_row = false;
    row->kind = scan->part->kind;
    set_field(&row->key, bytes_of(""));
    set_field(&row->namespace, bytes_of(""));
    set_field(&row->item, built(&scan->item));
    set_field(&row->value, built(&scan->value));
    row->row_kinds.size = 0;
    put_bytes(&row->row_kinds, scan->row_kinds.start, scan->row_kinds.size);
    row->value_bytes = scan->hex;
    row->is_decoded = scan->outcome == VALUE_DECODED;
    row->is_rest_of_list = scan->is_rest_of_map;
    return true;
}
