#include "java/graph.h"

static const struct java_class *class_with_shape(const uint8_t *graph, java_ref node,
                                                 enum java_shape shape)
{
    java_ref class = java_class_of(graph, node);
    bool fits = class >= JAVA_FIRST_NODE && java_class_at(graph, class)->shape == shape;
    return fits ? java_class_at(graph, class) : NULL;
}

struct bytes java_class_name(const uint8_t *graph, java_ref node)
{
    java_ref class = java_class_of(graph, node);
    return java_text(graph,
                     class < JAVA_FIRST_NODE ? JAVA_NULL : java_class_at(graph, class)->name);
}

bool java_is_a(const uint8_t *graph, java_ref node, const char *class_name)
{
    return bytes_equal(java_class_name(graph, node), bytes_of(class_name));
}

struct bytes java_module_name(const uint8_t *graph, java_ref node)
{
    java_ref class = java_is_a(graph, node, "scala.runtime.ModuleSerializationProxy")
                         ? java_get_ref(graph, node, "moduleClass")
                         : JAVA_NULL;
    if (java_class_of(graph, class) != JAVA_CLASS)
        return java_class_name(graph, node);
    return java_text(graph, java_class_at(graph, class)->name);
}

static bool is_called(struct bytes name, struct bytes wanted)
{
    if (name.size < wanted.size)
        return false;
    size_t before = name.size - wanted.size;
    return (before == 0 || (before >= 2 && memcmp(name.start + before - 2, "$$", 2) == 0)) &&
           memcmp(name.start + before, wanted.start, wanted.size) == 0;
}

struct java_value java_get(const uint8_t *graph, java_ref object, const char *field)
{
    struct bytes wanted = bytes_of(field);
    java_ref at = class_with_shape(graph, object, JAVA_PLAIN) ? java_class_of(graph, object) : 0;
    for (; at; at = java_class_at(graph, at)->super) {
        const struct java_class *class = java_class_at(graph, at);
        const struct java_declared *fields = (const void *)(graph + class->fields);
        for (size_t i = 0; i < class->field_count; i++)
            if (is_called(java_text(graph, fields[i].name), wanted) &&
                !java_lacks_fields(graph, object, at))
                return java_value_at(graph + object + fields[i].place, fields[i].type);
    }
    return (struct java_value){.type = 0};
}

java_ref java_get_ref(const uint8_t *graph, java_ref object, const char *field)
{
    return java_ref_in(java_get(graph, object, field));
}

bool java_get_integer(const uint8_t *graph, java_ref object, const char *field, int64_t *number)
{
    struct java_value value = java_get(graph, object, field);
    *number = value.type == 'I' ? (int32_t)value.bits : (int64_t)value.bits;
    return value.type == 'I' || value.type == 'J';
}

struct java_slots java_elements(const uint8_t *graph, java_ref array)
{
    const struct java_class *class = class_with_shape(graph, array, JAVA_ARRAY);
    if (!class || primitive_size(class->element_type) > 0)
        return (struct java_slots){.at = NULL};
    const struct java_run *run = java_run_at(graph, array);
    return (struct java_slots){(const void *)(graph + run->start), run->count};
}

struct bytes java_bytes(const uint8_t *graph, java_ref array)
{
    const struct java_class *class = class_with_shape(graph, array, JAVA_ARRAY);
    if (!class || class->element_type != 'B')
        return (struct bytes){.start = NULL};
    const struct java_run *run = java_run_at(graph, array);
    return (struct bytes){graph + run->start, run->count};
}

static struct java_extra extra_of(const uint8_t *graph, java_ref object, java_ref class)
{
    if (!class_with_shape(graph, object, JAVA_PLAIN) || !java_class_at(graph, class)->extra)
        return (struct java_extra){.data = 0};
    return *(const struct java_extra *)(graph + object + java_class_at(graph, class)->extra);
}

struct bytes java_extra_data(const uint8_t *graph, java_ref object, java_ref class)
{
    struct java_extra extra = extra_of(graph, object, class);
    return (struct bytes){graph + extra.data, extra.data_size};
}

struct java_slots java_extra_objects(const uint8_t *graph, java_ref object, java_ref class)
{
    struct java_extra extra = extra_of(graph, object, class);
    return (struct java_slots){(const void *)(graph + extra.objects), extra.object_count};
}

bool java_lacks_fields(const uint8_t *graph, java_ref object, java_ref class)
{
    return extra_of(graph, object, class).lacks_fields;
}
