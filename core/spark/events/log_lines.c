#include "spark/events/log_lines.h"

#include "base/error.h"
#include "io/chunks.h"
#include "io/io.h"
#include "spark/formats/decoder.h"
#include "spark/formats/framing.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    HEAD_SIZE = 160 /* of a file; it holds the first event's name */
};

struct log_file {
    struct chunk_reader text;
    struct log_reading *reading;
    struct decoder *decoder;
    struct damage damage;
    bool is_cut_short;
    uint64_t line_number;
};

static struct bytes after(struct bytes text, size_t count)
{
    return (struct bytes){text.start + count, text.size - count};
}

static struct bytes without_spaces(struct bytes text)
{
    while (text.size > 0 && isspace(text.start[0]))
        text = after(text, 1);
    return text;
}

struct bytes event_field(struct bytes text, const char *key)
{
    char quoted[64];
    size_t size = (size_t)snprintf(quoted, sizeof quoted, "\"%s\"", key);
    for (const uint8_t *at; text.size > 0 && (at = memmem(text.start, text.size, quoted, size));) {
        bool is_escaped = at > text.start && at[-1] == '\\';
        text = without_spaces(after(text, (size_t)(at - text.start) + size));
        if (!is_escaped && bytes_start_with(text, bytes_of(":")))
            return without_spaces(after(text, 1));
    }
    return bytes_of("");
}

bool event_is(struct bytes line, const char *name)
{
    struct bytes value = event_field(line, "Event");
    const uint8_t *end = value.size > 0 ? memchr(value.start + 1, '"', value.size - 1) : NULL;
    size_t size = strlen(name);
    return end && (size_t)(end - value.start) > size && memcmp(end - size, name, size) == 0;
}

bool event_has_plan(struct bytes line)
{
    return event_is(line, "SQLExecutionStart") || event_is(line, "SQLAdaptiveExecutionUpdate");
}

int64_t event_number(struct bytes text, const char *key)
{
    struct bytes value = event_field(text, key);
    int64_t number = 0;
    size_t at = 0;
    for (; at < value.size && isdigit(value.start[at]); at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, value.start[at] - '0', &number))
            return -1;
    return at > 0 && at < value.size ? number : -1;
}

