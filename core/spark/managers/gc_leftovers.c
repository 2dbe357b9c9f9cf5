#include "spark/managers/gc_leftovers.h"

#include "base/error.h"
#include "base/file_io.h"
#include "base/monotonic.h"
#include "base/store_folder.h"
#include "base/text.h"
#include "spark/managers/confined_walk.h"
#include "spark/managers/leftover.h"
#include "spark/managers/verdict.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SERVICE_START_SECONDS = 60, /* within which a shuffle service opens its database */
    SEARCH_DEPTH = 16,          /* as deep as the daemon looks */
    CLAIMANTS_LIFE_MS = 1000    /* after which /proc is read again */
};

struct run {
    struct gc *gc;
    json_t *fates;
    json_t *found; /* maps the path of each leftover to its inode number */
    json_t
        *owners; /* maps a leftover's path to its manager in the status, or to a live one in it */
    int64_t mounted_ms; /* of the directory that is being searched */
    struct node_facts node;
    int64_t claimants_due_ms;
};

/* The length of the path up to the end of its next leftover's name after `from`, or zero. */
static size_t next_leftover_in(const char *path, size_t from)
{
    for (const char *slash = path + from; (slash = strchr(slash, '/')); slash++) {
        size_t length = leftover_name_length(slash + 1);
        if (length > 0 && (slash[1 + length] == '/' || slash[1 + length] == '\0'))
            return (size_t)(slash - path) + 1 + length;
    }
    return 0;
}

enum leftover_fate leftover_fate_of(const json_t *fates, const char *path)
{
    const json_t *fate = NULL;
    for (size_t end = 0; !fate && (end = next_leftover_in(path, end));)
        fate = json_object_getn(fates, path, end);
    return (enum leftover_fate)json_integer_value(fate);
}

/* ---- Finding them ---- */

static int note_owner(struct run *run, json_t *manager)
{
    const char *path = json_string_value(json_object_get(manager, "source"));
    bool is_alive = json_is_true(json_object_get(manager, "alive"));
    for (size_t end = 0; path && (end = next_leftover_in(path, end));)
        if ((is_alive || (!path[end] && !json_object_get(run->owners, path))) &&
            json_object_setn_nocheck(run->owners, path, end, manager) != 0)
            return -ENOMEM;
    return 0;
}

static void note_database(struct run *run, const struct walk_entry *entry)
{
    if (starts_with(entry->name, SERVICE_DATABASE))
        strlcpy(run->node.database, entry->path, sizeof run->node.database);
}

static int search_folder(const struct walk_entry *entry, void *context)
{
    struct run *run = context;
    note_database(run, entry);
    if (!is_leftover_name(entry->name))
        return entry->depth < SEARCH_DEPTH && strcmp(entry->name, WATCH_KEPT_FOLDER) != 0
                   ? WALK_ON
                   : WALK_SKIP;
    if (leftover_made_by_ms(&entry->file) > run->mounted_ms)
        return WALK_SKIP;
    json_t *inode = json_integer((json_int_t)entry->file.stx_ino);
    return json_object_set_new_nocheck(run->found, entry->path, inode) == 0 ? WALK_SKIP : -ENOMEM;
}

static int pass_over(const struct walk_entry *entry, void *context)
{
    struct run *run = context;
    note_database(run, entry);
    if (entry->error != -EXDEV && is_leftover_name(entry->name))
        run->gc->left(entry->path, "it cannot be read", run->gc->context);
    return WALK_ON;
}

static int search_directory(struct run *run, const json_t *watched)
{
    const char *path = json_string_value(json_object_get(watched, "path"));
    const json_t *leftovers = json_object_get(watched, "leftovers");
    if (!path || !json_is_true(json_object_get(watched, "watching")))
        return 0;
    run->mounted_ms = json_integer_value(json_object_get(leftovers, "made_by_ms"));
    int top = open_directory_without_links(AT_FDCWD, path);
    if (top < 0)
        return error_with_errno(top, "cannot enter %s", path);
    struct walk_visitor visitor = {.folder = search_folder, .failure = pass_over, .context = run};
    int error = confined_walk(top, path, &visitor);
    close(top);
    return error ? error_with_errno(error, "cannot search %s", path) : 0;
}

