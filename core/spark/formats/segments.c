#include "spark/formats/segments.h"

#include "block/buffer_kinds.h"

bool segments_range(const struct segments *segments, size_t number, struct byte_range *range)
{
    const uint64_t *offsets = segments->offsets->values;
    if (number + 1 >= segments->offsets->count ||
        offsets[number + 1] > bfs_buffer_size(segments->data))
        return false;
    *range = (struct byte_range){offsets[number], offsets[number + 1] - offsets[number]};
    return true;
}

int segments_decode(const struct segments *segments, struct byte_range range, enum codec codec,
                    struct damage *damage)
{
    struct bfs_buffer *stored;
    int result = buffer_borrow_part(segments->data, range.offset, range.size, &stored);
    if (result < 0)
        return result;
    struct piece piece;
    decoder_start(segments->decoder, stored, codec, 0);
    while ((result = decoder_next(segments->decoder, 0, &piece, damage)) > 0)
        continue;
    bfs_buffer_free(stored);
    return result;
}

static int guess_from(const struct segments *segments, struct byte_range range,
                      struct codec_guess *guess)
{
    struct bfs_buffer *stored;
    int error = buffer_borrow_part(segments->data, range.offset, range.size, &stored);
    if (error < 0)
        return error;
    error = codec_detect(stored, &guess->codec);
    guess->is_certain =
        error == 0 && range.offset == 0 && codec_is_unmistakable(stored, guess->codec);
    bfs_buffer_free(stored);
    if (error < 0 || guess->is_certain || guess->codec == CODEC_NONE)
        return error;
    struct damage damage = {.problem = NULL};
    error = segments_decode(segments, range, guess->codec, &damage);
    guess->is_certain = error == 0;
    return damage.problem ? 0 : error;
}

int segments_find_codec(const struct segments *segments, struct codec_guess *guess)
{
    struct byte_range range;
    *guess = (struct codec_guess){CODEC_NONE, false};
    for (size_t i = 0; !guess->is_certain && segments_range(segments, i, &range); i++) {
        struct codec_guess own;
        if (range.size == 0)
            continue;
        int error = guess_from(segments, range, &own);
        if (error < 0)
            return error;
        if (own.is_certain || range.offset == 0)
            *guess = own;
        else if (own.codec != guess->codec)
            guess->codec = CODEC_NONE;
    }
    return 0;
}
