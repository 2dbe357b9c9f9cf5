#include "flink/engine/snapshot.h"

#include "base/log.h"
#include "base/order.h"
#include "flink/backends/handle.h"
#include "flink/serializers/key.h"
#include "flink/serializers/murmur.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A header has about a kilobyte for each state. */
#define MAX_HEADER_SIZE (UINT64_C(64) << 20)

enum {
    MAX_ONE_BYTE_GROUPS = 128
};

struct flink_snapshot {
    struct snapshot base;
    char folder[PATH_MAX];
    char path[PATH_MAX + sizeof "/" METADATA_NAME];
    struct stat file; /* of _metadata, when it was mapped */
    void *mapping;
    struct metadata metadata;
    struct arena arena; /* once the snapshot is open, only used with base.load_lock held */
    struct source_pool sources;
};

/* ---- Opening ---- */

static int map_metadata(struct flink_snapshot *snapshot)
{
    int fd = open(snapshot->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int error = fd < 0 || fstat(fd, &snapshot->file) < 0 ? -errno : 0;
    if (!error && snapshot->file.st_size > 0) {
        void *mapping = mmap(NULL, (size_t)snapshot->file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        error = mapping == MAP_FAILED ? -errno : 0;
        snapshot->mapping = error ? NULL : mapping;
    }
    if (fd >= 0)
        close(fd);
    return error ? log_failure(error, "cannot read %s", snapshot->path) : 0;
}

/* Those with a uid come first, in its order, and then the others in the order of their ids. */
static int compare_operators(const void *first, const void *second)
{
    const struct operator_metadata *a = first;
    const struct operator_metadata *b = second;
    int order = (a->uid.text.size == 0) - (b->uid.text.size == 0);
    if (order == 0)
        order = bytes_compare(a->uid.text, b->uid.text);
    return order ? order : memcmp(a->id, b->id, sizeof a->id);
}

static void write_id(const uint8_t id[OPERATOR_ID_SIZE], char text[ID_TEXT_SIZE])
{
    for (size_t i = 0; i < OPERATOR_ID_SIZE; i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
}

static void describe_operator(struct flink_snapshot *snapshot, size_t index,
                              struct flink_operator *own)
{
    const struct operator_metadata *metadata = &snapshot->metadata.operators[index];
    struct state_operator *op = &snapshot->base.operators[index];
    *own = (struct flink_operator){.metadata = metadata, .sources = &snapshot->sources};
    write_id(metadata->id, own->id);
    *op = (struct state_operator){.snapshot = &snapshot->base,
                                  .id = own->id,
                                  .uid = metadata->uid,
                                  .name = metadata->name,
                                  .group_count = metadata->max_parallelism,
                                  .engine_data = own};
    for (size_t i = 0; i < metadata->subtask_count; i++) {
        op->is_keyed |= metadata->subtasks[i].keyed.format != KEYED_NONE;
        if (metadata->subtasks[i].keyed.format == KEYED_GROUPS)
            op->refusal = "it uses the heap state backend; take a canonical savepoint instead";
        if (metadata->subtasks[i].keyed.format == KEYED_CHANGELOG)
            op->refusal = "it uses the changelog state backend; take a savepoint instead";
    }
}

static int read_metadata(struct flink_snapshot *snapshot)
{
    struct metadata *metadata = &snapshot->metadata;
    int error = map_metadata(snapshot);
    if (error)
        return error;
    struct bytes bytes = {snapshot->mapping, (size_t)snapshot->file.st_size};
    const char *refusal = metadata_parse(bytes, &snapshot->arena, metadata);
    if (refusal && !snapshot->arena.has_failed)
        return log_refusal(-EIO, "cannot read %s: %s", snapshot->path, refusal);
    size_t count = metadata->operator_count;
    struct flink_operator *own = arena_array(&snapshot->arena, count, sizeof *own);
    snapshot->base.operators =
        arena_array(&snapshot->arena, count, sizeof *snapshot->base.operators);
    if (snapshot->arena.has_failed)
        return log_failure(-ENOMEM, "cannot read %s", snapshot->path);
    qsort(metadata->operators, count, sizeof *metadata->operators, compare_operators);
    for (size_t i = 0; i < count; i++)
        describe_operator(snapshot, i, &own[i]);
    snapshot->base.operator_count = count;
    snapshot->base.time = snapshot->file.st_mtim;
    return 0;
}

int flink_open(const char *folder, struct snapshot **snapshot)
{
    struct flink_snapshot *opened = malloc(sizeof *opened);
    if (!opened)
        return log_failure(-ENOMEM, "cannot read %s", folder);
    *opened = (struct flink_snapshot){.sources.lock = PTHREAD_MUTEX_INITIALIZER};
    strlcpy(opened->folder, folder, sizeof opened->folder);
    snprintf(opened->path, sizeof opened->path, "%s/" METADATA_NAME, opened->folder);
    int error = read_metadata(opened);
    if (error)
        flink_close(&opened->base);
    else
        *snapshot = &opened->base;
    return error;
}

int flink_open_checkpoint(const char *job, int64_t number, struct snapshot **snapshot)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/" CHECKPOINT_PREFIX "%" PRId64, job, number) >=
        PATH_MAX)
        return log_failure(-ENAMETOOLONG, "cannot read %s", job);
    return flink_open(folder, snapshot);
}

void flink_close(struct snapshot *base)
{
    struct flink_snapshot *snapshot = (struct flink_snapshot *)base;
    source_pool_close(&snapshot->sources);
    arena_free(&snapshot->arena);
    if (snapshot->mapping)
        munmap(snapshot->mapping, (size_t)snapshot->file.st_size);
    free(snapshot);
}

/* The mapping keeps the inode alive, so no other file can be given its number. */
bool flink_exists(const struct snapshot *base)
{
    const struct flink_snapshot *snapshot = (const struct flink_snapshot *)base;
    struct stat now;
    return stat(snapshot->path, &now) == 0 && now.st_ino == snapshot->file.st_ino &&
           now.st_dev == snapshot->file.st_dev;
}

/* ---- Operators ---- */

/* An id is the hash of the uid, so a uid finds its operator even if the snapshot lacks it. */
bool flink_id_matches(const char *id, struct bytes name)
{
    if (name.size == strlen(id) && strncasecmp((const char *)name.start, id, name.size) == 0)
        return true;
    uint8_t hash[OPERATOR_ID_SIZE];
    char derived[ID_TEXT_SIZE];
    murmur_128(name, hash);
    write_id(hash, derived);
    return strcmp(derived, id) == 0;
}

static int read_header_bytes(const struct flink_snapshot *snapshot,
                             const struct keyed_handle *keyed, struct builder *bytes)
{
    uint64_t size =
        keyed->format == KEYED_CANONICAL ? canonical_header_size(keyed) : keyed->stream.size;
    if (size > keyed->stream.size || size > MAX_HEADER_SIZE)
        return log_refusal(-EIO,
                           "%s is damaged: a state header is larger than its file, or than 64 MiB",
                           snapshot->path);
    struct bfs_buffer *stream;
    int error = handle_open(snapshot->folder, &keyed->stream, &stream);
    if (error)
        return error;
    bytes->size = 0;
    ssize_t count =
        builder_grow(bytes, size) ? bfs_buffer_read(stream, bytes->start, size, 0) : -ENOMEM;
    bfs_buffer_free(stream);
    if (count < 0)
        return log_failure((int)count, "cannot read %s",
                           handle_label(snapshot->folder, &keyed->stream).text);
    bytes->size = (size_t)count;
    return 0;
}

static int parse_header(struct flink_snapshot *snapshot, struct bytes bytes,
                        struct subtask *subtask)
{
    struct type_context context = {&snapshot->arena, metadata_is_of_flink_2(&snapshot->metadata)};
    struct state_header *header = arena_array(&snapshot->arena, 1, sizeof *header);
    const char *refusal = header ? header_parse(bytes, &context, header) : NULL;
    subtask->header = header;
    if (snapshot->arena.has_failed)
        return log_failure(-ENOMEM, "cannot read %s", snapshot->path);
    if (refusal)
        return log_refusal(-EIO, "cannot read %s: %s",
                           handle_label(snapshot->folder, &subtask->metadata->keyed.stream).text,
                           refusal);
    return 0;
}

static int check_files(const struct subtask *subtask)
{
    const struct keyed_handle *keyed = &subtask->metadata->keyed;
    char path[PATH_MAX];
    int error = 0;
    for (size_t i = 0; i < keyed->file_count && !error; i++)
        if (keyed->files[i].handle.kind > HANDLE_INLINE)
            error = handle_locate(subtask->folder, &keyed->files[i].handle, path);
    return error;
}

/* A header that equals the one before it is shared, since there can be thousands of subtasks. */
static int load_headers(struct flink_snapshot *snapshot, struct subtask *subtasks, size_t count)
{
    struct builder bytes[2] = {{.start = NULL}, {.start = NULL}};
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        struct subtask *subtask = &subtasks[i];
        error = read_header_bytes(snapshot, &subtask->metadata->keyed, &bytes[i % 2]);
        if (!error && i > 0 && bytes_equal(built(&bytes[0]), built(&bytes[1])))
            subtask->header = subtask[-1].header;
        else if (!error)
            error = parse_header(snapshot, built(&bytes[i % 2]), subtask);
        if (!error)
            error = check_files(subtask);
    }
    builder_free(&bytes[0]);
    builder_free(&bytes[1]);
    return error;
}

