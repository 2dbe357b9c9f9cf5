/*
 * Which files of a query's checkpoint can go. Every retained batch must stay readable, so what
 * Spark would load for each is marked as needed first, and read to see that it is whole. Then each
 * store's other files are judged:
 *
 *     superseded   a version from before the snapshot that the oldest batch starts from
 *     abandoned    a committed version under an id that its commit does not have
 *     orphan       a table that no zip names, and that no upload can still be about to name
 *     temporary    what a writer of a committed version left, long ago
 *
 * A table shares the fate of the zips that name it, and a checksum that of its file. Versions that
 * are not committed, and all that is not in a store, stay.
 */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "state/spark/engine.h"
#include "state/spark/records.h"
#include "state/spark/snapshot.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define VERSION_PATTERN "+([0-9])?(_" UUID_PATTERN ").@(delta|snapshot|changelog|zip)"
#define TEMPORARY_PATTERN "." VERSION_PATTERN "?(.crc)." UUID_PATTERN "?(.TID+([0-9])).tmp"
#define TABLE_PATTERN "@(SSTs/+([0-9])-" UUID_PATTERN ".sst|logs/+([0-9])-" UUID_PATTERN ".log)"

/* One store in one partition. */
struct store_files {
    struct job_files *inventory;
    const struct builder *batches; /* of struct snapshot *, the newest first */
    size_t operator_index;
    uint32_t partition;
    size_t store;
    struct path folder;

    int64_t lowest;        /* the first version that has a file */
    int64_t base;          /* the first version that a retained batch needs */
    int64_t newest_zip;    /* the last that is needed, or zero */
    int64_t highest_table; /* RocksDB's number of the last table that a needed zip names */
    time_t zip_time;       /* of `newest_zip` */
};

static size_t batch_count(const struct builder *batches)
{
    return batches->size / sizeof(struct snapshot *);
}

static struct spark_snapshot *batch_at(const struct builder *batches, size_t index)
{
    return ((struct spark_snapshot *const *)(const void *)batches->start)[index];
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_PATHNAME) == 0;
}

static const char *name_in(const struct store_files *store, const struct job_file *file)
{
    return file->path + strlen(store->folder.text) + 1;
}

/* -1 unless it is the file of a version. */
static int64_t version_of(const struct store_files *store, const struct job_file *file)
{
    const char *name = name_in(store, file);
    return matches(VERSION_PATTERN, name) ? strtoll(name, NULL, 10) : -1;
}

/* ---- What the batches need ---- */

/* Returns false if it was needed already, and so has been read. */
static bool mark_needed(const struct store_files *store, const char *path)
{
    struct job_file *file = job_files_find(store->inventory, path);
    bool is_new = !file || file->verdict != FILE_NEEDED;
    if (file)
        file->verdict = FILE_NEEDED;
    return is_new;
}

static int read_to_end(const char *path)
{
    struct records *records;
    struct record record;
    int result = record_file_open(path, (struct bytes){NULL, 0}, &records);
    if (result < 0)
        return result;
    while ((result = records_next(records, &record)) > 0)
        continue;
    records_close(records);
    return result;
}

static int need_table(const char *path, const json_t *table, void *context)
{
    struct store_files *store = context;
    json_int_t size = json_integer_value(json_object_get(table, "sizeBytes"));
    struct io_status file;
    store->highest_table = MAX(store->highest_table, strtoll(basename(path), NULL, 10));
    if (!mark_needed(store, path))
        return 0;
    int error = file_failure(path, io_stat(path, &file));
    if (!error && file.size != (uint64_t)size)
        return file_is_damaged(path, "its size is not the one that its zip gives");
    return error ? error : sums_verify(path);
}

static int need_snapshot(struct store_files *store, struct version *version)
{
    struct path path = version_snapshot_path(version);
    if (version->snapshot.number == 0 || !mark_needed(store, path.text))
        return 0;
    if (version->provider == PROVIDER_DEFAULT)
        return read_to_end(path.text);
    const struct job_file *zip = job_files_find(store->inventory, path.text);
    if (zip && version->snapshot.number > store->newest_zip) {
        store->newest_zip = version->snapshot.number;
        store->zip_time = zip->modified;
    }
    int error = version_read_metadata(version);
    return error ? error
                 : rocks_zip_visit_tables(path.text, version->zip_metadata, need_table, store);
}

static int need_batch(struct store_files *store, const struct spark_snapshot *snapshot)
{
    const struct stored_operator *op = snapshot->base.operators[store->operator_index].engine_data;
    struct version version;
    int error = version_find(&version, &snapshot->batch, op, store->partition, store->store);
    for (size_t i = 0; i < version_change_count(&version) && !error; i++)
        if (mark_needed(store, version_change_path(&version, i).text))
            error = read_to_end(version_change_path(&version, i).text);
    if (!error)
        error = need_snapshot(store, &version);
    store->base = MIN(store->base, version.snapshot.number);
    version_free(&version);
    return error;
}

/*
 * Spark cleans its stores and its logs apart, so a store may begin after the oldest commits. Those
 * batches are gone, and not damaged.
 */
