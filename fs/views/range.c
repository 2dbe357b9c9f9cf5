/* A range's handle is its open data file, or NULL for a map output that has none. */
#include "fs/views/views.h"

#include "base/error.h"
#include "base/xattr_value.h"
#include "fs/views/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define XATTR(name) "user.blockfs." name

struct range {
    struct view_node node;
    struct bfs_store *store;
    struct vfs_range place;
    atomic_uint readers;
};

static bool is_current(struct view_node *file)
{
    struct range *range = (struct range *)file;
    return vfs_range_is_current(range->store, &range->place);
}

/* At -ESTALE the kernel looks the name up again, and so finds the range as it is now. */
static int open_range(struct view_node *file, struct caller caller, void **handle)
{
    (void)caller;
    struct range *range = (struct range *)file;
    if (!is_current(file))
        return -ESTALE;
    if (range->place.is_unfetched) {
        int error = vfs_fetch(range->store, &range->place);
        return error ? error : -ESTALE;
    }
    struct vfs_file *data = NULL;
    if (range->place.data != 0) {
        int error = vfs_open(range->store, range->place.data, O_RDONLY, VFS_FOR_DAEMON, &data);
        if (error < 0)
            return error;
    }
    range->readers++;
    *handle = data;
    return 0;
}

/*
 * If the data file ends within the range, that is an error. The user would take a short read for
 * the end of the block.
 */
static ssize_t read_range(struct view_node *file, void *handle, void *bytes, size_t size,
                          uint64_t offset)
{
    const struct vfs_range *place = &((struct range *)file)->place;
    size_t wanted = view_clip(place->size, size, offset);
    if (wanted == 0)
        return 0;
    ssize_t count = vfs_read(handle, bytes, wanted, place->offset + offset);
    if (count < 0 || (size_t)count == wanted)
        return count;
    if (!is_current(file))
        return -ESTALE;
    return error_explain(-EIO, "inode %" PRIu64 " ends within a range of it", place->data);
}

static int send_range(struct view_node *file, void *handle, size_t size, uint64_t offset,
                      struct io_sink sink)
{
    const struct vfs_range *place = &((struct range *)file)->place;
    size_t wanted = view_clip(place->size, size, offset);
    return wanted < SPLICE_FROM_BYTES
               ? -EAGAIN
               : vfs_send(handle, wanted, place->offset + offset, place, sink);
}

static void close_range(struct view_node *file, void *handle)
{
    ((struct range *)file)->readers--;
    if (handle)
        vfs_close(handle);
}

static ssize_t xattr_of(struct range *range, vfs_ino file, const char *name, char *value,
                        size_t size)
{
    ssize_t length = vfs_getxattr(range->store, file, name, value, size);
    return length == -ESTALE ? -ENODATA : length;
}

/*
 * A range ends with the first of its two files to go. This is that one, if Spark has deleted
 * either. The times are of one length and in one zone, so they compare as text.
 */
static vfs_ino first_to_go(struct range *range)
{
    char index_until[32] = "";
    char data_until[32] = "";
    const struct vfs_range *place = &range->place;
    xattr_of(range, place->index, XATTR("kept_until"), index_until, sizeof index_until - 1);
    xattr_of(range, place->data, XATTR("kept_until"), data_until, sizeof data_until - 1);
    bool is_data = data_until[0] && (!index_until[0] || strcmp(data_until, index_until) < 0);
    return is_data ? place->data : place->index;
}

static ssize_t get_xattr(struct view_node *node, const char *name, char *value, size_t size)
{
    struct range *range = (struct range *)node;
    const struct vfs_range *place = &range->place;
    if (strcmp(name, XATTR("type")) == 0 || strcmp(name, XATTR("manager")) == 0)
        return xattr_of(range, place->index, name, value, size);
    if (strcmp(name, XATTR("tier")) == 0 || strcmp(name, XATTR("level")) == 0)
        return xattr_of(range, place->data ? place->data : place->index, name, value, size);
    if (strcmp(name, XATTR("kept")) == 0 || strcmp(name, XATTR("kept_until")) == 0)
        return xattr_of(range, first_to_go(range), name, value, size);
    if (strcmp(name, XATTR("size")) == 0)
        return xattr_give_number(place->size, value, size);
    if (strcmp(name, XATTR("readers")) == 0)
        return xattr_give_number(range->readers, value, size);
    if (strcmp(name, XATTR("writer")) == 0)
        return xattr_give_text("false", value, size);
    return -ENODATA;
}

static const struct view range_view = {
    .open = open_range,
    .read = read_range,
    .send = send_range,
    .close = close_range,
    .is_current = is_current,
    .getxattr = get_xattr,
    .free = view_free,
};

static struct view_version version_of(const struct vfs_range *place)
{
    uint64_t versions = ((uint64_t)place->index_version << 32) | place->data_version;
    uint64_t offset = place->is_unfetched ? UINT64_MAX : place->offset;
    return (struct view_version){{place->index, place->data, versions, offset, place->size}};
}

static int make(struct bfs_store *store, const struct vfs_range *place, struct stat stat,
                struct view_node **found)
{
    struct range range = {{&range_view, version_of(place), .stat = stat}, store, .place = *place};
    return node_copy(&range, sizeof range, found);
}

int range_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found)
{
    if (strcmp(at.name, INVENTORY_FILE) == 0) /* the other unlisted name of a block directory */
        return inventory_look_up(store, at, found);
    struct vfs_range place;
    struct stat stat;
    int error = vfs_find_range(store, at, &place, &stat);
    return error < 0 ? error : make(store, &place, stat, found);
}

/* A broadcast that is not stored whole is read from its pieces. */
static int find_first_input(struct bfs_store *store, struct vfs_name at, struct vfs_range *place,
                            struct stat *stat)
{
    char piece[BFS_NAME_MAX + 1];
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(at.name, &id))
        return -ENOENT;
    int error = vfs_find_whole(store, at, place, stat);
    if (error != -ENOENT)
        return error;
    if (id.kind != BFS_KIND_BROADCAST)
        return vfs_find_range(store, at, place, stat);
    snprintf(piece, sizeof piece, "%s_piece0", at.name);
    at.name = piece;
    return vfs_find_whole(store, at, place, stat);
}

bool range_stand_in(struct bfs_store *store, struct vfs_name at, struct view_node **found)
{
    struct vfs_range place;
    struct stat stat;
    if (!vfs_may_fetch_in(store, at.parent) || find_first_input(store, at, &place, &stat) < 0 ||
        !place.is_unfetched)
        return false;
    stat.st_mode &= ~(mode_t)S_IWUSR;
    return make(store, &place, stat, found) == 0;
}
