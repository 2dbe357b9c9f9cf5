#include "fs/views/views.h"

#include "base/xattr_value.h"
#include "spark/formats/index.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The folder of a shuffle, or of one of its reducers. */
struct shuffle_dir {
    struct manager_node owner;
    int32_t shuffle;
    int32_t reducer;
};

/* A walk over the index files of a shuffle's maps. */
struct maps {
    struct bfs_store *store;
    const struct caller *caller;
    const struct vfs_app *app; /* NULL for those of one manager */
    vfs_ino block_dir;
    struct vfs_group shuffle;
    struct vfs_listed index;
    struct bfs_block_id id;
};

static const struct vfs_app *app_of(const struct manager_node *owner)
{
    return owner->app.name[0] ? &owner->app : NULL;
}

static int maps_start(struct maps *maps, const struct manager_node *owner, int32_t shuffle,
                      const struct caller *caller)
{
    *maps = (struct maps){owner->store, caller, app_of(owner),
                          .shuffle = {VFS_BY_SHUFFLE, (uint32_t)shuffle}};
    if (maps->app)
        return 0;
    struct vfs_attr block_dir;
    int error =
        vfs_find_block_dir(owner->store, owner->manager, BFS_TYPE_SHUFFLE, caller, &block_dir);
    maps->block_dir = error < 0 ? 0 : block_dir.stat.st_ino;
    return error;
}

static int next_of_app(struct maps *maps)
{
    struct vfs_app_map map = {.shuffle = maps->shuffle.number, .index.cursor = maps->index.cursor};
    int error = vfs_next_app_map(maps->store, maps->app, maps->caller, &map);
    if (error < 0 || map.shuffle != maps->shuffle.number)
        return error < 0 ? error : -ENOENT;
    maps->index = map.index;
    maps->block_dir = map.block_dir;
    return 0;
}

/* -ENOENT after the last. */
static int maps_next(struct maps *maps)
{
    int error = maps->app ? next_of_app(maps)
                          : vfs_next_block(maps->store, maps->block_dir, &maps->shuffle,
                                           maps->caller, &maps->index);
    return error < 0 || bfs_block_id_of_file(maps->index.name, &maps->id) ? error : -ENOENT;
}

/* Raises the shuffle's number to the first that has a map. */
static int maps_find_shuffle(struct maps *maps)
{
    if (!maps->app)
        return vfs_find_group(maps->store, maps->block_dir, maps->caller, &maps->shuffle);
    struct vfs_app_map map = {.shuffle = maps->shuffle.number};
    int error = vfs_next_app_map(maps->store, maps->app, maps->caller, &map);
    maps->shuffle.number = map.shuffle;
    return error;
}

/* Moves to the directory that has the index of this segment. */
static int maps_find_index(struct maps *maps, const struct bfs_block_id *segment)
{
    struct range_address address;
    if (!maps->app)
        return 0;
    if (range_address_of(segment, NULL, &address) < 0)
        return -ENOENT;
    return vfs_find_app_map(maps->store, maps->app, address.index_name, maps->caller,
                            &maps->block_dir);
}

static uint64_t reducers_of_map(const struct maps *maps)
{
    struct vfs_range index;
    struct stat stat;
    struct vfs_name at = {maps->block_dir, maps->index.name, maps->caller};
    bool is_found = vfs_find_whole(maps->store, at, &index, &stat) == 0;
    return is_found ? MIN(index_part_count(index.size), (uint64_t)INT32_MAX) : 0;
}

/* Takes only the plain spelling of a number, not "07" or "+7", so that a directory has one name. */
static bool parse_number(const char *name, int32_t *number)
{
    char canonical[16];
    long value = strtol(name, NULL, 10);
    *number = (int32_t)value;
    snprintf(canonical, sizeof canonical, "%d", *number);
    return value >= 0 && strcmp(canonical, name) == 0;
}

static int list_number(struct view_entry *entry, uint64_t number, uint64_t cursor)
{
    char name[24];
    snprintf(name, sizeof name, "%" PRIu64, number);
    return view_entry_set(entry, name, S_IFDIR, cursor);
}

/* Its size is zero, so that `du -sb` gives exactly the bytes that a reducer fetches. */
static int make_folder(const struct manager_node *above, int32_t shuffle, int32_t reducer,
                       const struct view *view, const struct caller *caller,
                       struct view_node **found)
{
    struct stat stat = app_folder_stat(&above->app);
    int error = app_of(above) ? 0
                              : managers_view_stat(above->store, 1U << BFS_TYPE_SHUFFLE,
                                                   above->manager, caller, &stat);
    stat.st_size = 0;
    stat.st_blocks = 0;
    struct shuffle_dir folder = {manager_node_in(above, view, stat), shuffle, reducer};
    return error ? error : node_copy(&folder, sizeof folder, found);
}

