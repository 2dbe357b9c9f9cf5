/* `state check` of a query's checkpoint. Each error that is raised here becomes a finding. */
#include "base/cancel.h"
#include "base/error.h"
#include "base/log.h"
#include "spark/formats/codec.h"
#include "state/spark/engine.h"
#include "state/spark/records.h"
#include "state/spark/snapshot.h"

#include <errno.h>
#include <inttypes.h>

/* Returns whether there was a record. */
static bool read_to_end(struct records *records)
{
    struct record record;
    bool has_record = false;
    while (cancel_check() == 0 && records_next(records, &record) > 0)
        has_record = true;
    records_close(records);
    return has_record;
}

/* blockfs tells a file's codec from its start, but Spark's default provider goes by its setting. */
static void verify_codec(const struct state_settings *settings, const char *path)
{
    static const char *const names[] = {
        [CODEC_LZ4] = "lz4", [CODEC_ZSTD] = "zstd", [CODEC_SNAPPY] = "snappy", [CODEC_LZF] = "lzf"};
    struct bfs_buffer *file;
    enum codec codec;
    if (settings->provider != PROVIDER_DEFAULT || io_open(path, &file) < 0)
        return;
    if (codec_detect(file, &codec) == 0 && codec != CODEC_NONE &&
        !strcasestr(settings->codec, names[codec]))
        error_explain(-EIO, "%s is in the codec %s, but the query's offsets say %s", path,
                      names[codec], settings->codec);
    bfs_buffer_free(file);
}

static int verify_table(const char *path, const json_t *table, void *is_whole)
{
    (void)table;
    *(bool *)is_whole &= sums_verify(path) == 0;
    return 0;
}

/* Opening a database stops at the first table that is missing, so each is looked at before. */
static void verify_snapshot(struct version *version)
{
    struct records *entries;
    bool is_whole = version_read_metadata(version) == 0;
    if (version->zip_metadata &&
        rocks_zip_visit_tables(version_snapshot_path(version).text, version->zip_metadata,
                               verify_table, &is_whole) < 0)
        return;
    if (is_whole && version_open_snapshot(version, (struct bytes){NULL, 0}, &entries) == 0)
        read_to_end(entries);
}

/* Returns whether they change anything. */
static bool verify_changes(const struct state_settings *settings, const struct version *version)
{
    bool has_change = false;
    for (size_t i = 0; i < version_change_count(version) && cancel_check() == 0; i++) {
        struct path path = version_change_path(version, i);
        struct records *changes;
        verify_codec(settings, path.text);
        if (record_file_open(path.text, (struct bytes){NULL, 0}, &changes) == 0)
            has_change |= read_to_end(changes);
    }
    return has_change;
}

/* If a file is missing, those that are newer have been found, and are still checked. */
static void verify_store(const struct state_settings *settings, const struct state_operator *op,
                         uint32_t partition, size_t store)
{
    const struct stored_operator *stored = op->engine_data;
    struct version version;
    bool is_found = version_find(&version, batch_of(op), stored, partition, store) == 0;
    if (is_found) {
        verify_codec(settings, version_snapshot_path(&version).text);
        verify_snapshot(&version);
    }
    if (verify_changes(settings, &version) && is_found && stored->declared_in >= 0 &&
        version.snapshot.number == 0)
        error_explain(-ENOENT, "%s has no zip that says which keys belong to which state",
                      version.folder.text);
    version_free(&version);
}

/* A start that finished no batch leaves metadata too, and the next start reads that. */
static struct path next_metadata_of(const struct state_operator *op)
{
    const struct stored_operator *stored = op->engine_data;
    return path_of("%s/_metadata/v2/%" PRId64, stored->folder.text, batch_of(op)->number + 1);
}

static void verify_next_metadata(const struct state_operator *op)
{
    struct path path = next_metadata_of(op);
    json_auto_t *metadata = NULL;
    if (io_exists(path.text))
        versioned_json_read(path.text, &metadata);
}

static void verify_settings(const struct state_settings *settings, const struct state_operator *op)
{
    const struct stored_operator *stored = op->engine_data;
    if (settings->provider != batch_of(op)->settings.provider)
        error_explain(-EIO, "the newest offsets name another provider than the one that wrote %s",
                      stored->folder.text);
    if (!stored->has_one_task && settings->partition_count > stored->partition_count)
        error_explain(-EIO, "the newest offsets say %" PRIu32 " partitions, and %s has %" PRIu32,
                      settings->partition_count, stored->folder.text, stored->partition_count);
}

/* This may be a copy of a checkpoint that is sound where it lies. No store it names is asked. */
static void note_if_moved(const struct stored_operator *stored)
{
    struct path path;
    if (stored->schema_location && io_locate(stored->schema_location, &path) &&
        !io_is_remote(path.text) && !io_exists(path.text))
        log_line(BFS_LOG_WARNING,
                 "%s was moved or copied; Spark restarts only where it finds the schema at %s",
                 stored->folder.text, path.text);
}

static void verify_operator(const struct state_settings *settings, const struct state_operator *op)
{
    const struct stored_operator *stored = op->engine_data;
    verify_settings(settings, op);
    verify_next_metadata(op);
    note_if_moved(stored);
    for (uint32_t partition = 0; partition < stored->partition_count; partition++)
        for (size_t store = 0; store < stored->store_count && cancel_check() == 0; store++)
            verify_store(settings, op, partition, store);
}

static void want_all(struct fetch *fetch, const void *context)
{
    const struct spark_snapshot *snapshot = context;
    restart_want(fetch, &snapshot->batch);
    for (size_t i = 0; i < stateful_count(&snapshot->base); i++) {
        const struct state_operator *op = &snapshot->base.operators[i];
        const struct stored_operator *stored = op->engine_data;
        want_verified(fetch, next_metadata_of(op).text);
        for (uint32_t partition = 0; partition < stored->partition_count; partition++)
            for (size_t store = 0; store < stored->store_count; store++)
                version_want(fetch, &snapshot->batch, stored, partition, store, VERSION_VERIFIED);
    }
}

void spark_verify(struct snapshot *snapshot, struct findings *findings)
{
    if (fetch_in_rounds(snapshot->place, want_all, snapshot) < 0)
        return;
    struct state_settings settings = restart_verify(&((struct spark_snapshot *)snapshot)->batch,
                                                    stateful_count(snapshot) > 0, findings);
    for (size_t i = 0; i < stateful_count(snapshot); i++) {
        findings->op = &snapshot->operators[i];
        verify_operator(&settings, findings->op);
    }
}
