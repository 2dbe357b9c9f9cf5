#include "fs/driver/driver.h"

#include "fs/session/reply.h"

#include <stdlib.h>

/*
 * Before the kernel drops an inode's pages it waits for the reads of it that are in flight, so some
 * threads must stay free to answer those reads. At most this many threads wait for the kernel. Any
 * other thread queues its alias for them, and goes on.
 */
enum {
    MAX_DROPPERS = 4
};

struct stale_alias {
    vfs_ino original;
    SLIST_ENTRY(stale_alias) link;
};

static void drop(struct driver *driver, vfs_ino original)
{
    fuse_lowlevel_notify_inval_inode(driver->views.session, original | VFS_ALIAS_BIT, 0, 0);
}

/* Called with the lock held. It releases the lock during each call to the kernel. */
static void drop_all(struct driver *driver)
{
    struct stale_alias *alias;
    driver->aliases.droppers++;
    while ((alias = SLIST_FIRST(&driver->aliases.stale))) {
        SLIST_REMOVE_HEAD(&driver->aliases.stale, link);
        pthread_mutex_unlock(&driver->aliases.lock);
        drop(driver, alias->original);
        free(alias);
        pthread_mutex_lock(&driver->aliases.lock);
    }
    driver->aliases.droppers--;
}

void aliases_drop_pages(struct driver *driver, vfs_ino original)
{
    if (!vfs_alias_may_have_pages(driver->store, original))
        return;
    struct stale_alias *alias = malloc(sizeof *alias);
    if (!alias) {
        drop(driver, original);
        return;
    }
    alias->original = original;
    pthread_mutex_lock(&driver->aliases.lock);
    SLIST_INSERT_HEAD(&driver->aliases.stale, alias, link);
    if (driver->aliases.droppers < MAX_DROPPERS)
        drop_all(driver);
    pthread_mutex_unlock(&driver->aliases.lock);
}

bool aliases_admit(fuse_req_t req, fuse_ino_t id, enum vfs_alias_use use)
{
    if (!(id & VFS_ALIAS_BIT))
        return true;
    struct driver *driver = driver_of(req);
    struct caller caller = caller_of(req);
    catch_up_for(driver, id);
    int error = vfs_check_alias(driver->store, id, &caller, use);
    if (error < 0)
        reply_status(req, error);
    return error == 0;
}
