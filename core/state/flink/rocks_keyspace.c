/*
 * A subtask's RocksDB database. Its files get their own names back in a scratch folder, as links
 * where they are whole files and as copies otherwise. A state's name is its column family's.
 */
#include "base/error.h"
#include "base/text.h"
#include "io/scratch.h"
#include "state/flink/handle.h"
#include "state/flink/keyspace.h"
#include "state/interface/rocks.h"

#include <errno.h>

struct rocks_keyspace {
    struct keyspace base;
    char scratch[PATH_MAX];
    struct rocks *rocks;
};

struct rocks_scan {
    struct keyspace_scan scan;
    struct rocks_iterator *iterator;
    struct builder sought;
};

static int copy_file(const struct rocks_keyspace *keyspace, const struct stream_handle *handle,
                     const char *name)
{
    struct bfs_buffer *bytes;
    struct buffer_chunks contents;
    int error = handle_open(keyspace->base.subtask.folder, handle, &bytes);
    if (error)
        return error;
    buffer_chunks_start(&contents, bytes);
    error = scratch_copy(keyspace->scratch, name, &contents.reader);
    bfs_buffer_free(bytes);
    return !error || error == -EEXIST || error == -ENOSPC
               ? error
               : handle_report(keyspace->base.subtask.folder, handle, error, NULL);
}

static int place_file(const struct rocks_keyspace *keyspace, const struct database_file *file)
{
    const char *folder = keyspace->base.subtask.folder;
    const char *name = (const char *)file->name.text.start;
    struct path original;
    int error;
    if (!scratch_name_is_plain(file->name.text) ||
        strlen(keyspace->scratch) + 1 + file->name.text.size >= PATH_MAX)
        return error_explain(-EIO, "%s/" METADATA_NAME " is damaged: no RocksDB file is called %s",
                             folder, file->name.json);
    if (file->handle.kind <= HANDLE_INLINE || file->handle.is_part)
        error = copy_file(keyspace, &file->handle, name);
    else if ((error = handle_locate(folder, &file->handle, &original)) == 0)
        error = scratch_link(keyspace->scratch, name, original.text);
    if (error == -EEXIST)
        return error_explain(-EIO, "%s/" METADATA_NAME " is damaged: it lists %s twice", folder,
                             name);
    return error;
}

/* Finds the file that a failure of RocksDB's is about, or else the MANIFEST. */
static const struct database_file *file_named_in(const struct keyed_handle *keyed,
                                                 const char *cause)
{
    const struct database_file *manifest = NULL;
    for (const struct database_file *file = keyed->files; file < keyed->files + keyed->file_count;
         file++) {
        const char *name = (const char *)file->name.text.start;
        if (starts_with(name, "MANIFEST"))
            manifest = file;
        else if (rocks_blames(cause, name))
            return file;
    }
    return manifest;
}

static int report(const void *context, int error, const char *cause)
{
    const struct subtask *subtask = context;
    const struct database_file *file = error == -EIO ? file_named_in(subtask->keyed, cause) : NULL;
    if (!file)
        return error_explain(error, "cannot read %s: %s", subtask->folder, cause);
    return error_explain(error, "cannot read %s, which holds RocksDB's %s: %s",
                         handle_label(subtask->folder, &file->handle).text,
                         (const char *)file->name.text.start, cause);
}

static void close_database(struct keyspace *base)
{
    struct rocks_keyspace *keyspace = (struct rocks_keyspace *)base;
    rocks_close(keyspace->rocks);
    scratch_discard(keyspace->scratch);
}

static int open_database(struct keyspace *base)
{
    struct rocks_keyspace *keyspace = (struct rocks_keyspace *)base;
    const struct keyed_handle *keyed = keyspace->base.subtask.keyed;
    int error = scratch_make(keyspace->scratch);
    for (size_t i = 0; i < keyed->file_count && !error; i++)
        error = place_file(keyspace, &keyed->files[i]);
    struct rocks_owner owner = {report, &base->subtask};
    return error ? error : rocks_open(keyspace->scratch, ROCKS_FEW_FILES, owner, &keyspace->rocks);
}

