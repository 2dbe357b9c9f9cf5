#include "spark/managers/gc_leftovers.h"

#include "base/error.h"
#include "base/file_io.h"
#include "base/monotonic.h"
#include "base/store_folder.h"
#include "base/text.h"
#include "spark/managers/confined_walk.h"
#include "spark/managers/leftover.h"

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

enum leftover_fate leftover_fate_of(const struct gc_run *run, const char *path)
{
    const json_t *fate = NULL;
    for (size_t end = 0; !fate && (end = next_leftover_in(path, end));)
        fate = json_object_getn(run->fates, path, end);
    return (enum leftover_fate)json_integer_value(fate);
}

/* ---- Finding them ---- */

static int note_owner(struct gc_run *run, json_t *manager)
{
    const char *path = json_string_value(json_object_get(manager, "source"));
    bool is_alive = json_is_true(json_object_get(manager, "alive"));
    for (size_t end = 0; path && (end = next_leftover_in(path, end));)
        if ((is_alive || (!path[end] && !json_object_get(run->owners, path))) &&
            json_object_setn_nocheck(run->owners, path, end, manager) != 0)
            return -ENOMEM;
    return 0;
}

static void note_database(struct gc_run *run, const struct walk_entry *entry)
{
    if (starts_with(entry->name, SERVICE_DATABASE))
        strlcpy(run->node.database, entry->path, sizeof run->node.database);
}

static int search_folder(const struct walk_entry *entry, void *context)
{
    struct gc_run *run = context;
    note_database(run, entry);
    if (!is_leftover_name(entry->name))
        return entry->depth < SEARCH_DEPTH && strcmp(entry->name, WATCH_KEPT_FOLDER) != 0
                   ? WALK_ON
                   : WALK_SKIP;
    if (!run->collects)
        return WALK_SKIP;
    json_t *inode = json_integer((json_int_t)entry->file.stx_ino);
    return json_object_set_new_nocheck(run->found, entry->path, inode) == 0 ? WALK_SKIP : -ENOMEM;
}

static int pass_over(const struct walk_entry *entry, void *context)
{
    struct gc_run *run = context;
    note_database(run, entry);
    if (run->collects && entry->error != -EXDEV && is_leftover_name(entry->name))
        run->gc->left(entry->path, "it cannot be read", run->gc->context);
    return WALK_ON;
}

static int search_directory(struct gc_run *run, const char *path, bool collects)
{
    run->collects = collects;
    int top = open_directory_without_links(AT_FDCWD, path);
    if (top < 0)
        return error_with_errno(top, "cannot enter %s", path);
    struct walk_visitor visitor = {.folder = search_folder, .failure = pass_over, .context = run};
    int error = confined_walk(top, path, &visitor);
    close(top);
    return error ? error_with_errno(error, "cannot search %s", path) : 0;
}

/* All are found before any is judged, since a service's database may lie on another disk. */
int gc_run_begin(struct gc_run *run, struct gc *gc, const json_t *status, const char *local)
{
    *run = (struct gc_run){gc, .found = json_object(), .owners = json_object(),
                           .fates = json_object()};
    if (!gc->removes_managers)
        return 0;
    run->node.mounts = mnt_new_table_from_file(MOUNT_TABLE);
    size_t i;
    json_t *each;
    json_array_foreach(json_object_get(status, "managers"), i, each)
        if (note_owner(run, each) < 0)
            return error_with_errno(-ENOMEM, "cannot judge the watched directories");
    int error = search_directory(run, local, false);
    json_array_foreach(json_object_get(status, "watched"), i, each) {
        const char *path = json_string_value(json_object_get(each, "path"));
        bool is_wanted =
            path && gc->includes_watched && json_is_true(json_object_get(each, "watching"));
        int result = is_wanted ? search_directory(run, path, true) : 0;
        error = error ? error : result;
    }
    return error;
}

void gc_run_end(struct gc_run *run)
{
    json_decref(run->found);
    json_decref(run->owners);
    json_decref(run->fates);
    mnt_unref_table(run->node.mounts);
    claimants_clear(&run->node.claimants);
}

