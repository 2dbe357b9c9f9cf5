#include "spark/events/log_files.h"

#include "base/error.h"
#include "io/io.h"

#include <errno.h>
#include <fnmatch.h>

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
    *log = (struct event_log){logs->first, path, .files = files};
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
    if (!io_locate(location, &located))
        return error_explain(-ENOTSUP,
                             "%s is not on this machine: copy the log here, and give its path or "
                             "file:///PATH",
                             location);
    struct io_listing listing;
    const char *path = logs->path = kept(logs, located);
    int error = list(path, &listing);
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
