#include "store/ops/joins.h"

#include "spark/managers/rules.h"
#include "store/data/passthrough.h"
#include "store/index/access.h"
#include "store/index/app_files.h"
#include "store/index/owner.h"
#include "store/tree/life.h"

#include <errno.h>
#include <string.h>

/* Of the files of one name, no more than this many are in use at once, in any real job. */
#define REFRESHED_FILES 32

static int find_app(struct bfs_store *store, vfs_ino block_dir, struct app **app)
{
    const struct node *directory = node_find(&store->tree, block_dir);
    *app = directory ? dir_info(directory)->app : NULL;
    if (!*app)
        return -ENOENT;
    const struct dir_info *first = apps_dir_after(*app, BFS_TYPE_SHUFFLE, 0);
    bool has_several = first && apps_dir_after(*app, BFS_TYPE_SHUFFLE, first->manager_hash);
    return has_several ? apps_gather_files(&store->index, *app) : -ENOENT;
}

bool join_is_possible(struct bfs_store *store, struct vfs_name data)
{
    struct app *app;
    int error = find_app(store, data.parent, &app);
    return error ? error != -ENOENT : app_files_named(&store->index, app, data.name, NULL) != NULL;
}

/* The size of a file may lag behind a passthrough writer. */
static void refresh_sizes(struct bfs_store *store, struct vfs_name data)
{
    struct app *app;
    if (find_app(store, data.parent, &app) < 0)
        return;
    struct node *in_use[REFRESHED_FILES];
    size_t count = 0;
    for (struct app_file *file = NULL;
         count < REFRESHED_FILES && (file = app_files_named(&store->index, app, data.name, file));)
        if (payload_of(file->block->node))
            node_pin(in_use[count++] = file->block->node);
    for (size_t i = 0; i < count; i++) {
        passthrough_refresh(&store->data, in_use[i]);
        node_release(&store->tree, in_use[i], 1);
    }
}

static bool have_one_owner(const struct block_index *index, vfs_ino block_dir, vfs_ino other_dir)
{
    struct process_id a;
    struct process_id b;
    return owner_of(index_find_subject(index, block_dir), &a) &&
           owner_of(index_find_subject(index, other_dir), &b) && a.pid == b.pid &&
           a.start_ticks == b.start_ticks && a.pid_namespace == b.pid_namespace &&
           strcmp(a.boot, b.boot) == 0;
}

static struct pairing find_candidates(struct bfs_store *store, struct app *app,
                                      const struct join *join)
{
    struct pairing of_owner = {0};
    struct pairing of_app = {0};
    for (struct app_file *file = NULL;
         (file = app_files_named(&store->index, app, join->data.name, file));) {
        const struct node *directory = file->block->parent;
        bool fits = file->block->node->size == join->size;
        bool has_index = fits && directory->ino != join->data.parent &&
                         entry_find(&store->tree, directory, join->index_name);
        pairing_consider(&of_app, file->block, fits, has_index);
        if (have_one_owner(&store->index, join->data.parent, directory->ino))
            pairing_consider(&of_owner, file->block, fits, has_index);
    }
    return of_owner.named > 0 ? of_owner : of_app;
}

int join_find_data(struct bfs_store *store, const struct join *join, struct node **data,
                   const char **problem)
{
    refresh_sizes(store, join->data);
    struct app *app;
    int error = find_app(store, join->data.parent, &app);
    if (error)
        return error;
    struct pairing candidates = find_candidates(store, app, join);
    if (candidates.named == 0)
        return -ENOENT;
    *problem = pairing_problem(&candidates);
    if (*problem)
        return -EIO;
    const struct entry *fit = candidates.data;
    if (!may_access_within(fit->parent, join->data.caller, TO_LOOK_UP) ||
        !may_access_original(fit, join->data.caller, TO_LOOK_UP))
        return -EACCES;
    *data = fit->node;
    return 0;
}