/* ---- Judging and removing them ---- */

static int remove_leftover(struct gc *gc, const struct survey *survey, const json_t *manager)
{
    struct sweep_totals totals = gc->is_dry_run ? survey->totals : (struct sweep_totals){0};
    int error = gc->is_dry_run ? 0 : survey_remove(survey, &totals);
    if (!error || totals.files > 0)
        gc->removed(json_string_value(json_object_get(manager, "name")), survey->path, totals,
                    gc->context);
    gc->totals.files += totals.files;
    gc->totals.bytes += totals.bytes;
    return error;
}

/* Between two readings, at least as much time goes to the work as each of them took. */
static void refresh_claimants(struct gc_run *run)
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

static bool must_stay(struct gc_run *run, struct survey *survey, const json_t *manager,
                      char reason[REASON_SIZE])
{
    if (json_is_true(json_object_get(manager, "alive"))) {
        snprintf(reason, REASON_SIZE, "process %lld owns it",
                 json_integer_value(json_object_get(manager, "pid")));
        return true;
    }
    survey_take(survey);
    refresh_claimants(run);
    if (verdict_may_be_needed(survey, &run->node, reason))
        return true;
    if (!is_recent(run->gc, survey))
        return verdict_may_be_owned(survey, &run->node, reason);
    strlcpy(reason, "it was written more recently than --older-than", REASON_SIZE);
    return true;
}

/* A manager whose owner is known to have ended is left to gc_managers(). */
static int settle(struct gc_run *run, struct survey *survey)
{
    char reason[REASON_SIZE];
    const json_t *manager = json_object_get(run->owners, survey->path);
    if (json_is_false(json_object_get(manager, "alive")))
        return 0;
    enum leftover_fate fate =
        must_stay(run, survey, manager, reason) ? LEFTOVER_STAYS : LEFTOVER_GONE;
    if (json_object_set_new_nocheck(run->fates, survey->path, json_integer(fate)) != 0)
        return error_with_errno(-ENOMEM, "cannot judge %s", survey->path);
    if (fate == LEFTOVER_GONE)
        return remove_leftover(run->gc, survey, manager);
    run->gc->left(survey->path, reason, run->gc->context);
    return 0;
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

static void close_survey(const struct survey *survey)
{
    if (survey->fd >= 0)
        close(survey->fd);
    if (survey->parent >= 0)
        close(survey->parent);
}

/* A job may remove its own folder meanwhile. That is no error. */
static int clear_leftover(struct gc_run *run, const char *path, uint64_t inode)
{
    struct survey survey = {.path = path, .parent = -1, .fd = -1};
    int error = open_leftover(&survey, inode);
    if (!error)
        error = settle(run, &survey);
    else
        error = error == -ENOENT ? 0 : error_with_errno(error, "cannot enter %s", path);
    close_survey(&survey);
    return error;
}

int gc_leftovers(struct gc_run *run)
{
    int error = 0;
    const char *path;
    json_t *inode;
    json_object_foreach(run->found, path, inode) {
        int result = clear_leftover(run, path, (uint64_t)json_integer_value(inode));
        error = error ? error : result;
    }
    return error;
}

bool gc_manager_must_stay(struct gc_run *run, const char *path, bool is_identified)
{
    char reason[REASON_SIZE] = "it cannot be read";
    struct survey survey = {path, open_without_links(AT_FDCWD, "..", O_PATH | O_DIRECTORY),
                            open_directory_without_links(AT_FDCWD, "."),
                            .is_identified = is_identified};
    bool stays = survey.fd < 0 || walk_stat(survey.fd, &survey.folder) < 0;
    if (!stays) {
        survey_take(&survey);
        refresh_claimants(run);
        stays = verdict_may_be_needed(&survey, &run->node, reason);
    }
    close_survey(&survey);
    if (stays)
        run->gc->left(path, reason, run->gc->context);
    return stays;
}
