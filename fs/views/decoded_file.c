#include "fs/views/decoded_file.h"

#include "base/error.h"
#include "fs/session/charge.h"
#include "fs/views/decoders.h"
#include "fs/views/inputs.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/*
 * The kernel looks up a computed name again for each system call that uses it, and a scan can take
 * seconds. So seek tables are cached. That of a small block never displaces that of a large one.
 */
enum {
    CACHED_TABLES = 512,
    LARGE_BLOCK_BYTES = 64 * 1024
};

/* Cached tables serve every user, so they are charged to a user id that nobody has. */
#define EVERYONE ((uid_t)-1)

struct cached_table {
    struct charge charge;
    struct view_version version;
    struct seek_table *table;
};

struct decoding {
    struct decoders decoders;
    pthread_mutex_t lock;
    struct cached_table tables[CACHED_TABLES];
};

struct decoded_file {
    struct view_node node;
    struct decoding *decoding;
    struct bfs_block_id id;
    bool is_compressed;
    char label[2 * (BFS_NAME_MAX + 1)]; /* MANAGER/NAME, for the log */
    struct inputs inputs;
    struct seek_table *table;
};

struct decoded_handle {
    pthread_mutex_t lock;
    struct inputs_replay replay;
    struct stream stream;
    struct plain_reader *reader;
    struct decoder_use use;
};

struct decoding *decoding_new(struct bfs_store *store, const char *stash_folder)
{
    struct decoding *decoding = calloc(1, sizeof *decoding);
    if (!decoding)
        return NULL;
    decoders_init(&decoding->decoders, store, stash_folder);
    for (size_t i = 0; i < CACHED_TABLES; i++)
        decoding->tables[i].charge.user = EVERYONE;
    pthread_mutex_init(&decoding->lock, NULL);
    return decoding;
}

void decoding_free(struct decoding *decoding)
{
    for (size_t i = 0; decoding && i < CACHED_TABLES; i++) {
        free(decoding->tables[i].table);
        charge_set(&decoding->tables[i].charge, 0);
    }
    free(decoding);
}

static struct seek_table *copy_of(const struct seek_table *table)
{
    struct seek_table *copy = malloc(seek_table_bytes(table));
    return copy ? memcpy(copy, table, seek_table_bytes(table)) : NULL;
}

static struct cached_table *cache_slot(struct decoding *decoding,
                                       const struct view_version *version)
{
    return &decoding->tables[version->parts[0] % CACHED_TABLES];
}

struct seek_table *decoding_find_table(struct decoding *decoding,
                                       const struct view_version *version)
{
    pthread_mutex_lock(&decoding->lock);
    const struct cached_table *cached = cache_slot(decoding, version);
    bool is_known = cached->table && memcmp(&cached->version, version, sizeof *version) == 0;
    struct seek_table *table = is_known ? copy_of(cached->table) : NULL;
    pthread_mutex_unlock(&decoding->lock);
    return table;
}

void decoding_keep_table(struct decoding *decoding, const struct view_version *version,
                         const struct seek_table *table)
{
    pthread_mutex_lock(&decoding->lock);
    struct cached_table *cached = cache_slot(decoding, version);
    bool may_displace = table->size >= LARGE_BLOCK_BYTES || !cached->table ||
                        cached->table->size < LARGE_BLOCK_BYTES;
    if (may_displace && charge_set(&cached->charge, seek_table_bytes(table)) == 0) {
        free(cached->table);
        cached->version = *version;
        cached->table = copy_of(table);
    }
    pthread_mutex_unlock(&decoding->lock);
}

/*
 * Logs why decoding failed, and returns the error for the user. If a writer has changed the block
 * meanwhile, what looks like damage is not, and the error is -ESTALE.
 */
static int explain(const struct decoded_file *file, int error, const struct damage *damage)
{
    if (error == -ENOMEM)
        return error_explain(error, "%s: cannot decode it within memory=", file->label);
    if (error != -EIO || !damage->problem)
        return error;
    if (!inputs_are_current(&file->inputs))
        return -ESTALE;
    return error_explain(error, "%s: cannot decode it: %s", file->label, damage_text(damage).text);
}

static void close_decoded(struct view_node *node, void *opened)
{
    (void)node;
    struct decoded_handle *handle = opened;
    decoder_use_resume(&handle->use);
    plain_reader_free(handle->reader);
    bfs_buffer_free(handle->stream.stored);
    free(handle);
}

static bool is_current(struct view_node *node)
{
    return inputs_are_current(&((struct decoded_file *)node)->inputs);
}

static int open_decoded(struct view_node *node, struct caller caller, void **opened)
{
    (void)caller;
    const struct decoded_file *file = (struct decoded_file *)node;
    if (!is_current(node))
        return -ESTALE;
    struct decoded_handle *handle = malloc(sizeof *handle);
    if (!handle)
        return -ENOMEM;
    *handle = (struct decoded_handle){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .replay.inputs = &file->inputs,
                                      .use.decoders = &file->decoding->decoders};
    struct damage damage;
    int error = stream_open(inputs_replayer(&handle->replay), &file->id, &handle->stream, &damage);
    if (error < 0) {
        free(handle);
        return error;
    }
    handle->reader = plain_reader_new(&handle->stream, file->table, decoder_use_room(&handle->use));
    if (!handle->reader) {
        close_decoded(node, handle);
        return -ENOMEM;
    }
    *opened = handle;
    return 0;
}

