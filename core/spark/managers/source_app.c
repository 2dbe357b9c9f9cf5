/*
 * A running application as a source. Each executor, and the driver, is a manager whose path is the
 * UI's URL and the manager's name. Listing fetches nothing, and opening goes through a depot.
 */
#include "spark/managers/source.h"

#include "base/error.h"
#include "base/log.h"
#include "spark/managers/depot.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    TRANSFERS = 8
};

extern const struct source app_source;

/* What a list owns of one application. */
struct listed_app {
    struct listed_app *next;
    struct live_app *live;
    struct live_listing listing;
    struct depot depot;
    struct remote_block *blocks;
    size_t count;
    struct timespec listed;
};

/* ---- Listing ---- */

struct lister {
    struct block_list *list;
    struct listed_app *app;
    json_t *dirs; /* executor -> the address of its manager_dir */
};

static struct manager_dir *add_dir(const struct lister *lister, const char *executor)
{
    struct live_app *live = lister->app->live;
    char name[BFS_NAME_MAX + 1];
    struct manager_dir *dir = malloc(sizeof *dir);
    if (!dir)
        return NULL;
    live_manager_name(live, executor, name);
    *dir = (struct manager_dir){.next = lister->list->dirs,
                                .source = &app_source,
                                .app = strdup(live_id(live)),
                                .user = geteuid(),
                                .inode = XXH3_64bits(name, strlen(name)),
                                .app_name = live_name(live),
                                .executor = executor,
                                .live = live};
    lister->list->dirs = dir;
    const char *url = live_url(live);
    if (asprintf(&dir->path, "%s%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/", name) < 0)
        dir->path = NULL;
    return dir->path && dir->app ? dir : NULL;
}

static const struct manager_dir *dir_of(const struct lister *lister, const char *executor)
{
    uintptr_t known = (uintptr_t)json_integer_value(json_object_get(lister->dirs, executor));
    if (known)
        return (const struct manager_dir *)known; /* NOLINT(performance-no-int-to-ptr): see below */
    const struct manager_dir *dir = add_dir(lister, executor);
    json_object_set_new_nocheck(lister->dirs, executor, json_integer((json_int_t)(uintptr_t)dir));
    return dir;
}

/* `block` has its size and its remote block. */
static int add_file(const struct lister *lister, struct found_block block, const char *executor,
                    const char *name)
{
    char *path;
    if (!list_scope_admits(&lister->list->scope, name, &block))
        return 0;
    if (!(block.dir = dir_of(lister, executor)) ||
        asprintf(&path, "%s/%s", block.dir->path, name) < 0)
        return -ENOMEM;
    block.inode = block.dir->inode;
    block.modified = lister->app->listed;
    int error = block_list_add(lister->list, block, path, basename(block.dir->path));
    free(path);
    return error;
}

static struct found_block add_remote(struct listed_app *app, struct parcel_origin origin,
                                     uint64_t size, bool is_size_exact)
{
    struct remote_block *remote = &app->blocks[app->count++];
    *remote = (struct remote_block){&app->depot, origin, .size = size};
    return (struct found_block){.size = size, .is_size_estimate = !is_size_exact, .remote = remote};
}

static int add_block(const struct lister *lister, const struct live_block *block)
{
    char name[BFS_NAME_MAX + 1];
    struct parcel_origin origin = {lister->app->live, .block = block};
    live_block_name(block, name);
    return add_file(lister, add_remote(lister->app, origin, block->size, block->is_size_exact),
                    block->executor, name);
}

static int add_map(const struct lister *lister, const struct live_shuffle *shuffle,
                   const struct live_map *map)
{
    char name[BFS_NAME_MAX + 1];
    struct parcel_origin origin = {lister->app->live, NULL, shuffle, map};
    struct found_block file = add_remote(lister->app, origin, map->size, map->is_size_exact);
    struct bfs_block_id id = {BFS_KIND_SHUFFLE_DATA, .shuffle = {shuffle->id, .map = map->id}};
    bfs_block_id_print(&id, name, sizeof name);
    int error = add_file(lister, file, map->location.executor, name);
    id.kind = BFS_KIND_SHUFFLE_INDEX;
    bfs_block_id_print(&id, name, sizeof name);
    file.size = (shuffle->reducers + 1UL) * sizeof(uint64_t);
    file.is_size_estimate = false;
    return error ? error : add_file(lister, file, map->location.executor, name);
}

static int add_shuffle(const struct lister *lister, const struct live_shuffle *shuffle)
{
    int error = 0;
    if (shuffle->unfinished_maps > 0)
        log_line(BFS_LOG_INFO, "shuffle %d lacks %zu of its %zu maps, which are unfinished or lost",
                 shuffle->id, shuffle->unfinished_maps,
                 shuffle->unfinished_maps + shuffle->map_count);
    for (size_t i = 0; !error && i < shuffle->map_count; i++)
        error = add_map(lister, shuffle, &shuffle->maps[i]);
    return error;
}

