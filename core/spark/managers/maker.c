#include "spark/managers/maker.h"

#include "base/file_io.h"
#include "base/text.h"

#include <bsd/string.h>
#include <fcntl.h>
#include <sys/param.h>

enum {
    CLOCK_TICK_MS = 10, /* by which a file's times can lag behind the clock */
    MAX_SUSPECTS = 256
};

int64_t maker_birth_ms(int at, const char *name)
{
    struct statx file;
    int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
    if (statx(at, name, flags, STATX_BTIME, &file) < 0 || !(file.stx_mask & STATX_BTIME))
        return 0;
    return file.stx_btime.tv_sec * 1000 + file.stx_btime.tv_nsec / 1000000;
}

const struct spark_jvm *maker_by_open_files(const struct census *census,
                                            const struct manager_folder *folder)
{
    for (const struct folder_user *user = census->users; user; user = user->next)
        if (user->use == USE_WRITING && user->jvm.user == folder->status.st_uid &&
            census_is_folder(user, &folder->status, folder->path))
            return &user->jvm;
    return NULL;
}

/* ---- By local directories ---- */

struct parent {
    struct stat status;
    char path[PATH_MAX];
};

static bool describe_parent(const struct manager_folder *folder, struct parent *parent)
{
    strlcpy(parent->path, folder->path, (size_t)(strrchr(folder->path, '/') - folder->path) + 1);
    return fstat(folder->parent, &parent->status) == 0;
}

static bool has_as_local_dir(const struct folder_user *user, const struct manager_folder *folder,
                             const struct parent *parent)
{
    return user->use != USE_WRITING && user->jvm.user == folder->status.st_uid &&
           census_is_folder(user, &parent->status, parent->path);
}

const char *maker_app(const struct census *census, const struct manager_folder *folder)
{
    struct parent parent;
    const char *app = NULL;
    if (!census->users || !describe_parent(folder, &parent))
        return NULL;
    for (const struct folder_user *user = census->users; user; user = user->next) {
        const char *own = user->jvm.names.app;
        if (user->use != USE_APP_DIR || !own[0] || !has_as_local_dir(user, folder, &parent))
            continue;
        if (app && strcmp(app, own) != 0)
            return NULL;
        app = own;
    }
    return app;
}

struct suspects {
    const struct spark_jvm *jvms[MAX_SUSPECTS];
    size_t count;
};

static bool was_running_at(const struct spark_jvm *jvm, int64_t time_ms)
{
    return process_start_ms(&jvm->id) <= time_ms + CLOCK_TICK_MS;
}

/* With too many to hold, it leaves none. */
static void gather(struct suspects *suspects, const struct census *census,
                   const struct manager_folder *folder, const struct parent *parent)
{
    suspects->count = 0;
    for (const struct folder_user *user = census->users; user; user = user->next) {
        if (!has_as_local_dir(user, folder, parent) ||
            !was_running_at(&user->jvm, folder->birth_ms))
            continue;
        if (suspects->count == MAX_SUSPECTS) {
            suspects->count = 0;
            return;
        }
        suspects->jvms[suspects->count++] = &user->jvm;
    }
}

static void rule_out(struct suspects *suspects, const struct process_id *process)
{
    for (size_t i = suspects->count; i-- > 0;) {
        const struct process_id *id = &suspects->jvms[i]->id;
        if (id->pid == process->pid && id->start_ticks == process->start_ticks)
            suspects->jvms[i] = suspects->jvms[--suspects->count];
    }
}

/*
 * A process has one manager in each of its local directories, so the owners of the others are ruled
 * out. Returns when the youngest of those with no known owner was made. It stops at one that is no
 * older than `folder`, since every suspect can have made that one instead.
 */
static int64_t look_at_siblings(struct suspects *suspects, const struct manager_folder *folder)
{
    int fd = openat(folder->parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = list_directory(fd);
    if (!listing)
        return folder->birth_ms;
    const char *own_name = strrchr(folder->path, '/') + 1;
    int64_t youngest_ms = 0;
    for (const struct dirent *each;
         suspects->count > 0 && youngest_ms < folder->birth_ms && (each = readdir(listing));) {
        struct process_id owner;
        if (!starts_with(each->d_name, "blockmgr-") || strcmp(each->d_name, own_name) == 0)
            continue;
        if (folder->find_owner(each->d_name, &owner, folder->context)) {
            rule_out(suspects, &owner);
        } else {
            int64_t birth_ms = maker_birth_ms(fd, each->d_name);
            youngest_ms = MAX(youngest_ms, birth_ms);
        }
    }
    closedir(listing);
    return youngest_ms;
}

const struct spark_jvm *maker_by_local_dirs(const struct census *census,
                                            const struct manager_folder *folder)
{
    struct parent parent;
    struct suspects suspects;
    if (!census->users || !starts_with(strrchr(folder->path, '/'), "/blockmgr-") ||
        !describe_parent(folder, &parent))
        return NULL;
    gather(&suspects, census, folder, &parent);
    if (suspects.count == 0)
        return NULL;
    int64_t youngest_ms = look_at_siblings(&suspects, folder);
    return suspects.count == 1 && !was_running_at(suspects.jvms[0], youngest_ms) ? suspects.jvms[0]
                                                                                 : NULL;
}
