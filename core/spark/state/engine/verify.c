/* Whoever finds a file at fault logs it, and that makes the finding. */
#include "spark/state/engine/verify.h"

#include "base/cancel.h"
#include "spark/state/checkpoint/sums.h"
#include "spark/state/engine/snapshot.h"
#include "spark/state/store/record_file.h"
#include "spark/state/store/rocks_zip.h"

#include <inttypes.h>

static void read_to_end(struct records *records)
{
    struct record record;
    while (cancel_check() == 0 && records_next(records, &record) > 0)
        continue;
    records_close(records);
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

/* If a file is missing, those that are newer have been found, and are still checked. */
static void verify_store(const struct state_operator *op, uint32_t partition, size_t store)
{
    struct version version;
    struct records *changes;
    if (spark_find_version(op, partition, store, &version) == 0)
        verify_snapshot(&version);
    for (size_t i = 0; i < version_change_count(&version); i++)
        if (record_file_open(version_change_path(&version, i).text, (struct bytes){NULL, 0},
                             &changes) == 0)
            read_to_end(changes);
    version_free(&version);
}

static void verify_operator(const struct state_operator *op)
{
    const struct stored_operator *stored = op->engine_data;
    for (size_t i = 0; i < stored->file_count; i++)
        sums_verify(stored->files[i]);
    for (uint32_t partition = 0; partition < stored->partition_count; partition++)
        for (size_t store = 0; store < stored->store_count && cancel_check() == 0; store++)
            verify_store(op, partition, store);
}

/* A batch that was started and not committed is run again, from its own offsets. */
static void verify_logs(const struct batch *batch)
{
    const char *folder = batch->folder.text;
    struct path identity = path_of("%s/metadata", folder);
    struct path next = path_of("%s/offsets/%" PRId64, folder, batch->number + 1);
    json_auto_t *offsets = NULL;
    sums_verify(path_of("%s/offsets/%" PRId64, folder, batch->number).text);
    sums_verify(path_of("%s/commits/%" PRId64, folder, batch->number).text);
    sums_verify(identity.text);
    if (path_exists(next.text) && sums_verify(next.text) == 0)
        versioned_json_read(next.text, &offsets);
}

void spark_verify(struct snapshot *snapshot, struct findings *findings)
{
    verify_logs(&((struct spark_snapshot *)snapshot)->batch);
    for (size_t i = 0; i < snapshot->operator_count; i++) {
        findings->op = &snapshot->operators[i];
        verify_operator(findings->op);
    }
}
