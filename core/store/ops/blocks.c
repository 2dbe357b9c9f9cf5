/* Put, get, list and remove, as any other user of vfs.h could write them. */
#include "store/ops/store.h"

#include "block/lock_table.h"
#include "store/ops/vfs.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    COPY_CHUNK = 256 * 1024
};

static bool is_manager_name(const char *name)
{
    return name[0] && strlen(name) <= BFS_NAME_MAX && !strchr(name, '/') &&
           strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

enum missing_folder {
    FAIL_IF_MISSING,
    MAKE_IF_MISSING
};

static int find_folder(struct bfs_store *store, struct vfs_name at, enum missing_folder missing,
                       vfs_ino *folder)
{
    struct vfs_attr attr;
    struct vfs_new_node directory = {.mode = S_IFDIR | 0755};
    int error = missing == MAKE_IF_MISSING ? vfs_make(store, at, &directory, &attr) : -EEXIST;
    if (error == -EEXIST)
        error = vfs_lookup(store, at, &attr);
    if (error)
        return error;
    *folder = attr.stat.st_ino;
    vfs_unpin(store, *folder, 1);
    if (S_ISDIR(attr.stat.st_mode))
        return 0;
    return missing == MAKE_IF_MISSING ? -ENOTDIR : -ENOENT;
}

static int resolve(struct bfs_store *store, struct bfs_block_key key, enum missing_folder missing,
                   struct vfs_name *at)
{
    struct bfs_block_id id;
    if (!key.name || !bfs_block_id_of_file(key.name, &id) ||
        (key.manager && !is_manager_name(key.manager)))
        return -EINVAL;
    *at = (struct vfs_name){VFS_FIRST_TYPE + bfs_block_id_type(&id), key.name, NULL};
    if (!key.manager || strcmp(key.manager, BFS_DEFAULT_MANAGER) == 0)
        return 0;
    return find_folder(store, (struct vfs_name){at->parent, key.manager, NULL}, missing,
                       &at->parent);
}

/* Pins the block. */
static int find_block(struct bfs_store *store, struct vfs_name at, struct vfs_attr *attr)
{
    int error = vfs_lookup(store, at, attr);
    if (error || S_ISREG(attr->stat.st_mode))
        return error;
    vfs_unpin(store, attr->stat.st_ino, 1);
    return -ENOENT;
}

static int check_stored(struct bfs_store *store, struct vfs_name at)
{
    struct vfs_attr attr;
    int error = find_block(store, at, &attr);
    if (!error)
        vfs_unpin(store, attr.stat.st_ino, 1);
    return error;
}

bool blocks_exists(void *context, struct bfs_block_key key)
{
    struct vfs_name at;
    return resolve(context, key, FAIL_IF_MISSING, &at) == 0 && check_stored(context, at) == 0;
}

/* ---- Put ---- */

static int copy_in(struct vfs_file *file, const struct bfs_buffer *bytes)
{
    char *chunk = malloc(COPY_CHUNK);
    int error = chunk ? 0 : -ENOMEM;
    for (uint64_t offset = 0; !error && offset < bfs_buffer_size(bytes); offset += COPY_CHUNK) {
        ssize_t size = bfs_buffer_read(bytes, chunk, COPY_CHUNK, offset);
        error = size < 0 ? (int)size : vfs_write(file, chunk, (size_t)size, offset);
    }
    free(chunk);
    return error;
}

static int set_text(struct bfs_store *store, vfs_ino ino, const char *name, const char *text)
{
    return vfs_setxattr(store, ino, (struct vfs_xattr){name, text, strlen(text)}, 0);
}

static int fill(struct bfs_store *store, vfs_ino ino, const struct bfs_buffer *bytes,
                const struct bfs_put_options *options)
{
    struct vfs_file *file;
    int error = options->class_tag ? set_text(store, ino, XATTR_CLASS_TAG, options->class_tag) : 0;
    if (!error && options->hide_from_master)
        error = set_text(store, ino, XATTR_TELL_MASTER, "false");
    if (!error)
        error = vfs_open(store, ino, O_WRONLY, VFS_FOR_DAEMON, &file);
    if (error)
        return error;
    error = copy_in(file, bytes);
    vfs_close(file);
    return error;
}

int bfs_store_put(struct bfs_store *store, struct bfs_block_key key, const struct bfs_buffer *bytes,
                  const struct bfs_put_options *options)
{
    static const struct bfs_put_options defaults;
    options = options ? options : &defaults;
    struct vfs_name at;
    int error = options->level > BFS_LEVEL_MEMORY_ONLY ? -EINVAL
                                                       : resolve(store, key, MAKE_IF_MISSING, &at);
    if (error)
        return error;
    if (!options->replace && check_stored(store, at) == 0)
        return -EEXIST;

    struct vfs_attr attr;
    struct vfs_new_node file = {.mode = S_IFREG | 0644, .level = options->level};
    error = vfs_make(store, (struct vfs_name){.parent = at.parent}, &file, &attr);
    if (error)
        return error;
    vfs_ino ino = attr.stat.st_ino;
    error = fill(store, ino, bytes, options);
    if (!error)
        error = vfs_link(store, ino, at, options->replace ? VFS_REPLACE : VFS_KEEP_EXISTING, &attr);
    vfs_unpin(store, ino, error ? 1 : 2);
    return error;
}

/* ---- Get ---- */

static int copy_out(struct vfs_file *file, uint64_t offset, uint64_t size,
                    struct bfs_buffer **bytes)
{
    char *copy = malloc(size + 1);
    if (!copy)
        return -ENOMEM;
    ssize_t done = vfs_read(file, copy, size, offset);
    if (done >= 0 && (uint64_t)done == size)
        return bfs_buffer_adopt(copy, size, bytes);
    free(copy);
    return done < 0 ? (int)done : -EIO;
}

static int buffer_of(struct bfs_store *store, vfs_ino ino, uint64_t offset, uint64_t size,
                     struct bfs_buffer **bytes)
{
    if (size == 0)
        return bfs_buffer_borrow("", 0, bytes);
    struct vfs_file *file;
    int error = vfs_open(store, ino, O_RDONLY, VFS_FOR_DAEMON, &file);
    if (error)
        return error == -ESTALE ? -ENOENT : error;
    struct vfs_descriptor backing = vfs_borrow_descriptor(file);
    if (backing.fd == -ENODATA)
        error = copy_out(file, offset, size, bytes);
    else
        error = backing.fd < 0 ? backing.fd : bfs_buffer_of_range(backing.fd, offset, size, bytes);
    vfs_return_descriptor(backing);
    vfs_close(file);
    return error;
}

static int get_range(struct bfs_store *store, struct vfs_name at, struct bfs_buffer **bytes)
{
    struct vfs_range range;
    struct stat stat;
    int error = vfs_find_range(store, at, &range, &stat);
    return error ? error : buffer_of(store, range.data, range.offset, range.size, bytes);
}

int bfs_store_get(struct bfs_store *store, struct bfs_block_key key, struct bfs_buffer **bytes)
{
    struct vfs_name at;
    struct vfs_attr attr;
    int error = resolve(store, key, FAIL_IF_MISSING, &at);
    if (error)
        return error;
    if (find_block(store, at, &attr) < 0)
        return get_range(store, at, bytes);
    error = buffer_of(store, attr.stat.st_ino, 0, (uint64_t)attr.stat.st_size, bytes);
    vfs_unpin(store, attr.stat.st_ino, 1);
    return error;
}

/* ---- The rest ---- */

static int describe(struct bfs_store *store, vfs_ino ino, struct vfs_name at,
                    struct bfs_block_info *info)
{
    return info_of(store, ino, &at, info) == 0 && info->name[0] ? 0 : -ENOENT;
}

int bfs_store_info(struct bfs_store *store, struct bfs_block_key key, struct bfs_block_info *info)
{
    struct vfs_name at;
    struct vfs_attr attr;
    int error = resolve(store, key, FAIL_IF_MISSING, &at);
    if (!error)
        error = find_block(store, at, &attr);
    if (error)
        return error;
    error = describe(store, attr.stat.st_ino, at, info);
    vfs_unpin(store, attr.stat.st_ino, 1);
    return error;
}

int bfs_store_remove(struct bfs_store *store, struct bfs_block_key key)
{
    struct vfs_name at;
    int error = resolve(store, key, FAIL_IF_MISSING, &at);
    if (!error)
        error = check_stored(store, at);
    if (!error)
        error = vfs_unlink(store, at);
    if (!error)
        lock_table_removed(store->locks, key);
    return error;
}

/* NOLINTNEXTLINE(misc-no-recursion): block directories are two deep at most */
static int list_block_dir(struct bfs_store *store, vfs_ino block_dir, bfs_block_visitor *visit,
                          void *context)
{
    int result = 0;
    struct vfs_entry entry = {.cursor = 0};
    while (result == 0 && vfs_next(store, block_dir, entry.cursor, NULL, &entry) == 0) {
        vfs_ino ino = entry.attr.stat.st_ino;
        struct bfs_block_info info;
        bool is_block =
            describe(store, ino, (struct vfs_name){block_dir, entry.name, NULL}, &info) == 0;
        vfs_unpin(store, ino, 1);
        if (is_block)
            result = visit(&info, context);
        else if (entry.attr.is_block_dir)
            result = list_block_dir(store, ino, visit, context);
    }
    return result;
}

int bfs_store_list(struct bfs_store *store, bfs_block_visitor *visit, void *context)
{
    int result = 0;
    for (int type = 0; type < BFS_TYPE_COUNT && result == 0; type++)
        result = list_block_dir(store, VFS_FIRST_TYPE + (vfs_ino)type, visit, context);
    return result;
}
