#include "state/spark/version.h"

#include "base/error.h"
#include "io/scratch.h"
#include "state/spark/records.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>

enum {
    REPLAY_MEMORY = 48 << 20
};

static struct path path_with(const struct version *version, const struct version_name *name,
                             const char *suffix)
{
    return path_of("%s/%" PRId64 "%s%s.%s", version->folder.text, name->number,
                   name->id[0] ? "_" : "", name->id, suffix);
}

static struct path snapshot_path_of(const struct version *version, const struct version_name *name)
{
    return path_with(version, name, version->provider == PROVIDER_ROCKSDB ? "zip" : "snapshot");
}

static struct path change_path_of(const struct version *version, const struct version_name *name)
{
    return path_with(version, name, version->provider == PROVIDER_ROCKSDB ? "changelog" : "delta");
}

size_t version_change_count(const struct version *version)
{
    return version->changes.size / sizeof(struct version_name);
}

struct path version_change_path(const struct version *version, size_t oldest_first)
{
    const struct version_name *names = (const void *)version->changes.start;
    return change_path_of(version, &names[version_change_count(version) - 1 - oldest_first]);
}

struct path version_snapshot_path(const struct version *version)
{
    return snapshot_path_of(version, &version->snapshot);
}

/* ---- Finding the files ---- */

static bool set_id(struct version_name *name, const char *id)
{
    return id && scratch_name_is_plain(bytes_of(id)) &&
           strlcpy(name->id, id, sizeof name->id) < sizeof name->id;
}

/* A task that ran twice leaves two files of one version, and the lineage says which one counts. */
static bool take_id_from(const json_t *lineage, struct version_name *name)
{
    for (size_t i = 0; i < json_array_size(lineage); i++) {
        const json_t *item = json_array_get(lineage, i);
        if (json_integer_value(json_object_get(item, "version")) == name->number &&
            set_id(name, json_string_value(json_object_get(item, "checkpointUniqueId"))))
            return true;
    }
    return false;
}

/*
 * Like Spark, goes by the newest changelog's lineage. Only where that ends is an older one read.
 * Gives -EAGAIN in a plan that has yet to get the changelog.
 */
static int follow_lineage(const char *changelog, json_t **lineage, struct version_name *name,
                          struct fetch *fetch)
{
    if (take_id_from(*lineage, name))
        return 0;
    if (fetch && !fetch_want_listed(fetch, changelog))
        return -EAGAIN;
    json_decref(*lineage);
    int error = record_file_lineage(changelog, lineage);
    if (error || take_id_from(*lineage, name))
        return error;
    return file_is_damaged(changelog, "its lineage lacks the version before it");
}

/* `fetch` is NULL unless this is part of a plan. */
static int find_files(struct version *version, const struct batch *batch,
                      const struct stored_operator *op, uint32_t partition, size_t store,
                      struct fetch *fetch)
{
    *version = (struct version){operator_store_folder(op, partition, store),
                                batch->settings.provider, .snapshot.number = batch->number + 1};
    const char *folder = version->folder.text;
    const char *id = batch_store_id(batch, op->id, partition, store);
    struct version_name *name = &version->snapshot;
    if (!id || (id[0] && !set_id(name, id)))
        return error_explain(-EIO, "commits/%" PRId64 " is damaged: it has no id for %s",
                             batch->number, folder);
    json_auto_t *lineage = NULL;
    int error = 0;
    while (!error && name->number > 0 && !io_exists(snapshot_path_of(version, name).text)) {
        struct path change = change_path_of(version, name);
        if (!io_exists(change.text))
            return error_explain(-ENOENT, "%s is missing, and there is no %s in its place",
                                 change.text, basename(snapshot_path_of(version, name).text));
        put_bytes(&version->changes, name, sizeof *name);
        if (--name->number > 0 && name->id[0])
            error = follow_lineage(change.text, &lineage, name, fetch);
    }
    return version->changes.has_failed ? file_failure(folder, -ENOMEM) : error;
}

int version_find(struct version *version, const struct batch *batch,
                 const struct stored_operator *op, uint32_t partition, size_t store)
{
    return find_files(version, batch, op, partition, store, NULL);
}

