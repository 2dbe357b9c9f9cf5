/*
 * The checksums that lie beside a checkpoint's files. Spark 4.1 writes FILE.crc for the files of a
 * store, and Hadoop writes .FILE.crc for any file on a local disk. A copy may have lost either, and
 * Spark then goes on without it. It refuses a file that does not match its own. It does not look at
 * Hadoop's, but a file that fails that is not what Spark wrote either.
 *
 *     FILE.crc     {"algorithm":"CRC32C","value":I32,"mainFileSize":N,…}
 *     .FILE.crc    "crc\0", i32 size of a chunk, then an i32 CRC-32 for each chunk
 */

#include "base/cancel.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/json_tree.h"
#include "spark/formats/checksum.h"
#include "state/spark/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

struct summed_file {
    const char *path;
    struct path sums_path;
    uint64_t size;
    struct checksum_window data;
};

static int refuse_mismatch(const struct summed_file *file)
{
    return error_explain(-EIO, "%s is damaged: it does not match its checksum in %s", file->path,
                         basename(file->sums_path.text));
}

static int compare_sum(struct summed_file *file, enum checksum_algorithm algorithm,
                       struct byte_range range, uint32_t expected)
{
    uint64_t sum;
    if (cancel_check() < 0)
        return -EINTR;
    int error = checksum_of(algorithm, &file->data, range, &sum);
    if (error)
        return error == -EINTR ? error : error_with_errno(error, "cannot read %s", file->path);
    return sum == expected ? 0 : refuse_mismatch(file);
}

static int compare_with_spark(struct summed_file *file, struct bytes text)
{
    const char *name;
    json_int_t sum;
    json_int_t size;
    enum checksum_algorithm algorithm;
    json_error_t cause;
    json_auto_t *stated = NULL;
    json_load_bounded(text, 0, &stated, &cause);
    if (json_unpack(stated, "{ss sI sI}", "algorithm", &name, "value", &sum, "mainFileSize",
                    &size) < 0)
        return file_is_damaged(file->sums_path.text, "it holds no checksum");
    if (!checksum_named(name, &algorithm))
        return error_explain(-ENOTSUP, "%s names an algorithm that blockfs does not know",
                             file->sums_path.text);
    if ((uint64_t)size != file->size)
        return error_explain(-EIO, "%s is damaged: it has %" PRIu64 " bytes, and %s says %lld",
                             file->path, file->size, basename(file->sums_path.text), size);
    return compare_sum(file, algorithm, (struct byte_range){0, file->size}, (uint32_t)sum);
}

/* Hadoop ignores a file of checksums whose header is not its own, and so do we. */
static int compare_with_hadoop(struct summed_file *file, struct bytes sums)
{
    struct cursor in = cursor_over(sums);
    bool has_magic = bytes_equal(take_bytes(&in, 4), (struct bytes){(const uint8_t *)"crc", 4});
    int32_t chunk = take_i32(&in);
    if (!has_magic || chunk <= 0)
        return 0;
    if (in.rest.size != sizeof(int32_t) * howmany(file->size, (uint64_t)chunk))
        return refuse_mismatch(file);
    int error = 0;
    for (uint64_t at = 0; at < file->size && !error; at += (uint64_t)chunk)
        error = compare_sum(file, CHECKSUM_CRC32,
                            (struct byte_range){at, MIN((uint64_t)chunk, file->size - at)},
                            (uint32_t)take_i32(&in));
    return error;
}

/* False if the file has none. */
static bool find_sums(const char *path, struct path *sums, bool *is_by_spark)
{
    const char *name = basename(path);
    *sums = path_of("%s.crc", path);
    *is_by_spark = io_exists(sums->text);
    if (!*is_by_spark)
        *sums = path_of("%.*s.%s.crc", (int)(name - path), path, name);
    return *is_by_spark || io_exists(sums->text);
}

bool want_verified(struct fetch *fetch, const char *path)
{
    struct path sums;
    bool is_by_spark;
    if (find_sums(path, &sums, &is_by_spark))
        fetch_want_listed(fetch, sums.text);
    return fetch_want_listed(fetch, path);
}

int want_required(struct fetch *fetch, const char *path)
{
    want_verified(fetch, path);
    if (io_exists(path))
        return 0;
    fetch_note_missing(fetch);
    return -ENOENT;
}

static int compare_with_either(struct summed_file *file)
{
    bool is_by_spark;
    if (!find_sums(file->path, &file->sums_path, &is_by_spark))
        return 0;
    struct builder sums = {.start = NULL};
    int error = file_read(file->sums_path.text, &sums);
    if (!error)
        error = (is_by_spark ? compare_with_spark : compare_with_hadoop)(file, built(&sums));
    builder_free(&sums);
    return error;
}

int sums_verify(const char *path)
{
    struct bfs_buffer *data;
    int error = file_open(path, &data);
    if (error)
        return error;
    struct summed_file *file = malloc(sizeof *file);
    if (file) {
        file->path = path;
        file->size = bfs_buffer_size(data);
        checksum_window_start(&file->data, data);
    }
    error = file ? compare_with_either(file) : file_failure(path, -ENOMEM);
    free(file);
    bfs_buffer_free(data);
    return error;
}

int file_read_verified(const char *path, struct builder *bytes)
{
    int error = sums_verify(path);
    return error ? error : file_read(path, bytes);
}

int versioned_json_read(const char *path, json_t **object)
{
    struct builder text = {.start = NULL};
    int error = file_read_verified(path, &text);
    if (!error)
        error = versioned_json_parse(path, built(&text), object);
    builder_free(&text);
    return error;
}
