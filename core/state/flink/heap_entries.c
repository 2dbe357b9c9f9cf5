/*
 *     section     n x entry
 *     entry       namespace, key, value
 *     value       a list: n x element; a map: n x (key, bool null, [element]); else one element
 *     element     [with a TTL: i64], the user's value
 *     timer       i64 with its top bit flipped, key, namespace
 *     raw timer   key, namespace, i64
 *
 * Nothing has a length, so only a value's serializer knows where the next entry starts. After a
 * value that we cannot step over, we look for the places where a key of this group starts. Every
 * real entry is among those, so if there are just as many as entries are left, they are the
 * entries.
 */
#include "state/flink/heap_entries.h"

#include "state/flink_types/key.h"
#include "state/flink_types/value.h"

#include <errno.h>

enum {
    TIME_SIZE = 8
};

struct heap_key {
    struct bytes key;
    struct bytes namespace;
    uint64_t flipped_time;
    bool is_unreadable; /* taking it failed for a type that we cannot read */
};

static bool take_part(const struct type *type, struct cursor *in, struct bytes *part)
{
    struct cursor start = *in;
    bool is_taken = value_skip(type, in);
    *part = taken_since(&start, in);
    return is_taken && !in->has_failed;
}

static bool take_key_part(const struct type *type, struct cursor *in, struct bytes *part,
                          struct heap_key *key)
{
    if (take_part(type, in, part))
        return true;
    key->is_unreadable = value_is_beyond_us(type, *in);
    return false;
}

static bool take_key(const struct heap_layout *layout, struct cursor *in, struct heap_key *key)
{
    const struct state_schema *schema = layout->schema;
    if (schema->kind != STATE_TIMER)
        return take_key_part(schema->namespace, in, &key->namespace, key) &&
               take_key_part(schema->key, in, &key->key, key);
    if (!layout->is_raw)
        key->flipped_time = take_unsigned(in, TIME_SIZE);
    if (!take_key_part(schema->key, in, &key->key, key) ||
        !take_key_part(schema->namespace, in, &key->namespace, key))
        return false;
    if (layout->is_raw)
        key->flipped_time = take_unsigned(in, TIME_SIZE) ^ (uint64_t)INT64_MIN;
    return !in->has_failed;
}

/* Java's hashCode() of a string or a number. Any other class can override it. */
static bool hash_key(const struct type *type, struct bytes key, uint32_t *hash)
{
    struct cursor in = cursor_over(key);
    *hash = 0;
    if (type->kind == TYPE_INTEGER) {
        uint64_t number = (uint64_t)as_signed(take_unsigned(&in, key.size), key.size);
        *hash = (uint32_t)(key.size == sizeof number ? number ^ (number >> 32) : number);
    } else if (type->kind == TYPE_STRING) {
        for (take_var(&in); in.rest.size > 0;)
            *hash = (31 * *hash) + take_var(&in);
    }
    return type->kind == TYPE_INTEGER || type->kind == TYPE_STRING;
}

enum key_evidence heap_test_key(const struct heap_layout *layout, struct cursor *in)
{
    const struct type *type = layout->schema->key;
    struct heap_key key = {.is_unreadable = false};
    uint32_t hash;
    if (!take_key(layout, in, &key))
        return key.is_unreadable ? KEY_UNREADABLE : KEY_IMPOSSIBLE;
    if (type->kind == TYPE_STRING && key.key.start[0] == 0)
        return KEY_IMPOSSIBLE; /* a key is never null */
    if (!hash_key(type, key.key, &hash))
        return KEY_POSSIBLE;
    return key_group_of(hash, layout->group_count) == layout->group ? KEY_OF_GROUP : KEY_IMPOSSIBLE;
}

/* These two leave the cursor as it was if they fail. */
static bool skip_element(const struct state_schema *schema, struct cursor *in)
{
    struct cursor after = *in;
    take_bytes(&after, schema->has_ttl ? TIME_SIZE : 0);
    if (after.has_failed || !value_skip(schema->value, &after))
        return false;
    *in = after;
    return true;
}

