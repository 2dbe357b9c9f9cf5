#include "spark/formats/stream.h"

#include "spark/formats/checksum.h"
#include "spark/formats/pieces.h"

#include <bsd/string.h>
#include <endian.h>
#include <errno.h>
#include <sys/param.h>

enum {
    NUMBER_SIZE = 8,
    SEGMENTS_PER_READ = 512
};

static int open_id(struct finder finder, const struct bfs_block_id *id, struct bfs_buffer **buffer)
{
    char name[BFS_NAME_MAX + 1];
    int length = bfs_block_id_print(id, name, sizeof name);
    *buffer = NULL;
    return length < 0 ? length : finder.open(finder.context, name, buffer);
}

static bool is_one_of_several_pieces(struct finder finder, const struct bfs_block_id *id)
{
    if (piece_number(id) != 0)
        return piece_number(id) > 0;
    struct bfs_block_id second = *id;
    strlcpy(second.text, "piece1", sizeof second.text);
    struct bfs_buffer *buffer;
    if (open_id(finder, &second, &buffer) < 0)
        return false;
    bfs_buffer_free(buffer);
    return true;
}

/* These files hold raw numbers, whose bytes could equal a codec's magic number by chance. */
static bool is_never_compressed(const struct bfs_block_id *id)
{
    return id->kind == BFS_KIND_SHUFFLE_INDEX || id->kind == BFS_KIND_SHUFFLE_CHECKSUM ||
           id->kind == BFS_KIND_MERGED_INDEX || id->kind == BFS_KIND_MERGED_META;
}

int stream_open_stored(struct finder finder, const struct bfs_block_id *id, struct stream *stream,
                       struct damage *damage)
{
    stream->codec = CODEC_NONE;
    int error = open_id(finder, id, &stream->stored);
    if (error == -ENOENT && id->kind == BFS_KIND_BROADCAST && !id->text[0])
        return pieces_join(finder, id->number, &stream->stored, damage);
    return error;
}

int stream_open(struct finder finder, const struct bfs_block_id *id, struct stream *stream,
                struct damage *damage)
{
    int error = stream_open_stored(finder, id, stream, damage);
    if (error)
        return error;
    if (is_one_of_several_pieces(finder, id))
        error = -EMEDIUMTYPE;
    else if (!is_never_compressed(id))
        error = codec_detect(stream->stored, &stream->codec);
    if (error)
        bfs_buffer_free(stream->stored);
    return error;
}

/* The index and checksums of a map's output. The stream is its segments [first, end). */
struct map_metadata {
    struct bfs_block_id id;
    struct bfs_buffer *index;
    struct bfs_buffer *checksums; /* NULL unless there is one for each segment */
    enum checksum_algorithm algorithm;
    uint64_t first;
    uint64_t end;
};

static int read_numbers(const struct bfs_buffer *file, uint64_t first, size_t count,
                        uint64_t *numbers)
{
    ssize_t size = bfs_buffer_read(file, numbers, count * NUMBER_SIZE, first * NUMBER_SIZE);
    if (size != (ssize_t)(count * NUMBER_SIZE))
        return size < 0 ? (int)size : -EIO;
    for (size_t i = 0; i < count; i++)
        numbers[i] = be64toh(numbers[i]);
    return 0;
}

static void find_checksums(struct finder finder, struct map_metadata *metadata)
{
    struct bfs_block_id id = metadata->id;
    id.kind = BFS_KIND_SHUFFLE_CHECKSUM;
    for (enum checksum_algorithm algorithm = 0; algorithm < CHECKSUM_ALGORITHM_COUNT; algorithm++) {
        struct bfs_buffer *file;
        strlcpy(id.text, checksum_name(algorithm), sizeof id.text);
        if (open_id(finder, &id, &file) < 0)
            continue;
        if (bfs_buffer_size(file) + NUMBER_SIZE == bfs_buffer_size(metadata->index)) {
            metadata->checksums = file;
            metadata->algorithm = algorithm;
            return;
        }
        bfs_buffer_free(file);
    }
}

static bool has_checksums(struct finder finder, struct bfs_block_id id)
{
    struct bfs_buffer *file = NULL;
    id.kind = BFS_KIND_SHUFFLE_CHECKSUM;
    id.shuffle.reducer = 0;
    for (enum checksum_algorithm each = 0; !file && each < CHECKSUM_ALGORITHM_COUNT; each++) {
        strlcpy(id.text, checksum_name(each), sizeof id.text);
        open_id(finder, &id, &file);
    }
    bool is_there = file != NULL;
    bfs_buffer_free(file);
    return is_there;
}

