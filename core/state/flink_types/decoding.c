#include "state/flink_types/decoding.h"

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
    if (decoding->key_depth-- > MAP_MAX_KEY_DEPTH && !decoding->is_skipping)
        return give_up(decoding);
    if (!decoding->is_skipping && !decoding->in->has_failed && start < decoding->out->size)
        map_names_add(names, decoding->out, start);
    return true;
}
