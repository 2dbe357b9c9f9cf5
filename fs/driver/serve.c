#include "fs/driver/serve.h"

#include "base/error.h"
#include "base/store_folder.h"
#include "fs/driver/driver.h"
#include "fs/session/mount_point.h"
#include "fs/session/pin.h"
#include "fs/session/session.h"
#include "fs/session/unmount.h"
#include "fs/views/computed.h"
#include "io/io.h"
#include "io/scratch.h"
#include "store/disk/disk.h"

#include <bsd/string.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    /*
     * The kernel keeps only this many background requests, such as RELEASE and readahead, in
     * flight, and later requests overtake the rest. With no such limit, the STATFS that precedes an
     * unmount is read after the RELEASE of each file that was closed by then.
     */
    MAX_BACKGROUND_REQUESTS = UINT16_MAX,
    /* From this many on, the kernel reads ahead no further. */
    CONGESTION_THRESHOLD = 48,
};

/* A process has one session. */
static struct pin pin;

/*
 * HANDLE_KILLPRIV tells the kernel that we clear set-id bits ourselves. With its second version,
 * the kernel also stops sending a GETXATTR for security.capability before each write.
 */
static unsigned wanted_features(void)
{
    unsigned features = FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_SPLICE_WRITE |
                        FUSE_CAP_CACHE_SYMLINKS | FUSE_CAP_HANDLE_KILLPRIV;
#ifdef FUSE_CAP_HANDLE_KILLPRIV_V2
    features |= FUSE_CAP_HANDLE_KILLPRIV_V2;
#endif
    return features;
}

static void on_init(void *userdata, struct fuse_conn_info *connection)
{
    struct driver *driver = userdata;
    connection->want |= connection->capable & wanted_features();
    /* tar and grep read all names before they stat any, so the kernel would not ask for attributes.
     */
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS_AUTO);
    connection->max_background = MAX_BACKGROUND_REQUESTS;
    connection->congestion_threshold = CONGESTION_THRESHOLD;
    if (!session_refuse_file_handles(connection))
        connection->want |= connection->capable & FUSE_CAP_EXPORT_SUPPORT;
    passthrough_negotiate(&driver->passthrough, connection);
    views_negotiate(&driver->views, connection);
}

static int attach(void *driver, int fd)
{
    return passthrough_attach(&((struct driver *)driver)->passthrough, fd);
}

static void detach(void *driver, int backing_id)
{
    passthrough_detach(&((struct driver *)driver)->passthrough, backing_id);
}

/* With a negative offset the kernel leaves the pages alone, and so waits for no request. */
static void attributes_changed(void *driver, vfs_ino ino)
{
    fuse_lowlevel_notify_inval_inode(((struct driver *)driver)->views.session, ino, -1, 0);
}

static void drop_pages(void *driver, vfs_ino ino)
{
    fuse_lowlevel_notify_inval_inode(((struct driver *)driver)->views.session, ino, 0, 0);
}

/*
 * Tries passthrough on one of the store's own files. That must not be the catalog: closing any
 * descriptor of it would release SQLite's POSIX locks.
 */
static void probe_passthrough(struct driver *driver)
{
    char sample[PATH_MAX + sizeof "/" DISK_MARKER];
    snprintf(sample, sizeof sample, "%s/" DISK_MARKER, driver->mount.store_path);
    passthrough_probe(&driver->passthrough, fuse_session_fd(driver->views.session), sample);
}

static void count_writer(void *driver, int change)
{
    (void)driver;
    pin_count_writer(&pin, change);
}

static int serve_with_cache(struct driver *driver, struct session *session, bool is_shared)
{
    struct vfs_cache cache = {is_shared, withdrawals_add, &driver->withdrawals};
    int error = withdrawals_start(&driver->withdrawals, session->fuse);
    if (error == 0) /* or else the kernel caches no alias */
        vfs_set_cache(driver->store, &cache);
    error = session_serve(session);
    vfs_set_cache(driver->store, NULL);
    withdrawals_stop(&driver->withdrawals);
    return error;
}

