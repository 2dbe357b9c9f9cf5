/*
 * The files in which Spark records the types of a store's keys and values.
 * A text is an i32 count of utf strings, which are joined. A schema is a text of JSON.
 *
 *     utf "v1", utf key's schema, utf value's schema
 *     utf "v2", key's schema, value's schema
 *     utf "v3", i32 count of column families, and for each: utf name, i16 id, key's schema,
 *               i16 id, value's schema, text of the key's encoder, schema of a map's key
 */
#include "state/spark/operator.h"

#include "base/error.h"
#include "base/json_tree.h"
#include "java/utf.h"
#include "spark/sql/ddl.h"

#include <errno.h>

enum {
    MAX_FILE_SIZE = 8 << 20, /* a type takes ten times its text in memory */
    UTF_MIN_SIZE = 2,
    FAMILY_MIN_SIZE = 22
};

struct schema_file {
    const char *path;
    struct arena *arena;
    struct cursor in;
    int version;
    struct builder text; /* the last one that was taken */
};

static struct bytes take_text(struct schema_file *file)
{
    struct arena pieces = {.allocations = NULL};
    file->text.size = 0;
    for (size_t left = file->version == 1 ? 1 : take_count(&file->in, UTF_MIN_SIZE); left > 0;
         left--) {
        struct bytes piece = take_name(&file->in, &pieces).text;
        put_bytes(&file->text, piece.start, piece.size);
    }
    file->arena->has_failed |= pieces.has_failed || file->text.has_failed;
    arena_free(&pieces);
    return built(&file->text);
}

static int check_progress(const struct schema_file *file)
{
    if (file->arena->has_failed)
        return file_failure(file->path, -ENOMEM);
    return file->in.has_failed ? file_is_damaged(file->path, "it is cut short, or is no schema")
                               : 0;
}

static int take_schema(struct schema_file *file, const struct sql_type **schema, struct bytes *text)
{
    struct error_catch refusal = {.visit = NULL};
    if (file->version == 3)
        take_bytes(&file->in, sizeof(int16_t));
    struct bytes json = take_text(file);
    *text =
        (struct bytes){(const uint8_t *)arena_copy(file->arena, json.start, json.size), json.size};
    int error = check_progress(file);
    if (error)
        return error;
    error_catch(&refusal);
    error = sql_parse_json_type(json, file->arena, schema);
    error_release(&refusal);
    if (error)
        return error_explain(error == -EINVAL ? -EIO : error, "cannot read the schema in %s: %s",
                             file->path, refusal.first.cause);
    return (*schema)->kind == SQL_STRUCT ? 0 : file_is_damaged(file->path, "a schema is no struct");
}

/* Spark itself scans ranges only by a key's first column. */
static void take_encoder(struct schema_file *file, struct stored_schema *schema)
{
    struct bytes text = take_text(file);
    json_auto_t *spec = NULL;
    json_error_t cause;
    json_load_bounded(text, 0, &spec, &cause);
    const char *type = "";
    json_int_t number = -1;
    json_unpack(spec, "{ss}", "keyStateEncoderType", &type);
    schema->encoder = strcmp(type, "NoPrefixKeyStateEncoderSpec") == 0 ? KEY_WHOLE : KEY_UNKNOWN;
    if (json_unpack(spec, "{sI}", "numColsPrefixKey", &number) == 0 && number > 0) {
        schema->encoder = KEY_PREFIX_SCAN;
        schema->prefix_columns = (size_t)number;
    } else if (json_unpack(spec, "{s[I!]}", "orderingOrdinals", &number) == 0 && number == 0) {
        schema->encoder = KEY_RANGE_SCAN;
        schema->prefix_columns = 1;
    }
}

static int take_store(struct schema_file *file, struct stored_schema *schema)
{
    if (file->version == 3)
        schema->name = take_name(&file->in, file->arena);
    int error = take_schema(file, &schema->key, &schema->key_json);
    if (!error)
        error = take_schema(file, &schema->value, &schema->value_json);
    if (error || file->version < 3)
        return error;
    take_encoder(file, schema);
    take_text(file);
    return check_progress(file);
}

static int parse(struct schema_file *file, struct stored_schema **schemas, size_t *count)
{
    if (file->in.rest.size > MAX_FILE_SIZE)
        return error_explain(-EFBIG, "%s is larger than the limit of 8 MiB", file->path);
    struct bytes version = take_utf(&file->in);
    if (version.size != 2 || version.start[0] != 'v' || version.start[1] < '1')
        return file_is_damaged(file->path, "it starts with no version");
    file->version = version.start[1] - '0';
    if (file->version > 3)
        return error_explain(-ENOTSUP, "%s is in a format that only a later Spark writes",
                             file->path);
    *count = file->version < 3 ? 1 : take_count(&file->in, FAMILY_MIN_SIZE);
    *schemas = arena_array(file->arena, *count, sizeof **schemas);
    int error = check_progress(file);
    for (size_t i = 0; i < *count && !error; i++)
        error = take_store(file, &(*schemas)[i]);
    if (!error && file->version == 3 && (*count == 0 || file->in.rest.size > 0))
        return file_is_damaged(file->path, "its count of column families is wrong");
    return error;
}

int schema_file_read(const char *path, struct arena *arena, struct stored_schema **schemas,
                     size_t *count)
{
    struct builder bytes = {.start = NULL};
    int error = file_read_verified(path, &bytes);
    struct schema_file file = {path, arena, .in = cursor_over(built(&bytes))};
    if (!error)
        error = parse(&file, schemas, count);
    builder_free(&file.text);
    builder_free(&bytes);
    return error;
}
