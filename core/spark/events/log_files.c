#include "spark/events/log_files.h"

#include "base/error.h"
#include "io/io.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

enum {
    MAX_FETCHED_LOGS = 100 /* to find one by what it holds */
};

static int list(const char *folder, struct io_listing *listing)
{
    int error = io_list(folder, listing);
    io_listing_sort(listing);
    return error;
}

static const char *kept(struct event_logs *logs, struct path path)
{
    const char *copy = arena_copy(&logs->arena, path.text, strlen(path.text));
    return copy ? copy : "";
}

static struct event_log *add_log(struct event_logs *logs, const char *path, size_t most_files)
{
    struct event_log *log = arena_array(&logs->arena, 1, sizeof *log);
    const char **files = arena_array(&logs->arena, most_files, sizeof *files);
    if (!log || !files)
        return NULL;
    *log = (struct event_log){logs->first, path, .files = files, .is_away = io_is_remote(path)};
    logs->first = log;
    return log;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

static void add_file(struct event_logs *logs, const char *path)
{
    struct event_log *log = add_log(logs, path, 1);
    if (!log)
        return;
    log->files[log->file_count++] = path;
    log->is_in_progress = matches("*.inprogress", path);
    log->is_compacted = matches("*.compact", path);
}

/* Returns false if the folder is no rolling log. */
static bool add_rolling(struct event_logs *logs, const char *folder,
                        const struct io_listing *listing)
{
    struct event_log *log = NULL;
    bool is_in_progress = false;
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        is_in_progress |= matches("appstatus_*.inprogress", name);
        if (!matches("events_[0-9]*_*", name) || matches("*.inprogress", name))
            continue;
        if (!log && !(log = add_log(logs, folder, listing->count)))
            break;
        /* A compacted file stands for those before it, but knows less than any that are left. */
        log->files[log->file_count++] = kept(logs, path_of("%s/%s", folder, name));
        log->is_compacted |= matches("*.compact", name);
    }
    if (log)
        log->is_in_progress = is_in_progress;
    return log != NULL;
}

static void add_each(struct event_logs *logs, const struct io_listing *listing)
{
    for (size_t i = listing->count; i > 0; i--) {
        const char *path = kept(logs, path_of("%s/%s", logs->path, listing->names[i - 1]));
        struct io_listing inner;
        int error = list(path, &inner);
        if (error == -ENOTDIR || error == -EACCES) /* Reading it will name the latter. */
            add_file(logs, path);
        add_rolling(logs, path, &inner);
        io_listing_free(&inner);
    }
}

int event_logs_find(const char *location, struct event_logs *logs)
{
    struct path located;
    int error = io_accept(location, &located);
    if (error)
        return error;
    struct io_listing listing = {.count = 0};
    error = io_survey(located.text);
    if (!error && io_is_remote(located.text))
        error = io_resolve(path_of("%s", located.text).text, located.text);
    const char *path = logs->path = kept(logs, located);
    error = error ? error : list(path, &listing);
    if (error == -ENOTDIR && (error = io_stat(path, NULL)) == 0)
        add_file(logs, path);
    else if (!add_rolling(logs, path, &listing))
        add_each(logs, &listing);
    io_listing_free(&listing);
    error = logs->arena.has_failed ? -ENOMEM : error;
    if (error)
        return error_with_errno(error, "cannot read %s", path);
    return logs->first ? 0 : error_explain(-ENOENT, "found no event log in %s", path);
}

void event_log_want(const struct event_log *log, struct builder *paths)
{
    for (size_t i = 0; i < log->file_count; i++)
        io_want(paths, log->files[i]);
}

/* Spark names a log by its application's id, which an attempt or a codec may follow. */
static bool is_named_for(const struct event_log *log, const char *app)
{
    const char *found = strcasestr(basename(log->path), app);
    return found && !isalnum((unsigned char)found[strlen(app)]);
}

int event_logs_fetch(struct event_logs *logs, const char *app)
{
    size_t count = 0;
    bool has_named = false;
    if (!io_is_remote(logs->path))
        return 0;
    for (const struct event_log *log = logs->first; log; log = log->next, count++)
        has_named |= app && is_named_for(log, app);
    if (!has_named && count > MAX_FETCHED_LOGS)
        return error_explain(
            -ENOTUNIQ, "%s has %zu logs, too many to fetch, and %s%s; give the right one",
            logs->path, count, app ? "none is named for " : "the files name no application",
            app ? app : "");
    struct builder paths = {.start = NULL};
    for (struct event_log *log = logs->first; log; log = log->next) {
        if (!log->is_away || (has_named && !is_named_for(log, app)))
            continue;
        log->is_away = false;
        logs->by_app = logs->by_output = (struct log_table){.clues = NULL};
        event_log_want(log, &paths);
    }
    int error = io_prefetch(&paths);
    builder_free(&paths);
    return error ? error_with_errno(error, "cannot read %s", logs->path) : 0;
}
