#include "fs/views/views.h"

#include "base/json_tree.h"
#include "base/text.h"
#include "fs/session/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TOTALS_FORMAT "sI sI sI"
#define EMPTY_TOTALS \
    "blocks", (json_int_t)0, "memory_bytes", (json_int_t)0, "disk_bytes", (json_int_t)0

#define SHUFFLES_SHOWN 10

struct block_summary {
    json_int_t blocks;
    json_t *types;
    json_t *managers;
    json_t *shuffles;        /* the largest, in order */
    json_t *manager_by_name; /* its keys are raw names, so it is never printed */
};

static void add_to(json_t *object, const char *field, uint64_t amount)
{
    json_t *number = json_object_get(object, field);
    json_integer_set(number, json_integer_value(number) + (json_int_t)amount);
}

static void add_totals(json_t *object, const struct vfs_totals *totals)
{
    add_to(object, "blocks", totals->blocks);
    add_to(object, "memory_bytes", totals->bytes[BFS_TIER_MEMORY]);
    add_to(object, "disk_bytes", totals->bytes[BFS_TIER_DISK]);
}

static int add_to_type(json_t *types, enum bfs_block_type type, const struct vfs_totals *totals)
{
    const char *name = bfs_block_type_name(type);
    if (!json_object_get(types, name) &&
        json_object_set_new(types, name, json_pack("{" TOTALS_FORMAT "}", EMPTY_TOTALS)) != 0)
        return -ENOMEM;
    add_totals(json_object_get(types, name), totals);
    return 0;
}

/* Returns a borrowed reference, or NULL without memory. */
static json_t *manager_called(struct block_summary *summary, const char *name)
{
    json_t *manager = json_object_get(summary->manager_by_name, name);
    if (manager)
        return manager;
    manager = json_pack(
        "{so sn sn sn sn sn sn sn sn sn sn " TOTALS_FORMAT " s{" TOTALS_FORMAT "} s{}}", "name",
        json_text(name), "app", "app_name", "app_folder", "executor", "pid", "alive", "path",
        "inode", "source", "kept_until", EMPTY_TOTALS, "kept", EMPTY_TOTALS, "types");
    if (json_array_append_new(summary->managers, manager) != 0 ||
        json_object_set_nocheck(summary->manager_by_name, name, manager) != 0)
        return NULL;
    return manager;
}

static bool set_if_known(json_t *manager, const char *field, const char *text)
{
    return !text || json_object_set_new(manager, field, json_text(text)) == 0;
}

static bool set_app(json_t *manager, const char *id, const char *name, const char *folder)
{
    return set_if_known(manager, "app", id) && set_if_known(manager, "app_name", name) &&
           set_if_known(manager, "app_folder", folder[0] ? folder : NULL);
}

static int count_block_dir(const struct vfs_block_dir *block_dir, void *context)
{
    struct block_summary *summary = context;
    json_t *manager = manager_called(summary, block_dir->manager);
    if (!manager || !set_app(manager, block_dir->app, block_dir->app_name, block_dir->app_folder) ||
        !set_if_known(manager, "executor", block_dir->executor))
        return -ENOMEM;
    if (block_dir->totals.blocks == 0)
        return 0;
    summary->blocks += (json_int_t)block_dir->totals.blocks;
    add_totals(manager, &block_dir->totals);
    int error = add_to_type(json_object_get(manager, "types"), block_dir->type, &block_dir->totals);
    return error < 0 ? error : add_to_type(summary->types, block_dir->type, &block_dir->totals);
}

static bool set_number(json_t *manager, const char *field, uint64_t number)
{
    return json_object_set_new(manager, field, json_integer((json_int_t)number)) == 0;
}

static bool set_time(json_t *manager, const char *field, time_t time)
{
    char text[sizeof "2000-01-01T00:00:00Z"];
    struct tm parts;
    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&time, &parts));
    return set_if_known(manager, field, text);
}

/*
 * The store is locked here, so we must not read /proc to see whether the owner is alive. The field
 * `alive` holds the owner's identity for now, and check_owners() replaces it with the answer.
 */
static bool set_owner(json_t *manager, const struct process_id *owner)
{
    char text[PROCESS_ID_TEXT_SIZE];
    process_id_print(owner, text);
    return set_number(manager, "pid", (uint64_t)owner->pid) && set_if_known(manager, "alive", text);
}

