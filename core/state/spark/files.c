#include "state/spark/files.h"

#include "base/error.h"
#include "base/json_tree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_FILE_SIZE = 64 << 20,
    NEWEST_VERSION = 2
};

struct path log_path_of(const char *checkpoint, const char *log, int64_t batch)
{
    return path_of("%s/%s/%" PRId64, checkpoint, log, batch);
}

int file_is_damaged(const char *path, const char *why)
{
    return error_explain(-EIO, "%s is damaged: %s", path, why);
}

int file_failure(const char *path, int error)
{
    if (error == -ENOENT)
        return error_explain(error, "%s is missing", path);
    return error ? error_with_errno(error, "cannot read %s", path) : 0;
}

int file_open(const char *path, struct bfs_buffer **buffer)
{
    return file_failure(path, io_open(path, buffer));
}

int file_read(const char *path, struct builder *bytes)
{
    int error = io_read(path, MAX_FILE_SIZE, bytes);
    if (error == -EFBIG)
        return error_explain(error, "%s is larger than the limit of 64 MiB", path);
    return file_failure(path, error);
}

struct bytes take_line(struct bytes *text)
{
    const uint8_t *end = text->size > 0 ? memchr(text->start, '\n', text->size) : NULL;
    struct bytes line = {text->start, end ? (size_t)(end - text->start) : text->size};
    *text = end ? (struct bytes){end + 1, text->size - line.size - 1} : bytes_of("");
    line.size -= line.size > 0 && line.start[line.size - 1] == '\r';
    return line;
}

int take_version(const char *path, struct bytes *text, unsigned newest)
{
    if (text->size == 0)
        return file_is_damaged(path, "it is empty");
    struct bytes line = take_line(text);
    size_t at = 1;
    unsigned version = 0;
    for (; at < line.size && at < 5 && line.start[at] >= '0' && line.start[at] <= '9'; at++)
        version = version * 10 + (line.start[at] - '0');
    if (version == 0 || line.start[0] != 'v' || at < line.size)
        return file_is_damaged(path, "it starts with no version");
    if (version > newest)
        return error_explain(-ENOTSUP, "%s is in format v%u, which only a later Spark writes", path,
                             version);
    return 0;
}

int json_object_parse(const char *path, struct bytes text, json_t **object)
{
    json_error_t cause;
    json_auto_t *parsed = NULL;
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    int error = json_load_bounded(text, flags, &parsed, &cause);
    /* A source's offset may be a number of any length. */
    if (error == -EINVAL && json_error_code(&cause) == json_error_numeric_overflow)
        error = json_load_bounded(text, flags | JSON_DECODE_INT_AS_REAL, &parsed, &cause);
    if (error == -EINVAL)
        return file_is_damaged(path, cause.text);
    if (error)
        return error_explain(error, "cannot read %s: %s", path, cause.text);
    if (!json_is_object(parsed))
        return file_is_damaged(path, "it holds no JSON object");
    *object = json_incref(parsed);
    return 0;
}

int versioned_json_parse(const char *path, struct bytes text, json_t **object)
{
    int error = take_version(path, &text, NEWEST_VERSION);
    return error ? error : json_object_parse(path, text, object);
}

int find_newest(const char *folder, int64_t at_most, int64_t *newest)
{
    struct numbers numbers;
    int error = folder_numbers(folder, "", &numbers);
    *newest = -1;
    for (size_t i = 0; i < numbers.count && numbers.values[i] <= at_most; i++)
        *newest = numbers.values[i];
    free(numbers.values);
    return file_failure(folder, error);
}

int64_t newest_in(const char *folder, int64_t at_most)
{
    int64_t newest;
    find_newest(folder, at_most, &newest);
    return newest;
}
