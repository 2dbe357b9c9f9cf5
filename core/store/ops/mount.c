#include "store/ops/mount.h"

#include "store/data/durability.h"
#include "store/ops/store.h"

#include <unistd.h>

void vfs_set_kernel(struct bfs_store *store, const struct vfs_kernel *kernel)
{
    kernel_set(&store->disk.kernel, kernel);
}

bool vfs_is_operator(const struct caller *caller)
{
    return !caller || caller->uid == 0 || caller->uid == geteuid();
}

int vfs_open(struct bfs_store *store, vfs_ino ino, int flags, enum vfs_opener opener,
             struct vfs_file **file)
{
    return files_open(&store->data, ino, flags, opener, file);
}

bool vfs_alias_may_have_pages(struct bfs_store *store, vfs_ino ino)
{
    return files_is_alias_cached(&store->data, ino);
}

int vfs_sync_names(struct bfs_store *store)
{
    return sync_names(&store->data);
}
