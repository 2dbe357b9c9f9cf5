/*
 * Integers are big-endian. A key or a value is an i32 size and that many bytes.
 *
 *     delta, snapshot,    pairs of a key and a value, where a value's size of -1 deletes the key;
 *     changelog 1         a key's size of -1 ends them
 *     changelog 2         utf "v2", then the same pairs, each after a byte for its kind; a kind
 *                         of 0 ends them
 *     changelogs 3, 4     utf "v3" or "v4", utf lineage, then the records of 1 or of 2
 */
#include "state/spark/records.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/log.h"
#include "io/chunks.h"
#include "spark/formats/decoder.h"
#include "state/spark/files.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_RECORD_SIZE = 512 << 20,
    NEWEST_CHANGELOG = 4,
    KIND_END = 0x00,
    KIND_PUT = 0x01,
    KIND_DELETE = 0x10,
    KIND_MERGE = 0x11
};

struct record_file {
    struct records records;
    struct path path;
    struct bytes prefix;
    struct bfs_buffer *stored;
    struct decoder *decoder;
    struct chunk_reader decoded;
    struct damage damage; /* that the decoder has met */
    bool has_kinds;
    bool has_ended;
};

static int next_piece(struct chunk_reader *decoded, struct bytes *chunk)
{
    struct record_file *file = (void *)((char *)decoded - offsetof(struct record_file, decoded));
    struct piece piece = {.size = 0};
    int result = decoder_next(file->decoder, 0, &piece, &file->damage);
    *chunk = (struct bytes){piece.bytes, piece.size};
    return result;
}

static int gather(struct record_file *file, size_t size)
{
    const char *path = file->path.text;
    if (size > MAX_RECORD_SIZE)
        return error_explain(-EIO, "%s is damaged, or has an entry beyond the limit of 512 MiB",
                             path);
    int result = chunks_gather(&file->decoded, size);
    if (result > 0 || result == -EINTR)
        return MIN(result, 0);
    const char *problem = result == 0 ? "it is cut short" : file->damage.problem;
    if (!problem)
        return error_with_errno(result, "cannot read %s", path);
    if (problem_is_a_limit(problem))
        return error_explain(-EFBIG, "cannot read %s: %s", path, problem);
    return file_is_damaged(path, problem);
}

static inline int need(struct record_file *file, size_t size)
{
    return file->decoded.ready.size >= size ? 0 : gather(file, size);
}

/* Reads the i32 that lies `at` bytes ahead. -1 is the only negative one that Spark writes. */
static inline int peek_size(struct record_file *file, size_t at, int32_t *size)
{
    int error = need(file, at + sizeof *size);
    if (error)
        return error;
    struct cursor in = cursor_over((struct bytes){file->decoded.ready.start + at, sizeof *size});
    *size = take_i32(&in);
    return *size >= -1 ? 0 : file_is_damaged(file->path.text, "an entry has a negative size");
}

/*
 * Spark stops at the end mark, so it never sees a flaw in the codec's own end. More entries after
 * the mark would be lost, though, so the mark itself must then be the damage.
 */
static int finish(struct record_file *file, size_t mark_size)
{
    file->has_ended = true;
    int result = chunks_need(&file->decoded, mark_size + 1);
    if (result > 0)
        return file_is_damaged(file->path.text, "it goes on after its end mark");
    if (result < 0 && file->damage.problem)
        log_line(BFS_LOG_WARNING, "%s has all its entries, but after them: %s", file->path.text,
                 file->damage.problem);
    return result == -EINTR ? result : 0;
}

/* Returns 1 if a record follows. Without a byte for it, the record's kind is left a put. */
static int read_kind(struct record_file *file, struct record *record)
{
    record->kind = RECORD_PUT;
    if (!file->has_kinds)
        return 1;
    int error = need(file, 1);
    if (error)
        return error;
    uint8_t kind = file->decoded.ready.start[0];
    if (kind == KIND_END)
        return finish(file, 1);
    if (kind != KIND_PUT && kind != KIND_DELETE && kind != KIND_MERGE)
        return error_explain(-EIO,
                             "%s is damaged, or from a later Spark: it has a record of kind %u",
                             file->path.text, kind);
    record->kind = kind == KIND_MERGE ? RECORD_MERGE : RECORD_PUT;
    chunks_take(&file->decoded, 1);
    return 1;
}

