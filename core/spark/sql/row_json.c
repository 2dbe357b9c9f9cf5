#include "spark/sql/row_json.h"

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/json.h"
#include "base/map_names.h"
#include "spark/sql/common_values.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_PLAIN_ROW = 512 /* in bytes, so that its null bits are one word */
};

struct writer {
    struct builder *out;
    const char *flaw;
    const struct sql_field *field; /* the innermost one that has the flaw */
    bool is_in_key;
};

static bool flawed(struct writer *writer, const char *flaw)
{
    writer->flaw = flaw;
    return false;
}

static bool put_time(struct writer *writer, int64_t nanos)
{
    if (nanos < 0 || nanos / NANOS_PER_SECOND >= SECONDS_PER_DAY)
        return flawed(writer, "it is no time of day");
    put_byte(writer->out, '"');
    put_time_of_day(writer->out, (uint32_t)(nanos / NANOS_PER_SECOND));
    put_fraction(writer->out, (uint32_t)(nanos % NANOS_PER_SECOND), FRACTION_SHORTEST);
    put_byte(writer->out, '"');
    return true;
}

static int64_t signed_word(const struct sql_type *type, uint64_t word)
{
    unsigned unused = 64 - 8 * sql_width(type);
    return (int64_t)(word << unused) >> unused;
}

static bool put_word(struct writer *writer, const struct sql_type *type, uint64_t word)
{
    struct builder *out = writer->out;
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (at && (at = sql_write_word(at, type, word)))
        builder_end_at(out, at);
    else if (type->kind == SQL_VOID)
        return flawed(writer, "it is not null");
    else if (type->kind == SQL_TIME)
        return put_time(writer, (int64_t)word);
    else if (type->kind == SQL_DECIMAL)
        put_scaled(out, (int64_t)word, (int32_t)type->scale, DECIMAL_SCIENTIFIC);
    else if (type->kind == SQL_YEAR_MONTH || type->kind == SQL_DAY_TIME)
        sql_put_ansi_interval(out, type, signed_word(type, word));
    return true;
}

static bool put_part(struct writer *writer, const struct sql_type *type, struct bytes bytes)
{
    struct builder *out = writer->out;
    switch (type->kind) {
    case SQL_DECIMAL:
        return (bytes.size <= SQL_RESERVED_SIZE &&
                put_big_scaled(out, bytes, (int32_t)type->scale, DECIMAL_SCIENTIFIC)) ||
               flawed(writer, "its bytes are not a decimal");
    case SQL_INTERVAL:
        if (bytes.size != SQL_RESERVED_SIZE)
            return flawed(writer, "its bytes are not an interval");
        sql_put_calendar_interval(out, (int32_t)sql_word_at(bytes.start),
                                  (int32_t)(sql_word_at(bytes.start) >> 32),
                                  (int64_t)sql_word_at(bytes.start + 8));
        return true;
    case SQL_VARIANT:
        return sql_put_variant(out, bytes) || flawed(writer, "its bytes are not a variant");
    case SQL_STRING:
        json_put_text(out, bytes);
        return true;
    default:
        put_string(out, type->is_tagged ? "{\"@hex\":" : "");
        (type->is_hex ? json_put_hex : sql_put_base64)(out, bytes);
        put_string(out, type->is_tagged ? "}" : "");
        return true;
    }
}

/* What UnsafeRow.toString() gives: its words in hex. */
static void put_row_words(struct builder *out, struct bytes row)
{
    put_string(out, "\"[");
    for (size_t at = 0; at + 8 <= row.size; at += 8) {
        char word[sizeof ",0123456789abcdef"];
        snprintf(word, sizeof word, "%s%" PRIx64, at > 0 ? "," : "", sql_word_at(row.start + at));
        put_string(out, word);
    }
    put_string(out, "]\"");
}

/* NOLINTBEGIN(misc-no-recursion): SQL_MAX_DEPTH bounds it. */
static bool put_value(struct writer *writer, const struct sql_type *type,
                      const struct sql_value *value);

static bool put_next(struct writer *writer, struct sql_reader *reader, const struct sql_type *type)
{
    struct sql_value value;
    return sql_next(reader, type, &value) ? put_value(writer, type, &value)
                                          : flawed(writer, reader->flaw);
}

/*
 * Spark writes toString() of a key's inner form, so a date is its number of days. For an array or
 * binary that is an address in the JVM, and the key's JSON stands in for it.
 */
static bool put_key(struct writer *writer, struct sql_reader *keys, const struct sql_type *type,
                    struct map_names *names)
{
    struct sql_value key;
    if (!sql_next(keys, type, &key))
        return flawed(writer, keys->flaw);
    if (key.is_null)
        return flawed(writer, "a map's key is null");
    /* Each level would double the backslashes, and Spark allows no map in a key. */
    if (writer->is_in_key)
        return flawed(writer, "a map's key holds a map");
    size_t start = writer->out->size;
    bool fits = true;
    writer->is_in_key = true;
    if (type->kind >= SQL_DATE && type->kind <= SQL_DAY_TIME)
        put_decimal(writer->out, signed_word(type, key.word));
    else if (type->kind == SQL_STRUCT)
        put_row_words(writer->out, key.bytes);
    else
        fits = put_value(writer, type, &key);
    writer->is_in_key = false;
    if (fits)
        map_names_add(names, writer->out, start);
    return fits;
}