/* A block's copies are neighbours. The driver's is best, since fetching it delays no task. */
static size_t choose_copy(const struct live_listing *listing, size_t first, size_t *end)
{
    const struct live_block *all = listing->blocks;
    size_t chosen = first;
    for (*end = first; *end < listing->block_count && all[*end].kind == all[first].kind &&
                       all[*end].id == all[first].id && all[*end].part == all[first].part;
         ++*end)
        chosen = strcmp(all[*end].executor, "driver") == 0 ? *end : chosen;
    return chosen;
}

static int add_all(struct block_list *list, struct listed_app *app)
{
    const struct live_listing *listing = &app->listing;
    json_auto_t *dirs = json_object();
    struct lister lister = {list, app, dirs};
    size_t count = listing->block_count;
    for (size_t i = 0; i < listing->shuffle_count; i++)
        count += listing->shuffles[i].map_count;
    app->blocks = calloc(count + 1, sizeof *app->blocks);
    int error = app->blocks && dirs ? 0 : -ENOMEM;
    for (size_t i = 0, end; !error && i < listing->block_count; i = end) {
        end = i + 1;
        size_t chosen = list->scope.wants_one_copy ? choose_copy(listing, i, &end) : i;
        error = add_block(&lister, &listing->blocks[chosen]);
    }
    for (size_t i = 0; !error && i < listing->shuffle_count; i++)
        error = add_shuffle(&lister, &listing->shuffles[i]);
    return error ? error_explain(error, "out of memory") : 0;
}

static int list_app(const char *url, struct block_list *list)
{
    const struct list_scope *scope = &list->scope;
    struct listed_app *app = calloc(1, sizeof *app);
    if (!app)
        return error_explain(-ENOMEM, "out of memory");
    depot_init(&app->depot, scope->first_reducer, scope->end_reducer);
    clock_gettime(CLOCK_REALTIME, &app->listed);
    app->next = list->apps;
    list->apps = app;
    struct live_wish wish = scope->wish.types ? scope->wish : (struct live_wish){~0U, LIVE_ALL};
    int error = live_open(url, &scope->settings, &app->live);
    if (!error)
        error = live_list(app->live, wish, &app->listing);
    list->unreadable += app->listing.left_out_shuffles;
    return error ? error : add_all(list, app);
}

void listed_apps_free(struct listed_app *apps)
{
    for (struct listed_app *app = apps, *next; app; app = next) {
        next = app->next;
        for (size_t i = 0; i < app->count; i++)
            remote_free(&app->blocks[i]);
        free(app->blocks);
        depot_free(&app->depot);
        live_listing_free(&app->listing);
        live_close(app->live);
        free(app);
    }
}

const struct live_shuffle *block_live_shuffle(const struct found_block *block)
{
    return block->remote ? block->remote->origin.shuffle : NULL;
}

/* ---- Blocks ---- */

static int open_block(const struct found_block *block, struct bfs_buffer **buffer)
{
    return block->kind == BFS_KIND_SHUFFLE_INDEX ? remote_open_index(block->remote, buffer)
                                                 : remote_open(block->remote, buffer);
}

static int open_segments(const struct found_block *index, uint32_t first, uint32_t end,
                         struct bfs_buffer **buffer)
{
    return remote_open_segments(index->remote, first, end, buffer);
}

static enum precision estimate_offsets(const struct found_block *index, uint64_t *offsets)
{
    const struct parcel_origin *origin = &index->remote->origin;
    if (remote_copy_offsets(index->remote, offsets))
        return SIZES_EXACT;
    offsets[0] = 0;
    live_map_estimates(origin->map, origin->shuffle->reducers, offsets + 1);
    for (uint32_t i = 0; i < origin->shuffle->reducers; i++)
        offsets[i + 1] += offsets[i];
    if (offsets[origin->shuffle->reducers] == 0)
        return SIZES_EXACT;
    return origin->shuffle->has_only_averages ? SIZES_AVERAGED : SIZES_ESTIMATED;
}

static const char *failure_of(const struct found_block *block, int *error)
{
    return remote_failure(block->remote, error);
}

static void forget(const struct found_block *block)
{
    remote_forget(block->remote);
}

/* Only this user is known to have the right to the bytes. */
static int stat_block(const struct found_block *block, struct stat *now)
{
    uint64_t size = block->kind == BFS_KIND_SHUFFLE_INDEX ? block->size : block->remote->size;
    *now = (struct stat){.st_mode = S_IFREG | S_IRUSR | S_IWUSR,
                         .st_uid = geteuid(),
                         .st_gid = getegid(),
                         .st_size = (off_t)size,
                         .st_atim = block->modified,
                         .st_mtim = block->modified};
    return 0;
}

/* Spark tells of a block only once it is whole. */
static enum activity activity_of(const struct found_block *block)
{
    (void)block;
    return ACTIVITY_NONE;
}

static bool is_kept(const struct found_block *block)
{
    (void)block;
    return false;
}

const struct source app_source = {
    .recognises = live_is_url,
    .list = list_app,
    .open = open_block,
    .transfers = TRANSFERS,
    .has_distinct_maps = true,
    .open_segments = open_segments,
    .estimate_offsets = estimate_offsets,
    .failure = failure_of,
    .forget = forget,
    .stat = stat_block,
    .activity = activity_of,
    .is_kept = is_kept,
};
