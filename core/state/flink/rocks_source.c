/*
 * A subtask's RocksDB database. Its files get their own names back in a scratch folder, as links
 * where they are whole files and as copies otherwise. A state's name is its column family's.
 */
#include "base/error.h"
#include "base/text.h"
#include "io/scratch.h"
#include "state/flink/handle.h"
#include "state/flink/source.h"
#include "state/interface/rocks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct rocks_source {
    struct source source;
    char scratch[PATH_MAX];
    struct rocks *rocks;
};

struct rocks_scan {
    struct source_scan scan;
    struct rocks_iterator *iterator;
    uint32_t group; /* that was last sought or read from, and must not be sought again */
    struct builder sought;
};

static int copy_to(FILE *file, const char *folder, const struct stream_handle *handle)
{
    struct bfs_buffer *bytes;
    char chunk[64 * 1024];
    int error = handle_open(folder, handle, &bytes);
    if (error)
        return error;
    for (uint64_t done = 0; done < bfs_buffer_size(bytes) && !error; done += sizeof chunk) {
        ssize_t size = bfs_buffer_read(bytes, chunk, sizeof chunk, done);
        if (size < 0)
            error = handle_report(folder, handle, (int)size, NULL);
        else if (fwrite(chunk, 1, (size_t)size, file) != (size_t)size)
            error = scratch_failure(-errno);
    }
    bfs_buffer_free(bytes);
    return error;
}

/* A name that is taken is the metadata's fault, and anything else the scratch folder's. */
static int report_creation(const char *folder, const char *path)
{
    if (errno != EEXIST)
        return scratch_failure(-errno);
    return error_explain(-EIO, "%s/" METADATA_NAME " is damaged: it lists %s twice", folder,
                         strrchr(path, '/') + 1);
}

/*
 * The file is opened with O_EXCL. If the metadata gave a name twice, we could otherwise write
 * through the first one's symbolic link, into the snapshot.
 */
static int write_copy(const char *folder, const struct stream_handle *handle, const char *path)
{
    FILE *file = fopen(path, "wxe");
    if (!file)
        return report_creation(folder, path);
    int error = copy_to(file, folder, handle);
    return fclose(file) != 0 && !error ? scratch_failure(-errno) : error;
}

static int place_file(const struct rocks_source *source, const struct database_file *file)
{
    const char *folder = source->source.subtask.folder;
    char path[PATH_MAX];
    char original[PATH_MAX];
    if (!scratch_name_is_plain(file->name.text) ||
        snprintf(path, sizeof path, "%s/%s", source->scratch,
                 (const char *)file->name.text.start) >= PATH_MAX)
        return error_explain(-EIO, "%s/" METADATA_NAME " is damaged: no RocksDB file is called %s",
                             folder, file->name.json);
    if (file->handle.kind <= HANDLE_INLINE || file->handle.is_part)
        return write_copy(folder, &file->handle, path);
    int error = handle_locate(folder, &file->handle, original);
    if (!error && symlink(original, path) < 0)
        return report_creation(folder, path);
    return error;
}

/*
 * Finds the file that a message from RocksDB is about, or else the MANIFEST. The message has its
 * name in the scratch folder, and sometimes says .ldb for .sst.
 */
static const struct database_file *file_named_in(const struct keyed_handle *keyed,
                                                 const char *message)
{
    const struct database_file *manifest = NULL;
    for (const struct database_file *file = keyed->files; file < keyed->files + keyed->file_count;
         file++) {
        const char *name = (const char *)file->name.text.start;
        char stem[NAME_MAX + 2];
        snprintf(stem, sizeof stem, "/%.*s", (int)(strcspn(name, ".") + 1), name);
        if (starts_with(name, "MANIFEST"))
            manifest = file;
        else if (strstr(message, stem))
            return file;
    }
    return manifest;
}

static int report(const struct rocks_source *source, int error, const struct rocks_error *cause)
{
    const struct subtask *subtask = &source->source.subtask;
    const struct database_file *file =
        error == -EIO ? file_named_in(subtask->keyed, cause->text) : NULL;
    if (!file)
        return error_explain(error, "cannot read %s: %s", subtask->folder, cause->text);
    return error_explain(error, "cannot read %s, which holds RocksDB's %s: %s",
                         handle_label(subtask->folder, &file->handle).text,
                         (const char *)file->name.text.start, cause->text);
}

static void close_source(struct source *base)
{
    struct rocks_source *source = (struct rocks_source *)base;
    rocks_close(source->rocks);
    if (source->scratch[0])
        scratch_discard(source->scratch);
    free(source);
}

