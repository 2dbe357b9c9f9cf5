#include "spark/events/log_files.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The names in a folder, with numbers in their natural order. */
struct listing {
    struct dirent **entries;
    int count;
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.'; /* Hadoop hides its checksums so */
}

static int list(const char *folder, struct listing *listing)
{
    listing->count = scandir(folder, &listing->entries, is_visible, versionsort);
    return listing->count < 0 ? -errno : 0;
}

static void listing_free(struct listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

static const char *joined(struct arena *arena, const char *folder, const char *name)
{
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = arena_array(arena, size, 1);
    if (path)
        snprintf(path, size, "%s/%s", folder, name);
    return path ? path : "";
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
static bool add_rolling(struct event_logs *logs, const char *folder, const struct listing *listing)
{
    struct event_log *log = NULL;
    bool is_in_progress = false;
    for (int i = 0; i < listing->count; i++) {
        const char *name = listing->entries[i]->d_name;
        is_in_progress |= matches("appstatus_*.inprogress", name);
        if (!matches("events_[0-9]*_*", name) || matches("*.inprogress", name))
            continue;
        if (!log && !(log = add_log(logs, folder, (size_t)listing->count)))
            break;
        /* A compacted file stands for those before it, but knows less than any that are left. */
        log->files[log->file_count++] = joined(&logs->arena, folder, name);
        log->is_compacted |= matches("*.compact", name);
    }
    if (log)
        log->is_in_progress = is_in_progress;
    return log != NULL;
}

static void add_each(struct event_logs *logs, const struct listing *listing)
{
    for (int i = listing->count - 1; i >= 0; i--) {
        const char *path = joined(&logs->arena, logs->path, listing->entries[i]->d_name);
        struct listing inner;
        int error = list(path, &inner);
        if (error == -ENOTDIR || error == -EACCES) /* Reading it will name the latter. */
            add_file(logs, path);
        if (error)
            continue;
        add_rolling(logs, path, &inner);
        listing_free(&inner);
    }
}

/* A URL has %20 for a space, but Spark also takes one that has the characters themselves. */
static const char *unescaped(const char *path, struct arena *arena)
{
    char *plain = access(path, F_OK) == 0 ? NULL : arena_array(arena, strlen(path) + 1, 1);
    for (char *end = plain; end && *path; end++) {
        bool is_escape = path[0] == '%' && isxdigit((unsigned char)path[1]) &&
                         isxdigit((unsigned char)path[2]) && !starts_with(path, "%00");
        *end = (char)(is_escape ? strtol((char[]){path[1], path[2], '\0'}, NULL, 16) : *path);
        path += is_escape ? 3 : 1;
    }
    return plain ? plain : path;
}

/* NULL if the location is a URL of anything but this machine's files. */
static const char *path_of(const char *location, struct arena *arena)
{
    static const char *const starts[] = {"file://localhost/", "file:///", "file:/"};
    size_t scheme_size = strcspn(location, ":/");
    if (!starts_with(location + scheme_size, ":/") || access(location, F_OK) == 0)
        return location;
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        size_t size = strlen(starts[i]);
        bool has_host = i == 2 && starts_with(location + scheme_size, "://");
        if (strncasecmp(location, starts[i], size) == 0 && !has_host)
            return unescaped(location + size - 1, arena);
    }
    return NULL;
}

int event_logs_find(const char *location, struct event_logs *logs)
{
    const char *path = path_of(location, &logs->arena);
    if (!path)
        return error_explain(-ENOTSUP,
                             "%s is not on this machine: copy the log here, and give its path or "
                             "file:///PATH",
                             location);
    struct listing listing;
    struct stat status;
    logs->path = path;
    int error = stat(path, &status) < 0 ? -errno : 0;
    if (!error && !S_ISDIR(status.st_mode)) {
        add_file(logs, path);
    } else if (!error && (error = list(path, &listing)) == 0) {
        if (!add_rolling(logs, path, &listing))
            add_each(logs, &listing);
        listing_free(&listing);
    }
    error = logs->arena.has_failed ? -ENOMEM : error;
    if (error)
        return error_explain(error, "cannot read %s: %s", path, strerror(-error));
    return logs->first ? 0 : error_explain(-ENOENT, "found no event log in %s", path);
}
