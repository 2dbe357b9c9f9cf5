#include "state/interface/scratch.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char root[PATH_MAX];

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : P_tmpdir;
}

int scratch_failure(int error)
{
    return error_explain(-ENOSPC, "cannot keep scratch files in %s: %s; $TMPDIR names that folder",
                         temporary_folder(), strerrordesc_np(-error));
}

static int make_inside(const char *parent, const char *pattern, char path[PATH_MAX])
{
    char made[PATH_MAX];
    snprintf(made, sizeof made, "%s/%s", parent, pattern);
    if (mkdtemp(made) && realpath(made, path))
        return 0;
    path[0] = '\0';
    return scratch_failure(-errno);
}

int scratch_root(const char **path)
{
    pthread_mutex_lock(&lock);
    int error = root[0] ? 0 : make_inside(temporary_folder(), SCRATCH_PREFIX "XXXXXX", root);
    pthread_mutex_unlock(&lock);
    *path = root;
    return error;
}

int scratch_make(char path[PATH_MAX])
{
    const char *parent;
    int error = scratch_root(&parent);
    return error ? error : make_inside(parent, "XXXXXX", path);
}

int scratch_named_file(FILE **file, char **path)
{
    const char *parent;
    char *made;
    int error = scratch_root(&parent);
    if (error || asprintf(&made, "%s/XXXXXX", parent) < 0)
        return error ? error : scratch_failure(-ENOMEM);
    int fd = mkostemp(made, O_CLOEXEC);
    *file = fd >= 0 ? fdopen(fd, "w+") : NULL;
    if (*file) {
        *path = made;
        return 0;
    }
    error = scratch_failure(-errno);
    if (fd >= 0)
        close(fd);
    free(made);
    return error;
}

int scratch_file(FILE **file)
{
    char *path = NULL;
    int error = scratch_named_file(file, &path);
    if (path)
        unlink(path);
    free(path);
    return error;
}

uint64_t scratch_free_space(void)
{
    const char *folder;
    struct statvfs space;
    if (scratch_root(&folder) < 0 || statvfs(folder, &space) < 0)
        return 0;
    return (uint64_t)space.f_bavail * space.f_frsize;
}

bool scratch_name_is_plain(struct bytes name)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
    for (size_t i = 0; i < name.size; i++)
        if (!memchr(allowed, name.start[i], sizeof allowed - 1))
            return false;
    return name.size > 0 && name.start[0] != '.';
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void scratch_discard(const char *path)
{
    nftw(path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

void scratch_end(void)
{
    pthread_mutex_lock(&lock);
    if (root[0])
        scratch_discard(root);
    root[0] = '\0';
    pthread_mutex_unlock(&lock);
}

/* Another thread may add a file to a folder that we have just emptied. */
void scratch_abandon(void)
{
    enum {
        MAX_TRIES = 100
    };
    pthread_mutex_lock(&lock);
    for (int try = 0; try < MAX_TRIES && access(root, F_OK) == 0; try++)
        scratch_discard(root);
}
