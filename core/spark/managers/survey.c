#include "spark/managers/survey.h"

#include "base/error.h"
#include "base/store_folder.h"
#include "base/text.h"
#include "spark/managers/confined_walk.h"
#include "spark/managers/leftover.h"
#include "spark/managers/rules.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

static struct walk_entry top_of(const struct survey *survey)
{
    return (struct walk_entry){survey->parent, strrchr(survey->path, '/') + 1, survey->path,
                               .file = survey->folder, .fd = survey->fd};
}

/* ---- Looking through it ---- */

/* The walk goes on after an obstacle, since its blocks still decide whether it may be served. */
static int note_obstacle(struct survey *survey, const char *path, const char *what)
{
    if (!survey->obstacle[0])
        snprintf(survey->obstacle, sizeof survey->obstacle, "%.*s %s", PATH_MAX,
                 path == survey->path ? "it" : path, what);
    return WALK_ON;
}

static int note_failure(const struct walk_entry *entry, void *survey)
{
    return note_obstacle(survey, entry->path,
                         entry->error == -EXDEV          ? "is a mount point"
                         : entry->error == -ENAMETOOLONG ? "lies too deep"
                                                         : "cannot be read");
}

static int note_file(const struct walk_entry *entry, void *context)
{
    struct survey *survey = context;
    survey->totals.files++;
    survey->totals.bytes += entry->file.stx_size;
    survey->written_ms = MAX(survey->written_ms, statx_ms(entry->file.stx_mtime));
    if (starts_with(entry->name, "shuffle") || starts_with(entry->name, "rdd_"))
        survey->block_made_by_ms = MAX(survey->block_made_by_ms, leftover_made_by_ms(&entry->file));
    if (strcmp(entry->name, DISK_CATALOG) == 0)
        return note_obstacle(survey, entry->path, "may be part of a store");
    return WALK_ON;
}

/* Spark never sets the attribute. A copy out of a mount has it, and somebody wanted that copy. */
static int note_folder(const struct walk_entry *entry, void *context)
{
    struct survey *survey = context;
    survey->written_ms = MAX(survey->written_ms, statx_ms(entry->file.stx_mtime));
    survey->has_executors |= entry->depth == 1 && starts_with(entry->name, "executor-");
    if (entry->file.stx_uid != survey->folder.stx_uid)
        return note_obstacle(survey, entry->path, "is another user's");
    if (strcmp(entry->name, WATCH_KEPT_FOLDER) == 0)
        return note_obstacle(survey, entry->path, "holds kept blocks");
    if (!is_leftover_name(entry->name))
        return WALK_ON;
    survey->made_by_ms = MAX(survey->made_by_ms, leftover_made_by_ms(&entry->file));
    if (fgetxattr(entry->fd, APP_ATTRIBUTE, NULL, 0) >= 0)
        return note_obstacle(survey, entry->path, "has " APP_ATTRIBUTE ", as a copy does");
    return WALK_ON;
}

void survey_take(struct survey *survey)
{
    struct walk_visitor visitor = {
        .file = note_file, .folder = note_folder, .failure = note_failure, .context = survey};
    struct walk_entry top = top_of(survey);
    note_folder(&top, survey);
    if (confined_walk(survey->fd, survey->path, &visitor) < 0)
        note_obstacle(survey, survey->path, "cannot be read in full");
}

/* ---- Removing what was surveyed ---- */

struct removal {
    const struct survey *survey;
    struct sweep_totals *totals;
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
    removal->totals->files += !error;
    removal->totals->bytes += error ? 0 : entry->file.stx_size;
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

int survey_remove(const struct survey *survey, struct sweep_totals *removed)
{
    struct removal removal = {survey, removed};
    struct walk_visitor visitor = {remove_file, check_folder, remove_folder, stop_at, &removal};
    struct walk_entry top = top_of(survey);
    int error = walk_stat(survey->fd, &top.file);
    if (!error)
        error = check_folder(&top, &removal);
    if (!error)
        error = confined_walk(survey->fd, survey->path, &visitor);
    return error ? error : remove_folder(&top, &removal);
}