static struct timespec changed(struct view_node *directory)
{
    const struct manager_node *owner = (struct manager_node *)directory;
    if (app_of(owner))
        return vfs_app_changed(owner->store, &owner->app);
    return vfs_blocks_changed(owner->store, owner->manager, 1U << BFS_TYPE_SHUFFLE);
}

static struct schema_place schema_place_of(const struct maps *maps)
{
    int32_t shuffle = (int32_t)maps->shuffle.number;
    return maps->app ? (struct schema_place){.app = *maps->app, .shuffle = shuffle}
                     : (struct schema_place){.block_dir = maps->block_dir, .shuffle = shuffle};
}

/* ---- A reducer ---- */

static int look_up_segment(struct view_node *directory, const char *name, struct caller caller,
                           struct view_node **found)
{
    const struct shuffle_dir *folder = (struct shuffle_dir *)directory;
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(name, &id) || id.kind != BFS_KIND_SHUFFLE ||
        id.shuffle.id != folder->shuffle || id.shuffle.reducer != folder->reducer)
        return -ENOENT;
    struct maps maps;
    int error = maps_start(&maps, &folder->owner, folder->shuffle, &caller);
    if (error == 0)
        error = maps_find_index(&maps, &id);
    struct vfs_name at = {maps.block_dir, name, &caller};
    if (error == 0)
        error = range_look_up(maps.store, at, found);
    if (error < 0)
        return error;
    bool is_empty = (*found)->stat.st_size == 0;
    if (!is_empty && !folder->owner.rows)
        return 0;
    (*found)->view->free(*found);
    if (is_empty)
        return -ENOENT;
    if (range_stand_in(maps.store, at, found))
        return 0;
    struct schema_place place = schema_place_of(&maps);
    const char *owner = maps.app ? maps.app->name : folder->owner.manager;
    return rows_file_look_up(folder->owner.rows, at, owner, &place, found);
}

/* A segment whose index is damaged is listed, so that its EIO is seen. */
static bool has_segment(struct maps *maps, int32_t reducer, char name[BFS_NAME_MAX + 1])
{
    struct vfs_range range;
    struct stat stat;
    maps->id.kind = BFS_KIND_SHUFFLE;
    maps->id.shuffle.reducer = reducer;
    bfs_block_id_print(&maps->id, name, BFS_NAME_MAX + 1);
    int error = maps_find_index(maps, &maps->id);
    if (error == 0)
        error = vfs_find_range(maps->store, (struct vfs_name){maps->block_dir, name, maps->caller},
                               &range, &stat);
    return error == -EIO || (error == 0 && range.size > 0);
}

static int next_segment(struct view_node *directory, void *handle, uint64_t cursor,
                        struct caller caller, struct view_entry *entry)
{
    (void)handle;
    const struct shuffle_dir *folder = (struct shuffle_dir *)directory;
    struct maps maps;
    char name[BFS_NAME_MAX + 1];
    int error = maps_start(&maps, &folder->owner, folder->shuffle, &caller);
    if (error < 0)
        return error;
    for (maps.index.cursor = cursor; (error = maps_next(&maps)) == 0;)
        if (has_segment(&maps, folder->reducer, name))
            return view_entry_set(entry, name, S_IFREG, maps.index.cursor);
    return error;
}

static const struct view reducer_view = {
    .look_up = look_up_segment,
    .next = next_segment,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};

static const struct view rows_reducer_view = {
    .scans = true,
    .look_up = look_up_segment,
    .next = next_segment,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};

/* ---- A shuffle ---- */

/*
 * Succeeds if any map has this reducer. All maps of a shuffle have the same number of reducers,
 * unless an index is cut short.
 */
static int find_reducer(const struct shuffle_dir *shuffle, uint64_t reducer,
                        const struct caller *caller)
{
    struct maps maps;
    int error = maps_start(&maps, &shuffle->owner, shuffle->shuffle, caller);
    while (error == 0 && (error = maps_next(&maps)) == 0)
        if (reducer < reducers_of_map(&maps))
            return 0;
    return error;
}

static int look_up_reducer(struct view_node *directory, const char *name, struct caller caller,
                           struct view_node **found)
{
    const struct shuffle_dir *shuffle = (struct shuffle_dir *)directory;
    int32_t reducer;
    int error =
        parse_number(name, &reducer) ? find_reducer(shuffle, (uint64_t)reducer, &caller) : -ENOENT;
    if (error < 0)
        return error;
    return make_folder(&shuffle->owner, shuffle->shuffle, reducer,
                       shuffle->owner.rows ? &rows_reducer_view : &reducer_view, &caller, found);
}

static int next_reducer(struct view_node *directory, void *handle, uint64_t cursor,
                        struct caller caller, struct view_entry *entry)
{
    (void)handle;
    int error = find_reducer((struct shuffle_dir *)directory, cursor, &caller);
    return error < 0 ? error : list_number(entry, cursor, cursor + 1);
}