static bool put_collection(struct writer *writer, const struct sql_type *type, struct bytes bytes)
{
    struct sql_reader keys;
    struct sql_reader values;
    bool is_map = type->kind == SQL_MAP;
    if (is_map && !sql_open_map(&keys, &values, bytes, type))
        return flawed(writer, keys.flaw);
    if (!is_map && !sql_open_array(&values, bytes, type->element))
        return flawed(writer, values.flaw);
    put_byte(writer->out, is_map ? '{' : '[');
    struct map_names names = {.spans.start = NULL};
    bool fits = true;
    for (size_t i = 0; i < values.count && fits; i++) {
        if (i > 0)
            put_byte(writer->out, ',');
        fits = (!is_map || put_key(writer, &keys, type->key, &names)) &&
               put_next(writer, &values, type->element);
    }
    map_names_finish(&names, writer->out);
    if (!fits)
        return false;
    put_byte(writer->out, is_map ? '}' : ']');
    if (is_map && !sql_close(&keys))
        return flawed(writer, keys.flaw);
    return sql_close(&values) || flawed(writer, values.flaw);
}

static bool put_struct(struct writer *writer, const struct sql_type *type, struct bytes row)
{
    struct sql_reader reader;
    if (!sql_open_row(&reader, row, type->field_count))
        return flawed(writer, reader.flaw);
    put_byte(writer->out, '{');
    for (size_t i = 0; i < type->field_count; i++) {
        const struct sql_field *field = &type->fields[i];
        if (i > 0)
            put_byte(writer->out, ',');
        put_bytes(writer->out, field->label.start, field->label.size);
        if (!put_next(writer, &reader, field->type)) {
            writer->field = writer->field ? writer->field : field;
            return false;
        }
    }
    put_byte(writer->out, '}');
    return sql_close(&reader) || flawed(writer, reader.flaw);
}

static bool put_value(struct writer *writer, const struct sql_type *type,
                      const struct sql_value *value)
{
    if (value->is_null) {
        put_string(writer->out, "null");
        return true;
    }
    if (sql_width(type) > 0)
        return put_word(writer, type, value->word);
    if (type->kind == SQL_STRUCT)
        return put_struct(writer, type, value->bytes);
    return type->kind >= SQL_ARRAY ? put_collection(writer, type, value->bytes)
                                   : put_part(writer, type, value->bytes);
}
/* NOLINTEND(misc-no-recursion) */

int sql_put_value(struct builder *out, const struct sql_type *type, const struct sql_value *value)
{
    size_t start = out->size;
    if (put_value(&(struct writer){.out = out}, type, value))
        return 0;
    out->size = start;
    return -EBADMSG;
}

/* Returns NULL unless it is a number or the like, or plain text that starts at `*next_part`. */
static inline uint8_t *write_plain_field(uint8_t *at, const struct sql_type *type, struct bytes row,
                                         uint64_t slot, size_t *next_part)
{
    if (type->kind != SQL_STRING)
        return sql_width(type) > 0 && sql_word_fits(type, slot) ? sql_write_word(at, type, slot)
                                                                : NULL;
    size_t offset = slot >> 32;
    size_t size = (uint32_t)slot;
    if (offset != *next_part || offset + size > row.size)
        return NULL;
    *next_part += sql_padded(size);
    return json_write_plain(at, (struct bytes){row.start + offset, size});
}

/*
 * Most rows are small, and have only plain fields and no null. This spells those without a call for
 * each step. It appends nothing for any other, and leaves it to put_struct() to find any flaw.
 */
static bool put_plain_row(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    size_t count = schema->field_count;
    size_t next_part = sql_fixed_size(count);
    if (count == 0 || row.size < next_part || row.size > MAX_PLAIN_ROW || sql_word_at(row.start))
        return false;
    size_t room = row.size;
    for (size_t i = 0; i < count; i++)
        room += schema->fields[i].label.size + WRITE_ROOM + sizeof ",";
    /* A builder with a limit must not fail for room that the row may not need. */
    uint8_t *at = out->limit == 0 ? builder_room(out, room) : NULL;
    for (size_t i = 0; i < count && at; i++) {
        const struct sql_field *field = &schema->fields[i];
        *at = i == 0 ? '{' : ',';
        at = mempcpy(at + 1, field->label.start, field->label.size);
        at =
            write_plain_field(at, field->type, row, sql_word_at(row.start + 8 + 8 * i), &next_part);
    }
    if (!at || next_part != row.size)
        return false;
    *at = '}';
    builder_end_at(out, at + 1);
    return true;
}

int sql_put_row(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    if (schema->kind == SQL_STRUCT && put_plain_row(out, schema, row))
        return 0;
    return sql_put_value(out, schema, &(struct sql_value){.bytes = row});
}

int sql_put_field(struct builder *out, const struct sql_type *schema, struct bytes row,
                  size_t index)
{
    const struct sql_type *type = schema->fields[index].type;
    struct sql_value value;
    return sql_field_at(row, schema->field_count, index, type, &value)
               ? sql_put_value(out, type, &value)
               : -EBADMSG;
}

const char *sql_flaw_of(const struct sql_type *type, const struct sql_value *value)
{
    struct builder nowhere = {.limit = 1};
    struct writer writer = {.out = &nowhere};
    put_value(&writer, type, value);
    builder_free(&nowhere);
    return writer.flaw;
}

struct sql_misfit sql_misfit_of(const struct sql_type *schema, struct bytes row)
{
    struct builder nowhere = {.limit = 1};
    struct writer writer = {.out = &nowhere, .flaw = ""};
    struct sql_misfit misfit;
    put_value(&writer, schema, &(struct sql_value){.bytes = row});
    builder_free(&nowhere);
    if (writer.field)
        snprintf(misfit.text, sizeof misfit.text, "`%.100s` is not %s: %s",
                 (const char *)writer.field->name.start, sql_kind_name(writer.field->type->kind),
                 writer.flaw);
    else
        snprintf(misfit.text, sizeof misfit.text, "%s", writer.flaw);
    return misfit;
}