static int mount_and_serve(struct driver *driver, const struct mount_options *options,
                           void (*on_ready)(void))
{
    struct fuse_lowlevel_ops ops = {.init = on_init};
    names_install(&ops);
    attributes_install(&ops);
    files_install(&ops);
    listing_install(&ops);
    struct session session = {.source = driver->mount.store_path,
                              .mount_point = driver->mount.mount_point,
                              .meter = &driver->meter};
    int error = session_mount(&session, options->fuse, &ops, driver);
    if (error < 0)
        return error;
    driver->views.session = session.fuse;
    probe_passthrough(driver);

    struct vfs_kernel kernel = {attach,     detach,       attributes_changed,
                                drop_pages, count_writer, driver};
    vfs_set_kernel(driver->store, &kernel);
    pin_start(&pin, session.mount_point);
    on_ready();
    error = serve_with_cache(driver, &session, options->is_shared);
    vfs_set_kernel(driver->store, NULL);
    session_free(&session);
    pin_stop(&pin);
    return error;
}

/*
 * Serves the open store. Files that are still open at the end stay so, since one may be half
 * written, and the store must not take it for complete.
 */
static int drive(struct driver *driver, const struct mount_options *options, void (*on_ready)(void))
{
    clock_gettime(CLOCK_REALTIME, &driver->mount.started);
    bool has_views = computed_start(&driver->computed, &driver->mount) == 0;
    driver->views.table = view_table_new();
    passthrough_init(&driver->passthrough, options->settings.wants_passthrough);

    int error = has_views && driver->views.table
                    ? mount_and_serve(driver, options, on_ready)
                    : error_with_errno(-ENOMEM, "cannot mount on %s", driver->mount.mount_point);
    view_table_free(driver->views.table);
    computed_stop(&driver->computed);
    return error;
}

/* As realpath(), but the last component need not exist. */
static int resolve_store(const char *given, char path[PATH_MAX])
{
    if (realpath(given, path))
        return 0;
    if (io_is_remote(given)) /* It is not repeated, as it may have credentials in it. */
        return error_explain(-ENOTSUP, "a store of blocks is a local folder; to mount a checkpoint "
                                       "by its URL, use 'blockfs state mount'");
    if (errno != ENOENT)
        return error_with_errno(-errno, "cannot use store %s", given);
    char for_parent[PATH_MAX];
    char for_name[PATH_MAX];
    char parent[PATH_MAX];
    snprintf(for_parent, sizeof for_parent, "%s", given);
    snprintf(for_name, sizeof for_name, "%s", given);
    if (!realpath(dirname(for_parent), parent))
        return error_with_errno(-errno, "cannot create store %s", given);
    const char *separator = strcmp(parent, "/") == 0 ? "" : "/";
    if (snprintf(path, PATH_MAX, "%s%s%s", parent, separator, basename(for_name)) >= PATH_MAX)
        return error_with_errno(-ENAMETOOLONG, "cannot create store %s", given);
    return 0;
}

static int check_apart(const char *store, const char *mount_point)
{
    if (strcmp(store, mount_point) != 0 && path_contains(store, mount_point))
        return error_explain(-EINVAL, "mount point %s is inside the store %s", mount_point, store);
    return mount_point_check_outside(mount_point, "store", store);
}

/*
 * Catches a user who gave the two paths in the wrong order. The empty mount point would become a
 * new store, and be mounted over the real one.
 */
static int check_order(const char *store, const char *mount_point)
{
    if (directory_is_store(store))
        return 0;
    if (directory_is_store(mount_point))
        return error_explain(-EINVAL,
                             "the arguments look swapped: %s is a store, and %s is not; the store "
                             "comes first, and then the mount point",
                             mount_point, store);
    if (access(mount_point, F_OK) != 0 && errno == ENOENT && access(store, F_OK) == 0)
        return error_explain(-ENOENT,
                             "mount point %s does not exist; if that is to be the store, it comes "
                             "first, and then the mount point",
                             mount_point);
    return 0;
}

/* The daemon is about to leave its working directory. The store says what else is wrong with a
 * path. */
