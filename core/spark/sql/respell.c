#include "spark/sql/respell.h"

#include "base/json.h"
#include "spark/sql/json_walk.h"
#include "spark/sql/row_json.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

/* Appends what a JSON string stands for. Anything else is appended as it is, and gives false. */
static bool put_unquoted(struct builder *out, struct bytes typed)
{
    json_auto_t *string = bytes_start_with(typed, bytes_of("\""))
                              ? json_loadb((const char *)typed.start, typed.size,
                                           JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                              : NULL;
    if (string)
        put_bytes(out, json_string_value(string), json_string_length(string));
    else
        put_bytes(out, typed.start, typed.size);
    return string != NULL;
}

/* Digits that could all be hex were probably meant so. */
static bool is_base64(const char *text)
{
    size_t size = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    size += strspn(text + size, "=");
    return text[size] == '\0' && size % 4 == 0 &&
           (size == 0 || strspn(text, "0123456789abcdefABCDEFx") < size);
}

static bool put_scalar(struct builder *out, const struct sql_type *type, struct bytes typed)
{
    struct builder text = {.start = NULL};
    struct sql_value value;
    uint8_t room[SQL_RESERVED_SIZE];
    bool is_quoted = put_unquoted(&text, typed);
    const char *plain = builder_string(&text);
    bool fits = strlen(plain) == text.size && sql_parse_literal(type, plain, &value, room) &&
                sql_put_value(out, type, &value) == 0;
    if (!fits)
        json_put_text(out, built(&text));
    if (type->kind == SQL_STRING)
        fits = is_quoted || isdigit((unsigned char)plain[plain[0] == '-']);
    else if (type->kind == SQL_BINARY)
        fits = is_base64(plain);
    out->has_failed |= text.has_failed;
    builder_free(&text);
    return fits;
}

static size_t index_of(const struct sql_type *parent, struct bytes quoted_name)
{
    struct builder name = {.start = NULL};
    size_t index = put_unquoted(&name, quoted_name) ? 0 : parent->field_count;
    while (index < parent->field_count && !bytes_equal(parent->fields[index].name, built(&name)))
        index++;
    builder_free(&name);
    return index;
}

bool sql_assign_members(const struct sql_type *parent, struct bytes object, struct bytes *values,
                        struct bytes *stray)
{
    struct json_walk walk = json_walk_over(object, '{');
    for (struct bytes name, value; json_walk_next(&walk, &name, &value);) {
        size_t index = index_of(parent, name);
        if (index == parent->field_count || values[index].start) {
            *stray = name;
            return false;
        }
        values[index] = value;
    }
    return !walk.has_failed;
}

/* NOLINTBEGIN(misc-no-recursion): SQL_MAX_DEPTH bounds it. */
static bool put_struct(struct builder *out, const struct sql_type *type, struct bytes typed)
{
    struct bytes stray;
    struct bytes *values = calloc(type->field_count + 1, sizeof *values);
    out->has_failed |= !values;
    if (!values || !sql_assign_members(type, typed, values, &stray)) {
        free(values);
        return false;
    }
    bool fits = true;
    put_byte(out, '{');
    for (size_t i = 0; i < type->field_count; i++) {
        put_string(out, i > 0 ? "," : "");
        put_bytes(out, type->fields[i].label.start, type->fields[i].label.size);
        fits &= values[i].start && sql_respell(out, type->fields[i].type, values[i]);
    }
    put_byte(out, '}');
    free(values);
    return fits;
}

static bool put_array(struct builder *out, const struct sql_type *type, struct bytes typed)
{
    struct json_walk walk = json_walk_over(typed, '[');
    bool fits = true;
    put_byte(out, '[');
    for (struct bytes name, value; json_walk_next(&walk, &name, &value);) {
        fits &= sql_respell(out, type->element, value);
        put_string(out, walk.has_more ? "," : "");
    }
    put_string(out, walk.has_failed ? "" : "]");
    return fits && !walk.has_failed;
}

bool sql_respell(struct builder *out, const struct sql_type *type, struct bytes typed)
{
    typed = bytes_trimmed(typed);
    if (typed.size == strlen("null") &&
        strncasecmp((const char *)typed.start, "null", typed.size) == 0) {
        put_string(out, "null");
        return true;
    }
    if (type->kind == SQL_STRUCT)
        return put_struct(out, type, typed);
    if (type->kind == SQL_ARRAY)
        return put_array(out, type, typed);
    if (type->kind != SQL_MAP && type->kind != SQL_VARIANT)
        return put_scalar(out, type, typed);
    put_bytes(out, typed.start, typed.size);
    return false;
}
/* NOLINTEND(misc-no-recursion) */