static const struct view shuffle_view = {
    .look_up = look_up_reducer,
    .next = next_reducer,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};

static int find_schema_place(const struct shuffle_dir *shuffle, const struct caller *caller,
                             struct schema_place *place)
{
    struct maps maps;
    int error = maps_start(&maps, &shuffle->owner, shuffle->shuffle, caller);
    *place = schema_place_of(&maps);
    return error;
}

static ssize_t get_schema(struct view_node *node, const char *name, char *value, size_t size)
{
    const struct shuffle_dir *shuffle = (struct shuffle_dir *)node;
    struct schema_place place;
    char *text;
    if (strcmp(name, SCHEMA_ATTRIBUTE) != 0 || find_schema_place(shuffle, NULL, &place) < 0)
        return -ENODATA;
    int error = schemas_get(shuffle->owner.rows->schemas, &place, &text);
    ssize_t length = error ? error : xattr_give_text(text, value, size);
    free(text);
    return length;
}

static ssize_t list_schema(struct view_node *node, char *names, size_t size)
{
    bool is_set = get_schema(node, SCHEMA_ATTRIBUTE, NULL, 0) >= 0;
    return is_set ? xattr_give(SCHEMA_ATTRIBUTE, sizeof SCHEMA_ATTRIBUTE, names, size) : 0;
}

/*
 * The kernel has checked that the caller may write to the folder. It has the manager's mode, or
 * belongs to the application's user.
 */
static int set_schema(struct view_node *node, struct caller caller, const char *name,
                      const char *value, size_t size, int flags)
{
    const struct shuffle_dir *shuffle = (struct shuffle_dir *)node;
    struct schema_place place;
    int error =
        strcmp(name, SCHEMA_ATTRIBUTE) == 0 ? find_schema_place(shuffle, &caller, &place) : -EROFS;
    return error ? error
                 : schemas_set(shuffle->owner.rows->schemas, &place,
                               (struct bytes){(const uint8_t *)value, size}, caller.uid, flags);
}

static const struct view rows_shuffle_view = {
    .look_up = look_up_reducer,
    .next = next_reducer,
    .changed = changed,
    .caching = folder_caching,
    .getxattr = get_schema,
    .listxattr = list_schema,
    .setxattr = set_schema,
    .free = view_free,
};

/* ---- A manager, or an application ---- */

/* With no data file beside the index, the index decides. */
static bool may_read_map(const struct maps *maps)
{
    struct bfs_block_id segment = maps->id;
    struct range_address address;
    segment.kind = BFS_KIND_SHUFFLE;
    if (range_address_of(&segment, NULL, &address) < 0)
        return false;
    struct vfs_name at = {maps->block_dir, address.data_name, maps->caller};
    struct vfs_range file;
    struct stat stat;
    int error = vfs_find_whole(maps->store, at, &file, &stat);
    at.name = address.index_name;
    if (error == -ENOENT)
        error = vfs_find_whole(maps->store, at, &file, &stat);
    return error == 0 && vfs_check_readable(maps->store, file.data, maps->caller) == 0;
}

/* The schema tells what is in the rows, so it is only for those who may read some. */
static int find_readable_map(struct maps *maps)
{
    while (!may_read_map(maps))
        if (maps_next(maps) < 0)
            return -EACCES;
    return 0;
}

static int look_up_shuffle(struct view_node *directory, const char *name, struct caller caller,
                           struct view_node **found)
{
    const struct manager_node *owner = (struct manager_node *)directory;
    int32_t shuffle;
    struct maps maps;
    int error = parse_number(name, &shuffle) ? maps_start(&maps, owner, shuffle, &caller) : -ENOENT;
    if (error == 0)
        error = maps_next(&maps);
    if (error == 0 && owner->rows && caller.uid != 0)
        error = find_readable_map(&maps);
    if (error < 0)
        return error;
    return make_folder(owner, shuffle, 0, owner->rows ? &rows_shuffle_view : &shuffle_view, &caller,
                       found);
}

/* The cursor is the lowest shuffle id that has not been listed yet. */
static int next_shuffle(struct view_node *directory, void *handle, uint64_t cursor,
                        struct caller caller, struct view_entry *entry)
{
    (void)handle;
    struct maps maps;
    int error = cursor <= INT32_MAX
                    ? maps_start(&maps, (struct manager_node *)directory, (int32_t)cursor, &caller)
                    : -ENOENT;
    if (error == 0)
        error = maps_find_shuffle(&maps);
    if (error < 0)
        return error;
    return list_number(entry, maps.shuffle.number, (uint64_t)maps.shuffle.number + 1);
}

const struct view reducers_manager_view = {
    .look_up = look_up_shuffle,
    .next = next_shuffle,
    .changed = changed,
    .caching = folder_caching,
    .free = view_free,
};