/* ---- Removing one ---- */

struct removal {
    const struct survey *survey;
    struct sweep_totals totals;
};

static int stop_at(const struct walk_entry *entry, void *context)
{
    (void)context;
    return error_explain(-EBUSY, "stopped at %s, which has changed since it was checked",
                         entry->path);
}

static int remove_name(int parent, const char *name, const char *path, int flags)
{
    if (unlinkat(parent, name, flags) == 0 || errno == ENOENT)
        return 0;
    return error_with_errno(-errno, "cannot remove %s", path);
}

static int remove_file(const struct walk_entry *entry, void *context)
{
    struct removal *removal = context;
    if (statx_ms(entry->file.stx_mtime) > removal->survey->written_ms)
        return stop_at(entry, context);
    int error = remove_name(entry->parent, entry->name, entry->path, 0);
    removal->totals.files += !error;
    removal->totals.bytes += error ? 0 : entry->file.stx_size;
    return error;
}

static int check_folder(const struct walk_entry *entry, void *context)
{
    const struct survey *survey = ((const struct removal *)context)->survey;
    bool is_as_surveyed = entry->file.stx_uid == survey->folder.stx_uid &&
                          statx_ms(entry->file.stx_mtime) <= survey->written_ms;
    return is_as_surveyed ? WALK_ON : stop_at(entry, context);
}

static int remove_folder(const struct walk_entry *entry, void *context)
{
    (void)context;
    return remove_name(entry->parent, entry->name, entry->path, AT_REMOVEDIR);
}

/* It empties the very folder that was judged, and stops at anything newer than the survey saw. */
static int remove_tree(struct removal *removal)
{
    const struct survey *survey = removal->survey;
    struct walk_visitor visitor = {remove_file, check_folder, remove_folder, stop_at, removal};
    struct walk_entry top = {survey->parent, strrchr(survey->path, '/') + 1, survey->path,
                             .fd = survey->fd};
    int error = walk_stat(survey->fd, &top.file);
    if (!error)
        error = check_folder(&top, removal);
    if (!error)
        error = confined_walk(survey->fd, survey->path, &visitor);
    return error ? error : remove_folder(&top, removal);
}

static int remove_leftover(struct gc *gc, const struct survey *survey, const json_t *manager)
{
    struct removal removal = {survey, gc->is_dry_run ? survey->totals : (struct sweep_totals){0}};
    int error = gc->is_dry_run ? 0 : remove_tree(&removal);
    if (!error || removal.totals.files > 0)
        gc->removed(json_string_value(json_object_get(manager, "name")), survey->path,
                    removal.totals, gc->context);
    gc->totals.files += removal.totals.files;
    gc->totals.bytes += removal.totals.bytes;
    return error;
}

/* ---- Judging one ---- */

/* Between two readings, at least as much time goes to the work as each of them took. */
static void refresh_claimants(struct run *run)
{
    int64_t start_ms = monotonic_ms();
    if (start_ms < run->claimants_due_ms)
        return;
    uint64_t start_seconds = MIN(run->gc->min_age_seconds, SERVICE_START_SECONDS);
    run->node.starting_since_ms = clock_ms(CLOCK_REALTIME) - (int64_t)start_seconds * 1000;
    claimants_find(&run->node.claimants);
    int64_t end_ms = monotonic_ms();
    run->claimants_due_ms = end_ms + MAX(CLAIMANTS_LIFE_MS, end_ms - start_ms);
}

static bool is_recent(const struct gc *gc, const struct survey *survey)
{
    double age_ms = (double)(clock_ms(CLOCK_REALTIME) - survey->written_ms);
    return age_ms < (double)gc->min_age_seconds * 1000;
}

