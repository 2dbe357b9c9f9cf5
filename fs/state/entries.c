/*
 * entries.jsonl and keys/KEY: what `state dump` prints for a selection. The lines are made as they
 * are read, and a read that goes backwards starts them again.
 */
#include "fs/state/children.h"
#include "fs/view/charge.h"
#include "state/interface/keys.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

/* A round figure for the buffers of a scan, in either format. */
#define SCAN_BYTES ((uint64_t)256 * 1024)

struct line_stream {
    struct charge charge;
    pthread_mutex_t lock;
    struct reader reader;
    struct builder line;
    uint64_t offset; /* of the line */
};

static struct line_stream stream_start(const struct state_node *file)
{
    return (struct line_stream){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .reader = reader_start(file->state, file->selection)};
}

static void stream_rewind(struct line_stream *stream)
{
    reader_end(&stream->reader);
    builder_free(&stream->line);
    stream->reader = reader_start(stream->reader.state, stream->reader.selection);
    stream->offset = 0;
}

/*
 * Moves to the next line. Returns 1, or 0 at the end. After a failure the stream is rewound, so
 * that a later read cannot skip the row that failed.
 */
static int stream_advance(struct line_stream *stream)
{
    stream->offset += stream->line.size;
    stream->line.size = 0;
    int result = reader_next_row(&stream->reader);
    if (result > 0) {
        put_byte(&stream->line, '{');
        reader_put_fields(&stream->reader, &stream->line);
        put_string(&stream->line, "}\n");
    }
    if (result >= 0 && !stream->line.has_failed)
        return result;
    stream_rewind(stream);
    return state_read_error(result);
}

static ssize_t stream_read(struct line_stream *stream, uint8_t *bytes, size_t size, uint64_t offset)
{
    if (offset < stream->offset)
        stream_rewind(stream);
    size_t done = 0;
    for (int result = 1; done < size && result > 0;) {
        uint64_t skip = offset + done - stream->offset;
        size_t ready = view_clip(stream->line.size, size - done, skip);
        if (ready > 0)
            memcpy(bytes + done, stream->line.start + skip, ready);
        else if ((result = stream_advance(stream)) < 0)
            return result;
        done += ready;
    }
    return (ssize_t)done;
}

static int open_file(struct view_node *file, struct caller caller, void **handle)
{
    struct line_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return -ENOMEM;
    *stream = stream_start((struct state_node *)file);
    stream->charge.user = caller.uid;
    *handle = stream;
    return 0;
}

/*
 * Counts the memory that stays held between two reads against the user's quota. The longest entry
 * so far can be held three times: as stored, as a row and as a line.
 */
static int charge_for(struct line_stream *stream)
{
    const struct state_scan *scan = stream->reader.scan;
    uint64_t bytes = (scan ? SCAN_BYTES + scan->held_bytes : 0) + (3 * stream->line.capacity) +
                     stream->reader.row.bytes_left;
    if (charge_set(&stream->charge, bytes) == 0)
        return 0;
    stream_rewind(stream);
    charge_set(&stream->charge, 0);
    return -ENOMEM;
}

static ssize_t read_file(struct view_node *file, void *handle, void *bytes, size_t size,
                         uint64_t offset)
{
    uint64_t damaged_at = ((struct state_node *)file)->damaged_at;
    if (offset + size > damaged_at)
        return -EIO;
    struct line_stream *stream = handle;
    pthread_mutex_lock(&stream->lock);
    ssize_t count = stream_read(stream, bytes, size, offset);
    int error = charge_for(stream);
    pthread_mutex_unlock(&stream->lock);
    return error ? error : count;
}

static void close_file(struct view_node *file, void *handle)
{
    (void)file;
    stream_rewind(handle);
    charge_set(&((struct line_stream *)handle)->charge, 0);
    free(handle);
}

static const struct view entries_view = {
    .scans = true,
    .open = open_file,
    .read = read_file,
    .close = close_file,
    .is_current = state_node_is_current,
    .free = state_node_free,
};

/*
 * Finds the file's size by making all of its lines. Programs that copy files trust st_size, so it
 * has to be exact.
 */
static int measure(struct state_node *file)
{
    struct line_stream stream = stream_start(file);
    int result;
    uint64_t size = 0;
    while ((result = stream_advance(&stream)) > 0)
        size += stream.line.size;
    state_node_set_size(file, size);
    stream_rewind(&stream);
    return result;
}

static int hand_over(struct state_node *file, int error, struct view_node **found)
{
    error = state_node_result(file, error);
    if (error)
        state_node_free(&file->node);
    else
        *found = &file->node;
    return error;
}

/*
 * If the lookup of a damaged file failed, a shell's glob would silently leave it out. So the lookup
 * succeeds, and the file ends with one extra byte after its last good line. Reading that byte gives
 * EIO.
 */
static int mark_damaged(struct state_node *file)
{
    file->damaged_at = (uint64_t)file->node.stat.st_size;
    state_node_set_size(file, file->damaged_at + 1);
    file->node.version.parts[1] = file->damaged_at + 1;
    return 0;
}

int entries_make(const struct state_node *state, struct view_node **found)
{
    struct state_node *file = state_node_new(state, &entries_view, S_IFREG);
    if (!file)
        return -ENOMEM;
    state_node_set_size(file, file->state->dump_size);
    int error = file->node.stat.st_size > 0 ? 0 : measure(file);
    if (!error)
        file->state->dump_size = (uint64_t)file->node.stat.st_size;
    return hand_over(file, error == -EIO ? mark_damaged(file) : error, found);
}

int entries_of_key_make(const struct state_node *keys, const char *name, struct view_node **found)
{
    struct state_node *file = state_node_new(keys, &entries_view, S_IFREG);
    if (!file)
        return -ENOMEM;
    int error = key_of_file_name(file->state, name, &file->key, &file->selection);
    if (!error)
        error = measure(file);
    return hand_over(file, !error && file->node.stat.st_size == 0 ? -ENOENT : error, found);
}