static ssize_t read_decoded(struct view_node *node, void *opened, void *bytes, size_t size,
                            uint64_t offset)
{
    const struct decoded_file *file = (struct decoded_file *)node;
    struct decoded_handle *handle = opened;
    struct damage damage = {.problem = NULL};
    size_t count = view_clip(file->table->size, size, offset);
    pthread_mutex_lock(&handle->lock);
    decoder_use_resume(&handle->use);
    int error = plain_reader_read(handle->reader, bytes, count, offset, &damage);
    decoder_use_pause(&handle->use, handle->reader);
    pthread_mutex_unlock(&handle->lock);
    return error < 0 ? explain(file, error, &damage) : (ssize_t)count;
}

static void free_decoded(struct view_node *node)
{
    struct decoded_file *file = (struct decoded_file *)node;
    inputs_free(&file->inputs);
    free(file->table);
    free(file);
}

static const struct view decoded_file_view = {
    .scans = true,
    .open = open_decoded,
    .read = read_decoded,
    .close = close_decoded,
    .is_current = is_current,
    .free = free_decoded,
};

static int build_table(struct decoded_file *file, const struct stream *stream,
                       struct damage *damage)
{
    struct decoder_use use = {.decoders = &file->decoding->decoders};
    int error;
    do
        error = seek_table_build(stream, decoder_use_room(&use).memory, &file->table, damage);
    while (error == -EAGAIN && (error = decoder_use_wait()) == 0);
    return error;
}

/*
 * Checks the block, and builds its seek table. The index and checksum files are read only for the
 * check, so they are kept out of the file's own inputs.
 */
static int scan_stream(struct decoded_file *file, struct vfs_name at, const struct stream *stream,
                       struct damage *damage)
{
    struct inputs for_checking = {.store = file->inputs.store};
    struct inputs_search search = {&for_checking, at.parent, at.caller};
    int error = stream_check(inputs_searcher(&search), &file->id, stream, damage);
    inputs_free(&for_checking);
    if (error == 0)
        error = build_table(file, stream, damage);
    if (error == 0)
        decoding_keep_table(file->decoding, &file->node.version, file->table);
    return error;
}

static int find_inputs_and_table(struct decoded_file *file, struct vfs_name at,
                                 struct damage *damage)
{
    struct inputs_search search = {&file->inputs, at.parent, at.caller};
    struct stream stream;
    int error = stream_open(inputs_searcher(&search), &file->id, &stream, damage);
    if (error < 0)
        return error == -EMEDIUMTYPE ? -ENOENT : error;
    file->is_compressed = stream.codec != CODEC_NONE;
    file->node.version = file->inputs.version;
    file->table = decoding_find_table(file->decoding, &file->node.version);
    if (!file->table) {
        error = scan_stream(file, at, &stream, damage);
        inputs_expect_open(&file->inputs);
    }
    bfs_buffer_free(stream.stored);
    return error;
}

int decoded_file_look_up(struct decoding *decoding, struct vfs_name at, const char *manager,
                         struct view_node **found)
{
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(at.name, &id))
        return -ENOENT;
    struct decoded_file *file = malloc(sizeof *file);
    if (!file)
        return -ENOMEM;
    *file = (struct decoded_file){.node.view = &decoded_file_view,
                                  .decoding = decoding,
                                  .id = id,
                                  .inputs.store = decoding->decoders.store};
    snprintf(file->label, sizeof file->label, "%s/%s", manager, at.name);
    struct damage damage = {.problem = NULL};
    int error = find_inputs_and_table(file, at, &damage);
    if (error < 0) {
        error = explain(file, error, &damage);
        free_decoded(&file->node);
        return error;
    }
    file->node.stat = file->inputs.stat;
    file->node.stat.st_mode &= S_IFMT | S_IRUSR | S_IRGRP | S_IROTH;
    file->node.stat.st_size = (off_t)file->table->size;
    file->node.stat.st_blocks = (blkcnt_t)howmany(file->table->size, S_BLKSIZE);
    file->node.extra_bytes =
        sizeof *file + seek_table_bytes(file->table) + inputs_bytes(&file->inputs);
    *found = &file->node;
    return 0;
}

void decoded_file_expect_open(struct view_node *node)
{
    inputs_expect_open(&((struct decoded_file *)node)->inputs);
}

const struct bfs_block_id *decoded_file_id(const struct view_node *node)
{
    return &((const struct decoded_file *)node)->id;
}

bool decoded_file_is_compressed(const struct view_node *node)
{
    return ((const struct decoded_file *)node)->is_compressed;
}