static int compare_subtasks(const void *first, const void *second)
{
    uint32_t a = ((const struct subtask *)first)->metadata->keyed.first_group;
    uint32_t b = ((const struct subtask *)second)->metadata->keyed.first_group;
    return ORDER(a, b);
}

/* Each subtask that has keyed state becomes a partition. */
static bool list_partitions(struct flink_snapshot *snapshot, struct state_operator *op)
{
    struct flink_operator *own = op->engine_data;
    const struct operator_metadata *metadata = own->metadata;
    own->subtasks = arena_array(&snapshot->arena, metadata->subtask_count, sizeof *own->subtasks);
    op->partitions = arena_array(&snapshot->arena, metadata->subtask_count, sizeof *op->partitions);
    op->partition_count = 0;
    if (!own->subtasks || !op->partitions)
        return false;
    for (size_t i = 0; i < metadata->subtask_count; i++)
        if (metadata->subtasks[i].keyed.format != KEYED_NONE)
            own->subtasks[op->partition_count++] = (struct subtask){
                .folder = snapshot->folder,
                .metadata = &metadata->subtasks[i],
                .group_width = metadata->max_parallelism > MAX_ONE_BYTE_GROUPS ? 2 : 1,
            };
    qsort(own->subtasks, op->partition_count, sizeof *own->subtasks, compare_subtasks);
    for (size_t i = 0; i < op->partition_count; i++) {
        const struct keyed_handle *keyed = &own->subtasks[i].metadata->keyed;
        op->partitions[i] = (struct partition){.number = own->subtasks[i].metadata->index,
                                               .first_group = keyed->first_group,
                                               .end_group = keyed->first_group + keyed->group_count,
                                               .has_table_files = keyed->format == KEYED_ROCKSDB};
    }
    return true;
}

