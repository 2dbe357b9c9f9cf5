/*
 * A subtask's RocksDB database. Its files get their own names back in a scratch folder, as links
 * where they are whole files and as copies otherwise. A state's name is its column family's.
 *
 * A remote database is opened without its tables, as the MANIFEST alone gives their sizes. Those of
 * a family are added at its first scan.
 */
#include "base/error.h"
#include "base/text.h"
#include "io/scratch.h"
#include "state/flink/handle.h"
#include "state/flink/keyspace.h"
#include "state/interface/rocks.h"

#include <errno.h>
#include <jansson.h>

struct rocks_keyspace {
    struct keyspace base;
    char scratch[PATH_MAX];
    struct rocks *rocks;
    json_t *awaited; /* maps the name of each table that is yet to be added to its file's index */
};

struct rocks_scan {
    struct keyspace_scan scan;
    struct rocks_iterator *iterator;
    struct builder sought;
};

/* The scratch folder raises its own failures, and a name that comes twice is for the caller. */
static int report_placing(const struct rocks_keyspace *keyspace, const struct stream_handle *handle,
                          int error)
{
    return !error || error == -EEXIST || error == -ENOSPC
               ? error
               : handle_report(keyspace->base.subtask.folder, handle, error, NULL);
}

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
    return report_placing(keyspace, handle, error);
}

static int report_twice(const char *folder, const char *name)
{
    return error_explain(-EIO, "%s/" METADATA_NAME " is damaged: it lists %s twice", folder, name);
}

static int link_file(const struct rocks_keyspace *keyspace, const struct stream_handle *handle,
                     const char *name)
{
    struct path original;
    int error = handle_locate(keyspace->base.subtask.folder, handle, &original);
    if (error)
        return error;
    return report_placing(keyspace, handle, scratch_link(keyspace->scratch, name, original.text));
}

static int place_file(const struct rocks_keyspace *keyspace, const struct database_file *file)
{
    const char *folder = keyspace->base.subtask.folder;
    const char *name = (const char *)file->name.text.start;
    if (!scratch_name_is_plain(file->name.text) ||
        strlen(keyspace->scratch) + 1 + file->name.text.size >= PATH_MAX)
        return error_explain(-EIO, "%s/" METADATA_NAME " is damaged: no RocksDB file is called %s",
                             folder, file->name.json);
    const struct stream_handle *handle = &file->handle;
    int error = handle->kind <= HANDLE_INLINE || handle->is_part
                    ? copy_file(keyspace, handle, name)
                    : link_file(keyspace, handle, name);
    return error == -EEXIST ? report_twice(folder, name) : error;
}

/* ---- Tables that come later ---- */

/* A read-only database is opened with options of ours, so its OPTIONS file is never needed. */
static bool can_wait(const struct subtask *subtask, const struct database_file *file)
{
    const char *name = (const char *)file->name.text.start;
    const char *extension = strrchr(name, '.');
    return file->handle.url && !subtask->pool->has_all_tables &&
           scratch_name_is_plain(file->name.text) &&
           (starts_with(name, "OPTIONS-") || (extension && strcmp(extension, ".sst") == 0));
}

static bool want_for_open(const struct subtask *subtask, struct fetch *fetch)
{
    bool has_all = true;
    for (size_t i = 0; i < subtask->keyed->file_count; i++)
        if (!can_wait(subtask, &subtask->keyed->files[i]))
            has_all &= handle_want(&subtask->keyed->files[i].handle, fetch);
    return has_all;
}

static void plan_open(struct fetch *fetch, const void *subtask)
{
    want_for_open(subtask, fetch);
}

static int await_file(struct rocks_keyspace *keyspace, size_t index)
{
    const struct subtask *subtask = &keyspace->base.subtask;
    const char *name = (const char *)subtask->keyed->files[index].name.text.start;
    if (json_object_get(keyspace->awaited, name))
        return report_twice(subtask->folder, name);
    if (!keyspace->awaited)
        keyspace->awaited = json_object();
    return json_object_set_new(keyspace->awaited, name, json_integer((json_int_t)index)) < 0
               ? error_with_errno(-ENOMEM, "cannot read %s", subtask->folder)
               : 0;
}

/* One family's tables. The keyspace's lock is held while they are looked at. */
struct family_tables {
    struct rocks_keyspace *keyspace;
    const struct rocks_family *family;
};

/* NULL if the table is in place. */
static const struct database_file *awaited_file(const struct family_tables *tables, size_t index)
{
    const struct rocks_keyspace *keyspace = tables->keyspace;
    const json_t *file = json_object_get(keyspace->awaited, tables->family->tables[index].name);
    return file ? &keyspace->base.subtask.keyed->files[json_integer_value(file)] : NULL;
}

static void plan_tables(struct fetch *fetch, const void *context)
{
    const struct family_tables *tables = context;
    for (size_t i = 0; i < tables->family->table_count; i++) {
        const struct database_file *file = awaited_file(tables, i);
        if (file)
            handle_want(&file->handle, fetch);
    }
}

static int add_tables(struct rocks_keyspace *keyspace, size_t family)
{
    struct family_tables tables = {keyspace, rocks_family(keyspace->rocks, family)};
    pthread_mutex_lock(&keyspace->base.lock);
    int error = fetch_in_rounds(keyspace->base.subtask.folder, plan_tables, &tables);
    for (size_t i = 0; i < tables.family->table_count && !error; i++) {
        const struct database_file *file = awaited_file(&tables, i);
        if (file && (error = place_file(keyspace, file)) == 0)
            json_object_del(keyspace->awaited, tables.family->tables[i].name);
    }
    pthread_mutex_unlock(&keyspace->base.lock);
    return error;
}

/* ---- The database ---- */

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
    json_decref(keyspace->awaited);
}

static int open_database(struct keyspace *base)
{
    struct rocks_keyspace *keyspace = (struct rocks_keyspace *)base;
    const struct keyed_handle *keyed = keyspace->base.subtask.keyed;
    int error = fetch_in_rounds(base->subtask.folder, plan_open, &base->subtask);
    if (!error)
        error = scratch_make(keyspace->scratch);
    for (size_t i = 0; i < keyed->file_count && !error; i++)
        error = can_wait(&base->subtask, &keyed->files[i]) ? await_file(keyspace, i)
                                                           : place_file(keyspace, &keyed->files[i]);
    struct rocks_owner owner = {report, &base->subtask};
    enum rocks_files files = keyspace->awaited ? ROCKS_LATE_FILES : ROCKS_FEW_FILES;
    return error ? error : rocks_open(keyspace->scratch, files, owner, &keyspace->rocks);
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

static void want_for_scan(struct keyspace *base, size_t state, struct fetch *fetch)
{
    struct rocks_keyspace *keyspace = (struct rocks_keyspace *)base;
    size_t family;
    if (find_family(keyspace, state, &family) < 0)
        return;
    pthread_mutex_lock(&base->lock);
    plan_tables(fetch, &(struct family_tables){keyspace, rocks_family(keyspace->rocks, family)});
    pthread_mutex_unlock(&base->lock);
}

/* ---- Scans ---- */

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
    if (!error && keyspace->awaited)
        error = add_tables(keyspace, family);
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
    .want_for_open = want_for_open,
    .want_for_scan = want_for_scan,
    .next = next_entry,
};