static int read_record(struct record_file *file, struct record *record)
{
    int32_t key_size = 0;
    int32_t value_size = 0;
    int result = read_kind(file, record);
    if (result <= 0 || (result = peek_size(file, 0, &key_size)) < 0)
        return result;
    if (key_size < 0)
        return file->has_kinds ? file_is_damaged(file->path.text, "a record has no key")
                               : finish(file, sizeof key_size);
    size_t value_at = sizeof key_size + (size_t)key_size + sizeof value_size;
    if ((result = peek_size(file, value_at - sizeof value_size, &value_size)) < 0)
        return result;
    if (value_size < 0) {
        record->kind = RECORD_DELETE;
        value_size = 0;
    }
    if ((result = need(file, value_at + (size_t)value_size)) < 0)
        return result;
    record->key = (struct bytes){file->decoded.ready.start + sizeof key_size, (size_t)key_size};
    record->value = (struct bytes){file->decoded.ready.start + value_at, (size_t)value_size};
    chunks_take(&file->decoded, value_at + (size_t)value_size);
    return 1;
}

static int next_record(struct records *records, struct record *record)
{
    struct record_file *file = (struct record_file *)records;
    int result = 0;
    while (!file->has_ended && (result = read_record(file, record)) > 0)
        if (file->prefix.size == 0 || bytes_start_with(record->key, file->prefix))
            return 1;
    return result;
}

static int read_lineage(struct record_file *file, json_t **lineage)
{
    int error = need(file, 2);
    size_t size =
        error ? 0 : (size_t)file->decoded.ready.start[0] << 8 | file->decoded.ready.start[1];
    if (error || (error = need(file, 2 + size)))
        return error;
    if (lineage)
        *lineage = json_loadb((const char *)file->decoded.ready.start + 2, size, 0, NULL);
    chunks_take(&file->decoded, 2 + size);
    return 0;
}

/*
 * The first format of changelogs has no header. It cannot be mistaken for one, unless its first key
 * has about 161,330 bytes, and Spark has the same blind spot.
 */
static int read_header(struct record_file *file, json_t **lineage)
{
    static const struct bytes start = {(const uint8_t *)"\0\2v", 3};
    int error = need(file, start.size + 1);
    if (error || !strstr(basename(file->path.text), ".changelog") ||
        !bytes_start_with(file->decoded.ready, start))
        return error;
    int version = file->decoded.ready.start[start.size] - '0';
    if (version < 2 || version > 9)
        return 0;
    if (version > NEWEST_CHANGELOG)
        return error_explain(-ENOTSUP, "%s is in format v%d, which only a later Spark writes",
                             file->path.text, version);
    chunks_take(&file->decoded, start.size + 1);
    file->has_kinds = version == 2 || version == 4;
    return version >= 3 ? read_lineage(file, lineage) : 0;
}

static int start_decoding(struct record_file *file)
{
    enum codec codec;
    int error = file_open(file->path.text, &file->stored);
    if (error)
        return error;
    if (bfs_buffer_size(file->stored) == 0)
        return file_is_damaged(file->path.text, "it is empty");
    file->decoder = decoder_new();
    error = file->decoder ? codec_detect(file->stored, &codec) : -ENOMEM;
    if (error)
        return error_with_errno(error, "cannot read %s", file->path.text);
    if (codec == CODEC_NONE)
        return error_explain(-EIO, "%s is damaged, or in a codec that is not one of Spark's own",
                             file->path.text);
    decoder_start(file->decoder, file->stored, codec, 0);
    return 0;
}

static void close_file(struct records *records)
{
    struct record_file *file = (struct record_file *)records;
    decoder_free(file->decoder);
    bfs_buffer_free(file->stored);
    builder_free(&file->decoded.joined);
    free(file);
}

static int open_file(const char *path, struct bytes prefix, json_t **lineage,
                     struct records **records)
{
    struct record_file *file = malloc(sizeof *file);
    if (!file)
        return file_failure(path, -ENOMEM);
    *file = (struct record_file){{.next = next_record, .close = close_file},
                                 path_of("%s", path),
                                 prefix,
                                 .decoded.next = next_piece};
    int error = start_decoding(file);
    if (!error)
        error = read_header(file, lineage);
    if (error)
        close_file(&file->records);
    else
        *records = &file->records;
    return error;
}

int record_file_open(const char *path, struct bytes prefix, struct records **records)
{
    int error = sums_verify(path);
    return error ? error : open_file(path, prefix, NULL, records);
}

int record_file_lineage(const char *path, json_t **lineage)
{
    struct records *records = NULL;
    *lineage = NULL;
    int error = open_file(path, (struct bytes){NULL, 0}, lineage, &records);
    records_close(records);
    return error || *lineage ? error : file_is_damaged(path, "it has no lineage");
}
