#include "spark/sql/ddl.h"

#include "base/error.h"
#include "base/json_tree.h"
#include "base/text.h"

#include <errno.h>
#include <jansson.h>

static struct bytes text_of(const json_t *string)
{
    return (struct bytes){(const uint8_t *)json_string_value(string), json_string_length(string)};
}

/* A field's metadata has its collation, as {"__COLLATIONS": {"NAME": "icu.UNICODE"}}. */
static int read_collation(struct arena *arena, const json_t *field, const struct sql_type **type)
{
    struct bytes name = text_of(json_object_get(field, "name"));
    const json_t *all = json_object_get(json_object_get(field, "metadata"), "__COLLATIONS");
    const json_t *collation = json_object_getn(all, (const char *)name.start, name.size);
    if ((*type)->kind != SQL_STRING || !json_is_string(collation))
        return 0;
    struct builder ddl = {.start = NULL};
    put_string(&ddl, "STRING COLLATE ");
    put_string(&ddl, json_string_value(collation));
    int error = sql_parse_type(built(&ddl), arena, type);
    builder_free(&ddl);
    return error;
}

/* NOLINTBEGIN(misc-no-recursion): SQL_MAX_DEPTH bounds it. */
static int read_type(struct arena *arena, const json_t *json, unsigned depth,
                     const struct sql_type **result);

static int read_struct(struct arena *arena, const json_t *fields, unsigned depth,
                       const struct sql_type **result)
{
    if (!json_is_array(fields))
        return error_explain(-EINVAL, "a struct has no fields");
    struct sql_type *parent = sql_struct_new(arena, json_array_size(fields));
    for (size_t i = 0; parent && i < parent->field_count; i++) {
        const json_t *field = json_array_get(fields, i);
        const json_t *name = json_object_get(field, "name");
        const struct sql_type *type = NULL;
        if (!json_is_string(name))
            return error_explain(-EINVAL, "a field has no name");
        int error = read_type(arena, json_object_get(field, "type"), depth + 1, &type);
        if (!error && type)
            error = read_collation(arena, field, &type);
        if (error)
            return error;
        sql_set_field(arena, parent, i, text_of(name), type);
    }
    if (!parent)
        return -ENOMEM;
    sql_rename_repeats(arena, parent);
    *result = parent;
    return 0;
}

static int read_collection(struct arena *arena, const json_t *json, enum sql_kind kind,
                           unsigned depth, const struct sql_type **result)
{
    struct sql_type *type = sql_type_new(arena, kind);
    *result = type;
    if (!type)
        return -ENOMEM;
    if (kind == SQL_ARRAY)
        return read_type(arena, json_object_get(json, "elementType"), depth + 1, &type->element);
    int error = read_type(arena, json_object_get(json, "keyType"), depth + 1, &type->key);
    return error ? error
                 : read_type(arena, json_object_get(json, "valueType"), depth + 1, &type->element);
}

static int read_type(struct arena *arena, const json_t *json, unsigned depth,
                     const struct sql_type **result)
{
    if (depth > SQL_MAX_DEPTH)
        return error_explain(-EINVAL, "types nest more than %d deep", SQL_MAX_DEPTH);
    if (json_is_string(json)) {
        /* Only a spatial type has another name here than in DDL: "geometry(OGC:CRS84)". */
        bool is_spatial = starts_with(json_string_value(json), "geo");
        return sql_parse_type(is_spatial ? bytes_of("BINARY") : text_of(json), arena, result);
    }
    struct bytes kind = text_of(json_object_get(json, "type"));
    if (bytes_equal(kind, bytes_of("struct")))
        return read_struct(arena, json_object_get(json, "fields"), depth, result);
    if (bytes_equal(kind, bytes_of("array")))
        return read_collection(arena, json, SQL_ARRAY, depth, result);
    if (bytes_equal(kind, bytes_of("map")))
        return read_collection(arena, json, SQL_MAP, depth, result);
    if (bytes_equal(kind, bytes_of("udt")))
        return read_type(arena, json_object_get(json, "sqlType"), depth + 1, result);
    return error_explain(-EINVAL, "a type is missing or unknown");
}
/* NOLINTEND(misc-no-recursion) */

int sql_parse_json_type(struct bytes json, struct arena *arena, const struct sql_type **type)
{
    json_error_t why;
    json_t *root;
    int error = json_load_bounded(json, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL,
                                  &root, &why);
    if (error)
        return error_explain(error, "%s%s", error == -EINVAL ? "it is not JSON: " : "", why.text);
    error = read_type(arena, root, 0, type);
    json_decref(root);
    return arena->has_failed ? error_explain(-ENOMEM, "out of memory") : error;
}