static int need_batches(struct store_files *store)
{
    store->base = store->lowest = INT64_MAX;
    for (struct job_file *file = NULL;
         job_files_next_in(store->inventory, store->folder.text, &file);)
        if (version_of(store, file) >= 0)
            store->lowest = MIN(store->lowest, version_of(store, file));
    int error = 0;
    for (size_t i = 0; i < batch_count(store->batches) && !error; i++) {
        const struct spark_snapshot *snapshot = batch_at(store->batches, i);
        if (i == 0 || snapshot->batch.number + 1 >= store->lowest)
            error = need_batch(store, snapshot);
    }
    return error;
}

/* ---- The other files of a store ---- */

/* The id that the commit of this version gives the store. NULL if that batch is not retained. */
static const char *committed_id(const struct store_files *store, int64_t version)
{
    for (size_t i = 0; i < batch_count(store->batches); i++) {
        const struct spark_snapshot *snapshot = batch_at(store->batches, i);
        if (snapshot->batch.number == version - 1)
            return batch_store_id(&snapshot->batch,
                                  snapshot->base.operators[store->operator_index].id,
                                  store->partition, store->store);
    }
    return NULL;
}

/* A committed version's changes stay even beside its snapshot, for readers of the change feed. */
static void judge_version(const struct store_files *store, struct job_file *file, int64_t version)
{
    const char *id = strchr(name_in(store, file), '_');
    const char *committed = committed_id(store, version);
    if (version < store->base)
        file_set_unneeded(file, "superseded");
    else if (id && committed && committed[0] && !starts_with(id + 1, committed))
        file_set_unneeded(file, "abandoned");
    else if (version <= batch_at(store->batches, 0)->batch.number + 1)
        file->verdict = FILE_NEEDED;
}

/*
 * Tables are uploaded before their zip, in the background. Those of a zip that is still to come are
 * recent, and nearly all have higher numbers than the last zip's.
 */
static void judge_by_name(const struct store_files *store, struct job_file *file)
{
    const struct batch *last = &batch_at(store->batches, 0)->batch;
    const char *name = name_in(store, file);
    if (matches(VERSION_PATTERN, name))
        judge_version(store, file, version_of(store, file));
    else if (matches(TEMPORARY_PATTERN, name) && strtoll(name + 1, NULL, 10) <= last->number + 1 &&
             file_long_predates(file, last->time.tv_sec))
        file_set_unneeded(file, "temporary");
    else if (matches(TABLE_PATTERN, name) &&
             strtoll(basename(name), NULL, 10) <= store->highest_table &&
             file_long_predates(file, MIN(store->zip_time, last->time.tv_sec)))
        file_set_unneeded(file, "orphan");
}

struct table_fate {
    const struct store_files *store;
    const char *reason; /* NULL if the zip keeps its tables */
};

static int share_fate(const char *path, const json_t *table, void *context)
{
    const struct table_fate *fate = context;
    struct job_file *file = job_files_find(fate->store->inventory, path);
    (void)table;
    if (file && !fate->reason)
        file->verdict = FILE_NEEDED;
    else if (file && matches(TABLE_PATTERN, name_in(fate->store, file)))
        file_set_unneeded(file, fate->reason);
    return 0;
}

/* The next zip may use a table of an unneeded one again, unless a later zip has done without it. */
static int judge_tables_of(const struct store_files *store, const struct job_file *zip)
{
    bool is_over = zip->verdict == FILE_UNNEEDED && version_of(store, zip) < store->newest_zip;
    struct table_fate fate = {store, is_over ? zip->reason : NULL};
    json_auto_t *metadata = NULL;
    int error = rocks_zip_metadata(zip->path, &metadata);
    return error ? error : rocks_zip_visit_tables(zip->path, metadata, share_fate, &fate);
}

/* A zip that no batch needs may be unfinished. If it stays, it may come to name any table. */
static int judge_tables(const struct store_files *store)
{
    const char *folder = store->folder.text;
    bool is_in_doubt = false;
    for (struct job_file *zip = NULL; job_files_next_in(store->inventory, folder, &zip);) {
        if (!matches("[!.]*.zip", name_in(store, zip)))
            continue;
        struct error_catch catcher = {.visit = NULL};
        error_catch(&catcher);
        int error = judge_tables_of(store, zip);
        error_release(&catcher);
        if (error && error != -EIO)
            return error_explain(error, "%s", catcher.first.cause);
        is_in_doubt |= error && zip->verdict != FILE_UNNEEDED;
    }
    for (struct job_file *file = NULL;
         is_in_doubt && job_files_next_in(store->inventory, folder, &file);)
        if (file->verdict == FILE_UNNEEDED && matches(TABLE_PATTERN, name_in(store, file)))
            file->verdict = FILE_UNSURE;
    return 0;
}

static int judge_store(struct store_files *store)
{
    int error = need_batches(store);
    if (error)
        return error;
    for (struct job_file *file = NULL;
         job_files_next_in(store->inventory, store->folder.text, &file);)
        judge_by_name(store, file);
    return judge_tables(store);
}

