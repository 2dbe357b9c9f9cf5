#include "store/ops/writers.h"

#include "store/data/files.h"
#include "store/ops/store.h"

bool vfs_has_writers(struct bfs_store *store)
{
    return files_have_writer(&store->data);
}