static int find_family(const struct rocks_keyspace *keyspace, size_t state, size_t *family)
{
    const struct subtask *subtask = &keyspace->base.subtask;
    const struct name *name = &subtask->header->states[state].name;
    for (*family = 0; *family < rocks_family_count(keyspace->rocks); ++*family)
        if (bytes_equal(bytes_of(rocks_family(keyspace->rocks, *family)->name), name->text))
            return 0;
    if (strlen((const char *)name->text.start) < name->text.size)
        return error_explain(-ENOTSUP,
                             "state %s has a NUL in its name, which RocksDB's C API cannot open; "
                             "a canonical savepoint of it can be read",
                             name->json);
    return error_explain(-EIO, "%s is damaged: RocksDB has no column family for state %s",
                         subtask->folder, name->json);
}

static int measure(struct keyspace *base, size_t state, struct state_size *size)
{
    const struct rocks_keyspace *keyspace = (struct rocks_keyspace *)base;
    size_t index;
    int error = find_family(keyspace, state, &index);
    if (error)
        return error;
    const struct rocks_family *family = rocks_family(keyspace->rocks, index);
    for (size_t i = 0; i < family->table_count; i++)
        size->bytes += family->tables[i].size;
    size->table_files += family->table_count;
    return 0;
}

/* The scan's group is the one that was last sought or read from, and is never sought again. */
static void seek_group(struct rocks_scan *scan, uint32_t group)
{
    scan->scan.group = group;
    scan->sought.size = 0;
    put_big_endian(&scan->sought, group, scan->scan.keyspace->subtask.group_width);
    put_bytes(&scan->sought, scan->scan.request.prefix.start, scan->scan.request.prefix.size);
    rocks_seek(scan->iterator, built(&scan->sought));
}

static void end_scan(struct keyspace_scan *base)
{
    struct rocks_scan *scan = (struct rocks_scan *)base;
    rocks_iterator_free(scan->iterator);
    builder_free(&scan->sought);
}

static int start_scan(struct keyspace_scan *base)
{
    struct rocks_scan *scan = (struct rocks_scan *)base;
    struct rocks_keyspace *keyspace = (struct rocks_keyspace *)base->keyspace;
    size_t family;
    int error = find_family(keyspace, base->request.state, &family);
    if (error)
        return error;
    scan->iterator = rocks_iterate(keyspace->rocks, family);
    if (scan->iterator)
        seek_group(scan, base->request.first_group);
    if (!scan->iterator || scan->sought.has_failed)
        return error_with_errno(-ENOMEM, "cannot read %s", keyspace->base.subtask.folder);
    return 0;
}

/*
 * After a rescale a database can still hold other subtasks' groups, which the request leaves out.
 */
static int next_entry(struct keyspace_scan *base, struct raw_entry *entry)
{
    struct rocks_scan *scan = (struct rocks_scan *)base;
    struct bytes key;
    struct bytes value;
    int result;
    while ((result = rocks_step(scan->iterator, &key, &value)) > 0) {
        *entry = raw_entry_of(&base->keyspace->subtask, key, value);
        if (entry->key_group >= base->request.end_group)
            return 0;
        if (bytes_start_with(entry->key, base->request.prefix)) {
            base->group = entry->key_group;
            return 1;
        }
        uint32_t next_group = entry->key_group > base->group ? entry->key_group : base->group + 1;
        if (next_group >= base->request.end_group)
            return 0;
        seek_group(scan, next_group);
    }
    return result;
}

const struct keyspace_format rocks_format = {
    .size = sizeof(struct rocks_keyspace),
    .scan_size = sizeof(struct rocks_scan),
    .open = open_database,
    .close = close_database,
    .measure = measure,
    .start = start_scan,
    .end = end_scan,
    .next = next_entry,
};
