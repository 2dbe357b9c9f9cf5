/*
 * Linked with the program's own objects, this makes blockfs-faulty, which obeys
 *
 *     BLOCKFS_FAULT="ACTION KIND N"
 *
 *     fail    the Nth call of that kind returns an error, once
 *     kill    SIGKILL comes just before it
 *     skip    it reports success and does nothing, as do all later ones
 *     count   nothing happens, but the number of such calls is printed at the exit
 *
 * "fault: struck" on standard error says that the Nth call came. The build renames the library
 * calls in `renamed` to their faulty_ forms, so only blockfs's own calls pass through those.
 */
#include "store/data/tiers.h"
#include "store/ops/names.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char action[16];
static char wanted_kind[32];
static long wanted_call;
static atomic_long calls;

/* Any call within a phase also counts as one of that name. */
static _Thread_local const char *phase = "";

static bool strikes(const char *kind)
{
    bool counts = strcmp(wanted_kind, kind) == 0 || strcmp(wanted_kind, "any") == 0 ||
                  (phase[0] && strcmp(wanted_kind, phase) == 0);
    if (!counts)
        return false;
    long call = ++calls;
    if (call == wanted_call)
        fprintf(stderr, "fault: struck %s %s\n", kind, phase);
    if (call == wanted_call && strcmp(action, "kill") == 0)
        kill(getpid(), SIGKILL);
    return strcmp(action, "skip") == 0 ? call >= wanted_call : call == wanted_call;
}

static int fail_with(int error)
{
    if (strcmp(action, "skip") == 0)
        return 0;
    errno = error;
    return -1;
}

static void *no_memory(void)
{
    errno = ENOMEM;
    return NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define FAULTY(kind, failure, type, name, parameters, arguments) \
    type faulty_##name parameters;                               \
    type faulty_##name parameters                                \
    {                                                            \
        return strikes(kind) ? failure : name arguments;         \
    }

/* clang-format off */
FAULTY("allocation", no_memory(), void *, malloc, (size_t size), (size))
FAULTY("allocation", no_memory(), void *, calloc, (size_t count, size_t size), (count, size))
FAULTY("allocation", no_memory(), void *, realloc, (void *old, size_t size), (old, size))
FAULTY("allocation", no_memory(), void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size))
FAULTY("allocation", no_memory(), char *, strdup, (const char *text), (text))
FAULTY("write", fail_with(EIO), int, ftruncate64, (int fd, off_t size), (fd, size))
FAULTY("write", fail_with(EIO), int, mkdirat, (int at, const char *name, mode_t mode), (at, name, mode))
FAULTY("sync", fail_with(EIO), int, syncfs, (int fd), (fd))
FAULTY("file-sync", fail_with(EIO), int, fdatasync, (int fd), (fd))
FAULTY("folder-sync", fail_with(EIO), int, fsync, (int fd), (fd))
FAULTY("sqlite", SQLITE_IOERR, int, sqlite3_step, (sqlite3_stmt *statement), (statement))
FAULTY("sqlite", SQLITE_IOERR, int, sqlite3_exec,
       (sqlite3 *db, const char *sql, sqlite3_callback each, void *context, char **message),
       (db, sql, each, context, message))
FAULTY("sqlite", SQLITE_NOMEM, int, sqlite3_prepare_v3,
       (sqlite3 *db, const char *sql, int size, unsigned flags, sqlite3_stmt **made, const char **rest),
       (db, sql, size, flags, made, rest))
/* clang-format on */

int faulty_openat64(int at, const char *name, int flags, mode_t mode);
int faulty_openat64(int at, const char *name, int flags, mode_t mode)
{
    return strikes("open") ? fail_with(EMFILE) : openat(at, name, flags, mode);
}

/* These two stand in for the C library's own, so SQLite's calls come here as well. */
ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    return strikes("write") ? fail_with(EIO) : real(fd, bytes, size, offset);
}

int fdatasync(int fd)
{
    int (*real)(int) = dlsym(RTLD_NEXT, "fdatasync");
    return strikes("sync") ? fail_with(EIO) : real(fd);
}

#define PHASE(label, name, parameters, arguments) \
    int __real_##name parameters;                 \
    int __wrap_##name parameters;                 \
    int __wrap_##name parameters                  \
    {                                             \
        const char *outer = phase;                \
        phase = label;                            \
        int result = __real_##name arguments;     \
        strikes("end");                           \
        phase = outer;                            \
        return result;                            \
    }

/* clang-format off */
PHASE("spill", spill_make_room, (struct payload *payload, uint64_t size), (payload, size))
PHASE("rename", vfs_rename,
      (struct bfs_store *store, struct vfs_name from, struct vfs_name to, enum vfs_clash clash),
      (store, from, to, clash))
PHASE("recovery", bfs_store_open,
      (const char *path, const struct bfs_store_options *options, struct bfs_store **store),
      (path, options, store))
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */

static sqlite3_mem_methods sqlite_memory;

static void *sqlite_malloc(int size)
{
    return strikes("sqlite-allocation") ? NULL : sqlite_memory.xMalloc(size);
}

static void *sqlite_realloc(void *old, int size)
{
    return strikes("sqlite-allocation") ? NULL : sqlite_memory.xRealloc(old, size);
}

static void *json_malloc(size_t size)
{
    return strikes("json-allocation") ? NULL : malloc(size);
}

__attribute__((constructor)) static void arm(void)
{
    const char *fault = getenv("BLOCKFS_FAULT");
    /* NOLINTNEXTLINE(cert-err34-c): the tests write this text */
    if (fault && sscanf(fault, "%15s %31s %ld", action, wanted_kind, &wanted_call) != 3)
        abort();
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods methods = sqlite_memory;
    methods.xMalloc = sqlite_malloc;
    methods.xRealloc = sqlite_realloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
    json_set_alloc_funcs(json_malloc, free);
}

/* LeakSanitizer looks for lost memory, and this for lost descriptors. */
__attribute__((destructor)) static void report(void)
{
    enum {
        DESCRIPTORS_TO_CHECK = 256
    };
    if (strcmp(action, "count") == 0)
        fprintf(stderr, "fault: counted %ld\n", calls);
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS_TO_CHECK; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            fprintf(stderr, "fault: leaked descriptor %d\n", fd);
}