/* Moves an array from a builder to the arena. NULL without memory. */
static void *move_to_arena(struct builder *array, struct arena *arena)
{
    void *moved = array->has_failed ? NULL : arena_copy(arena, array->start, array->size);
    builder_free(array);
    return moved;
}

static void put_state(struct builder *all, struct state_operator *op,
                      const struct state_schema *schema)
{
    /* Only the hash of a string or a number is certain: a subclass can override hashCode(). */
    struct state state = {
        .owner = op,
        .name = schema->name,
        .has_ttl = schema->has_ttl,
        .has_text_key = key_is_text(schema->key),
        .has_exact_key = schema->key->kind == TYPE_STRING || schema->key->kind == TYPE_INTEGER,
        .engine_data = schema,
    };
    put_bytes(all, &state, sizeof state);
}

static int compare_states(const void *first, const void *second)
{
    return bytes_compare(((const struct state *)first)->name.text,
                         ((const struct state *)second)->name.text);
}

/* A subtask lists only the states that it has used, so this takes the union of all of them. */
static bool list_states(struct flink_snapshot *snapshot, struct state_operator *op)
{
    const struct subtask *subtasks = ((struct flink_operator *)op->engine_data)->subtasks;
    struct builder all = {.start = NULL};
    for (size_t i = 0; i < op->partition_count; i++)
        if (i == 0 || subtasks[i].header != subtasks[i - 1].header)
            for (size_t j = 0; j < subtasks[i].header->count; j++)
                put_state(&all, op, &subtasks[i].header->states[j]);
    size_t count = all.size / sizeof(struct state);
    op->states = move_to_arena(&all, &snapshot->arena);
    op->state_count = 0;
    if (!op->states)
        return false;
    qsort(op->states, count, sizeof *op->states, compare_states);
    for (size_t i = 0; i < count; i++)
        if (op->state_count == 0 ||
            compare_states(&op->states[op->state_count - 1], &op->states[i]) != 0)
            op->states[op->state_count++] = op->states[i];
    return true;
}

int flink_load_operator(struct state_operator *op)
{
    struct flink_snapshot *snapshot = (struct flink_snapshot *)op->snapshot;
    const struct flink_operator *own = op->engine_data;
    if (op->refusal)
        return 0;
    bool has_memory = list_partitions(snapshot, op);
    int error = has_memory ? load_headers(snapshot, own->subtasks, op->partition_count) : 0;
    if (!error && !(has_memory && list_states(snapshot, op)))
        return log_failure(-ENOMEM, "cannot read %s", snapshot->path);
    return error;
}