json_t *event_value(struct bytes text, const char *key)
{
    struct bytes value = event_field(text, key);
    return json_loadb((const char *)value.start, value.size,
                      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
}

const char *event_string(struct bytes text, const char *key, struct arena *arena)
{
    json_auto_t *value = event_value(text, key);
    return json_is_string(value)
               ? arena_copy(arena, json_string_value(value), json_string_length(value))
               : NULL;
}

/* A stream that is cut short ends there, since Spark may still be writing it. */
static int next_piece(struct chunk_reader *text, struct bytes *chunk)
{
    struct log_file *file = (struct log_file *)text;
    struct piece piece = {.size = 0};
    int result = file->is_cut_short ? 0 : decoder_next(file->decoder, 0, &piece, &file->damage);
    *chunk = (struct bytes){piece.bytes, piece.size};
    if (!file->damage.problem || strcmp(file->damage.problem, STREAM_IS_CUT_SHORT) != 0)
        return result;
    file->is_cut_short = file->reading->is_cut_short = true;
    file->damage.problem = NULL;
    return 0;
}

/*
 * Judges a file by the start of its first line, so that a huge one is not read in vain. Returns
 * zero if Spark has written too little of that line yet.
 */
static int check_head(struct log_file *file)
{
    int result = chunks_need(&file->text, HEAD_SIZE);
    struct bytes head = {file->text.ready.start, MIN(file->text.ready.size, HEAD_SIZE)};
    if (result < 0 || head.size == 0)
        return result;
    const uint8_t *end = memchr(head.start, '\n', head.size);
    head.size = end ? (size_t)(end - head.start) : head.size;
    if (event_field(head, "Event").size > 0)
        return 1;
    return result == 0 && !end && head.start[0] == '{' ? 0 : -EMEDIUMTYPE;
}

static int visit_lines(struct log_file *file)
{
    struct log_reading *reading = file->reading;
    bool is_too_long = false;
    struct bytes line;
    int result;
    while ((result = chunks_line(&file->text, LOG_MAX_LINE + 1, &line)) > 0) {
        bool is_whole = line.start[line.size - 1] == '\n';
        bool is_rest = is_too_long; /* of a line that is passed over */
        line.size -= is_whole;
        is_too_long = line.size > LOG_MAX_LINE;
        if (is_rest)
            continue;
        file->line_number++;
        reading->long_lines += is_too_long;
        result = is_too_long ? 0 : reading->visit(reading->context, line);
        /* Spark may be in the middle of the last line, so it is no damage if that is unreadable. */
        if (result != 0 && (is_whole || result != -EBADMSG))
            break;
    }
    return result;
}

static int decode(struct log_file *file, const struct bfs_buffer *stored)
{
    enum codec codec;
    int result = codec_detect(stored, &codec);
    if (result < 0 || !(file->decoder = decoder_new()))
        return result < 0 ? result : -ENOMEM;
    decoder_start(file->decoder, stored, codec, 0);
    if ((result = check_head(file)) > 0)
        result = visit_lines(file);
    decoder_free(file->decoder);
    builder_free(&file->text.joined);
    return result;
}

/* The name of the archive or compressor that made the file, or NULL. Spark writes none of these. */
static const char *packer_of(const struct bfs_buffer *file)
{
    static const struct {
        const char *name;
        size_t offset;
        const char *magic;
    } packers[] = {
        {"gzip", 0, "\x1f\x8b"}, {"zip", 0, "PK\3\4"},
        {"bzip2", 0, "BZh"},     {"xz", 0, "\3757zXZ"},
        {"7z", 0, "7z\xbc\xaf"}, {"the lz4 command", 0, "\x04\x22\x4d\x18"},
        {"tar", 257, "ustar"},
    };
    for (size_t i = 0; i < sizeof packers / sizeof *packers; i++) {
        char found[8] = "";
        bfs_buffer_read(file, found, strlen(packers[i].magic), packers[i].offset);
        if (strcmp(found, packers[i].magic) == 0)
            return packers[i].name;
    }
    return NULL;
}

static int read_file(struct log_reading *reading, const char *path)
{
    struct log_file file = {.text.next = next_piece, .reading = reading};
    struct bfs_buffer *stored = NULL;
    int result = io_open(path, &stored);
    const char *packer = result == 0 ? packer_of(stored) : NULL;
    if (result == 0 && !packer)
        result = decode(&file, stored);
    bfs_buffer_free(stored);
    if (packer)
        return error_explain(-ENOTSUP, "%s is packed with %s; unpack it first", path, packer);
    if (result == -EMEDIUMTYPE)
        return error_explain(
            result, "%s is no Spark event log, plain or in lz4, zstd, snappy or lzf", path);
    if (result == -EBADMSG)
        return error_explain(result, "%s: line %zu is damaged, or nests too deep", path,
                             (size_t)file.line_number);
    if (result == -EINVAL)
        return error_explain(result, "%s is no regular file, and a log is read more than once",
                             path);
    if (result < 0 && file.damage.problem)
        return error_explain(result, "cannot read %s: %.300s", path,
                             damage_text(&file.damage).text);
    return result < 0 ? error_with_errno(result, "cannot read %s", path) : result;
}

int log_read(struct log_reading *reading)
{
    struct builder paths = {.start = NULL};
    event_log_want(reading->log, &paths);
    int result = io_prefetch(&paths);
    builder_free(&paths);
    if (result)
        return error_with_errno(result, "cannot read %s", reading->log->path);
    for (size_t i = 0; result == 0 && i < reading->log->file_count; i++)
        result = read_file(reading, reading->log->files[i]);
    return MIN(result, 0);
}