static int judge_operator(struct job_files *inventory, const struct builder *batches, size_t index)
{
    const struct stored_operator *op = batch_at(batches, 0)->base.operators[index].engine_data;
    int error = 0;
    for (uint32_t partition = 0; partition < op->partition_count; partition++)
        for (size_t i = 0; i < op->store_count && !error; i++) {
            struct store_files store = {.inventory = inventory,
                                        .batches = batches,
                                        .operator_index = index,
                                        .partition = partition,
                                        .store = i,
                                        .folder = operator_store_folder(op, partition, i)};
            error = judge_store(&store);
        }
    return error;
}

/* ---- The whole checkpoint ---- */

/* Spark's checksum of NAME is NAME.crc, and Hadoop's of either has a dot before it too. */
static const struct job_file *file_summed_by(const struct job_files *inventory, const char *path)
{
    const char *name = basename(path);
    if (!matches("?*.crc", name))
        return NULL;
    const char *summed = name + (name[0] == '.');
    return job_files_find(inventory, path_of("%.*s%.*s", (int)(name - path), path,
                                             (int)(strlen(summed) - strlen(".crc")), summed)
                                         .text);
}

static void judge_rest(const struct job_files *inventory)
{
    static const char *const logs = "@(metadata|@(offsets|commits)/+([0-9])|sources/*/[!.]*|"
                                    "state/*/@(_metadata|_stateSchema)/?(*/)[!.]*|"
                                    "state/*/*/?(*/)_metadata/schema)";
    for (size_t i = 0; i < inventory->count; i++)
        if (fnmatch(logs, inventory->files[i].inner, FNM_EXTMATCH) == 0)
            inventory->files[i].verdict = FILE_NEEDED;
    for (size_t i = 0; i < inventory->count; i++) {
        struct job_file *file = &inventory->files[i];
        for (const struct job_file *summed = file;
             (summed = file_summed_by(inventory, summed->path));) {
            file->verdict = summed->verdict;
            file->reason = summed->reason;
        }
    }
}

/*
 * A running query purges a commit with each batch, which then does not count as retained. But a
 * schema or metadata that vanished would pass for one that an older Spark never wrote.
 */
static void want_file(struct fetch *fetch, const struct job_file *file)
{
    if (strstr(file->inner, "/_metadata/"))
        fetch_want_listed(fetch, file->path);
    else
        fetch_want(fetch, file->path);
}

/* Tables are only read if there is a checksum to compare them with. */
static void want_files(struct fetch *fetch, const void *context)
{
    const struct job_files *inventory = context;
    for (size_t i = 0; i < inventory->count; i++) {
        const char *path = inventory->files[i].path;
        const struct job_file *summed = file_summed_by(inventory, path);
        if (summed)
            want_file(fetch, summed);
        if (summed || matches("@(+([0-9])|" VERSION_PATTERN ")", basename(path)))
            want_file(fetch, &inventory->files[i]);
    }
}

/* The earlier batches would only repeat the warnings of the last. */
static int open_batch(const char *folder, int64_t number, struct builder *batches)
{
    struct snapshot *snapshot;
    log_postpone();
    int error = spark_open_batch(folder, number, &snapshot);
    if (batch_count(batches) > 0)
        log_drop_postponed();
    log_resume();
    if (error)
        return error;
    put_bytes(batches, (const void *)&snapshot, sizeof(struct snapshot *));
    if (batches->has_failed) {
        spark_close(snapshot);
        return file_failure(folder, -ENOMEM);
    }
    if (stateful_count(snapshot) != stateful_count(&batch_at(batches, 0)->base))
        return error_explain(-EIO, "batch %" PRId64 " of %s has other operators than the last",
                             number, folder);
    return 0;
}

static int open_batches(const char *folder, struct builder *batches)
{
    struct state_place place = {.engine = &spark_engine, .kind = PLACE_JOB};
    struct builder list = {.start = NULL};
    snprintf(place.path, sizeof place.path, "%s", folder);
    int error = job_list_checkpoints(&place, &list);
    const int64_t *numbers = (const void *)list.start;
    for (size_t i = list.size / sizeof *numbers; i > 0 && !error; i--)
        error = open_batch(folder, numbers[i - 1], batches);
    builder_free(&list);
    return error;
}

static int judge_all(struct job_files *inventory, const struct builder *batches)
{
    if (batch_count(batches) == 0)
        return error_explain(-ENOENT, "%s has no finished batch", inventory->job);
    int error = 0;
    for (size_t i = 0; i < stateful_count(&batch_at(batches, 0)->base) && !error; i++)
        error = judge_operator(inventory, batches, i);
    judge_rest(inventory);
    return error;
}

int spark_judge_files(struct job_files *inventory)
{
    struct builder batches = {.start = NULL};
    int error = fetch_in_rounds(inventory->job, want_files, inventory);
    if (!error)
        error = open_batches(inventory->job, &batches);
    if (!error)
        error = judge_all(inventory, &batches);
    for (size_t i = 0; i < batch_count(&batches); i++)
        spark_close(&batch_at(&batches, i)->base);
    builder_free(&batches);
    return error;
}
