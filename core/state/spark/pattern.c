#include "state/spark/pattern.h"

#include "spark/sql/ddl.h"
#include "spark/sql/json_walk.h"
#include "spark/sql/respell.h"
#include "spark/sql/spelling.h"
#include "spark/sql/unsafe.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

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

static void read_columns(struct key_pattern *pattern, const struct bytes *values)
{
    const struct sql_field *columns = entry_key_type(pattern->codec)->fields;
    for (size_t i = 0; i < pattern->column_count; i++) {
        if (!values[i].start || sql_respell(&pattern->wanted[i], columns[i].type, values[i]))
            continue;
        doubt(pattern, "the value for ", columns[i].name, " is not as dump would spell one");
        if (pattern->wanted[i].size == 0)
            put_bytes(&pattern->wanted[i], values[i].start, values[i].size);
    }
}

/* A string can be any text, but one that looks like an object was probably meant as columns. */
static void read_bare(struct key_pattern *pattern, struct bytes stray)
{
    const struct sql_type *grouping = &pattern->codec->grouping;
    bool is_object = bytes_start_with(json_trimmed(pattern->text), bytes_of("{"));
    bool fits = false;
    pattern->is_bare = true;
    for (size_t i = 0; i < grouping->field_count; i++) {
        const struct sql_type *type = grouping->fields[i].type;
        if (type->kind == SQL_STRING)
            sql_put_string(&pattern->wanted[i], pattern->text);
        fits |= type->kind == SQL_STRING ? !is_object
                                         : sql_respell(&pattern->wanted[i], type, pattern->text);
    }
    if (fits)
        return;
    if (bytes_start_with(stray, bytes_of("\"")))
        doubt(pattern, "the name ", stray, " is no column's, or is given twice");
    else if (is_object)
        doubt(pattern, "it is no JSON object with a column", bytes_of(""), "");
    else
        doubt(pattern, "it is not as dump would spell any column", bytes_of(""), "");
}

static void read_text(struct key_pattern *pattern, struct bytes *values)
{
    struct bytes stray = {NULL, 0};
    bool asks_for_all = pattern->column_count > 0 && !json_walk_over(pattern->text, '{').has_more;
    if (!asks_for_all &&
        sql_assign_members(entry_key_type(pattern->codec), pattern->text, values, &stray))
        read_columns(pattern, values);
    else
        read_bare(pattern, stray);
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
    struct key_pattern pattern = {codec, text, .is_bare = true};
    if (codec->encoder == KEY_UNKNOWN) {
        if (!could_be_key_hex(text))
            put_string(&pattern.doubt, "its keys cannot be decoded, so give the key_hex of one");
        return pattern;
    }
    size_t count = entry_key_type(codec)->field_count;
    struct bytes *values = calloc(count + 1, sizeof *values);
    pattern.wanted = calloc(count + 1, sizeof *pattern.wanted);
    pattern.has_failed = !values || !pattern.wanted;
    if (!pattern.has_failed) {
        pattern.column_count = count;
        pattern.is_bare = false;
        read_text(&pattern, values);
    }
    for (size_t i = 0; i < pattern.column_count; i++)
        pattern.has_failed |= pattern.wanted[i].has_failed;
    free(values);
    return pattern;
}

void key_pattern_free(struct key_pattern *pattern)
{
    for (size_t i = 0; i < pattern->column_count; i++)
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

bool key_pattern_matches(struct key_pattern *pattern, struct bytes stored)
{
    pattern->json.size = 0;
    if (!entry_put_key(pattern->codec, stored, &pattern->json))
        return has_hex(pattern, stored);
    struct json_walk walk = json_walk_over(built(&pattern->json), '{');
    struct bytes name;
    struct bytes value;
    for (size_t i = 0; i < pattern->column_count && json_walk_next(&walk, &name, &value); i++) {
        struct bytes wanted = built(&pattern->wanted[i]);
        if (wanted.size > 0 && bytes_equal(wanted, value) == pattern->is_bare)
            return pattern->is_bare;
    }
    return !pattern->is_bare;
}