void version_free(struct version *version)
{
    json_decref(version->zip_metadata);
    builder_free(&version->changes);
}

/* ---- Fetching them ---- */

struct table_plan {
    struct fetch *fetch;
    enum version_use use;
};

/* RocksDB checks what it reads of a table, so a scan needs no checksum beside it, and no log. */
static int want_table(const char *path, const json_t *table, void *context)
{
    const struct table_plan *plan = context;
    if (!io_exists(path))
        fetch_note_missing(plan->fetch);
    else if (plan->use == VERSION_VERIFIED)
        want_verified(plan->fetch, path);
    else if (rocks_zip_is_table(table))
        fetch_want_listed(plan->fetch, path);
    return 0;
}

static void want_changes(struct fetch *fetch, const struct version *version)
{
    for (size_t i = 0; i < version_change_count(version); i++)
        want_verified(fetch, version_change_path(version, i).text);
}

static void want_snapshot(struct fetch *fetch, const struct version *version, enum version_use use)
{
    struct path path = version_snapshot_path(version);
    json_auto_t *metadata = json_incref(version->zip_metadata);
    if (version->snapshot.number > 0 && want_verified(fetch, path.text) &&
        version->provider == PROVIDER_ROCKSDB &&
        (metadata || rocks_zip_metadata(path.text, &metadata) == 0))
        rocks_zip_visit_tables(path.text, metadata, want_table, &(struct table_plan){fetch, use});
}

void version_want(struct fetch *fetch, const struct batch *batch, const struct stored_operator *op,
                  uint32_t partition, size_t store, enum version_use use)
{
    struct version version;
    int error = find_files(&version, batch, op, partition, store, fetch);
    if (error == -ENOENT)
        fetch_note_missing(fetch);
    fetch_want_listed(fetch, batch->proof.text); /* If that goes, the job has dropped the batch. */
    want_changes(fetch, &version);
    if (!error)
        want_snapshot(fetch, &version, use);
    version_free(&version);
}

static void want_found(struct fetch *fetch, const void *version)
{
    want_changes(fetch, version);
    want_snapshot(fetch, version, VERSION_SCANNED);
}

/* ---- Reading them ---- */

int version_read_metadata(struct version *version)
{
    if (version->provider != PROVIDER_ROCKSDB || version->snapshot.number == 0 ||
        version->zip_metadata)
        return 0;
    return rocks_zip_metadata(version_snapshot_path(version).text, &version->zip_metadata);
}

int version_open_snapshot(struct version *version, struct bytes prefix, struct records **entries)
{
    struct path path = version_snapshot_path(version);
    *entries = NULL;
    int error = version_read_metadata(version);
    if (error || version->snapshot.number == 0)
        return error;
    return version->zip_metadata ? rocks_zip_open(path.text, version->zip_metadata, prefix, entries)
                                 : record_file_open(path.text, prefix, entries);
}

/* The files of changes as one stream, with one of them open at a time. */
struct change_files {
    struct records records;
    const struct version *version;
    struct bytes prefix;
    size_t next_file;
    struct records *file;
};

static void close_change_file(struct records *records)
{
    struct change_files *files = (struct change_files *)records;
    records_close(files->file);
    files->file = NULL;
}

static int next_change(struct records *records, struct record *change)
{
    struct change_files *files = (struct change_files *)records;
    int result;
    while ((result = records_next(files->file, change)) == 0 &&
           files->next_file < version_change_count(files->version)) {
        close_change_file(records);
        result = record_file_open(version_change_path(files->version, files->next_file++).text,
                                  files->prefix, &files->file);
        if (result < 0)
            break;
    }
    return result;
}

int version_open(struct version *version, struct bytes prefix, struct records **entries)
{
    *entries = NULL;
    int error = fetch_in_rounds(version->folder.text, want_found, version);
    if (!error)
        error = version_open_snapshot(version, prefix, entries);
    if (error || version_change_count(version) == 0)
        return error;
    struct records *snapshot = *entries;
    struct change_files changes = {
        {.next = next_change, .close = close_change_file}, version, .prefix = prefix};
    *entries = NULL;
    return replay_open(snapshot, &changes.records, REPLAY_MEMORY, entries);
}
