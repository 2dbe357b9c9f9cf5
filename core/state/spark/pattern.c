#include "state/spark/pattern.h"

#include "spark/sql/ddl.h"
#include "spark/sql/json_walk.h"
#include "spark/sql/respell.h"
#include "spark/sql/unsafe.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

/* Under a collation Spark hashes something other than a string's bytes. */
bool key_is_simple(const struct entry_codec *codec)
{
    if (!entry_has_grouping_row(codec) || codec->grouping.field_count != 1)
        return false;
    const struct sql_type *type = codec->grouping.fields[0].type;
    return (type->kind >= SQL_TINYINT && type->kind <= SQL_BIGINT) ||
           (type->kind == SQL_STRING && !type->collation);
}

static void doubt(struct key_pattern *pattern, const char *before, struct bytes subject,
                  const char *after)
{
    pattern->doubt.size = 0;
    put_string(&pattern->doubt, before);
    put_bytes(&pattern->doubt, subject.start, subject.size);
    put_string(&pattern->doubt, after);
    put_string(&pattern->doubt, "; its keys are (");
    sql_put_schema(&pattern->doubt, entry_key_type(pattern->codec));
    put_byte(&pattern->doubt, ')');
}

bool type_is_window(const struct sql_type *type)
{
    return type->kind == SQL_STRUCT && type->field_count == 2 &&
           bytes_equal(type->fields[0].name, bytes_of("start")) &&
           bytes_equal(type->fields[1].name, bytes_of("end"));
}

/* `values` has one for each field of the struct, which starts at NULL if it was not given. */
static bool put_given_fields(struct builder *out, const struct sql_type *type,
                             const struct bytes *values)
{
    bool fits = true;
    for (size_t i = 0; i < type->field_count; i++) {
        if (!values[i].start)
            continue;
        put_byte(out, out->size == 0 ? '{' : ',');
        put_bytes(out, type->fields[i].label.start, type->fields[i].label.size);
        fits &= sql_respell(out, type->fields[i].type, values[i]);
    }
    put_string(out, out->size > 0 ? "}" : "");
    return fits && out->size > 0;
}

/* As sql_respell(), but a struct may lack fields, and a window may be given as its start. */
static bool respell_column(struct builder *out, const struct sql_type *type, struct bytes typed)
{
    bool fits = sql_respell(out, type, typed);
    if (fits || type->kind != SQL_STRUCT)
        return fits;
    struct bytes stray;
    struct bytes *values = calloc(type->field_count + 1, sizeof *values);
    out->size = 0;
    out->has_failed |= !values;
    if (values && sql_assign_members(type, typed, values, &stray))
        fits = put_given_fields(out, type, values);
    else if (type_is_window(type))
        fits = put_given_fields(out, type, (struct bytes[]){typed, {NULL, 0}});
    free(values);
    return fits;
}

static void read_columns(struct key_pattern *pattern, const struct bytes *values)
{
    const struct sql_field *columns = entry_key_type(pattern->codec)->fields;
    pattern->has_columns = true;
    for (size_t i = 0; i < pattern->column_count; i++) {
        if (!values[i].start || respell_column(&pattern->wanted[i], columns[i].type, values[i]))
            continue;
        doubt(pattern, "the value for ", columns[i].name, " is not as dump would spell one");
        if (pattern->wanted[i].size == 0)
            put_bytes(&pattern->wanted[i], values[i].start, values[i].size);
    }
}

/* An array has all columns in order, or those that were grouped by, with or without the window. */
static void read_array(struct key_pattern *pattern, size_t length, struct bytes *values)
{
    const struct sql_type *key = entry_key_type(pattern->codec);
    size_t grouped = pattern->codec->grouping.field_count;
    size_t windows = 0;
    for (size_t i = 0; i < grouped; i++)
        windows += type_is_window(key->fields[i].type);
    if (length != key->field_count && length != grouped && length != grouped - windows) {
        doubt(pattern, "the array does not have a value for each column", bytes_of(""), "");
        return;
    }
    struct json_walk walk = json_walk_over(pattern->text, '[');
    struct bytes name;
    for (size_t i = 0; i < key->field_count && walk.has_more; i++)
        if (length >= grouped || !type_is_window(key->fields[i].type))
            json_walk_next(&walk, &name, &values[i]);
    read_columns(pattern, values);
}

/* Returns whether it suits a column. A string can be any text, but JSON was probably not meant so.
 */
static bool read_bare(struct key_pattern *pattern, bool is_json)
{
    const struct sql_type *grouping = &pattern->codec->grouping;
    bool fits = false;
    for (size_t i = 0; i < grouping->field_count; i++) {
        const struct sql_type *type = grouping->fields[i].type;
        if (type->kind == SQL_STRING)
            json_put_text(&pattern->bare[i], pattern->text);
        fits |= type->kind == SQL_STRING ? !is_json
                                         : respell_column(&pattern->bare[i], type, pattern->text);
    }
    return fits;
}

