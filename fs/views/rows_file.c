/*
 * It lies on top of the segment's decoded file, which bounds the decoder's memory and can be read
 * at any offset. Its own seek table leads from an offset in the JSON to the start of a row there.
 */
#include "fs/views/views.h"

#include "base/error.h"
#include "fs/views/row_cursor.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#define MOST_BYTES (UINT64_C(64) << 30)

struct rows_file {
    struct view_node node;
    struct view_node *decoded;
    char *schema; /* as it was at the lookup, or NULL */
    struct seek_table *table;
    char label[2 * (BFS_NAME_MAX + 1)]; /* MANAGER/NAME or APP/NAME, for the log */
};

struct rows_handle {
    pthread_mutex_t lock;
    struct row_cursor *cursor;
};

static bool is_current(struct view_node *node)
{
    struct view_node *decoded = ((struct rows_file *)node)->decoded;
    return decoded->view->is_current(decoded);
}

static void close_rows(struct view_node *node, void *opened)
{
    (void)node;
    row_cursor_close(((struct rows_handle *)opened)->cursor);
    free(opened);
}

static int open_rows(struct view_node *node, struct caller caller, void **opened)
{
    struct rows_file *file = (struct rows_file *)node;
    struct rows_handle *handle = malloc(sizeof *handle);
    if (!handle)
        return -ENOMEM;
    *handle = (struct rows_handle){.lock = PTHREAD_MUTEX_INITIALIZER};
    int error = row_cursor_open(file->decoded, file->label, file->schema, caller, &handle->cursor);
    if (error) {
        close_rows(node, handle);
        return error;
    }
    *opened = handle;
    return 0;
}

static int copy_lines(struct row_cursor *cursor, const struct seek_table *table, char *bytes,
                      size_t size, uint64_t offset)
{
    struct seek_point point = seek_table_find(table, offset);
    if (offset < cursor->at.plain || point.plain > cursor->at.plain + cursor->lines.size)
        row_cursor_seek(cursor, point);
    for (size_t done = 0; done < size;) {
        uint64_t within = offset + done - cursor->at.plain;
        if (within < cursor->lines.size) {
            size_t count = MIN(size - done, cursor->lines.size - within);
            memcpy(bytes + done, cursor->lines.start + within, count);
            done += count;
            continue;
        }
        int result = row_cursor_next(cursor, false);
        if (result <= 0)
            return result < 0 ? result : -ESTALE; /* it was longer when the table was built */
    }
    return 0;
}

static ssize_t read_rows(struct view_node *node, void *opened, void *bytes, size_t size,
                         uint64_t offset)
{
    struct rows_file *file = (struct rows_file *)node;
    struct rows_handle *handle = opened;
    size_t count = view_clip(file->table->size, size, offset);
    pthread_mutex_lock(&handle->lock);
    int error = copy_lines(handle->cursor, file->table, bytes, count, offset);
    pthread_mutex_unlock(&handle->lock);
    return error ? error : (ssize_t)count;
}

static void free_rows(struct view_node *node)
{
    struct rows_file *file = (struct rows_file *)node;
    if (file->decoded)
        file->decoded->view->free(file->decoded);
    free(file->schema);
    free(file->table);
    free(file);
}

static const struct view rows_file_view = {
    .scans = true,
    .open = open_rows,
    .read = read_rows,
    .close = close_rows,
    .is_current = is_current,
    .free = free_rows,
};

static int scan(struct rows_file *file, struct caller caller)
{
    struct row_cursor *cursor;
    struct seek_draft draft;
    int result = row_cursor_open(file->decoded, file->label, file->schema, caller, &cursor);
    int draft_error = seek_draft_start(&draft);
    result = result ? result : draft_error;
    while (result == 0 && (result = row_cursor_next(cursor, true)) > 0) {
        seek_draft_add(&draft, cursor->lines.size, true, cursor->at.stored);
        result = draft.table->size > MOST_BYTES ? -EFBIG : 0;
    }
    file->table = seek_draft_end(&draft);
    if (result == -EFBIG)
        error_explain(result, "%s: its rows are more than the limit of 64 GiB", file->label);
    row_cursor_close(cursor);
    return result;
}

/* It differs from the decoded file's, since both have their tables in one cache. */
static struct view_version version_of(const struct rows_file *file)
{
    struct view_version version = file->decoded->version;
    const char *schema = file->schema ? file->schema : "";
    XXH128_hash_t hash = XXH3_128bits(schema, strlen(schema));
    version.parts[0] ^= hash.low64;
    version.parts[2] = hash.high64;
    return version;
}

static int find_table(struct rows_file *file, struct decoding *decoding, struct caller caller)
{
    file->node.version = version_of(file);
    file->table = decoding_find_table(decoding, &file->node.version);
    if (file->table)
        return 0;
    int error = scan(file, caller);
    if (!error)
        decoding_keep_table(decoding, &file->node.version, file->table);
    decoded_file_expect_open(file->decoded);
    return error;
}

int rows_file_look_up(const struct rows_context *context, struct vfs_name at, const char *owner,
                      const struct schema_place *place, struct view_node **found)
{
    struct rows_file *file = calloc(1, sizeof *file);
    if (!file)
        return -ENOMEM;
    file->node.view = &rows_file_view;
    snprintf(file->label, sizeof file->label, "%s/%s", owner, at.name);
    int error = schemas_get(context->schemas, place, &file->schema);
    if (!error)
        error = decoded_file_look_up(context->decoding, at, owner, &file->decoded);
    if (!error)
        error = find_table(file, context->decoding, *at.caller);
    if (error) {
        free_rows(&file->node);
        return error;
    }
    file->node.stat = file->decoded->stat;
    file->node.stat.st_size = (off_t)file->table->size;
    file->node.stat.st_blocks = (blkcnt_t)howmany(file->table->size, S_BLKSIZE);
    file->node.extra_bytes = sizeof *file + file->decoded->extra_bytes +
                             seek_table_bytes(file->table) +
                             (file->schema ? strlen(file->schema) : 0);
    *found = &file->node;
    return 0;
}
