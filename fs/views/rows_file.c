/*
 * It lies on top of the block's decoded file, which bounds the decoder's memory and can be read
 * at any offset. Its own seek table leads from an offset in the JSON to the start of a record.
 */
#include "fs/views/views.h"

#include "base/error.h"
#include "fs/views/column_names.h"
#include "fs/views/row_cursor.h"
#include "fs/views/row_fitting.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#define MOST_BYTES (UINT64_C(64) << 30)

/* A smaller block's format is fitted again at each open, which is cheaper than holding it. */
#define LARGE_BLOCK_BYTES (1 << 20)

struct rows_file {
    struct view_node node;
    struct view_node *decoded;
    char *schema;                  /* as it was at the lookup, or NULL */
    struct named_columns *columns; /* likewise */
    struct seek_table *table;
    struct fitted_format fitted;        /* has a kind if the lookup's scan has left it here */
    enum secret secret;                 /* that the scan has met */
    char label[2 * (BFS_NAME_MAX + 1)]; /* MANAGER/NAME or APP/NAME, for the log */
};

struct rows_handle {
    pthread_mutex_t lock;
    struct charge charge;
    struct fitted_format fitted; /* unless the file has one */
    struct row_cursor cursor;
};

static bool is_current(struct view_node *node)
{
    struct view_node *decoded = ((struct rows_file *)node)->decoded;
    return decoded->view->is_current(decoded);
}

static void close_rows(struct view_node *node, void *opened)
{
    (void)node;
    struct rows_handle *handle = opened;
    if (!handle)
        return;
    row_cursor_close(&handle->cursor);
    fitted_format_free(&handle->fitted);
    charge_set(&handle->charge, 0);
    free(handle);
}

static struct row_source source_of(const struct rows_file *file)
{
    return (struct row_source){file->decoded, file->label};
}

static int find_format(const struct rows_file *file, struct rows_handle *handle)
{
    struct row_cursor *cursor = &handle->cursor;
    if (!file->fitted.format.kind) {
        cursor->format = &handle->fitted.format;
        if (file->columns)
            handle->fitted.format.known = file->columns->known;
        return row_fitting_run(&cursor->records, file->schema, &handle->fitted);
    }
    /* A kind may need to have seen the start of a block, before it reads from the middle. */
    cursor->format = &file->fitted.format;
    int result = record_cursor_read(&cursor->records, &(struct bytes){.size = 0}, 1);
    return MIN(result, 0);
}

/* Close the handle whatever the result. */
static int start_handle(const struct rows_file *file, struct caller caller,
                        struct rows_handle **started)
{
    struct rows_handle *handle = *started = calloc(1, sizeof *handle);
    if (!handle)
        return -ENOMEM;
    pthread_mutex_init(&handle->lock, NULL);
    handle->charge.user = handle->fitted.charge.user = caller.uid;
    int error = charge_set(&handle->charge, sizeof *handle - sizeof handle->cursor.records);
    if (!error)
        error = record_cursor_open(&handle->cursor.records, source_of(file), caller);
    if (!error)
        error = find_format(file, handle);
    row_cursor_seek(&handle->cursor, (struct seek_point){0, 0});
    return error;
}

static int open_rows(struct view_node *node, struct caller caller, void **opened)
{
    struct rows_handle *handle;
    int error = start_handle((struct rows_file *)node, caller, &handle);
    if (error) {
        close_rows(node, handle);
        return error;
    }
    handle->cursor.records.waits = false;
    *opened = handle;
    return 0;
}