static size_t array_length(struct bytes text)
{
    if (!json_walk_over(text, '[').has_more)
        return 0;
    json_auto_t *array = json_loadb((const char *)text.start, text.size,
                                    JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    return json_array_size(array);
}

static void read_text(struct key_pattern *pattern, struct bytes *values)
{
    struct bytes stray = {NULL, 0};
    bool asks_for_all = pattern->column_count > 0 && !json_walk_over(pattern->text, '{').has_more;
    if (!asks_for_all &&
        sql_assign_members(entry_key_type(pattern->codec), pattern->text, values, &stray)) {
        read_columns(pattern, values);
        return;
    }
    bool is_object = bytes_start_with(bytes_trimmed(pattern->text), bytes_of("{"));
    size_t length = array_length(pattern->text);
    if (length > 0 && !key_is_simple(pattern->codec))
        read_array(pattern, length, values);
    else if (length > 0)
        doubt(pattern, "a key of one column is given bare, and not as an array", bytes_of(""), "");
    else if (bytes_start_with(stray, bytes_of("\"")))
        doubt(pattern, "the name ", stray, " is no column's, or is given twice");
    else if (is_object)
        doubt(pattern, "it is no JSON object with a column", bytes_of(""), "");
    if (read_bare(pattern, is_object || length > 0))
        pattern->doubt.size = 0;
    else if (!is_object && length == 0)
        doubt(pattern, "it is not as dump would spell any column", bytes_of(""), "");
}

/* A row's size is a multiple of 8, and RocksDB's provider only adds to it. */
static bool could_be_key_hex(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isxdigit(text.start[i]))
            return false;
    return text.size >= 2 * sql_fixed_size(1) && text.size % 2 == 0;
}

struct key_pattern key_pattern_of(const struct entry_codec *codec, struct bytes text)
{
    struct key_pattern pattern = {.codec = codec, .text = text};
    if (codec->encoder == KEY_UNKNOWN) {
        if (!could_be_key_hex(text))
            put_string(&pattern.doubt, "its keys cannot be decoded, so give the key_hex of one");
        return pattern;
    }
    size_t count = entry_key_type(codec)->field_count;
    struct bytes *values = calloc(count + 1, sizeof *values);
    pattern.wanted = calloc((2 * count) + 1, sizeof *pattern.wanted);
    pattern.has_failed = !values || !pattern.wanted;
    if (!pattern.has_failed) {
        pattern.column_count = count;
        pattern.bare = pattern.wanted + count;
        read_text(&pattern, values);
    }
    for (size_t i = 0; i < 2 * pattern.column_count; i++)
        pattern.has_failed |= pattern.wanted[i].has_failed;
    free(values);
    return pattern;
}

void key_pattern_free(struct key_pattern *pattern)
{
    for (size_t i = 0; i < 2 * pattern->column_count; i++)
        builder_free(&pattern->wanted[i]);
    free(pattern->wanted);
    builder_free(&pattern->doubt);
    builder_free(&pattern->json);
}

static bool has_hex(struct key_pattern *pattern, struct bytes stored)
{
    if (pattern->text.size != 2 * stored.size)
        return false;
    put_hex(&pattern->json, stored);
    return stored.size == 0 || strncasecmp(builder_string(&pattern->json),
                                           (const char *)pattern->text.start, 2 * stored.size) == 0;
}

/* Both objects have their fields in the same order. */
static bool has_fields(struct bytes object, struct bytes fields)
{
    struct json_walk stored = json_walk_over(object, '{');
    struct json_walk given = json_walk_over(fields, '{');
    struct bytes name;
    struct bytes value;
    bool is_missing = json_walk_next(&given, &name, &value);
    if (!is_missing)
        return false;
    for (struct bytes own_name, own; is_missing && json_walk_next(&stored, &own_name, &own);)
        if (bytes_equal(own_name, name) && bytes_equal(own, value))
            is_missing = json_walk_next(&given, &name, &value);
    return !is_missing && !given.has_failed;
}

static bool column_matches(const struct sql_type *type, struct bytes value, struct bytes wanted)
{
    return bytes_equal(wanted, value) || (type->kind == SQL_STRUCT && has_fields(value, wanted));
}

bool key_pattern_matches(struct key_pattern *pattern, struct bytes stored)
{
    pattern->json.size = 0;
    if (!entry_put_key(pattern->codec, stored, &pattern->json))
        return has_hex(pattern, stored);
    struct json_walk walk = json_walk_over(built(&pattern->json), '{');
    struct bytes name;
    struct bytes value;
    bool has_all = pattern->has_columns;
    for (size_t i = 0; i < pattern->column_count && json_walk_next(&walk, &name, &value); i++) {
        const struct sql_type *type = entry_key_type(pattern->codec)->fields[i].type;
        if (pattern->bare[i].size > 0 && column_matches(type, value, built(&pattern->bare[i])))
            return true;
        has_all = has_all && (pattern->wanted[i].size == 0 ||
                              column_matches(type, value, built(&pattern->wanted[i])));
    }
    return has_all;
}
