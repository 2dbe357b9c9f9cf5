#include "spark/events/log_lines.h"

#include "spark/formats/decoder.h"
#include "spark/formats/framing.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    HEAD_SIZE = 160 /* of a file; it holds the first event's name */
};

struct splitter {
    struct log_reading *reading;
    struct builder joined; /* a line that spans pieces */
    bool is_too_long;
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

/* Judges by as much of a file's first line as is there, so that a huge one is not read in vain. */
static bool could_be_event(struct bytes line, bool is_whole)
{
    struct bytes head = {line.start, MIN(line.size, HEAD_SIZE)};
    return (!is_whole && line.size < HEAD_SIZE) || event_field(head, "Event").size > 0;
}

static int end_line(struct splitter *splitter, struct bytes line)
{
    struct log_reading *reading = splitter->reading;
    bool is_too_long = splitter->is_too_long;
    reading->long_lines += is_too_long;
    splitter->is_too_long = false;
    splitter->joined.size = 0;
    if (splitter->line_number++ == 0 && !is_too_long && !could_be_event(line, true))
        return -EMEDIUMTYPE;
    return is_too_long ? 0 : reading->visit(reading->context, line);
}

static int join(struct splitter *splitter, struct bytes part)
{
    splitter->is_too_long |= splitter->joined.size + part.size > LOG_MAX_LINE;
    if (!splitter->is_too_long)
        put_bytes(&splitter->joined, part.start, part.size);
    if (splitter->joined.has_failed)
        return -ENOMEM;
    bool is_foreign =
        splitter->line_number == 0 && !could_be_event(built(&splitter->joined), false);
    return is_foreign ? -EMEDIUMTYPE : 0;
}

static int split(struct splitter *splitter, struct bytes piece)
{
    int result = 0;
    for (const uint8_t *end; result == 0 && (end = memchr(piece.start, '\n', piece.size));) {
        struct bytes line = {piece.start, (size_t)(end - piece.start)};
        piece = after(piece, line.size + 1);
        if (splitter->joined.size == 0)
            result = end_line(splitter, line);
        else if ((result = join(splitter, line)) == 0)
            result = end_line(splitter, built(&splitter->joined));
    }
    return result == 0 ? join(splitter, piece) : result;
}

/* Spark may be in the middle of the last line, so it is no damage if that cannot be read. */
static int end_file(struct splitter *splitter)
{
    if (splitter->joined.size == 0)
        return 0;
    bool has_begun = splitter->joined.start[0] == '{';
    int result = end_line(splitter, built(&splitter->joined));
    return result == -EBADMSG || (result == -EMEDIUMTYPE && has_begun) ? 0 : result;
}

static int decode(struct splitter *splitter, const struct bfs_buffer *file, struct damage *damage)
{
    enum codec codec;
    int result = codec_detect(file, &codec);
    struct decoder *decoder = result == 0 ? decoder_new() : NULL;
    if (!decoder)
        return result ? result : -ENOMEM;
    decoder_start(decoder, file, codec, 0);
    struct piece piece;
    while (result == 0 && (result = decoder_next(decoder, 0, &piece, damage)) > 0)
        result = split(splitter, (struct bytes){piece.bytes, piece.size});
    decoder_free(decoder);
    if (damage->problem && strcmp(damage->problem, STREAM_IS_CUT_SHORT) == 0) {
        splitter->reading->is_cut_short = true;
        damage->problem = NULL;
        result = 0;
    }
    return result == 0 ? end_file(splitter) : result;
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
    struct splitter splitter = {.reading = reading};
    struct damage damage = {.problem = NULL};
    struct bfs_buffer *file = NULL;
    int result = bfs_buffer_open(path, &file);
    const char *packer = result == 0 ? packer_of(file) : NULL;
    if (result == 0)
        result = packer ? -ENOTSUP : decode(&splitter, file, &damage);
    bfs_buffer_free(file);
    builder_free(&splitter.joined);
    char *text = reading->failure;
    size_t size = sizeof reading->failure;
    if (packer)
        snprintf(text, size, "%s is packed with %s; unpack it first", path, packer);
    else if (result == -EMEDIUMTYPE)
        snprintf(text, size, "%s is no Spark event log, plain or in lz4, zstd, snappy or lzf",
                 path);
    else if (result == -EBADMSG)
        snprintf(text, size, "%s: line %zu is damaged, or nests too deep", path,
                 (size_t)splitter.line_number);
    else if (result == -EINVAL)
        snprintf(text, size, "%s is no regular file, and a log is read more than once", path);
    else if (result < 0)
        snprintf(text, size, "cannot read %s: %.300s", path,
                 damage.problem ? damage_text(&damage).text : strerror(-result));
    return result;
}

int log_read(struct log_reading *reading)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < reading->log->file_count; i++)
        result = read_file(reading, reading->log->files[i]);
    return MIN(result, 0);
}
