#include "fs/driver/serve.h"

#include "base/error.h"
#include "fs/driver/driver.h"
#include "fs/driver/places.h"
#include "fs/session/mount_point.h"
#include "fs/session/pin.h"
#include "fs/session/session.h"
#include "fs/session/unmount.h"
#include "fs/views/computed.h"
#include "io/scratch.h"
#include "store/disk/disk.h"
#include "store/ops/startup.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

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
    error = endpoint_publish(&driver->endpoint, &driver->mount);
    if (error == 0) {
        on_ready();
        error = serve_with_cache(driver, &session, options->is_shared);
    } else {
        mount_point_unmount(session.mount_point, UNMOUNT_DETACH);
    }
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

static int start_origins(struct bfs_store *store, const struct mount_options *options,
                         const struct places *places)
{
    const struct mount_settings *settings = &options->settings;
    struct vfs_origin_settings origins = {
        .watch = {options->watched, options->watched_count, settings->events,
                  settings->keep_max_percent, settings->keep_max_bytes},
        .apps = {options->apps, options->app_count, options->secret_file ? places->secret : NULL,
                 options->ca_file ? places->certificates : NULL, settings->fetches_objects},
    };
    return vfs_start_origins(store, &origins);
}

static int open_and_drive(struct driver *driver, const struct mount_options *options,
                          const struct places *places, void (*on_ready)(void))
{
    int error = vfs_open_store(places->store, &options->settings.store, &driver->store);
    if (error < 0)
        return error;
    driver->mount.store = driver->store;
    error = start_origins(driver->store, options, places);
    return error ? error : drive(driver, options, on_ready);
}

static int close_store(const struct driver *driver)
{
    scratch_end();
    int error = bfs_store_close(driver->store);
    return error < 0 ? error_with_errno(error, "store %s was not closed cleanly",
                                        driver->mount.store_path)
                     : 0;
}

static int take_port(struct endpoint *endpoint, const union listen_address *address)
{
    if (address->any.sa_family == AF_UNSPEC)
        return 0;
    endpoint->socket = listener_open(address);
    return endpoint->socket < 0 ? endpoint->socket : 0;
}

/* Whether a failure before the mount will come again, until the user changes what was given. */
static bool is_wrong_setting(int error)
{
    return error == -EINVAL || error == -ENOENT || error == -ENOTDIR || error == -ELOOP ||
           error == -ENAMETOOLONG || error == -ENOTEMPTY || error == -ENOTSUP || error == -E2BIG ||
           error == -EADDRNOTAVAIL;
}

enum serve_result serve_store(const char *store, const char *mount_point,
                              const struct mount_options *options, void (*on_ready)(void))
{
    struct places places;
    struct driver driver = {.aliases.lock = PTHREAD_MUTEX_INITIALIZER,
                            .endpoint.socket = -1,
                            .mount = {.store_path = places.store,
                                      .mount_point = places.mount_point,
                                      .options = options->taken ? options->taken : "",
                                      .event_log = options->event_log ? places.event_log : NULL,
                                      .has_apps = options->app_count > 0,
                                      .passthrough = &driver.passthrough,
                                      .meter = &driver.meter}};
    int error = take_port(&driver.endpoint, &options->settings.listen);
    if (error == 0)
        error = places_find(store, mount_point, options, &places);
    if (error == 0 && options->makes_folders)
        error = places_make(&places);
    session_hold_signals();
    if (error == 0)
        error = session_settle_process();
    if (error == 0 && options->settings.wants_auto_unmount)
        error = auto_unmount_start(places.store, places.mount_point);
    if (error == 0)
        error = endpoint_start(&driver.endpoint);
    if (error == 0)
        error = open_and_drive(&driver, options, &places, on_ready);
    endpoint_stop(&driver.endpoint);
    int close_error = driver.mount.store ? close_store(&driver) : 0;
    if (!driver.views.session && is_wrong_setting(error))
        return SERVE_WRONG_SETTING;
    return error || close_error ? SERVE_FAILED : SERVE_DONE;
}
