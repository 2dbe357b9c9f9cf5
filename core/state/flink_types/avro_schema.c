/* NOLINTBEGIN(misc-no-recursion): TYPE_MAX_DEPTH bounds it. */
#include "state/flink_types/avro.h"
#include "state/flink_types/type.h"

#include <avro/schema.h>
#include <jansson.h>
#include <stdlib.h>

struct named_node {
    avro_schema_t schema;
    const struct avro_node *node;
};

/* It walks libavro's schema and that schema's JSON side by side. */
struct copier {
    struct arena *arena;
    struct builder named; /* struct named_node, for the links to them */
    unsigned depth;
};

static const struct avro_node *copy_node(struct copier *copier, avro_schema_t schema, json_t *json);

static const char *copy_text(struct copier *copier, const char *text)
{
    return arena_copy(copier->arena, text ? text : "", text ? strlen(text) : 0);
}

static const char **copy_aliases(struct copier *copier, const json_t *json)
{
    const json_t *list = json_object_get(json, "aliases");
    const char **aliases = arena_array(copier->arena, json_array_size(list) + 1, sizeof *aliases);
    for (size_t i = 0; aliases && i < json_array_size(list); i++)
        aliases[i] = copy_text(copier, json_string_value(json_array_get(list, i)));
    return aliases;
}

static void copy_names(struct copier *copier, avro_schema_t schema, struct avro_node *node)
{
    const char *space = is_avro_named_type(schema) ? avro_schema_namespace(schema) : NULL;
    struct builder full = {.start = NULL};
    node->name = copy_text(copier, avro_schema_type_name(schema));
    put_string(&full, space ? space : "");
    put_string(&full, full.size > 0 ? "." : "");
    put_string(&full, node->name ? node->name : "");
    node->full_name = copy_text(copier, builder_string(&full));
    copier->arena->has_failed |= full.has_failed;
    builder_free(&full);
}

static size_t part_count(avro_schema_t schema)
{
    switch (avro_typeof(schema)) {
    case AVRO_RECORD:
        return avro_schema_record_size(schema);
    case AVRO_ENUM:
        return (size_t)avro_schema_enum_number_of_symbols(schema);
    case AVRO_UNION:
        return avro_schema_union_size(schema);
    default:
        return is_avro_array(schema) || is_avro_map(schema);
    }
}

static void copy_field(struct copier *copier, avro_schema_t record, int index, json_t *json,
                       struct avro_part *field)
{
    json_object_del(json, "doc");
    field->name =
        name_in_arena(bytes_of(avro_schema_record_field_name(record, index)), copier->arena);
    field->has_default = json_object_get(json, "default") != NULL;
    field->aliases = copy_aliases(copier, json);
    field->node = copy_node(copier, avro_schema_record_field_get_by_index(record, index),
                            json_object_get(json, "type"));
}

static bool copy_part(struct copier *copier, avro_schema_t schema, json_t *json, size_t index,
                      struct avro_part *part)
{
    switch (avro_typeof(schema)) {
    case AVRO_RECORD:
        copy_field(copier, schema, (int)index,
                   json_array_get(json_object_get(json, "fields"), index), part);
        break;
    case AVRO_ENUM:
        part->name =
            name_in_arena(bytes_of(avro_schema_enum_get(schema, (int)index)), copier->arena);
        return true;
    case AVRO_UNION:
        part->node = copy_node(copier, avro_schema_union_branch(schema, (int)index),
                               json_array_get(json, index));
        break;
    case AVRO_ARRAY:
        part->node =
            copy_node(copier, avro_schema_array_items(schema), json_object_get(json, "items"));
        break;
    default:
        part->node =
            copy_node(copier, avro_schema_map_values(schema), json_object_get(json, "values"));
    }
    return part->node != NULL;
}

static const struct avro_node *linked_node(const struct copier *copier, avro_schema_t link)
{
    const struct named_node *named = (const struct named_node *)(const void *)copier->named.start;
    for (size_t i = 0; i < copier->named.size / sizeof *named; i++)
        if (named[i].schema == avro_schema_link_target(link))
            return named[i].node;
    return NULL;
}

static void copy_properties(struct copier *copier, avro_schema_t schema, json_t *json,
                            struct avro_node *node)
{
    const char *logical_type = json_string_value(json_object_get(json, "logicalType"));
    json_object_del(json, "doc");
    copy_names(copier, schema, node);
    node->kind = avro_typeof(schema);
    node->aliases = copy_aliases(copier, json);
    node->has_default = json_object_get(json, "default") != NULL;
    node->is_decimal = logical_type && strcmp(logical_type, "decimal") == 0;
    node->scale = (int32_t)json_integer_value(json_object_get(json, "scale"));
    node->size = is_avro_fixed(schema) ? (size_t)avro_schema_fixed_size(schema) : 0;
    node->count = part_count(schema);
    node->parts = arena_array(copier->arena, node->count, sizeof *node->parts);
}

static const struct avro_node *copy_node(struct copier *copier, avro_schema_t schema, json_t *json)
{
    if (is_avro_link(schema))
        return linked_node(copier, schema);
    struct avro_node *node = arena_array(copier->arena, 1, sizeof *node);
    if (!schema || !node || copier->depth >= TYPE_MAX_DEPTH)
        return NULL;
    if (is_avro_named_type(schema))
        put_bytes(&copier->named, &(struct named_node){schema, node}, sizeof(struct named_node));
    copy_properties(copier, schema, json, node);
    bool is_good = !copier->arena->has_failed;
    copier->depth++;
    for (size_t i = 0; is_good && i < node->count; i++)
        is_good = copy_part(copier, schema, json, i, &node->parts[i]);
    copier->depth--;
    return is_good ? node : NULL;
}

const struct avro_definition *avro_definition_parse(struct bytes text, struct arena *arena)
{
    const char *start = text.size > 0 ? (const char *)text.start : "";
    json_auto_t *json = json_loadb(start, text.size, JSON_DECODE_ANY, NULL);
    struct avro_definition *definition = arena_array(arena, 1, sizeof *definition);
    avro_schema_t schema;
    if (!json || !definition || avro_schema_from_json_length(start, text.size, &schema) != 0)
        return NULL;
    struct copier copier = {.arena = arena};
    definition->root = copy_node(&copier, schema, json);
    char *plain = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    definition->text = copy_text(&copier, plain);
    arena->has_failed |= !plain || copier.named.has_failed;
    free(plain);
    builder_free(&copier.named);
    avro_schema_decref(schema);
    return definition->root && !arena->has_failed ? definition : NULL;
}

/* NOLINTEND(misc-no-recursion) */
