/*
 * The start of a subtask's stream of operator and broadcast state, which has their serializers.
 * Flink calls it OperatorBackendSerializationProxy.
 *
 *     header   i32 5 or 6, [6: bool snappy], u16 count and the lists, u16 count and the broadcasts
 *     state    utf name, i32 type, i32 1, utf option, utf mode, n x (utf role, i32 2, snapshot)
 *
 * A snapshot of an unknown class cannot be skipped. But _metadata has the states' names, so each
 * state is found by its name and the option that follows it.
 */
#include "state/flink/unkeyed.h"

enum {
    OLDEST_VERSION = 5,
    COMPRESSING_VERSION = 6,
    TYPE_SIZE = 4
};

#define OPTION MARK("\0\0\0\1\0\x20OPERATOR_STATE_DISTRIBUTION_MODE")
#define KEY_ROLE MARK("\0\x0eKEY_SERIALIZER\0\0\0\2")
#define VALUE_ROLE MARK("\0\x10VALUE_SERIALIZER\0\0\0\2")

static const char damaged[] = "the header of its operator state is damaged";

/* Leaves the cursor after the state's option. */
static bool find_state(struct cursor *in, struct bytes stored_name)
{
    while (skip_to(in, stored_name)) {
        struct cursor after = *in;
        take_bytes(&after, stored_name.size + TYPE_SIZE);
        if (bytes_equal(take_bytes(&after, OPTION.size), OPTION)) {
            *in = after;
            return true;
        }
        take_bytes(in, 1);
    }
    return false;
}

static bool take_role(struct cursor in, struct bytes role, const struct type_context *context,
                      struct type *type)
{
    if (!skip_to(&in, role))
        return false;
    take_bytes(&in, role.size);
    type_parse(&in, context, type);
    return true;
}

const char *unkeyed_header_parse(struct bytes bytes, const struct unkeyed_handle *handle,
                                 const struct type_context *context, struct unkeyed_header *header)
{
    struct cursor start = cursor_over(bytes);
    int32_t version = take_i32(&start);
    if (version < OLDEST_VERSION || version > COMPRESSING_VERSION)
        return version > COMPRESSING_VERSION && version < 100 ? newer_header : damaged;
    header->is_compressed = version == COMPRESSING_VERSION && take_bool(&start);
    header->states = arena_array(context->arena, handle->count, sizeof *header->states);
    for (size_t i = 0; header->states && i < handle->count; i++) {
        struct cursor in = start;
        struct unkeyed_schema *schema = &header->states[i];
        if (!find_state(&in, handle->states[i].stored_name) ||
            !take_role(in, VALUE_ROLE, context, &schema->value) ||
            (handle->states[i].mode == MODE_BROADCAST &&
             !take_role(in, KEY_ROLE, context, &schema->item)))
            return damaged;
    }
    return NULL;
}
