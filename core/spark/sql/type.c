#include "spark/sql/type.h"

#include "base/json.h"
#include "base/map_names.h"

const struct sql_type sql_unknown_type = {.kind = SQL_BINARY, .is_hex = true, .is_tagged = true};

struct sql_type *sql_type_new(struct arena *arena, enum sql_kind kind)
{
    struct sql_type *type = arena_array(arena, 1, sizeof *type);
    if (type)
        type->kind = kind;
    return type;
}

struct sql_type *sql_struct_new(struct arena *arena, size_t field_count)
{
    struct sql_type *type = sql_type_new(arena, SQL_STRUCT);
    struct sql_field *fields = arena_array(arena, field_count, sizeof *fields);
    if (!type || !fields)
        return NULL;
    type->fields = fields;
    type->field_count = field_count;
    return type;
}

static struct bytes copy_of(struct arena *arena, struct bytes bytes)
{
    const char *copy = arena_copy(arena, bytes.start, bytes.size);
    return copy ? (struct bytes){(const uint8_t *)copy, bytes.size} : bytes_of("");
}

void sql_set_field(struct arena *arena, struct sql_type *parent, size_t index, struct bytes name,
                   const struct sql_type *type)
{
    struct builder label = {.start = NULL};
    json_put_text(&label, name);
    put_byte(&label, ':');
    parent->fields[index] =
        (struct sql_field){copy_of(arena, name), copy_of(arena, built(&label)), type};
    arena->has_failed |= label.has_failed;
    builder_free(&label);
}

/* Numbers a list of the labels, and gives each name whatever its label has gained. */
void sql_rename_repeats(struct arena *arena, struct sql_type *parent)
{
    struct builder labels = {.start = NULL};
    struct builder name = {.start = NULL};
    struct map_names names = {.spans.start = NULL};
    for (size_t i = 0; i < parent->field_count && !arena->has_failed; i++) {
        size_t start = labels.size;
        put_bytes(&labels, parent->fields[i].label.start,
                  parent->fields[i].label.size - strlen(":"));
        map_names_add(&names, &labels, start);
    }
    bool has_repeats = map_names_finish(&names, &labels) && !labels.has_failed;
    struct cursor in = cursor_over(built(&labels));
    for (size_t i = 0; has_repeats && i < parent->field_count; i++) {
        const struct sql_field field = parent->fields[i];
        take_bytes(&in, field.label.size - strlen("\":"));
        name.size = 0;
        put_bytes(&name, field.name.start, field.name.size);
        for (uint8_t byte; (byte = take_u8(&in)) != '"' && !in.has_failed;)
            put_byte(&name, byte);
        take_u8(&in); /* the colon */
        sql_set_field(arena, parent, i, built(&name), field.type);
    }
    arena->has_failed |= labels.has_failed || name.has_failed;
    builder_free(&labels);
    builder_free(&name);
}

const char *sql_kind_name(enum sql_kind kind)
{
    static const char *const names[] = {
        [SQL_VOID] = "VOID",
        [SQL_BOOLEAN] = "BOOLEAN",
        [SQL_TINYINT] = "TINYINT",
        [SQL_SMALLINT] = "SMALLINT",
        [SQL_INT] = "INT",
        [SQL_BIGINT] = "BIGINT",
        [SQL_FLOAT] = "FLOAT",
        [SQL_DOUBLE] = "DOUBLE",
        [SQL_DECIMAL] = "DECIMAL",
        [SQL_DATE] = "DATE",
        [SQL_TIME] = "TIME",
        [SQL_TIMESTAMP] = "TIMESTAMP",
        [SQL_TIMESTAMP_NTZ] = "TIMESTAMP_NTZ",
        [SQL_YEAR_MONTH] = "INTERVAL",
        [SQL_DAY_TIME] = "INTERVAL",
        [SQL_INTERVAL] = "INTERVAL",
        [SQL_STRING] = "STRING",
        [SQL_BINARY] = "BINARY",
        [SQL_VARIANT] = "VARIANT",
        [SQL_ARRAY] = "ARRAY",
        [SQL_MAP] = "MAP",
        [SQL_STRUCT] = "STRUCT",
    };
    return names[kind];
}

const char *sql_unit_name(enum sql_unit unit)
{
    static const char *const names[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};
    return names[unit];
}
