#include "spark/formats/decoder.h"

#include "base/cancel.h"
#include "spark/formats/framing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Large enough to make reads cheap, and small enough to stay in the processor's cache. */
enum {
    READ_AHEAD = 128 * 1024,
    ZSTD_PIECE = 128 * 1024
};

struct scratch {
    uint8_t *bytes;
    size_t capacity;
};

struct decoder {
    const struct bfs_buffer *stored;
    enum codec codec;
    uint64_t offset;      /* of the next stored byte */
    bool is_mid_stream;   /* ending here would be a cut */
    struct scratch input; /* holds `input_size` stored bytes from `input_offset` */
    uint64_t input_offset;
    size_t input_size;
    struct scratch output;
    ZSTD_DCtx *zstd;
    struct quota memory;
    uint64_t claimed;
};

struct decoder *decoder_new(void)
{
    return decoder_new_within((struct quota){.claim = NULL});
}

struct decoder *decoder_new_within(struct quota memory)
{
    struct decoder *decoder = malloc(sizeof *decoder);
    if (decoder)
        *decoder = (struct decoder){.memory = memory};
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    ZSTD_freeDCtx(decoder->zstd);
    free(decoder->input.bytes);
    free(decoder->output.bytes);
    quota_resize(decoder->memory, &decoder->claimed, 0);
    free(decoder);
}

void decoder_start(struct decoder *decoder, const struct bfs_buffer *stored, enum codec codec,
                   uint64_t stored_offset)
{
    decoder->stored = stored;
    decoder->codec = codec;
    decoder->offset = decoder->input_offset = stored_offset;
    decoder->input_size = 0;
    decoder->is_mid_stream = false;
    if (decoder->zstd)
        ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only);
}

/*
 * libzstd tells the size of a window only after it has allocated it. By then it has touched only a
 * small part of that memory, so it is not too late to charge it to the quota.
 */
static int claim_memory(struct decoder *decoder)
{
    return quota_resize(decoder->memory, &decoder->claimed,
                        decoder->input.capacity + decoder->output.capacity +
                            ZSTD_sizeof_DCtx(decoder->zstd));
}

static int reserve(struct decoder *decoder, struct scratch *scratch, size_t size)
{
    if (size <= scratch->capacity)
        return 0;
    uint8_t *bytes = realloc(scratch->bytes, size);
    if (!bytes)
        return -ENOMEM;
    *scratch = (struct scratch){bytes, size};
    return claim_memory(decoder);
}

static uint64_t bytes_left(const struct decoder *decoder)
{
    return bfs_buffer_size(decoder->stored) - decoder->offset;
}

static size_t bytes_ready(const struct decoder *decoder)
{
    uint64_t end = decoder->input_offset + decoder->input_size;
    return decoder->offset < end ? (size_t)(end - decoder->offset) : 0;
}

static const uint8_t *next_bytes(const struct decoder *decoder)
{
    return decoder->input.bytes + (decoder->offset - decoder->input_offset);
}

/* Reads ahead until the input holds the next `size` bytes, or all that are left. */
static int fill(struct decoder *decoder, size_t size)
{
    size_t ready = bytes_ready(decoder);
    if (ready > 0 && ready >= MIN(size, bytes_left(decoder)))
        return 0;
    if (ready > 0)
        memmove(decoder->input.bytes, next_bytes(decoder), ready);
    decoder->input_offset = decoder->offset;
    decoder->input_size = ready;
    size_t wanted = (size_t)MIN(MAX(size, READ_AHEAD), bytes_left(decoder));
    int error = reserve(decoder, &decoder->input, wanted);
    if (error)
        return error;
    ssize_t count = bfs_buffer_read(decoder->stored, decoder->input.bytes + ready, wanted - ready,
                                    decoder->offset + ready);
    if (count < 0)
        return (int)count;
    decoder->input_size = wanted;
    return 0;
}

static int damaged(const struct decoder *decoder, const char *problem, struct damage *damage)
{
    *damage = (struct damage){.problem = problem, .offset = decoder->offset};
    return -EIO;
}

/* Each step takes some stored bytes, and leaves the piece empty if they decode to nothing. */

static int step_uncompressed(struct decoder *decoder, uint64_t skip, struct piece *piece)
{
    int error = skip > 0 ? 0 : fill(decoder, 1);
    if (error)
        return error;
    piece->bytes = skip > 0 ? NULL : next_bytes(decoder);
    piece->size = skip > 0 ? (size_t)MIN(skip, bytes_left(decoder)) : bytes_ready(decoder);
    decoder->offset += piece->size;
    return 0;
}

