/*
 *     header   i32 6, bool snappy, i32 2, snapshot of the key, u16 count, that many states
 *     state    utf name, i32 type, n x (utf option, utf value), n x (utf role, i32 2, snapshot)
 *
 * A state of the asynchronous API has type 4. Its value's snapshot is that of one element or map
 * value, and a map's key has a role of its own.
 *
 * A snapshot of an unknown class cannot be skipped by length. So after one, this searches for what
 * must come next: another role, or the start of another state.
 */
#include "state/flink/header.h"

#include <bsd/sys/endian.h>
#include <ctype.h>

enum {
    HEADER_VERSION = 6,
    SNAPSHOT_PROXY_VERSION = 2,
    TYPE_KEYED = 0,
    TYPE_TIMERS = 3,
    TYPE_KEYED_ASYNC = 4,
    MAX_PLAUSIBLE_NUMBER = 100, /* of a version or a type that is yet to come */
    MIN_STATE_SIZE = 32
};

#define VALUE_ROLE "\0\x10VALUE_SERIALIZER\0\0\0\2"
#define NAMESPACE_ROLE "\0\x14NAMESPACE_SERIALIZER\0\0\0\2"
#define MAP_KEY_ROLE "\0\x13USER_KEY_SERIALIZER\0\0\0\2"
#define KIND_OPTION "\0\0\0\1\0\x10KEYED_STATE_TYPE"
#define TTL_CLASS "\0\x48org.apache.flink.runtime.state.ttl.TtlStateFactory$TtlSerializerSnapshot"

static const char damaged[] = "its state header is damaged";
const char newer_header[] = "its state header has a newer format";

const char *state_kind_name(enum state_kind kind)
{
    static const char *const names[] = {"VALUE", "LIST", "MAP", "REDUCING", "AGGREGATING", "TIMER"};
    return names[kind];
}

static bool take_kind(struct cursor *in, enum state_kind *kind, bool *is_async)
{
    int32_t type = take_i32(in);
    *is_async = type == TYPE_KEYED_ASYNC;
    size_t options = take_count(in, 4);
    *kind = STATE_TIMER;
    if ((type != TYPE_KEYED && !*is_async) || options != 1)
        return type == TYPE_TIMERS && options == 0;
    if (!bytes_equal(take_utf(in), bytes_of("KEYED_STATE_TYPE")))
        return false;
    struct bytes name = take_utf(in);
    for (*kind = STATE_VALUE; *kind < STATE_TIMER; ++*kind)
        if (bytes_equal(name, bytes_of(state_kind_name(*kind))))
            return true;
    return false;
}

static bool is_at_role(const struct cursor *in)
{
    return bytes_start_with(in->rest, MARK(VALUE_ROLE)) ||
           bytes_start_with(in->rest, MARK(MAP_KEY_ROLE)) ||
           bytes_start_with(in->rest, MARK(NAMESPACE_ROLE));
}

static int32_t role_count(enum state_kind kind, bool is_async)
{
    return kind == STATE_TIMER ? 1 : kind == STATE_MAP && is_async ? 3 : 2;
}

/* Modified UTF-8 has no zero byte, which keeps stray bytes from passing for a longer name. */
static bool is_at_state(struct cursor in)
{
    enum state_kind kind;
    bool is_async;
    struct bytes name = take_utf(&in);
    return take_kind(&in, &kind, &is_async) && take_i32(&in) == role_count(kind, is_async) &&
           is_at_role(&in) && (name.size == 0 || !memchr(name.start, 0, name.size));
}

static bool find_state(struct cursor *in)
{
    while (in->rest.size > 0 && !is_at_state(*in))
        take_bytes(in, 1);
    return in->rest.size > 0;
}

/*
 * If the serializer's snapshot cannot be read to its end, the cursor stays at its start, and the
 * caller searches onward from there.
 */
static const struct type *take_type(struct cursor *in, const struct type_context *context)
{
    struct type *type = arena_array(context->arena, 1, sizeof *type);
    struct cursor after = *in;
    if (type && type_parse(&after, context, type))
        *in = after;
    return type;
}

/* The roles come in the order of a hash table, so each is sought from the state's start. */
static const struct type *find_role(struct cursor roles, struct bytes role,
                                    const struct type_context *context, struct cursor *end)
{
    if (!skip_to(&roles, role))
        return NULL;
    take_bytes(&roles, role.size);
    const struct type *type = take_type(&roles, context);
    if (roles.rest.size < end->rest.size)
        *end = roles;
    return type;
}

/*
 * A map's value follows its key, and is lost with it if that is of an unknown class. A TTL is
 * always the outermost part of a value, so it can still be found before the next state.
 */
