#include "state/flink_types/decoding.h"

/* Each level of maps as keys doubles the backslashes. */
enum {
    MAX_KEY_DEPTH = 3
};

bool put_undecoded(struct decoding *decoding, struct bytes bytes)
{
    put_string(decoding->out, "{\"@hex\":");
    json_put_hex(decoding->out, bytes);
    put_byte(decoding->out, '}');
    decoding->is_partial = true;
    return true;
}

size_t map_key_begin(struct decoding *decoding)
{
    decoding->key_depth++;
    return decoding->out->size;
}

bool map_key_end(struct decoding *decoding, size_t start, struct map_names *names)
{
    struct builder *out = decoding->out;
    if (decoding->key_depth-- > MAX_KEY_DEPTH && !decoding->is_skipping)
        return give_up(decoding);
    if (!decoding->is_skipping && start < out->size && out->start[start] != '"') {
        struct builder key = {.start = NULL};
        json_put_utf8(&key, (struct bytes){out->start + start, out->size - start});
        out->size = start;
        put_bytes(out, key.start, key.size);
        out->has_failed |= key.has_failed;
        builder_free(&key);
    }
    if (!decoding->is_skipping && !decoding->in->has_failed && out->size >= start + 2)
        map_names_add(names, out, start);
    put_byte(out, ':');
    return true;
}