static bool skip_map_value(const struct state_schema *schema, struct cursor *in)
{
    struct cursor after = *in;
    if ((!take_bool(&after) && !skip_element(schema, &after)) || after.has_failed)
        return false;
    *in = after;
    return true;
}

bool heap_skip_value(const struct heap_layout *layout, struct cursor *in)
{
    const struct state_schema *schema = layout->schema;
    if (schema->kind != STATE_LIST && schema->kind != STATE_MAP)
        return schema->kind == STATE_TIMER || skip_element(schema, in);
    for (size_t count = take_count(in, 1); count > 0; count--)
        if (schema->kind == STATE_LIST
                ? !skip_element(schema, in)
                : !value_skip(schema->item, in) || !skip_map_value(schema, in))
            return false;
    return !in->has_failed;
}

bool heap_skip_section(const struct heap_layout *layout, struct cursor *in)
{
    struct heap_key key;
    for (size_t count = take_count(in, 1); count > 0; count--)
        if (!take_key(layout, in, &key) || !heap_skip_value(layout, in))
            return false;
    return !in->has_failed;
}

/* NOLINTNEXTLINE(misc-no-recursion): TYPE_MAX_DEPTH bounds it. */
static bool always_steps(const struct type *type)
{
    if (type->kind != TYPE_TUPLE && type->kind != TYPE_LIST && type->kind != TYPE_MAP)
        return type->width > 0 || type->kind == TYPE_STRING || type->kind == TYPE_BYTES;
    for (size_t i = 0; i < type->table.count; i++)
        if (!always_steps(&type->table.parts[i]))
            return false;
    return type->table.count > 0;
}

bool heap_always_steps(const struct state_schema *schema)
{
    return always_steps(schema->key) && always_steps(schema->namespace) &&
           (schema->kind == STATE_TIMER || always_steps(schema->value)) &&
           (schema->kind != STATE_MAP || always_steps(schema->item));
}

/* ---- Reading ---- */

void heap_entries_start(struct heap_entries *entries, struct heap_layout layout,
                        struct bytes section)
{
    entries->layout = layout;
    entries->in = cursor_over(section);
    entries->left = take_count(&entries->in, 1);
    entries->lost += entries->in.has_failed;
    entries->left_in_map = 0;
    entries->is_split_by_keys = false;
}

void heap_entries_free(struct heap_entries *entries)
{
    builder_free(&entries->key);
    builder_free(&entries->list);
}

static bool find_key(const struct heap_layout *layout, struct cursor *in)
{
    for (; in->rest.size > 0; take_bytes(in, 1)) {
        struct cursor ahead = *in;
        if (heap_test_key(layout, &ahead) != KEY_IMPOSSIBLE)
            return true;
    }
    return false;
}

static bool has_a_key_for_each_entry(const struct heap_entries *entries)
{
    const struct type *type = entries->layout.schema->key;
    if (type->kind != TYPE_STRING && type->kind != TYPE_INTEGER)
        return false;
    size_t count = 0;
    for (struct cursor in = entries->in; count <= entries->left && find_key(&entries->layout, &in);
         take_bytes(&in, 1))
        count++;
    return count == entries->left;
}

/* Counts the current entry and all after it as lost. Always false. */
static bool give_up(struct heap_entries *entries)
{
    entries->lost += entries->left + 1;
    entries->left = entries->left_in_map = 0;
    return false;
}

/* Takes what is left of an entry that cannot be stepped over. */
static bool take_rest(struct heap_entries *entries, struct bytes *rest)
{
    struct cursor start = entries->in;
    if (entries->left == 0) {
        *rest = take_bytes(&entries->in, entries->in.rest.size);
        return true;
    }
    entries->is_split_by_keys = entries->is_split_by_keys || has_a_key_for_each_entry(entries);
    if (!entries->is_split_by_keys || !find_key(&entries->layout, &entries->in))
        return give_up(entries);
    *rest = taken_since(&start, &entries->in);
    return true;
}

