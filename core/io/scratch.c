#include "io/scratch.h"

#include "base/error.h"
#include "base/file_io.h"
#include "io/io.h"
#include "io/rclone.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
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

int scratch_lock(const char **path)
{
    int error = scratch_root(path);
    int fd = error ? -1 : open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!error && (fd < 0 || flock(fd, LOCK_EX) < 0))
        return error_with_errno(-errno, "cannot lock %s", *path);
    return error;
}

int scratch_make(char path[PATH_MAX])
{
    const char *parent;
    int error = scratch_root(&parent);
    return error ? error : make_inside(parent, "XXXXXX", path);
}

int scratch_link(const char *folder, const char *name, const char *path)
{
    struct path local;
    int error = io_fetch(path, &local);
    /* A hard link keeps a copy that io_trim() lets go of. */
    if (error ||
        (io_is_remote(path) ? link : symlink)(local.text, path_of("%s/%s", folder, name).text) == 0)
        return error;
    return errno == EEXIST ? -EEXIST : scratch_failure(-errno);
}

/* O_EXCL keeps a name that comes twice from being written through a link, into the snapshot. */
int scratch_copy(const char *folder, const char *name, struct chunk_reader *contents)
{
    int fd = open(path_of("%s/%s", folder, name).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == EEXIST ? -EEXIST : scratch_failure(-errno);
    int result = 0;
    int error = 0;
    for (struct bytes chunk; !error && (result = contents->next(contents, &chunk)) > 0;)
        error = write_fully(fd, chunk.start, chunk.size);
    if (close(fd) < 0 && !error)
        error = -errno;
    return error ? scratch_failure(error) : result;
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
    if (path[0])
        nftw(path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

void scratch_end(void)
{
    pthread_mutex_lock(&lock);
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
    rclone_abandon();
    pthread_mutex_lock(&lock);
    for (int try = 0; try < MAX_TRIES && access(root, F_OK) == 0; try++)
        scratch_discard(root);
}
