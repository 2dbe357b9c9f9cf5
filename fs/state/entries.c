/*
 * entries.jsonl and keys/KEY: what `state dump` prints for a selection. The lines are made as they
 * are read, and a read that goes backwards starts them again. Those of a key come from the key
 * cache if it has them.
 */
#include "fs/session/charge.h"
#include "fs/state/access.h"
#include "fs/state/key_table.h"
#include "fs/state/url_mount.h"
#include "state/interface/keys.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* A round figure for the buffers of a scan, in either format. */
#define SCAN_BYTES ((uint64_t)256 * 1024)

struct line_stream {
    struct charge charge;
    pthread_mutex_t lock;
    struct reader reader;
    struct builder line;
    uint64_t offset;         /* of the line */
    struct key_lines cached; /* if these are open, the reader is not used */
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
    if (result > 0)
        state_put_line(&stream->reader, &stream->line);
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

static int open_cached(const struct state_node *file, struct key_lines *lines)
{
    return file->listed_name
               ? key_cache_open(file->state, file->selection, file->listed_name, lines)
               : 0;
}

static int open_file(struct view_node *node, struct caller caller, void **handle)
{
    const struct state_node *file = (struct state_node *)node;
    int error = access_to_entries(file, caller);
    if (!error && !file->selection.has_key)
        error = url_mount_fetch_entries(file);
    struct line_stream *stream = error ? NULL : malloc(sizeof *stream);
    if (!stream)
        return error ? error : -ENOMEM;
    *stream = stream_start(file);
    stream->charge.user = caller.uid;
    if (open_cached(file, &stream->cached) > 0 &&
        charge_set(&stream->charge, stream->cached.runs.capacity) < 0)
        key_lines_close(&stream->cached);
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
    if (stream->cached.file)
        return key_lines_read(&stream->cached, bytes, size, offset);
    pthread_mutex_lock(&stream->lock);
    ssize_t count = stream_read(stream, bytes, size, offset);
    int error = charge_for(stream);
    pthread_mutex_unlock(&stream->lock);
    return error ? error : count;
}

static void close_file(struct view_node *file, void *handle)
{
    (void)file;
    struct line_stream *stream = handle;
    stream_rewind(stream);
    key_lines_close(&stream->cached);
    charge_set(&stream->charge, 0);
    free(stream);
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
    int result = url_mount_fetch_entries(file);
    if (result < 0)
        return result;
    struct line_stream stream = stream_start(file);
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

int entries_make(const struct state_node *state, struct caller caller, struct view_node **found)
{
    int error = access_to_entries(state, caller);
    struct state_node *file = error ? NULL : state_node_new(state, &entries_view, S_IFREG);
    if (!file)
        return error ? error : -ENOMEM;
    state_node_set_size(file, file->state->dump_size);
    error = file->node.stat.st_size > 0 ? 0 : measure(file);
    if (!error)
        file->state->dump_size = (uint64_t)file->node.stat.st_size;
    return hand_over(file, error == -EIO && !url_mount_failure() ? mark_damaged(file) : error,
                     found);
}

/* Finds the groups of a key's name without reading any. A name without a tag gives the key too. */
static int select_by_name(struct state_node *file, const char *name)
{
    uint32_t group;
    bool is_tagged = file_name_number(name, &group);
    if (is_tagged)
        file->selection = one_group(group);
    else if (key_of_file_name(file->state, name, &file->key, &file->selection) < 0)
        return -ENOENT;
    const struct selection *sought = &file->selection;
    if (!is_tagged &&
        (sought->is_matched_by_engine ||
         strcmp(key_file_name(file->state, sought->first_group, sought->key).text, name) != 0))
        return 0;
    file->listed_name = strdup(name);
    return file->listed_name ? 0 : -ENOMEM;
}

/* As key_cache_open(). The node gets its key all the same, as it may outlive the table. */
static int measure_in_cache(struct state_node *file)
{
    struct key_lines lines = {.file = NULL};
    int result = open_cached(file, &lines);
    if (result > 0 && !file->selection.has_key) {
        result = key_lines_key(&lines, &file->key) == 0;
        file->selection.has_key = result > 0;
        file->selection.key = built(&file->key);
    }
    state_node_set_size(file, lines.size);
    key_lines_close(&lines);
    return result;
}

static int measure_key(struct state_node *file, const char *name)
{
    int error = measure_in_cache(file);
    if (error)
        return error < 0 ? error : 0;
    int64_t started = thread_work();
    if (!file->selection.has_key && (error = url_mount_fetch_entries(file)) == 0) {
        file->key.size = 0;
        error = key_of_file_name(file->state, name, &file->key, &file->selection);
    }
    if (!error)
        error = measure(file);
    if (file->listed_name && (!error || error == -ENOENT))
        key_cache_note_scan(file->state, file->selection, thread_work() - started);
    return !error && file->node.stat.st_size == 0 ? -ENOENT : error;
}

int entries_of_key_make(const struct state_node *keys, const char *name, struct caller caller,
                        struct view_node **found)
{
    int error = state_node_result(keys, 0);
    struct state_node *file = error ? NULL : state_node_new(keys, &entries_view, S_IFREG);
    if (!file)
        return error ? error : -ENOMEM;
    error = select_by_name(file, name);
    int refusal = error ? access_to_names(keys, caller) : access_to_entries(file, caller);
    if (!refusal && !error)
        error = measure_key(file, name);
    return hand_over(file, refusal ? refusal : error, found);
}