static const struct type *find_ttl(struct cursor roles, const struct type_context *context)
{
    struct cursor next = roles;
    find_state(&next);
    struct cursor own = cursor_over(taken_since(&roles, &next));
    return skip_to(&own, MARK(TTL_CLASS)) ? take_type(&own, context) : NULL;
}

static void set_value(struct state_schema *state, const struct type *value)
{
    state->has_ttl = value->kind == TYPE_TTL;
    state->value = state->has_ttl ? type_part(value, TYPE_TTL, 1) : value;
}

static void take_apart(struct state_schema *state, const struct type *value, struct cursor roles,
                       const struct type_context *context)
{
    if (state->kind == STATE_LIST)
        value = type_part(value, TYPE_LIST, 0);
    if (state->kind == STATE_MAP) {
        value = type_part(value, TYPE_MAP, 1);
        const struct type *ttl = value->kind == TYPE_UNKNOWN ? find_ttl(roles, context) : NULL;
        value = ttl ? ttl : value;
    }
    set_value(state, value);
}

static bool take_state(struct cursor *in, const struct type_context *context,
                       struct state_schema *state)
{
    state->name = take_name(in, context->arena);
    take_kind(in, &state->kind, &state->is_async);
    take_i32(in);
    struct cursor roles = *in;
    const struct type *value = find_role(roles, MARK(VALUE_ROLE), context, in);
    if (!value)
        return false;
    state->namespace = state->kind == STATE_TIMER
                           ? type_part(value, TYPE_TIMER, 1)
                           : find_role(roles, MARK(NAMESPACE_ROLE), context, in);
    state->item = state->kind == STATE_MAP && state->is_async
                      ? find_role(roles, MARK(MAP_KEY_ROLE), context, in)
                      : type_part(value, TYPE_MAP, 0);
    if (state->is_async)
        set_value(state, value);
    else
        take_apart(state, value, roles, context);
    return state->namespace && state->item;
}

/* Whether the type before this option, or the kind in it, is well formed but unknown to us. */
static bool is_newer_kind(const uint8_t *option, struct bytes after)
{
    struct cursor in =
        cursor_over((struct bytes){option - 4, 4 + sizeof KIND_OPTION - 1 + after.size});
    struct cursor name = cursor_over(after);
    struct bytes kind_name = take_utf(&name);
    enum state_kind kind;
    bool is_async;
    bool is_word = kind_name.size > 0;
    for (size_t i = 0; i < kind_name.size; i++)
        is_word &= isupper(kind_name.start[i]) || kind_name.start[i] == '_';
    return is_word && be32dec(option - 4) < MAX_PLAUSIBLE_NUMBER &&
           !take_kind(&in, &kind, &is_async);
}

static const char *reason_to_refuse(struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    for (take_i32(&in); skip_to(&in, MARK(KIND_OPTION));) {
        const uint8_t *option = take_bytes(&in, sizeof KIND_OPTION - 1).start;
        if (is_newer_kind(option, in.rest))
            return newer_header;
    }
    return damaged;
}

/* The count is the two bytes before the first state, wherever the key's snapshot ends. */
static size_t take_state_count(struct cursor *in)
{
    struct cursor start = *in;
    take_bytes(in, 2);
    if (!find_state(in))
        return 0;
    struct bytes before = taken_since(&start, in);
    struct cursor count = cursor_over((struct bytes){before.start + before.size - 2, 2});
    return take_unsigned(&count, 2);
}

const char *header_parse(struct bytes bytes, const struct type_context *context,
                         struct state_header *header)
{
    struct cursor in = cursor_over(bytes);
    int32_t version = take_i32(&in);
    *header = (struct state_header){.is_compressed = take_bool(&in)};
    if (version != HEADER_VERSION || take_i32(&in) != SNAPSHOT_PROXY_VERSION)
        return version > HEADER_VERSION && version < MAX_PLAUSIBLE_NUMBER ? newer_header : damaged;
    struct cursor at_key = in;
    const struct type *key = take_type(&in, context);
    bool says_none = in.rest.size != at_key.rest.size && bytes_start_with(in.rest, MARK("\0\0"));
    size_t count = says_none ? 0 : take_state_count(&in);
    if (!key || count > bytes.size / MIN_STATE_SIZE ||
        (count == 0 && !says_none && key->kind != TYPE_UNKNOWN))
        return reason_to_refuse(bytes);
    header->states = arena_array(context->arena, count, sizeof *header->states);
    for (; header->states && header->count < count; header->count++) {
        header->states[header->count].key = key;
        if (!find_state(&in) || !take_state(&in, context, &header->states[header->count]))
            return reason_to_refuse(bytes);
    }
    return NULL;
}
