#include "store/ops/startup.h"

#include "base/error.h"
#include "base/log.h"
#include "base/store_folder.h"
#include "store/disk/watched_paths.h"
#include "store/watch/links.h"
#include "store/watch/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* ---- Checking the watched directories ---- */

struct path_search {
    const char *path;
    bool is_found;
};

static int match_path(const char *directory, const char *store_id, void *context)
{
    (void)store_id;
    struct path_search *search = context;
    search->is_found |= strcmp(directory, search->path) == 0;
    return 0;
}

/* If the catalog cannot be read, opening the store will say why. */
static bool may_have_been_watched(const char *store, const char *path)
{
    struct path_search search = {.path = path};
    struct error_catch unread = {.visit = NULL};
    error_catch(&unread);
    int error = directory_is_store(store) ? watched_paths_visit(store, match_path, &search) : 0;
    error_release(&unread);
    return error || search.is_found;
}

int vfs_check_watched(const char *store, char *const *directories, size_t count)
{
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        const char *given = directories[i];
        char path[PATH_MAX];
        bool is_excused = !watch_path_opens(given) && may_have_been_watched(store, given);
        error = watch_path_resolve(given, store, is_excused, path);
        for (size_t j = 0; j < i && !error; j++)
            if (strcmp(directories[j], path) != 0)
                error = watch_paths_check_apart(directories[j], path);
    }
    return error;
}

/* ---- Opening on a full disk ---- */

/* For one more try, so that no more blocks go than must. */
static const struct amount room_to_free = {.bytes = 8 << 20, .inodes = 8};

struct clearance {
    dev_t device;
    struct amount freed;
};

static int clear_directory(const char *directory, const char *store_id, void *context)
{
    struct clearance *clearance = context;
    struct amount freed = links_free_oldest(directory, store_id, clearance->device,
                                            amount_minus(room_to_free, clearance->freed));
    if (freed.inodes > 0)
        log_line(BFS_LOG_WARNING,
                 "%s: removed %" PRIu64 " kept blocks, so that the store has room to open",
                 directory, freed.inodes);
    clearance->freed = amount_plus(clearance->freed, freed);
    return 0;
}

static bool make_room(const char *store)
{
    struct stat folder;
    if (!directory_is_store(store) || stat(store, &folder) < 0)
        return false;
    struct clearance clearance = {.device = folder.st_dev};
    watched_paths_visit(store, clear_directory, &clearance);
    return clearance.freed.inodes > 0;
}

int vfs_open_store(const char *path, const struct bfs_store_options *options,
                   struct bfs_store **store)
{
    bool is_new = !directory_is_store(path);
    int error;
    do
        error = bfs_store_open(path, options, store);
    while (error == -ENOSPC && make_room(path));
    if (error != -ENOSPC)
        return error;
    return error_explain(error,
                         is_new ? "cannot create the store %s: its disk has no space or no inodes "
                                  "left; free some, or put the store on another disk"
                                : "cannot open the store %s: its disk has no space or no inodes "
                                  "left, and no kept block to give up; free some, and mount again",
                         path);
}
