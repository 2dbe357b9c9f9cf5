#include "state/interface/row.h"

#include "base/json.h"

bool row_is_out_of_memory(const struct row *row)
{
    return row->key.has_failed || row->namespace.has_failed || row->item.has_failed ||
           row->value.has_failed || row->collected.has_failed || row->row_kinds.has_failed;
}

void row_free(struct row *row)
{
    builder_free(&row->key);
    builder_free(&row->namespace);
    builder_free(&row->item);
    builder_free(&row->value);
    builder_free(&row->collected);
    builder_free(&row->row_kinds);
}

/* Inlined, so that the lengths of the names are constants: this runs three times for each row. */
static inline void put_label(struct builder *out, const char *prefix, const char *name)
{
    put_string(out, ",\"");
    put_string(out, prefix);
    put_string(out, name);
    put_string(out, "\":");
}

void row_put_value(const struct row *row, const char *prefix, struct builder *out)
{
    if (!prefix[0] && !row->has_timestamp && !row->value_bytes.start && !row->is_rest_of_list &&
        row->collected.size == 0) {
        /* Nearly every row of a dump is such, and its constant text is copied in one piece. */
        put_string(out, ",\"value\":");
        put_bytes(out, row->value.start, row->value.size);
        put_string(out, ",\"ttl_timestamp\":null,\"value_hex\":null");
        return;
    }
    put_label(out, prefix, "value");
    put_bytes(out, row->value.start, row->value.size);
    put_label(out, prefix, "ttl_timestamp");
    if (row->has_timestamp)
        put_decimal(out, row->timestamp);
    else
        put_string(out, "null");
    put_label(out, prefix, "value_hex");
    if (row->value_bytes.start)
        json_put_hex(out, row->value_bytes);
    else
        put_string(out, "null");
    if (row->collected.size > 0) {
        put_label(out, prefix, "collected");
        put_bytes(out, row->collected.start, row->collected.size);
    }
    if (row->is_rest_of_list) {
        put_label(out, prefix, "rest_of_list");
        put_string(out, "true");
    }
}