static int note_manager(const struct vfs_manager *facts, void *summary)
{
    json_t *manager = manager_called(summary, facts->name);
    bool is_noted = manager && set_app(manager, facts->app, facts->app_name, facts->app_folder) &&
                    set_if_known(manager, "executor", facts->executor) &&
                    set_if_known(manager, "path", facts->path) &&
                    set_if_known(manager, "source", facts->source) &&
                    (!facts->folder || set_number(manager, "inode", facts->folder)) &&
                    (!facts->has_owner || set_owner(manager, &facts->owner)) &&
                    (!facts->kept_until || set_time(manager, "kept_until", facts->kept_until));
    if (is_noted)
        add_totals(json_object_get(manager, "kept"), &facts->kept);
    return is_noted ? 0 : -ENOMEM;
}

static int check_owners(const struct block_summary *summary)
{
    size_t i;
    json_t *manager;
    json_array_foreach(summary->managers, i, manager) {
        const char *owner_text = json_string_value(json_object_get(manager, "alive"));
        struct process_id owner;
        enum process_state state = owner_text && process_id_parse(owner_text, &owner) == 0
                                       ? process_state(&owner)
                                       : PROCESS_UNKNOWN;
        json_t *alive =
            state == PROCESS_UNKNOWN ? json_null() : json_boolean(state == PROCESS_ALIVE);
        if (json_object_set_new(manager, "alive", alive) != 0)
            return -ENOMEM;
    }
    return 0;
}

static bool is_larger(const struct vfs_shuffle *shuffle, const json_t *other)
{
    return shuffle->bytes > (uint64_t)json_integer_value(json_object_get(other, "bytes"));
}

/* Keeps the largest shuffles, in order. If memory runs out, the list is just shorter. */
static void rank_shuffle(const struct vfs_block_dir *block_dir, const struct vfs_shuffle *shuffle,
                         void *largest)
{
    size_t rank = json_array_size(largest);
    while (rank > 0 && is_larger(shuffle, json_array_get(largest, rank - 1)))
        rank--;
    if (rank == SHUFFLES_SHOWN)
        return;
    json_array_insert_new(
        largest, rank,
        json_pack("{so so? si sI sI}", "manager", json_text(block_dir->manager), "app",
                  block_dir->app ? json_text(block_dir->app) : NULL, "shuffle", (int)shuffle->id,
                  "blocks", (json_int_t)shuffle->blocks, "bytes", (json_int_t)shuffle->bytes));
    json_array_remove(largest, SHUFFLES_SHOWN);
}

static int summarize(struct bfs_store *store, const struct caller *caller,
                     struct block_summary *summary)
{
    for (int type = 0; type < BFS_TYPE_COUNT; type++)
        if (add_to_type(summary->types, type, &(struct vfs_totals){0}) < 0)
            return -ENOMEM;
    vfs_visit_shuffles(store, caller, rank_shuffle, summary->shuffles);
    int error = vfs_visit_block_dirs(store, caller, count_block_dir, summary);
    if (error == 0)
        error = vfs_visit_managers(store, caller, note_manager, summary);
    return error < 0 ? error : check_owners(summary);
}

static json_t *limit(uint64_t bytes)
{
    return bytes == BFS_NO_LIMIT ? json_null() : json_integer((json_int_t)bytes);
}

/* A JSON null if the disk fails. The status must still be shown, as it is needed most then. */
static json_t *disk_available(struct bfs_store *store)
{
    struct statvfs room;
    if (vfs_statfs(store, VFS_ROOT, &room) < 0)
        return json_null();
    return json_integer((json_int_t)room.f_bavail * (json_int_t)room.f_frsize);
}

static json_t *text_or_null(const char *text)
{
    return text[0] ? json_text(text) : json_null();
}

static json_t *missed_by_reason(const struct vfs_watched *watched)
{
    json_t *counts = json_object();
    for (enum vfs_miss reason = 0; reason < VFS_MISS_COUNT; reason++)
        json_object_set_new(counts, vfs_miss_name(reason),
                            json_integer((json_int_t)watched->missed_by_reason[reason]));
    return counts;
}

static json_t *describe_leftovers(const struct vfs_leftovers *leftovers)
{
    return json_pack("{sI so}", "folders", (json_int_t)leftovers->folders, "bytes",
                     leftovers->is_measured ? json_integer((json_int_t)leftovers->bytes)
                                            : json_null());
}

/* Without memory the list is merely shorter. */
static void add_watched(const struct vfs_watched *watched, void *list)
{
    /* clang-format off */
    json_array_append_new(list, json_pack("{so sb ss sb sb so so sI sI sI sI sI so sI so}",
        "path", json_text(watched->path),
        "watching", (int)watched->is_watched,
        "events", vfs_events_name(watched->events),
        "scanned_on_timer", (int)watched->is_scanned_on_timer,
        "stalled", (int)watched->is_stalled,
        "problem", text_or_null(watched->problem),
        "keep_problem", text_or_null(watched->keep_problem),
        "scans", (json_int_t)watched->scans,
        "kept_blocks", (json_int_t)watched->kept_blocks,
        "kept_bytes", (json_int_t)watched->kept_bytes,
        "evictions", (json_int_t)watched->evictions,
        "missed", (json_int_t)watched->missed,
        "missed_by_reason", missed_by_reason(watched),
        "gaps", (json_int_t)watched->gaps,
        "leftovers", describe_leftovers(&watched->leftovers)));
    /* clang-format on */
}