static int resolve_watched(const struct mount_options *options, const char *mount_point)
{
    int error = 0;
    for (size_t i = 0; i < options->watched_count && error == 0; i++) {
        char **given = &options->watched[i];
        char *path = realpath(*given, NULL);
        if (path) {
            free(*given);
            *given = path;
        } else if (**given != '/') {
            return error_with_errno(-errno, "cannot watch %s", *given);
        }
        error = mount_point_check_outside(mount_point, "watched directory", *given);
    }
    return error;
}

static int resolve_event_log(const char *given, const char *mount_point, char event_log[PATH_MAX])
{
    struct path located;
    int error = io_accept(given, &located);
    if (error)
        return error;
    error = io_resolve(located.text, event_log);
    return error ? error_with_errno(error, "cannot use event log %s", given)
                 : mount_point_check_outside(mount_point, "event log", event_log);
}

/* The files that app= needs, by paths that still hold once the daemon has left its directory. */
struct app_files {
    char secret[PATH_MAX];
    char certificates[PATH_MAX];
};

static int resolve_app_file(const char *option, const char *given, char path[PATH_MAX])
{
    path[0] = '\0';
    if (given && given[0] == '/' && strlcpy(path, given, PATH_MAX) < PATH_MAX)
        return 0;
    return !given || realpath(given, path)
               ? 0
               : error_with_errno(-errno, "cannot use %s=%s", option, given);
}

static int resolve_app_files(const struct mount_options *options, struct app_files *files)
{
    int error = resolve_app_file("secret_file", options->secret_file, files->secret);
    return error ? error : resolve_app_file("ca_file", options->ca_file, files->certificates);
}

static int start_origins(struct bfs_store *store, const struct mount_options *options,
                         const struct app_files *files)
{
    const struct mount_settings *settings = &options->settings;
    struct vfs_origin_settings origins = {
        .watch = {options->watched, options->watched_count, settings->events,
                  settings->keep_max_percent, settings->keep_max_bytes},
        .apps = {options->apps, options->app_count, options->secret_file ? files->secret : NULL,
                 options->ca_file ? files->certificates : NULL, settings->fetches_objects},
    };
    return vfs_start_origins(store, &origins);
}

int serve_store(const char *store, const char *mount_point, const struct mount_options *options,
                void (*on_ready)(void))
{
    char store_path[PATH_MAX];
    char mount_path[PATH_MAX];
    char event_log[PATH_MAX];
    struct app_files app_files;
    struct driver driver = {.aliases.lock = PTHREAD_MUTEX_INITIALIZER,
                            .mount = {.store_path = store_path,
                                      .mount_point = mount_path,
                                      .options = options->taken ? options->taken : "",
                                      .event_log = options->event_log ? event_log : NULL,
                                      .has_apps = options->app_count > 0,
                                      .passthrough = &driver.passthrough,
                                      .meter = &driver.meter}};
    int error = check_order(store, mount_point);
    if (error == 0)
        error = mount_point_prepare(mount_point, mount_path);
    if (error == 0)
        error = resolve_store(store, store_path);
    if (error == 0)
        error = check_apart(store_path, mount_path);
    if (error == 0)
        error = resolve_watched(options, mount_path);
    if (error == 0 && options->event_log)
        error = resolve_event_log(options->event_log, mount_path, event_log);
    if (error == 0)
        error = resolve_app_files(options, &app_files);
    session_hold_signals();
    if (error == 0)
        error = session_settle_process();
    if (error == 0 && options->settings.wants_auto_unmount)
        error = auto_unmount_start(store_path, mount_path);
    if (error == 0)
        error = bfs_store_open(store_path, &options->settings.store, &driver.store);
    if (error < 0)
        return error;

    driver.mount.store = driver.store;
    error = start_origins(driver.store, options, &app_files);
    if (error == 0)
        error = drive(&driver, options, on_ready);
    scratch_end();
    int close_error = bfs_store_close(driver.store);
    if (close_error < 0)
        return error_with_errno(close_error, "store %s was not closed cleanly", store_path);
    return error;
}
