/* Removing the links that keep= has left in a watched directory, for `blockfs gc --kept`. */
#include "spark/managers/sweep.h"

#include "base/error.h"
#include "base/file_io.h"
#include "base/store_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail(const struct sweep *sweep, const char *store_id, int error)
{
    return error_with_errno(error, "cannot clear %s/%s", sweep->folder, store_id);
}

static int remove_link(const struct sweep *sweep, int links, const char *name,
                       struct sweep_totals *totals)
{
    struct stat file;
    if (name[strspn(name, "0123456789")] != '\0')
        return 0;
    if (fstatat(links, name, &file, AT_SYMLINK_NOFOLLOW) < 0 ||
        (S_ISREG(file.st_mode) && !sweep->is_dry_run && unlinkat(links, name, 0) < 0))
        return errno == ENOENT ? 0 : -errno;
    totals->files += S_ISREG(file.st_mode);
    totals->bytes += S_ISREG(file.st_mode) && file.st_nlink == 1 ? (uint64_t)file.st_size : 0;
    return 0;
}

static int check_daemon_has_ended(const struct sweep *sweep, int kept, const char *store_id)
{
    pid_t pid;
    enum process_state daemon = kept_folder_daemon(kept, store_id, &pid);
    if (daemon == PROCESS_ALIVE)
        return error_explain(-EBUSY,
                             "%s/%s is left alone, as its daemon is running (pid %d); unmount "
                             "first, or remove kept blocks on its mount with rm",
                             sweep->folder, store_id, pid);
    if (daemon == PROCESS_UNKNOWN)
        return error_explain(-EBUSY,
                             "%s/%s is left alone, as its daemon may be running in another pid "
                             "namespace; if it is not, remove that folder with rm -r",
                             sweep->folder, store_id);
    return 0;
}

static int sweep_store(const struct sweep *sweep, int kept, const char *store_id,
                       struct sweep_totals *totals)
{
    int error = check_daemon_has_ended(sweep, kept, store_id);
    if (error)
        return error;
    DIR *links = list_directory(open_directory_without_links(kept, store_id));
    if (!links)
        return errno == ENOTDIR || errno == ELOOP ? 0 : fail(sweep, store_id, -errno);
    for (const struct dirent *found; !error && (found = readdir(links));)
        error = remove_link(sweep, dirfd(links), found->d_name, totals);
    closedir(links);
    if (error)
        return fail(sweep, store_id, error);
    if (!sweep->is_dry_run) {
        unlinkat(kept, store_id, AT_REMOVEDIR);
        kept_folder_release(kept, store_id);
    }
    return 0;
}

int kept_links_sweep(const struct sweep *sweep, int kept, const char *store_id)
{
    struct sweep_totals totals = {0, 0};
    DIR *stores = list_directory(open_directory_without_links(kept, "."));
    if (!stores)
        return fail(sweep, "", -errno);
    int error = 0;
    for (const struct dirent *found; (found = readdir(stores));) {
        const char *id = found->d_name;
        if (!kept_folder_is_store_id(id) || (store_id && strcmp(id, store_id) != 0))
            continue;
        int its_error = sweep_store(sweep, kept, id, &totals);
        error = its_error ? its_error : error;
    }
    closedir(stores);
    if (!sweep->is_dry_run)
        unlinkat(kept, "../" WATCH_KEPT_FOLDER, AT_REMOVEDIR);
    if (totals.files > 0)
        sweep->removed("", totals, sweep->context);
    return error;
}
