#include "fs/views/log_choice.h"

#include "base/error.h"
#include "fs/session/path_access.h"
#include "spark/events/log_files.h"
#include "store/ops/vfs.h"

#include <errno.h>
#include <unistd.h>
#include <xxhash.h>

#define KEPT_COPIES_SIZE (UINT64_C(256) << 20)

/* Spark renames a log when its application ends. */
static struct path current_name(const char *location)
{
    struct path path = path_of("%s", location);
    char *suffix = strrchr(path.text, '.');
    if (suffix && strcmp(suffix, ".inprogress") == 0 && !io_exists(location))
        *suffix = '\0';
    return path;
}

static const struct event_log *only_log_of(const struct event_logs *logs, const char *app)
{
    const struct event_log *found = NULL;
    for (const struct event_log *log = logs->first; log; log = log->next) {
        if (!strstr(basename(log->path), app))
            continue;
        if (found)
            return NULL;
        found = log;
    }
    return found;
}

static int add_log(struct log_choice *choice, const struct event_log *log,
                   struct path_access *access)
{
    for (size_t i = 0; i < log->file_count; i++) {
        /* A remote store is read with the mounter's credentials, so it says nothing of others. */
        if (!vfs_is_operator(&access->caller) &&
            (io_is_remote(log->files[i]) || path_access_check(access, log->files[i], R_OK) < 0))
            return error_explain(-EACCES, "user %u may not read %s", access->caller.uid,
                                 log->files[i]);
        struct io_status status;
        io_stat(log->files[i], &status);
        uint64_t facts[] = {status.size, (uint64_t)status.changed.tv_sec,
                            (uint64_t)status.changed.tv_nsec};
        choice->version = XXH3_64bits_withSeed(facts, sizeof facts, choice->version) | 1;
    }
    return 0;
}

int log_choose(const char *location, const char *app, const struct caller *caller,
               struct log_choice *choice)
{
    io_forget(location);
    io_trim(KEPT_COPIES_SIZE);
    *choice = (struct log_choice){current_name(location), 1};
    struct event_logs logs = {.first = NULL};
    struct path_access access = {.caller = *caller};
    int error = event_logs_find(choice->path.text, &logs);
    const struct event_log *named = !error && app ? only_log_of(&logs, app) : NULL;
    if (named) {
        choice->path = path_of("%s", named->path);
        error = add_log(choice, named, &access);
    }
    for (const struct event_log *log = logs.first; log && !named && !error; log = log->next)
        error = add_log(choice, log, &access);
    arena_free(&logs.arena);
    if (error)
        choice->version = (uint64_t)-error;
    return error;
}
