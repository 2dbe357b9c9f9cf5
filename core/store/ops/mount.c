#include "store/ops/mount.h"

#include "store/data/durability.h"
#include "store/data/open_file.h"
#include "store/index/access.h"
#include "store/ops/store.h"

#include <unistd.h>

void vfs_set_kernel(struct bfs_store *store, const struct vfs_kernel *kernel)
{
    store->data.was_mounted |= kernel != NULL;
    kernel_set(&store->disk.kernel, kernel);
}

void vfs_set_cache(struct bfs_store *store, const struct vfs_cache *cache)
{
    tree_lock(&store->tree);
    store->index.cache = cache;
    tree_unlock(&store->tree);
}

bool vfs_is_operator(const struct caller *caller)
{
    return is_privileged(caller) || caller->uid == geteuid();
}

int vfs_open(struct bfs_store *store, vfs_ino ino, int flags, enum vfs_opener opener,
             struct vfs_file **file)
{
    return files_open(&store->data, ino, flags, opener, file);
}

bool vfs_alias_may_have_pages(struct bfs_store *store, vfs_ino ino)
{
    struct payload *payload;
    if (payload_enter(&store->data, ino, TO_READ, &payload) < 0)
        return false;
    bool is_cached = io_mode_is_cached(&payload->alias_mode);
    payload_leave(payload);
    return is_cached;
}

int vfs_sync_names(struct bfs_store *store)
{
    return sync_names(&store->data);
}