static bool take_element(struct heap_entries *entries, struct bytes *element, bool *is_last)
{
    struct cursor start = entries->in;
    *is_last = !skip_element(entries->layout.schema, &entries->in);
    *element = taken_since(&start, &entries->in);
    return !*is_last || take_rest(entries, element);
}

static bool take_list(struct heap_entries *entries, struct bytes *list)
{
    size_t count = take_count(&entries->in, 1);
    bool is_last = false;
    entries->list.size = 0;
    for (size_t i = 0; i < count && !is_last; i++) {
        struct bytes element;
        if (!take_element(entries, &element, &is_last))
            return false;
        entries->has_unsplit_rest = is_last && i + 1 < count;
        put_string(&entries->list, i > 0 ? "," : "");
        put_bytes(&entries->list, element.start, element.size);
    }
    *list = built(&entries->list);
    return entries->in.has_failed ? give_up(entries) : count > 0;
}

/* A value that cannot be stepped over is known to end only if it is the map's last. */
static bool take_map_entry(struct heap_entries *entries, struct bytes *value)
{
    const struct state_schema *schema = entries->layout.schema;
    struct bytes item;
    bool has_item = take_part(schema->item, &entries->in, &item);
    entries->key.size = entries->map_key_start;
    put_bytes(&entries->key, item.start, item.size);
    struct cursor start = entries->in;
    entries->left_in_map--;
    if (has_item && skip_map_value(schema, &entries->in)) {
        *value = taken_since(&start, &entries->in);
        return true;
    }
    size_t lost = has_item && entries->left_in_map == 0 ? 0 : entries->left_in_map + 1;
    entries->left_in_map = 0;
    if (!take_rest(entries, value))
        return false;
    entries->lost += lost;
    return lost == 0;
}

static void put_key_part(struct builder *out, struct bytes part, bool has_length)
{
    put_bytes(out, part.start, part.size);
    for (size_t length = part.size; has_length; has_length = (length >>= 8) > 0)
        put_byte(out, (uint8_t)length);
}

static void put_key(const struct state_schema *schema, const struct heap_key *key,
                    struct builder *out)
{
    bool has_lengths =
        schema->kind != STATE_TIMER && schema->key->width == 0 && schema->namespace->width == 0;
    out->size = 0;
    if (schema->kind == STATE_TIMER)
        put_big_endian(out, key->flipped_time, TIME_SIZE);
    put_key_part(out, key->key, has_lengths);
    put_key_part(out, key->namespace, has_lengths);
}

/* False if there is nothing to give yet, as for an empty list, or at the start of a map. */
static bool take_entry(struct heap_entries *entries, struct bytes *value)
{
    const struct state_schema *schema = entries->layout.schema;
    struct heap_key key = {.flipped_time = 0};
    bool is_last;
    entries->left--;
    if (!take_key(&entries->layout, &entries->in, &key))
        return give_up(entries);
    put_key(schema, &key, &entries->key);
    *value = bytes_of("");
    if (schema->kind == STATE_LIST)
        return take_list(entries, value);
    if (schema->kind != STATE_MAP)
        return schema->kind == STATE_TIMER || take_element(entries, value, &is_last);
    entries->map_key_start = entries->key.size;
    entries->left_in_map = take_count(&entries->in, 1);
    return entries->in.has_failed && give_up(entries);
}

int heap_entries_next(struct heap_entries *entries, struct raw_entry *entry)
{
    while (entries->left_in_map > 0 || entries->left > 0) {
        if (!(entries->left_in_map > 0 ? take_map_entry : take_entry)(entries, &entry->value))
            continue;
        entry->key_group = entries->layout.group;
        entry->key = built(&entries->key);
        return entries->key.has_failed || entries->list.has_failed ? -ENOMEM : 1;
    }
    return 0;
}
