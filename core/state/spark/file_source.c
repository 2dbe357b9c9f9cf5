/*
 * The log in which a source of files notes which files each batch took.
 *
 *     sources/SOURCE/N            v1, then a line {"path":…,"timestamp":…,"batchId":…} for each
 * file sources/SOURCE/N.compact    the same, with the files of all batches up to N
 */

#include "base/cancel.h"
#include "io/chunks.h"
#include "state/spark/files.h"

#include <inttypes.h>
#include <sys/param.h>

#define COMPACT_SUFFIX ".compact"

enum {
    MAX_LINE_SIZE = 64 << 10, /* it holds one path */
    MAX_FIRST_FILE_SIZE = 64 << 20
};

static int verify_line(const char *path, struct bytes line, bool is_first)
{
    if (is_first)
        return take_version(path, &line, 1);
    json_auto_t *entry = NULL;
    int error = json_object_parse(path, line, &entry);
    if (!error && !json_is_string(json_object_get(entry, "path")))
        return file_is_damaged(path, "a line names no file");
    if (!error && !(json_is_number(json_object_get(entry, "timestamp")) &&
                    json_is_number(json_object_get(entry, "batchId"))))
        return file_is_damaged(path, "a line lacks its file's time or batch");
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

/* The files that a restart reads. */
struct log_range {
    const char *folder;
    int64_t last;
    int64_t interval; /* between compactions; INT64_MAX if there has been none */
};

static int64_t first_of(const struct log_range *range)
{
    return MAX(0, (range->last + 1) / range->interval * range->interval - 1);
}

static struct path file_of(const struct log_range *range, int64_t number)
{
    return path_of("%s/%" PRId64 "%s", range->folder, number,
                   (number + 1) % range->interval == 0 ? COMPACT_SUFFIX : "");
}

/*
 * The source notes files before a batch takes them, so its log may be ahead of the offsets. Spark
 * takes the interval from the two newest compactions. With only one, a setting that it does not
 * record picks a divisor of the interval that is taken here, which needs the fewest compactions.
 */
static int find_range(struct log_range *range)
{
    struct io_listing listing;
    int64_t newest = -1;
    int64_t previous = -1;
    int error = io_list(range->folder, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        char *suffix = strchr(listing.names[i], '.');
        bool is_compact = suffix && strcmp(suffix, COMPACT_SUFFIX) == 0;
        if (is_compact)
            *suffix = '\0';
        int64_t number = checkpoint_number("", listing.names[i]);
        range->last = MAX(range->last, number);
        if (is_compact && number >= 0 && number != newest) {
            previous = MAX(previous, MIN(newest, number));
            newest = MAX(newest, number);
        }
    }
    io_listing_free(&listing);
    range->interval = newest > previous ? newest - previous : INT64_MAX;
    return error == -ENOENT ? 0 : file_failure(range->folder, error);
}

int file_source_verify(const char *folder, int64_t number, struct fetch *fetch)
{
    struct log_range range = {folder, .last = MIN(number, INT64_MAX - 2)};
    int error = find_range(&range);
    for (number = range.last; number >= first_of(&range) && !error; number--) {
        struct path path = file_of(&range, number);
        error = fetch ? want_required(fetch, path.text) : verify_file(path.text);
    }
    return error;
}

bool file_source_has_log(const char *folder)
{
    struct bytes start = bytes_of("v1\n{\"path\":");
    struct builder text = {.start = NULL};
    bool is_read = io_read(path_of("%s/0", folder).text, MAX_FIRST_FILE_SIZE, &text) == 0;
    bool is_cut_in_start = text.size > strlen("v1\n") && bytes_start_with(start, built(&text));
    bool is_log = is_read && (is_cut_in_start || bytes_start_with(built(&text), start));
    builder_free(&text);
    return is_log;
}
