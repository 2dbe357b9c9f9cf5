/*
 *     group    u16 state, then pairs of blob key and blob value
 *
 * If a key's top bit is set, it is not part of the key, and a u16 follows the pair: the next state,
 * or 0xffff at the end. In a compressed savepoint each group is a stream in Snappy's framing
 * format:
 *
 *     chunk    u8 type, u24 little-endian length, body
 *     body     type 0: masked CRC32C, Snappy block; 1: the same, plain; 0xff: "sNaPpY"
 *
 * The format also has chunks to be skipped. Flink writes none, so one is damage, and would lose
 * rows.
 */
#include "state/flink/group_reader.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <isa-l/crc.h>
#include <snappy-c.h>
#include <sys/param.h>

enum {
    CHUNK_SIZE = 64 * 1024, /* the most that Snappy's framing allows, and what we read at a time */
    CHUNK_HEADER = 4,
    CHUNK_CRC = 4,
    CHUNK_PACKED = 0,
    CHUNK_PLAIN = 1,
    CHUNK_OPENING = 0xff,
    STATE_FOLLOWS = 0x80,
    END_OF_GROUP = 0xffff,
};

static const char cut_short[] = "a key group is cut short";

void group_reader_free(struct group_reader *reader)
{
    builder_free(&reader->plain.joined);
    builder_free(&reader->stored);
    builder_free(&reader->chunk);
    builder_free(&reader->entry);
}

int group_reader_refuse(struct group_reader *reader, const char *phrase)
{
    reader->damage = phrase;
    return phrase ? -EIO : 0;
}

static int read_stored(struct group_reader *reader, size_t size, struct builder *into)
{
    if (size > reader->end - reader->next_chunk || reader->next_chunk == reader->end)
        return group_reader_refuse(reader, cut_short);
    into->size = 0;
    if (!builder_grow(into, size))
        return -ENOMEM;
    ssize_t count = bfs_buffer_read(reader->stream, into->start, size, reader->next_chunk);
    if (count != (ssize_t)size)
        return count < 0 ? (int)count : group_reader_refuse(reader, cut_short);
    into->size = size;
    reader->next_chunk += size;
    return 0;
}

static uint32_t masked_crc(const struct builder *plain)
{
    uint32_t crc = ~crc32_iscsi(plain->start, (int)plain->size, UINT32_MAX);
    return (crc >> 15 | crc << 17) + UINT32_C(0xa282ead8);
}

static int unpack_chunk(struct group_reader *reader, uint8_t type)
{
    const struct builder *stored = &reader->stored;
    if (type > CHUNK_PLAIN || stored->size < CHUNK_CRC)
        return group_reader_refuse(reader, "a Snappy chunk has a damaged header");
    if (!builder_grow(&reader->chunk, CHUNK_SIZE))
        return -ENOMEM;
    const char *body = (const char *)stored->start + CHUNK_CRC;
    size_t size = CHUNK_SIZE;
    if (type == CHUNK_PLAIN)
        put_bytes(&reader->chunk, body, stored->size - CHUNK_CRC);
    else if (snappy_uncompress(body, stored->size - CHUNK_CRC, (char *)reader->chunk.start,
                               &size) == SNAPPY_OK)
        reader->chunk.size = size;
    bool is_sound = masked_crc(&reader->chunk) == le32dec(stored->start);
    return is_sound ? 0 : group_reader_refuse(reader, "a Snappy chunk fails its checksum");
}

static int load_chunk(struct group_reader *reader)
{
    reader->this_chunk = reader->next_chunk;
    reader->chunk.size = 0;
    if (!reader->is_compressed)
        return read_stored(reader, MIN(CHUNK_SIZE, reader->end - reader->next_chunk),
                           &reader->chunk);
    int error = read_stored(reader, CHUNK_HEADER, &reader->stored);
    if (error)
        return error;
    uint32_t header = le32dec(reader->stored.start);
    error = read_stored(reader, header >> 8, &reader->stored);
    if (error || ((uint8_t)header == CHUNK_OPENING &&
                  bytes_equal(built(&reader->stored), bytes_of("sNaPpY"))))
        return error;
    return unpack_chunk(reader, (uint8_t)header);
}

static int next_chunk(struct chunk_reader *plain, struct bytes *chunk)
{
    struct group_reader *reader = (struct group_reader *)plain;
    int error = load_chunk(reader);
    *chunk = built(&reader->chunk);
    return error ? error : 1;
}