static void add_running_app(const struct vfs_running_app *app, void *list)
{
    /* clang-format off */
    json_array_append_new(list, json_pack("{so so so so sI sI sI}",
        "url", json_text(app->url),
        "app", json_text(app->id),
        "app_name", json_text(app->name),
        "problem", text_or_null(app->problem),
        "listings", (json_int_t)app->listings,
        "fetches", (json_int_t)app->fetches,
        "fetched_bytes", (json_int_t)app->fetched_bytes));
    /* clang-format on */
}

static bool names_a_place(const char *option)
{
    return starts_with(option, "watch=") || starts_with(option, "event_log=") ||
           starts_with(option, "app=") || starts_with(option, "secret_file=") ||
           starts_with(option, "ca_file=");
}

/* A path as it was typed may lead through any folder, so only an operator gets the paths. */
static json_t *options_for(const char *options, const struct caller *caller)
{
    if (vfs_is_operator(caller))
        return json_text(options);
    char *shown = calloc(strlen(options) + 1, 1);
    if (!shown)
        return NULL;
    char *end = shown;
    for (const char *next; *options; options = next) {
        next = options + mount_option_length(options);
        next += *next == ',';
        if (!names_a_place(options))
            end = mempcpy(end, options, (size_t)(next - options));
    }
    if (end > shown && end[-1] == ',')
        end[-1] = '\0';
    json_t *text = json_text(shown);
    free(shown);
    return text;
}

static json_t *describe(const struct mount_info *mount, const struct caller *caller,
                        const struct block_summary *summary)
{
    struct vfs_usage usage;
    vfs_usage(mount->store, &usage);
    json_t *watched = json_array();
    vfs_visit_watched(mount->store, caller, add_watched, watched);
    json_t *running = json_array();
    vfs_visit_running_apps(mount->store, caller, add_running_app, running);
    /* clang-format off */
    return json_pack("{si ss so so sb ss sI so sI so so sI sI sI sI sI sI sI s{sI sI} so so so sO sO sO}",
        "pid", (int)getpid(),
        "version", BLOCKFS_VERSION,
        "store", json_text(mount->store_path),
        "options", options_for(mount->options, caller),
        "passthrough", (int)mount->passthrough->is_on,
        "data_path_reason", mount->passthrough->reason,
        "memory_used", (json_int_t)usage.memory_used,
        "memory_limit", limit(usage.memory_limit),
        "disk_used", (json_int_t)usage.disk_used,
        "disk_limit", limit(usage.disk_limit),
        "disk_available", disk_available(mount->store),
        "blocks", summary->blocks,
        "spills", (json_int_t)usage.spills,
        "kept_blocks", (json_int_t)usage.kept_blocks,
        "kept_bytes", (json_int_t)usage.kept_bytes,
        "evictions", (json_int_t)usage.evictions,
        "requests", (json_int_t)meter_total(mount->meter),
        "catalog_log_bytes", (json_int_t)usage.catalog_log_bytes,
        "lost_and_found", "files", (json_int_t)usage.lost_files,
                          "bytes", (json_int_t)usage.lost_bytes,
        "watched", watched,
        "running", running,
        "apps", status_apps_of(summary->managers),
        "types", summary->types,
        "managers", summary->managers,
        "shuffles", summary->shuffles);
    /* clang-format on */
}

static int make_line(const json_t *status, struct view_node **node)
{
    char *object = json_dumps(status, JSON_COMPACT);
    char *line;
    bool is_made = object && asprintf(&line, "%s\n", object) >= 0;
    free(object);
    return is_made ? text_make(line, node) : -ENOMEM;
}

int status_make(const struct mount_info *mount, const struct caller *caller,
                struct view_node **node)
{
    json_auto_t *types = json_object();
    json_auto_t *managers = json_array();
    json_auto_t *shuffles = json_array();
    json_auto_t *manager_by_name = json_object();
    struct block_summary summary = {0, types, managers, shuffles, manager_by_name};
    int error = summarize(mount->store, caller, &summary);
    if (error < 0)
        return error;
    json_auto_t *status = describe(mount, caller, &summary);
    return status ? make_line(status, node) : -ENOMEM;
}
