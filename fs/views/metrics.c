/*
 * The number of series does not grow with the store. Each has the mount point as a label, since a
 * machine may have several mounts.
 */
#include "fs/views/views.h"

#include "base/utf8.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each of the largest applications has its own series, and all others share one. */
#define APPS_SHOWN 20
#define OTHER_APPS "@others" /* which no folder in views/apps is called */

#define LABEL_SIZE (sizeof "directory=\"\"" + 3 * (size_t)PATH_MAX)

struct metrics_page {
    FILE *out;
    char mount[LABEL_SIZE];
};

/* In a label, Prometheus needs backslash, quote and newline escaped, and takes only valid UTF-8. */
static void make_label(char label[LABEL_SIZE], const char *name, const char *text)
{
    char *end = stpcpy(stpcpy(label, name), "=\"");
    while (*text) {
        const char *start = text;
        uint32_t character = utf8_next(&text);
        if (character == '\\' || character == '"' || character == '\n')
            *end++ = '\\';
        if (character == '\n' || character == UTF8_REPLACEMENT)
            end = stpcpy(end, character == '\n' ? "n" : "\ufffd");
        else
            end = mempcpy(end, start, (size_t)(text - start));
    }
    stpcpy(end, "\"");
}

static void declare(const struct metrics_page *page, const char *name, const char *type,
                    const char *help)
{
    fprintf(page->out, "# HELP blockfs_%s %s\n# TYPE blockfs_%s %s\n", name, help, name, type);
}

static void put(const struct metrics_page *page, const char *name, const char *type, uint64_t value,
                const char *help)
{
    declare(page, name, type, help);
    fprintf(page->out, "blockfs_%s{%s} %" PRIu64 "\n", name, page->mount, value);
}

static void put_usage(const struct metrics_page *page, const struct mount_info *mount)
{
    struct vfs_usage usage;
    struct statvfs room;
    vfs_usage(mount->store, &usage);
    put(page, "start_time_seconds", "gauge", (uint64_t)mount->started.tv_sec,
        "When the daemon started.");
    put(page, "passthrough", "gauge", mount->passthrough->is_on,
        "1 if kernel passthrough is in use.");
    put(page, "memory_used_bytes", "gauge", usage.memory_used, "What counts against memory=.");
    put(page, "memory_limit_bytes", "gauge", usage.memory_limit, "The option memory=.");
    put(page, "disk_used_bytes", "gauge", usage.disk_used, "What counts against disk=.");
    if (usage.disk_limit != BFS_NO_LIMIT)
        put(page, "disk_limit_bytes", "gauge", usage.disk_limit, "The option disk=.");
    if (vfs_statfs(mount->store, VFS_ROOT, &room) == 0)
        put(page, "disk_available_bytes", "gauge", room.f_bavail * room.f_frsize,
            "What df shows as available.");
    put(page, "kept_blocks", "gauge", usage.kept_blocks,
        "Blocks that Spark has deleted, and keep= holds.");
    put(page, "kept_bytes", "gauge", usage.kept_bytes, "The space of the kept blocks.");
    put(page, "lost_and_found_files", "gauge", usage.lost_files, "Files in lost+found/.");
    put(page, "lost_and_found_bytes", "gauge", usage.lost_bytes, "The sizes of those files.");
    put(page, "catalog_log_bytes", "gauge", usage.catalog_log_bytes,
        "The size of SQLite's write-ahead log.");
    put(page, "spills_total", "counter", usage.spills, "Payloads that left memory to make room.");
    put(page, "evictions_total", "counter", usage.evictions,
        "Kept blocks that gave way before their time.");
    put(page, "commit_errors_total", "counter", usage.failed_commits,
        "Commits to the catalog that failed.");
}

static int add_block_dir(const struct vfs_block_dir *block_dir, void *types)
{
    totals_add((struct vfs_totals *)types + block_dir->type, &block_dir->totals);
    return 0;
}

static void put_by_tier(const struct metrics_page *page, const char *name, int type,
                        uint64_t in_memory, uint64_t on_disk)
{
    for (int tier = 0; tier < BFS_TIER_COUNT; tier++)
        fprintf(page->out, "blockfs_%s{%s,type=\"%s\",tier=\"%s\"} %" PRIu64 "\n", name,
                page->mount, bfs_block_type_name(type), bfs_tier_name(tier),
                tier == BFS_TIER_MEMORY ? in_memory : on_disk);
}

