/* Looking through a leftover, for verdict.h. */
#include "spark/managers/verdict.h"

#include "base/store_folder.h"
#include "base/text.h"
#include "spark/managers/confined_walk.h"
#include "spark/managers/leftover.h"
#include "spark/managers/rules.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/xattr.h>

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
    struct walk_entry top = {survey->parent, strrchr(survey->path, '/') + 1, survey->path,
                             .file = survey->folder, .fd = survey->fd};
    note_folder(&top, survey);
    if (confined_walk(survey->fd, survey->path, &visitor) < 0)
        note_obstacle(survey, survey->path, "cannot be read in full");
}