void group_reader_start(struct group_reader *reader, const struct bfs_buffer *stream,
                        bool is_compressed, uint64_t start, uint64_t end)
{
    reader->damage = NULL;
    reader->stream = stream;
    reader->is_compressed = is_compressed;
    reader->next_chunk = start;
    reader->end = end;
    reader->this_chunk = start;
    reader->plain = (struct chunk_reader){.next = next_chunk, .joined = reader->plain.joined};
    reader->has_state = reader->is_done = false;
    reader->chunk.size = 0;
}

static inline int take_number(struct group_reader *reader, size_t width, uint32_t *number)
{
    int result = chunks_need(&reader->plain, width);
    if (result < 0)
        return result;
    const uint8_t *bytes = chunks_take(&reader->plain, width).start;
    *number = width == 2 ? be16dec(bytes) : be32dec(bytes);
    return 0;
}

static int take_blob(struct group_reader *reader, size_t *size)
{
    enum {
        MAX_RATIO = 32
    };
    uint32_t length;
    int error = take_number(reader, 4, &length);
    if (error)
        return error;
    uint64_t left = (reader->end - reader->this_chunk) * (reader->is_compressed ? MAX_RATIO : 1);
    *size = length;
    if (length > INT32_MAX || length > left)
        return group_reader_refuse(reader, "an entry has an impossible length");
    int result = chunks_copy(&reader->plain, length, &reader->entry);
    return MIN(result, 0);
}

static int take_state(struct group_reader *reader)
{
    uint32_t state = 0;
    int error = take_number(reader, 2, &state);
    reader->state = (uint16_t)state;
    reader->has_state = true;
    reader->is_done = state == END_OF_GROUP;
    return error;
}

int group_reader_seek(struct group_reader *reader, struct group_position position)
{
    reader->next_chunk = position.chunk;
    int error = load_chunk(reader);
    if (error || position.skip > reader->chunk.size)
        return error ? error : group_reader_refuse(reader, cut_short);
    reader->plain.ready = built(&reader->chunk);
    reader->plain.rest.size = 0;
    chunks_take(&reader->plain, position.skip);
    reader->state = position.state;
    reader->has_state = true;
    return 0;
}

static int read_snappy_stream(struct group_reader *reader)
{
    for (uint64_t start = reader->next_chunk; reader->next_chunk < reader->end;) {
        int error = load_chunk(reader);
        if (error)
            return error;
        if (reader->this_chunk > start && bytes_equal(built(&reader->stored), bytes_of("sNaPpY"))) {
            reader->next_chunk = reader->this_chunk;
            break;
        }
        put_bytes(&reader->entry, reader->chunk.start, reader->chunk.size);
    }
    return reader->entry.has_failed ? -ENOMEM : 0;
}

int group_reader_read_all(struct group_reader *reader, const struct bfs_buffer *stream,
                          bool is_compressed, uint64_t start, uint64_t end, struct bytes *bytes)
{
    int error = 0;
    group_reader_start(reader, stream, is_compressed, start, end);
    reader->entry.size = 0;
    if (reader->is_compressed)
        error = read_snappy_stream(reader);
    else if (reader->next_chunk < reader->end)
        error = read_stored(reader, reader->end - reader->next_chunk, &reader->entry);
    *bytes = built(&reader->entry);
    return error;
}

int group_reader_next(struct group_reader *reader, struct group_entry *entry)
{
    reader->entry.size = 0;
    int error = reader->has_state ? 0 : take_state(reader);
    if (error || reader->is_done)
        return error;
    size_t skip = reader->chunk.size - reader->plain.ready.size - reader->plain.rest.size;
    entry->position = (struct group_position){reader->this_chunk, (uint32_t)skip, reader->state};
    error = take_blob(reader, &entry->key.size);
    if (!error)
        error = entry->key.size > 0 ? take_blob(reader, &entry->value.size)
                                    : group_reader_refuse(reader, "a key is empty");
    if (!error && reader->entry.start[0] & STATE_FOLLOWS) {
        reader->entry.start[0] &= ~STATE_FOLLOWS;
        error = take_state(reader);
    }
    if (error)
        return error;
    entry->key.start = reader->entry.start;
    entry->value.start = reader->entry.start + entry->key.size;
    return 1;
}
