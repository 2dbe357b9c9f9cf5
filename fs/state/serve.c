/*
 * The FUSE operations of a state mount. All of its nodes are views, so each operation only passes
 * its request on. The mount table shows the scratch folder as the source, and the daemon holds a
 * lock on that folder, so `blockfs umount` can wait for it to exit as it does with a store.
 */
#include "fs/state/serve.h"

#include "base/cancel.h"
#include "base/error.h"
#include "fs/session/charge.h"
#include "fs/session/mount_point.h"
#include "fs/session/requests.h"
#include "fs/session/session.h"
#include "fs/session/unmount.h"
#include "fs/state/key_table.h"
#include "fs/state/node.h"
#include "fs/state/url_mount.h"
#include "io/scratch.h"
#include "state/queries/query.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For open files and listings, beyond each user's share. */
#define MAX_HELD_BYTES (UINT64_C(256) << 20)

struct state_mount {
    _Atomic uint64_t held;
    struct session session;
    struct views views;
    uint64_t root;
    struct view_node *job; /* the root, if the mount follows a job */
};

static struct state_mount *mount_of(fuse_req_t req)
{
    return fuse_req_userdata(req);
}

static struct views *views_of(fuse_req_t req)
{
    return &mount_of(req)->views;
}

static fuse_ino_t id_of(fuse_req_t req, fuse_ino_t ino)
{
    return ino == FUSE_ROOT_ID ? mount_of(req)->root : ino;
}

static int claim(void *context, uint64_t bytes)
{
    struct state_mount *mount = context;
    if (atomic_fetch_add(&mount->held, bytes) + bytes <= MAX_HELD_BYTES)
        return 0;
    mount->held -= bytes;
    return -ENOMEM;
}

static void unclaim(void *mount, uint64_t bytes)
{
    ((struct state_mount *)mount)->held -= bytes;
}

static void on_init(void *userdata, struct fuse_conn_info *connection)
{
    /* The target of a node never changes: when `latest` moves on, it is another node. */
    connection->want |= connection->capable & (FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_CACHE_SYMLINKS);
    session_refuse_file_handles(connection);
    views_negotiate(&((struct state_mount *)userdata)->views, connection);
}

/*
 * Nobody looks a removed checkpoint up again, so the kernel would cache its nodes forever, and they
 * would keep its deleted files open. Invalidating an entry takes the kernel's lock on the root
 * directory, which a lookup holds, so this must be called after the reply.
 */
static void drop_removed_checkpoints(struct state_mount *mount)
{
    struct builder removed = {.start = NULL};
    job_take_removed(mount->job, &removed);
    const struct checkpoint_name *names = (void *)removed.start;
    for (size_t i = 0; i < removed.size / sizeof *names; i++)
        fuse_lowlevel_notify_inval_entry(mount->session.fuse, FUSE_ROOT_ID, names[i].text,
                                         strlen(names[i].text));
    builder_free(&removed);
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct state_mount *mount = mount_of(req);
    url_mount_refresh();
    views_lookup(&mount->views, req, id_of(req, parent), name);
    url_mount_trim();
    if (parent == FUSE_ROOT_ID && mount->job)
        drop_removed_checkpoints(mount);
}

static void on_forget(fuse_req_t req, fuse_ino_t ino, uint64_t lookups)
{
    if (ino != FUSE_ROOT_ID)
        view_table_forget(views_of(req)->table, ino, lookups);
    fuse_reply_none(req);
}

static void on_getattr(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    (void)fi;
    views_getattr(views_of(req), req, id_of(req, ino));
}

static void on_readlink(fuse_req_t req, fuse_ino_t ino)
{
    views_readlink(views_of(req), req, ino);
}

static void on_opendir(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    url_mount_refresh();
    views_opendir(views_of(req), req, id_of(req, ino), fi);
}

static void on_readdir(fuse_req_t req, fuse_ino_t ino, size_t size, off_t cursor,
                       struct fuse_file_info *fi)
{
    views_readdir(views_of(req), req, id_of(req, ino), size, (uint64_t)cursor, false, fi);
}