static enum leftover_fate judge(struct run *run, const struct survey *survey, const json_t *manager,
                                char reason[REASON_SIZE])
{
    const json_t *alive = json_object_get(manager, "alive");
    if (verdict_may_be_served(survey, &run->node, reason))
        return LEFTOVER_SERVED;
    if (json_is_false(alive))
        return LEFTOVER_NONE;
    if (json_is_true(alive))
        snprintf(reason, REASON_SIZE, "process %lld owns it",
                 json_integer_value(json_object_get(manager, "pid")));
    else if (is_recent(run->gc, survey))
        strlcpy(reason, "it was written more recently than --older-than", REASON_SIZE);
    else if (!verdict_may_be_owned(survey, &run->node, reason))
        return LEFTOVER_GONE;
    return LEFTOVER_STAYS;
}

static int settle(struct run *run, struct survey *survey)
{
    char reason[REASON_SIZE];
    const json_t *manager = json_object_get(run->owners, survey->path);
    survey_take(survey);
    refresh_claimants(run);
    enum leftover_fate fate = judge(run, survey, manager, reason);
    if (json_object_set_new_nocheck(run->fates, survey->path, json_integer(fate)) != 0)
        return error_with_errno(-ENOMEM, "cannot judge %s", survey->path);
    if (fate == LEFTOVER_STAYS || fate == LEFTOVER_SERVED)
        run->gc->left(survey->path, reason, run->gc->context);
    return fate == LEFTOVER_GONE ? remove_leftover(run->gc, survey, manager) : 0;
}

static int open_leftover(struct survey *survey, uint64_t inode)
{
    char parent[PATH_MAX];
    const char *name = strrchr(survey->path, '/') + 1;
    if (strlen(survey->path) >= PATH_MAX)
        return -ENAMETOOLONG;
    strlcpy(parent, survey->path, (size_t)(name - survey->path) + 1);
    if ((survey->parent = open_without_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY)) < 0)
        return survey->parent;
    if ((survey->fd = open_directory_without_links(survey->parent, name)) < 0)
        return survey->fd;
    int error = walk_stat(survey->fd, &survey->folder);
    bool is_same =
        survey->folder.stx_ino == inode && !(survey->folder.stx_attributes & STATX_ATTR_MOUNT_ROOT);
    return error || is_same ? error : -ESTALE;
}

/* A job may remove its own folder meanwhile. That is no error. */
static int clear_leftover(struct run *run, const char *path, uint64_t inode)
{
    struct survey survey = {.path = path, .parent = -1, .fd = -1};
    int error = open_leftover(&survey, inode);
    if (!error)
        error = settle(run, &survey);
    else
        error = error == -ENOENT ? 0 : error_with_errno(error, "cannot enter %s", path);
    if (survey.fd >= 0)
        close(survey.fd);
    if (survey.parent >= 0)
        close(survey.parent);
    return error;
}

/* All are found before any is judged, since a service's database may lie on another disk. */
int gc_leftovers(struct gc *gc, const json_t *status, json_t *fates)
{
    json_auto_t *found = json_object();
    json_auto_t *owners = json_object();
    struct run run = {.gc = gc, .fates = fates, .found = found, .owners = owners};
    int error = 0;
    size_t i;
    const char *path;
    json_t *each;
    json_array_foreach(json_object_get(status, "managers"), i, each)
        if (note_owner(&run, each) < 0)
            return error_with_errno(-ENOMEM, "cannot judge the watched directories");
    json_array_foreach(json_object_get(status, "watched"), i, each) {
        int result = search_directory(&run, each);
        error = error ? error : result;
    }
    run.node.mounts = mnt_new_table_from_file(MOUNT_TABLE);
    json_object_foreach(found, path, each) {
        int result = clear_leftover(&run, path, (uint64_t)json_integer_value(each));
        error = error ? error : result;
    }
    mnt_unref_table(run.node.mounts);
    claimants_clear(&run.node.claimants);
    return error;
}
