/* Which codec a block is in. No file records that, so its first bytes must tell. */
#pragma once

#include <blockfs/buffer.h>
#include <stdbool.h>

enum codec {
    CODEC_NONE,
    CODEC_LZ4,
    CODEC_ZSTD,
    CODEC_SNAPPY,
    CODEC_LZF
};

/*
 * A magic number that is cut short, or wrong in one byte, still counts as its codec's, so that the
 * block is found damaged and not passed off as uncompressed. Fails as the buffer does.
 */
int codec_detect(const struct bfs_buffer *stored, enum codec *codec);

/*
 * Whether the codec that was detected rests on four bytes of magic or more. Among the segments of
 * a large encrypted shuffle, some match three by chance.
 */
bool codec_is_unmistakable(const struct bfs_buffer *stored, enum codec codec);
