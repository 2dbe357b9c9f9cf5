/*
 * The log in which a source of files notes which files each batch took.
 *
 *     sources/SOURCE/N            v1, then a line {"path":…} for each file
 *     sources/SOURCE/N.compact    the same, with the files of all batches up to N
 */

#include "base/cancel.h"
#include "io/chunks.h"
#include "state/spark/files.h"

#include <inttypes.h>

enum {
    MAX_LINE_SIZE = 64 << 10 /* it holds one path */
};

static int verify_line(const char *path, struct bytes line, bool is_first)
{
    if (is_first)
        return take_version(path, &line, 1);
    json_auto_t *entry = NULL;
    int error = json_object_parse(path, line, &entry);
    if (!error && !json_is_string(json_object_get(entry, "path")))
        return file_is_damaged(path, "a line names no file");
    return error ? error : cancel_check();
}

/* A compact file can have gigabytes, so it is read a line at a time. */
static int verify_file(const char *path)
{
    struct bfs_buffer *file;
    int error = sums_verify(path);
    if (error || (error = file_open(path, &file)))
        return error;
    struct buffer_chunks text;
    struct bytes line;
    int result = 0;
    bool is_first = true;
    buffer_chunks_start(&text, file);
    for (; !error && (result = chunks_line(&text.reader, MAX_LINE_SIZE, &line)) > 0;
         is_first = false)
        error = verify_line(path, line, is_first);
    builder_free(&text.reader.joined);
    bfs_buffer_free(file);
    if (result < 0)
        return file_failure(path, result);
    return !error && is_first ? file_is_damaged(path, "it is empty") : error;
}

static struct path file_of(const char *folder, int64_t number, bool *is_compact)
{
    struct path compact = path_of("%s/%" PRId64 ".compact", folder, number);
    *is_compact = io_exists(compact.text);
    return *is_compact ? compact : path_of("%s/%" PRId64, folder, number);
}

/* The source notes files before a batch takes them, so its log may be ahead of the offsets. */
static int64_t end_of_log(const char *folder, int64_t number)
{
    bool is_compact;
    while (number < INT64_MAX && io_stat(file_of(folder, number + 1, &is_compact).text, NULL) == 0)
        number++;
    return number;
}

int file_source_verify(const char *folder, int64_t number, struct fetch *fetch)
{
    bool is_compact = false;
    int error = 0;
    for (number = end_of_log(folder, number); number >= 0 && !is_compact && !error; number--) {
        struct path path = file_of(folder, number, &is_compact);
        if (fetch)
            error = want_required(fetch, path.text);
        else
            error = verify_file(path.text);
    }
    return error;
}