static void on_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    url_mount_refresh();
    views_open(views_of(req), req, ino, fi);
}

static void on_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                    struct fuse_file_info *fi)
{
    if (url_mount_failure())
        url_mount_refresh();
    views_read(views_of(req), req, ino, size, (uint64_t)offset, fi);
}

static void on_release(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    (void)ino;
    views_release(views_of(req), req, fi);
    url_mount_trim();
}

static const struct fuse_lowlevel_ops operations = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .readlink = on_readlink,
    .opendir = on_opendir,
    .readdir = on_readdir,
    .releasedir = on_release,
    .open = on_open,
    .read = on_read,
    .release = on_release,
};

/*
 * A snapshot that cannot be read is refused before mounting, while the user still sees our errors.
 */
static int make_root(const struct state_place *place, struct view_node **root)
{
    struct snapshot *snapshot = NULL;
    int error = place_open(place, &snapshot);
    if (!error)
        error = url_mount_fetch_operators(&(struct state_node){.snapshot = snapshot});
    if (!error)
        error = snapshot_check(snapshot);
    if (!error &&
        (place->kind == PLACE_JOB ? job_make(place, root) : tree_make(snapshot, root)) < 0)
        error = error_with_errno(-ENOMEM, "cannot mount %s", place->path);
    snapshot_release(snapshot);
    return error;
}

static int mount_and_serve(struct state_mount *mount, const char *options, void (*on_ready)(void))
{
    char *all = NULL;
    if (asprintf(&all, "%s%sro", options ? options : "", options ? "," : "") < 0)
        return error_with_errno(-ENOMEM, "cannot mount on %s", mount->session.mount_point);
    int error = session_mount(&mount->session, all, &operations, mount);
    free(all);
    if (error)
        return error;
    mount->views.session = mount->session.fuse;
    on_ready();
    error = session_serve(&mount->session);
    session_free(&mount->session);
    return error;
}

static int serve_place(const struct state_place *place, struct session session, const char *options,
                       void (*on_ready)(void))
{
    struct view_node *root = NULL;
    struct state_mount mount = {.session = session, .views.table = view_table_new()};
    url_mount_start(place);
    charge_use_quota((struct quota){claim, unclaim, &mount});
    int error = mount.views.table ? make_root(place, &root)
                                  : error_with_errno(-ENOMEM, "cannot mount %s", place->path);
    cancel_unwatch();
    if (!error &&
        view_table_add(mount.views.table, FUSE_ROOT_ID, "", root, geteuid(), &mount.root) < 0)
        error = error_with_errno(-ENOMEM, "cannot mount %s", place->path);
    mount.job = place->kind == PLACE_JOB ? root : NULL;
    if (!error)
        error = mount_and_serve(&mount, options, on_ready);
    key_cache_forget(NULL);
    view_table_free(mount.views.table);
    return error;
}

int serve_state(const char *snapshot, const char *mount_point, const struct mount_options *options,
                void (*on_ready)(void))
{
    struct state_place place;
    char mount_path[PATH_MAX];
    struct session session = {.mount_point = mount_path};
    session_hold_signals();
    /* A signal may end the wait for a remote store, until serve_place() has made the root. */
    cancel_watch(session_is_told_to_stop, NULL);
    state_nodes_set_private(!options->is_shared);
    int error = mount_point_prepare(mount_point, mount_path);
    if (!error)
        error = place_find(snapshot, &place);
    if (!error)
        error = mount_point_check_outside(mount_path, "snapshot", place.path);
    if (!error)
        error = scratch_lock(&session.source);
    if (!error)
        error = mount_point_check_outside(mount_path, "scratch folder", session.source);
    if (!error)
        error = session_settle_process();
    if (!error && options->settings.wants_auto_unmount)
        error = auto_unmount_start(session.source, mount_path);
    if (!error)
        error = serve_place(&place, session, options->fuse, on_ready);
    scratch_end();
    return error;
}