static void put_blocks(const struct metrics_page *page, struct bfs_store *store,
                       const struct caller *caller)
{
    struct vfs_totals types[BFS_TYPE_COUNT] = {0};
    vfs_visit_block_dirs(store, caller, add_block_dir, types);
    declare(page, "blocks", "gauge", "Blocks, kept ones included.");
    for (int type = 0; type < BFS_TYPE_COUNT; type++)
        put_by_tier(page, "blocks", type, types[type].blocks_in_memory,
                    types[type].blocks - types[type].blocks_in_memory);
    declare(page, "block_bytes", "gauge", "The sizes of those blocks.");
    for (int type = 0; type < BFS_TYPE_COUNT; type++)
        put_by_tier(page, "block_bytes", type, types[type].bytes[BFS_TIER_MEMORY],
                    types[type].bytes[BFS_TIER_DISK]);
}

static void put_labelled(const struct metrics_page *page, const char *name, const char *label_name,
                         const char *text, uint64_t value)
{
    char label[LABEL_SIZE];
    make_label(label, label_name, text);
    fprintf(page->out, "blockfs_%s{%s,%s} %" PRIu64 "\n", name, page->mount, label, value);
}

struct app_usage {
    char folder[BFS_NAME_MAX + 1];
    uint64_t blocks;
    uint64_t bytes;
};

/* The largest in order and, once those are full, the sum of the others. */
struct app_ranking {
    struct app_usage apps[APPS_SHOWN + 1];
    size_t count;
};

static void rank_app(const char *folder, const struct vfs_totals *totals, void *context)
{
    struct app_ranking *ranking = context;
    struct app_usage app = {.blocks = totals->blocks,
                            .bytes = totals->bytes[BFS_TIER_MEMORY] + totals->bytes[BFS_TIER_DISK]};
    strlcpy(app.folder, folder, sizeof app.folder);
    for (size_t rank = 0; rank < APPS_SHOWN && app.blocks > 0; rank++) {
        struct app_usage holder = ranking->apps[rank];
        if (holder.blocks == 0 || holder.bytes < app.bytes) {
            ranking->apps[rank] = app;
            app = holder;
        }
    }
    ranking->apps[APPS_SHOWN].blocks += app.blocks;
    ranking->apps[APPS_SHOWN].bytes += app.bytes;
    ranking->count += ranking->count <= APPS_SHOWN;
}

static void put_apps(const struct metrics_page *page, struct bfs_store *store,
                     const struct caller *caller)
{
    struct app_ranking ranking = {.apps[APPS_SHOWN].folder = OTHER_APPS};
    vfs_visit_apps(store, caller, rank_app, &ranking);
    if (ranking.count == 0)
        return;
    declare(page, "app_blocks", "gauge", "The blocks of an application, kept ones included.");
    for (size_t i = 0; i < ranking.count; i++)
        put_labelled(page, "app_blocks", "app", ranking.apps[i].folder, ranking.apps[i].blocks);
    declare(page, "app_bytes", "gauge", "The sizes of those blocks.");
    for (size_t i = 0; i < ranking.count; i++)
        put_labelled(page, "app_bytes", "app", ranking.apps[i].folder, ranking.apps[i].bytes);
}

static const struct {
    const char *name;
    const char *type;
    const char *help;
} watched_figures[] = {
    {"watched_up", "gauge", "1 if the directory is watched, answers, and has no problem."},
    {"watched_on_timer", "gauge", "1 if it is scanned on a timer, for lack of events."},
    {"watched_keep_problem", "gauge", "1 if keep= does not work there."},
    {"watched_kept_blocks", "gauge", "Blocks that Spark has deleted there, and keep= holds."},
    {"watched_kept_bytes", "gauge", "The space of those blocks."},
    {"watched_scans_total", "counter", "Scans of the whole directory."},
    {"watched_evictions_total", "counter", "Its kept blocks that gave way before their time."},
    {"watched_missed_total", "counter", "Blocks that Spark has deleted, and that were not kept."},
    {"watched_gaps_total", "counter", "Times when blocks may have come and gone uncounted."},
    {"watched_leftover_folders", "gauge", "Spark's folders there that are older than the mount."},
    {"watched_leftover_bytes", "gauge", "The sizes of the files in those folders."},
};