static int copy_lines(struct row_cursor *cursor, const struct seek_table *table, char *bytes,
                      size_t size, uint64_t offset)
{
    struct seek_point point = seek_table_find(table, offset);
    if (offset < cursor->offset || point.plain > cursor->offset + cursor->lines.size)
        row_cursor_seek(cursor, point);
    for (size_t done = 0; done < size;) {
        uint64_t within = offset + done - cursor->offset;
        if (within < cursor->lines.size) {
            size_t count = MIN(size - done, cursor->lines.size - within);
            memcpy(bytes + done, cursor->lines.start + within, count);
            done += count;
            continue;
        }
        int result = row_cursor_next(cursor);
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
    int error = copy_lines(&handle->cursor, file->table, bytes, count, offset);
    pthread_mutex_unlock(&handle->lock);
    return error ? error : (ssize_t)count;
}

static void free_rows(struct view_node *node)
{
    struct rows_file *file = (struct rows_file *)node;
    if (file->decoded)
        file->decoded->view->free(file->decoded);
    fitted_format_free(&file->fitted);
    named_columns_release(file->columns);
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

static int build_table(struct rows_file *file, struct row_cursor *cursor)
{
    struct seek_draft draft;
    int result = seek_draft_start(&draft);
    while (result == 0 && (result = row_cursor_next(cursor)) > 0) {
        seek_draft_add(&draft, cursor->lines.size, cursor->place.records == 0,
                       cursor->place.offset);
        result = draft.table->size > MOST_BYTES ? -EFBIG : 0;
    }
    file->table = seek_draft_end(&draft);
    if (result == -EFBIG)
        error_explain(result, "%s: its rows are more than the limit of 64 GiB", file->label);
    return result;
}

static int scan(struct rows_file *file, struct caller caller)
{
    struct rows_handle *handle;
    int error = start_handle(file, caller, &handle);
    if (!error)
        error = build_table(file, &handle->cursor);
    if (!error && handle->fitted.format.schema &&
        file->decoded->stat.st_size >= LARGE_BLOCK_BYTES) {
        file->fitted = handle->fitted;
        handle->fitted = (struct fitted_format){.format.kind = NULL};
    }
    if (error == -EPERM)
        file->secret = handle->cursor.records.reader.secret;
    close_rows(&file->node, handle);
    return error;
}

/* It differs from the decoded file's, since both have their tables in one cache. */
static struct view_version version_of(const struct rows_file *file)
{
    struct view_version version = file->decoded->version;
    const char *schema = file->schema ? file->schema : "";
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(schema, strlen(schema), file->columns ? file->columns->digest : 0);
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

/*
 * Most broadcasts have no columns, and the log would be read in vain for each. For the others, it
 * needs the number of columns to tell which is which. Any damage is left for the scan to name.
 */
static bool has_columns(const struct rows_file *file, struct caller caller,
                        struct viewed_block *block)
{
    struct record_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return false;
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    bool has = record_cursor_open(cursor, source_of(file), caller) == 0 && cursor->reader.kind->fit;
    if (has && cursor->reader.block_kind == BFS_KIND_BROADCAST)
        has = record_cursor_read(cursor, &(struct bytes){.size = 0}, 1) > 0;
    error_release(&ignored);
    block->column_count = cursor->reader.column_count;
    block->row_count = cursor->reader.row_count;
    record_cursor_close(cursor);
    free(cursor);
    return has;
}

static struct stat stat_of(const struct rows_file *file, uint64_t size)
{
    struct stat stat = file->decoded->stat;
    stat.st_size = (off_t)size;
    stat.st_blocks = (blkcnt_t)howmany(size, S_BLKSIZE);
    return stat;
}

/* Every job has such blocks, so an error would fail each jq, grep -r or rsync over the folder. */
static int name_secret(const struct rows_file *file, struct view_node **found)
{
    char *line;
    if (asprintf(&line, "{\"@withheld\":\"%s\"}\n", secret_name(file->secret)) < 0)
        return -ENOMEM;
    int error = text_make(line, found);
    if (!error) {
        (*found)->version = file->node.version;
        (*found)->stat = stat_of(file, (uint64_t)(*found)->stat.st_size);
    }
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
    int error = place ? schemas_get(context->schemas, place, &file->schema) : 0;
    if (!error)
        error = decoded_file_look_up(context->decoding, at, owner, &file->decoded);
    struct viewed_block block = {at, file->decoded, owner,
                                 .app = place && place->app.name[0] ? place->app.name : NULL};
    if (!error && context->names && !file->schema && has_columns(file, *at.caller, &block))
        error = column_names_find(context->names, &block, &file->columns);
    if (!error)
        error = find_table(file, context->decoding, *at.caller);
    if (error) {
        error = file->secret ? name_secret(file, found) : error;
        free_rows(&file->node);
        return error;
    }
    file->node.stat = stat_of(file, file->table->size);
    file->node.extra_bytes = sizeof *file + file->decoded->extra_bytes +
                             seek_table_bytes(file->table) +
                             (file->schema ? strlen(file->schema) : 0);
    *found = &file->node;
    return 0;
}
