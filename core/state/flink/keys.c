/*
 * A key that we can serialize is sought by its bytes. Any other is compared with the JSON of every
 * stored key, so that whatever a dump shows is found.
 */
#include "state/flink/keys.h"

#include "state/flink/row_decoder.h"
#include "state/flink_types/key.h"
#include "state/flink_types/value.h"

static const struct type *key_type_of(const struct state *state)
{
    return ((const struct state_schema *)state->engine_data)->key;
}

/* UTF-8 has no lone surrogate, so a key with one can only be typed as a dump escapes it. */
static bool has_escaped_surrogate(struct bytes text)
{
    for (struct cursor in = cursor_over(text); skip_to(&in, bytes_of("\\ud"));) {
        take_bytes(&in, strlen("\\ud"));
        uint8_t digit = take_u8(&in);
        if (digit != 0 && strchr("89abcdef", digit))
            return true;
    }
    return false;
}

bool flink_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection)
{
    const struct type *type = key_type_of(state);
    struct encoded_key encoded = {.bytes = *key};
    bool is_encoded = key_encode(type, text, &encoded) && !has_escaped_surrogate(text);
    *key = encoded.bytes;
    if (!is_encoded) {
        key->size = 0;
        put_bytes(key, text.start, text.size);
    }
    *selection = is_encoded && encoded.has_hash
                     ? one_group(key_group_of(encoded.hash, state->owner->group_count))
                     : EVERYTHING;
    selection->has_key = true;
    selection->is_matched_by_engine = !is_encoded;
    selection->key = built(key);
    return !key->has_failed && (is_encoded || type->kind != TYPE_INTEGER);
}

bool flink_key_json(const struct state *state, struct bytes key, struct builder *out)
{
    struct cursor in = cursor_over(key);
    return value_decode(key_type_of(state), &in, out);
}

bool flink_refuses_key(const struct state *state, struct bytes text, struct builder *why)
{
    struct encoded_key encoded = {.has_hash = false};
    bool is_refused = !key_encode(key_type_of(state), text, &encoded);
    builder_free(&encoded.bytes);
    if (is_refused) {
        put_string(why, "no key is spelled like that, and blockfs cannot read it as ");
        type_describe(key_type_of(state), why);
        if (!state->has_text_key && key_type_of(state)->kind != TYPE_INTEGER)
            put_string(why,
                       "; give it as the JSON that dump prints, such as [\"a\",1] for a tuple");
    }
    return is_refused;
}

static json_t *parse(struct bytes text)
{
    return json_loadb((const char *)text.start, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* A string can be typed bare, and a row of one field as that field. */
static bool is_typed_as(struct bytes json, struct bytes text)
{
    if (bytes_equal(json, text) ||
        (json.start[0] == '"' && bytes_equal((struct bytes){json.start + 1, json.size - 2}, text)))
        return true;
    json_auto_t *shown = parse(json);
    json_auto_t *typed = parse(text);
    if (json_is_string(shown))
        return json_equal(shown, typed) ||
               bytes_equal(text, (struct bytes){(const uint8_t *)json_string_value(shown),
                                                json_string_length(shown)});
    return json_equal(shown, typed) ||
           (json_array_size(shown) == 1 && json_equal(json_array_get(shown, 0), typed));
}

bool key_shows_as(const struct state_schema *schema, const struct raw_entry *entry,
                  struct bytes text, struct builder *scratch)
{
    entry_key(schema, entry, scratch);
    put_string(scratch, scratch->size == 0 ? "null" : "");
    if (!scratch->has_failed && is_typed_as(built(scratch), text))
        return true;
    scratch->size = 0;
    json_put_hex(scratch, entry->key);
    return !scratch->has_failed && text.size >= 2 * entry->key.size &&
           is_typed_as(built(scratch), text);
}