/* The series of one figure must stand together, so the directories are visited once for each. */
struct watched_series {
    const struct metrics_page *page;
    size_t figure;
    bool is_declared;
};

static void put_watched_figure(const struct vfs_watched *watched, void *context)
{
    struct watched_series *series = context;
    const uint64_t values[sizeof watched_figures / sizeof *watched_figures] = {
        watched->is_watched && !watched->is_stalled && !watched->problem[0],
        watched->is_scanned_on_timer,
        watched->keep_problem[0] != '\0',
        watched->kept_blocks,
        watched->kept_bytes,
        watched->scans,
        watched->evictions,
        watched->missed,
        watched->gaps,
        watched->leftovers.folders,
        watched->leftovers.bytes,
    };
    size_t figure = series->figure;
    if (!series->is_declared)
        declare(series->page, watched_figures[figure].name, watched_figures[figure].type,
                watched_figures[figure].help);
    series->is_declared = true;
    put_labelled(series->page, watched_figures[figure].name, "directory", watched->path,
                 values[figure]);
}

static void put_watched(const struct metrics_page *page, struct bfs_store *store,
                        const struct caller *caller)
{
    for (size_t figure = 0; figure < sizeof watched_figures / sizeof *watched_figures; figure++)
        vfs_visit_watched(store, caller, put_watched_figure,
                          &(struct watched_series){page, figure, false});
}

static void put_histogram(const struct metrics_page *page, const char *operation,
                          const struct meter_row *row)
{
    static const char *const bounds[METER_BUCKETS] = {"1e-05", "0.0001", "0.001", "0.01",
                                                      "0.1",   "1",      "10",    "+Inf"};
    static const char prefix[] = "blockfs_request_duration_seconds";
    uint64_t count = 0;
    for (size_t i = 0; i < METER_BUCKETS; i++) {
        count += row->buckets[i];
        fprintf(page->out, "%s_bucket{%s,operation=\"%s\",le=\"%s\"} %" PRIu64 "\n", prefix,
                page->mount, operation, bounds[i], count);
    }
    fprintf(page->out, "%s_sum{%s,operation=\"%s\"} %.9f\n", prefix, page->mount, operation,
            (double)row->nanoseconds / 1e9);
    fprintf(page->out, "%s_count{%s,operation=\"%s\"} %" PRIu64 "\n", prefix, page->mount,
            operation, count);
}

static void put_requests(const struct metrics_page *page, const struct meter *meter)
{
    declare(page, "request_duration_seconds", "histogram",
            "FUSE requests, by their time in the daemon.");
    for (uint32_t opcode = 0; opcode < METER_OPCODES; opcode++)
        if (meter_name(opcode))
            put_histogram(page, meter_name(opcode), &meter->rows[opcode]);
    declare(page, "request_errors_total", "counter",
            "FUSE requests that failed; a missing name is no failure.");
    for (uint32_t opcode = 0; opcode < METER_OPCODES; opcode++)
        if (meter_name(opcode))
            fprintf(page->out, "blockfs_request_errors_total{%s,operation=\"%s\"} %" PRIu64 "\n",
                    page->mount, meter_name(opcode), (uint64_t)meter->rows[opcode].errors);
}

char *metrics_text(const struct mount_info *mount, const struct caller *caller)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    struct metrics_page page = {.out = out};
    make_label(page.mount, "mount", mount->mount_point);
    put_usage(&page, mount);
    put_blocks(&page, mount->store, caller);
    put_apps(&page, mount->store, caller);
    put_watched(&page, mount->store, caller);
    put_requests(&page, mount->meter);
    bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return text;
    free(text);
    return NULL;
}

int metrics_make(const struct mount_info *mount, const struct caller *caller,
                 struct view_node **node)
{
    char *text = metrics_text(mount, caller);
    return text ? text_make(text, node) : -ENOMEM;
}