static int mismatch(const struct map_metadata *metadata, uint64_t segment, uint64_t offset,
                    struct damage *damage)
{
    struct bfs_block_id id = metadata->id;
    id.kind = BFS_KIND_SHUFFLE;
    id.shuffle.reducer = (int32_t)segment;
    *damage = (struct damage){.problem = "a segment fails Spark's checksum", .offset = offset};
    bfs_block_id_print(&id, damage->part, sizeof damage->part);
    return -EIO;
}

/* If the index itself is damaged, this checks no further, and leaves it to `verify` to report. */
static int check_segments(const struct map_metadata *metadata, const struct bfs_buffer *stored,
                          uint64_t start, struct damage *damage)
{
    uint64_t offsets[SEGMENTS_PER_READ + 1];
    uint64_t sums[SEGMENTS_PER_READ];
    struct checksum_window window;
    checksum_window_start(&window, stored);
    int error = 0;
    for (uint64_t segment = metadata->first; !error && segment < metadata->end; segment++) {
        size_t slot = (segment - metadata->first) % SEGMENTS_PER_READ;
        size_t count = MIN(metadata->end - segment, SEGMENTS_PER_READ);
        if (slot == 0 && ((error = read_numbers(metadata->index, segment, count + 1, offsets)) ||
                          (error = read_numbers(metadata->checksums, segment, count, sums))))
            return error;
        if (offsets[slot] < start || offsets[slot + 1] < offsets[slot] ||
            offsets[slot + 1] - start > bfs_buffer_size(stored))
            return 0;
        struct byte_range range = {offsets[slot] - start, offsets[slot + 1] - offsets[slot]};
        uint64_t sum;
        error = checksum_of(metadata->algorithm, &window, range, &sum);
        if (!error && sum != sums[slot])
            return mismatch(metadata, segment, range.offset, damage);
    }
    return error;
}

static int check_against(struct finder finder, struct map_metadata *metadata,
                         const struct stream *stream, bool is_whole, struct damage *damage)
{
    uint64_t start;
    uint64_t end;
    uint64_t size = bfs_buffer_size(stream->stored);
    if (read_numbers(metadata->index, metadata->first, 1, &start) < 0 ||
        read_numbers(metadata->index, metadata->end, 1, &end) < 0 || end < start || end > INT64_MAX)
        return 0;
    if (is_whole && end > size) {
        *damage =
            (struct damage){.problem = "the file is shorter than its index says", .offset = size};
        return -EIO;
    }
    /* A merged file has no checksums, and a search by its numbers could find those of some map. */
    bool is_merged = metadata->id.kind == BFS_KIND_MERGED_DATA;
    if (end - start == size && stream->codec != CODEC_LZ4 && !is_merged)
        find_checksums(finder, metadata);
    return metadata->checksums ? check_segments(metadata, stream->stored, start, damage) : 0;
}

static bool find_index(struct finder finder, const struct bfs_block_id *id,
                       struct map_metadata *metadata)
{
    *metadata = (struct map_metadata){.id = *id, .first = (uint64_t)id->shuffle.reducer};
    if (id->kind == BFS_KIND_SHUFFLE || id->kind == BFS_KIND_SHUFFLE_BATCH) {
        metadata->end =
            id->kind == BFS_KIND_SHUFFLE ? metadata->first + 1 : (uint64_t)id->shuffle.end_reducer;
        metadata->id.shuffle.reducer = 0;
    } else if (id->kind != BFS_KIND_SHUFFLE_DATA && id->kind != BFS_KIND_MERGED_DATA) {
        return false;
    }
    struct bfs_block_id index = metadata->id;
    index.kind = id->kind == BFS_KIND_MERGED_DATA ? BFS_KIND_MERGED_INDEX : BFS_KIND_SHUFFLE_INDEX;
    return open_id(finder, &index, &metadata->index) == 0;
}

int stream_check(struct finder finder, const struct bfs_block_id *id, const struct stream *stream,
                 struct damage *damage)
{
    struct map_metadata metadata;
    bool is_whole = !range_is_named_by(id);
    /* A range needs its index only for the checksums, and opening one may fetch the whole map. */
    if (!is_whole && (stream->codec == CODEC_LZ4 || !has_checksums(finder, *id)))
        return 0;
    if (!find_index(finder, id, &metadata))
        return 0;
    if (is_whole) {
        metadata.first = 0;
        metadata.end = index_part_count(bfs_buffer_size(metadata.index));
    }
    int error = check_against(finder, &metadata, stream, is_whole, damage);
    bfs_buffer_free(metadata.index);
    bfs_buffer_free(metadata.checksums);
    return error;
}