static int open_database(struct rocks_source *source)
{
    const struct keyed_handle *keyed = source->source.subtask.keyed;
    int error = scratch_make(source->scratch);
    for (size_t i = 0; i < keyed->file_count && !error; i++)
        error = place_file(source, &keyed->files[i]);
    if (error)
        return error;
    struct rocks_error cause;
    error = rocks_open(source->scratch, ROCKS_FEW_FILES, &source->rocks, &cause);
    return error ? report(source, error, &cause) : 0;
}

static int open_source(struct subtask subtask, struct source **opened)
{
    struct rocks_source *source = calloc(1, sizeof *source);
    if (!source)
        return error_with_errno(-ENOMEM, "cannot read %s", subtask.folder);
    source->source = (struct source){subtask};
    int error = open_database(source);
    if (error)
        close_source(&source->source);
    else
        *opened = &source->source;
    return error;
}

static int find_family(const struct rocks_source *source, size_t state, size_t *family)
{
    const struct subtask *subtask = &source->source.subtask;
    const struct name *name = &subtask->header->states[state].name;
    for (*family = 0; *family < rocks_family_count(source->rocks); ++*family)
        if (bytes_equal(bytes_of(rocks_family(source->rocks, *family)->name), name->text))
            return 0;
    if (strlen((const char *)name->text.start) < name->text.size)
        return error_explain(-ENOTSUP,
                             "state %s has a NUL in its name, which RocksDB's C API cannot open; "
                             "a canonical savepoint of it can be read",
                             name->json);
    return error_explain(-EIO, "%s is damaged: RocksDB has no column family for state %s",
                         subtask->folder, name->json);
}

static int measure(struct source *base, size_t state, struct state_size *size)
{
    const struct rocks_source *source = (struct rocks_source *)base;
    size_t index;
    int error = find_family(source, state, &index);
    if (error)
        return error;
    const struct rocks_family *family = rocks_family(source->rocks, index);
    for (size_t i = 0; i < family->table_count; i++)
        size->bytes += family->tables[i].size;
    size->table_files += family->table_count;
    return 0;
}

static void seek_group(struct rocks_scan *scan, uint32_t group)
{
    scan->group = group;
    scan->sought.size = 0;
    put_big_endian(&scan->sought, group, scan->scan.source->subtask.group_width);
    put_bytes(&scan->sought, scan->scan.request.prefix.start, scan->scan.request.prefix.size);
    rocks_seek(scan->iterator, built(&scan->sought));
}

static void end_scan(struct source_scan *base)
{
    struct rocks_scan *scan = (struct rocks_scan *)base;
    rocks_iterator_free(scan->iterator);
    builder_free(&scan->sought);
    free(scan);
}

static int start_scan(struct source *base, struct scan_request request,
                      struct source_scan **started)
{
    struct rocks_source *source = (struct rocks_source *)base;
    size_t family;
    int error = find_family(source, request.state, &family);
    if (error)
        return error;
    struct rocks_scan *scan = malloc(sizeof *scan);
    if (scan)
        *scan = (struct rocks_scan){.scan = {.source = base, .request = request},
                                    .iterator = rocks_iterate(source->rocks, family)};
    if (scan && scan->iterator)
        seek_group(scan, request.first_group);
    if (scan && scan->iterator && !scan->sought.has_failed) {
        *started = &scan->scan;
        return 0;
    }
    if (scan)
        end_scan(&scan->scan);
    return error_with_errno(-ENOMEM, "cannot read %s", base->subtask.folder);
}

/*
 * After a rescale a database can still hold other subtasks' groups, which the request leaves out.
 */
static int next_entry(struct source_scan *base, struct raw_entry *entry)
{
    struct rocks_scan *scan = (struct rocks_scan *)base;
    struct rocks_error cause;
    struct bytes key;
    struct bytes value;
    int result;
    while ((result = rocks_step(scan->iterator, &key, &value, &cause)) > 0) {
        *entry = raw_entry_of(&base->source->subtask, key, value);
        if (entry->key_group >= base->request.end_group)
            return 0;
        if (bytes_start_with(entry->key, base->request.prefix)) {
            scan->group = entry->key_group;
            return 1;
        }
        uint32_t next_group = entry->key_group > scan->group ? entry->key_group : scan->group + 1;
        if (next_group >= base->request.end_group)
            return 0;
        seek_group(scan, next_group);
    }
    return result < 0 ? report((struct rocks_source *)base->source, result, &cause) : 0;
}

const struct source_format rocks_format = {open_source, close_source, measure,
                                           start_scan,  next_entry,   end_scan};