static int unpack(struct decoder *decoder, const struct framing *framing, const struct frame *frame,
                  struct piece *piece, struct damage *damage)
{
    int error = fill(decoder, frame->header_size + frame->stored_size);
    if (!error && !frame->is_raw)
        error = reserve(decoder, &decoder->output, frame->plain_size);
    if (error)
        return error;
    const uint8_t *stored = next_bytes(decoder) + frame->header_size;
    const char *problem =
        frame->is_raw ? NULL : framing->unpack(frame, stored, decoder->output.bytes);
    piece->bytes = frame->is_raw ? stored : decoder->output.bytes;
    if (!problem && framing->check)
        problem = framing->check(frame, piece->bytes);
    return problem ? damaged(decoder, problem, damage) : 0;
}

static int step_framed(struct decoder *decoder, const struct framing *framing, uint64_t skip,
                       struct piece *piece, struct damage *damage)
{
    int error = fill(decoder, FRAME_PEEK);
    if (error)
        return error;
    struct frame frame;
    const char *problem =
        framing->parse(next_bytes(decoder), MIN(bytes_ready(decoder), FRAME_PEEK), &frame);
    if (!problem && frame.header_size + frame.stored_size > bytes_left(decoder))
        problem = STREAM_IS_CUT_SHORT;
    if (problem)
        return damaged(decoder, problem, damage);
    bool is_skipped = frame.plain_size <= skip && !frame.is_size_unusual;
    error = is_skipped ? 0 : unpack(decoder, framing, &frame, piece, damage);
    if (error)
        return error;
    piece->size = frame.plain_size;
    decoder->offset += frame.header_size + frame.stored_size;
    decoder->is_mid_stream = frame.needs_successor;
    return 0;
}

static int explain_zstd(const struct decoder *decoder, size_t result, struct damage *damage)
{
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_memory_allocation:
        return -ENOMEM;
    case ZSTD_error_frameParameter_windowTooLarge:
        return damaged(decoder, WINDOW_IS_TOO_LARGE, damage);
    default:
        return damaged(decoder, "a frame does not decompress", damage);
    }
}

/* libzstd also takes the formats from before 1.0, whose magic differs in one byte. */
static int check_zstd_magic(struct decoder *decoder, struct damage *damage)
{
    size_t size = strlen(ZSTD_MAGIC);
    int error = fill(decoder, size);
    if (error)
        return error;
    if (bytes_ready(decoder) < size)
        return damaged(decoder, STREAM_IS_CUT_SHORT, damage);
    bool has_magic = memcmp(next_bytes(decoder), ZSTD_MAGIC, size) == 0;
    return has_magic ? 0 : damaged(decoder, "a frame's header is damaged", damage);
}

static int step_zstd(struct decoder *decoder, struct piece *piece, struct damage *damage)
{
    if (!decoder->zstd)
        decoder->zstd = ZSTD_createDCtx();
    int error = decoder->zstd ? reserve(decoder, &decoder->output, ZSTD_PIECE) : -ENOMEM;
    if (!error)
        error = decoder->is_mid_stream ? fill(decoder, 1) : check_zstd_magic(decoder, damage);
    if (error)
        return error;
    ZSTD_inBuffer input = {next_bytes(decoder), bytes_ready(decoder), 0};
    ZSTD_outBuffer output = {decoder->output.bytes, ZSTD_PIECE, 0};
    size_t result = ZSTD_decompressStream(decoder->zstd, &output, &input);
    if (ZSTD_isError(result))
        return explain_zstd(decoder, result, damage);
    if (input.size == 0 && output.pos == 0 && result != 0)
        return damaged(decoder, STREAM_IS_CUT_SHORT, damage);
    piece->can_restart = !decoder->is_mid_stream;
    piece->bytes = output.dst;
    piece->size = output.pos;
    decoder->offset += input.pos;
    decoder->is_mid_stream = result != 0;
    return claim_memory(decoder);
}

static int step(struct decoder *decoder, uint64_t skip, struct piece *piece, struct damage *damage)
{
    *piece = (struct piece){.can_restart = true, .stored_offset = decoder->offset};
    switch (decoder->codec) {
    case CODEC_LZ4:
        return step_framed(decoder, &lz4_framing, skip, piece, damage);
    case CODEC_SNAPPY:
        return step_framed(decoder, &snappy_framing, skip, piece, damage);
    case CODEC_LZF:
        return step_framed(decoder, &lzf_framing, skip, piece, damage);
    case CODEC_ZSTD:
        return step_zstd(decoder, piece, damage);
    default:
        return step_uncompressed(decoder, skip, piece);
    }
}

int decoder_next(struct decoder *decoder, uint64_t skip, struct piece *piece, struct damage *damage)
{
    while (bytes_left(decoder) > 0 || decoder->is_mid_stream) {
        int error = cancel_check();
        if (!error)
            error = step(decoder, skip, piece, damage);
        if (error)
            return error;
        if (piece->size > 0)
            return 1;
    }
    return 0;
}
