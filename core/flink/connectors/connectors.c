/*
 *     a reader's split    blob of (i32 version, blob)
 *     a coordinator       i32 0 or 1, i32 version, blob
 */
#include "flink/connectors/connectors.h"

#include "flink/connectors/layouts.h"

typedef bool layout(int32_t version, struct cursor *in, struct builder *out, struct builder *id);

static bool fits(layout *decode, int32_t version, struct bytes bytes, struct builder *out,
                 struct builder *id)
{
    size_t out_size = out->size;
    size_t id_size = id->size;
    struct cursor in = cursor_over(bytes);
    if (decode(version, &in, out, id) && cursor_is_done(&in))
        return true;
    out->size = out_size;
    id->size = id_size;
    return false;
}

static bool fits_either(layout *first, layout *second, struct cursor in, struct builder *out,
                        struct builder *id)
{
    int32_t version = take_i32(&in);
    struct bytes bytes = take_blob(&in);
    return cursor_is_done(&in) &&
           (fits(first, version, bytes, out, id) || fits(second, version, bytes, out, id));
}

bool connector_decode_element(struct bytes state, struct bytes element, struct builder *out,
                              struct builder *split_id)
{
    if (bytes_equal(state, bytes_of("topic-partition-offset-states")))
        return fits(kafka_consumer_offset, 0, element, out, split_id);
    struct cursor in = cursor_over(element);
    struct bytes split = take_blob(&in);
    return bytes_equal(state, bytes_of("SourceReaderState")) && cursor_is_done(&in) &&
           fits_either(kafka_split, file_split, cursor_over(split), out, split_id);
}

bool connector_decode_coordinator(struct bytes stored, struct builder *out)
{
    struct builder unused = {.start = NULL};
    struct cursor in = cursor_over(stored);
    bool is_known = take_unsigned(&in, 4) <= 1 &&
                    fits_either(kafka_enumerator, file_enumerator, in, out, &unused);
    builder_free(&unused);
    return is_known;
}
