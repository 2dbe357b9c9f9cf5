#include "store/ops/attributes.h"

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/xattr_value.h"
#include "store/data/tiers.h"
#include "store/ops/store.h"
#include "store/tree/node.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <string.h>
#include <sys/xattr.h>
#include <time.h>

enum attribute {
    ORDINARY,
    FOREIGN, /* outside user.* */
    UNKNOWN, /* within user.blockfs.*, and so probably misspelt */
    LEVEL,
    CLASS_TAG,
    TELL_MASTER,
    APP,
    APP_NAME,
    EXECUTOR,
    TYPE, /* this and the rest are computed */
    MANAGER,
    SIZE,
    TIER,
    KEPT,
    KEPT_UNTIL,
    READERS,
    WRITER,
    ATTRIBUTE_COUNT,
};

static const char *const our_names[ATTRIBUTE_COUNT] = {
    [LEVEL] = "level",
    [CLASS_TAG] = "class_tag",
    [TELL_MASTER] = "tell_master",
    [APP] = "app",
    [EXECUTOR] = "executor",
    [TYPE] = "type",
    [MANAGER] = "manager",
    [SIZE] = "size",
    [TIER] = "tier",
    [READERS] = "readers",
    [WRITER] = "writer",
    [APP_NAME] = "app_name",
    [KEPT] = "kept",
    [KEPT_UNTIL] = "kept_until",
};

static enum attribute classify(const char *name)
{
    if (!starts_with(name, XATTR_OURS))
        return starts_with(name, XATTR_USERS) ? ORDINARY : FOREIGN;
    for (enum attribute attribute = LEVEL; attribute < ATTRIBUTE_COUNT; attribute++)
        if (strcmp(name + strlen(XATTR_OURS), our_names[attribute]) == 0)
            return attribute;
    return UNKNOWN;
}

/* ---- Reading ---- */

static ssize_t give_time(time_t time, char *value, size_t size)
{
    char text[sizeof "2000-01-01T00:00:00Z"];
    struct tm parts;
    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&time, &parts));
    return xattr_give_text(text, value, size);
}

static ssize_t get_computed(const struct bfs_block_info *info, enum attribute attribute,
                            char *value, size_t size)
{
    switch (attribute) {
    case TYPE:
        return xattr_give_text(info->name[0] ? bfs_block_type_name(info->type) : NULL, value, size);
    case MANAGER:
        return xattr_give_text(info->name[0] ? info->manager : NULL, value, size);
    case SIZE:
        return xattr_give_number(info->size, value, size);
    case TIER:
        return xattr_give_text(bfs_tier_name(info->tier), value, size);
    case KEPT:
        if (!info->name[0])
            return -ENODATA;
        return xattr_give_text(info->kept_until ? "true" : "false", value, size);
    case KEPT_UNTIL:
        return info->kept_until ? give_time(info->kept_until, value, size) : -ENODATA;
    case READERS:
        return xattr_give_number(info->readers, value, size);
    default:
        return xattr_give_text(info->has_writer ? "true" : "false", value, size);
    }
}

/*
 * A level says where the store holds a file. For a file that it does not hold, only a running
 * application tells the level that Spark gave. Nor can a file be made in a manager whose folder has
 * gone.
 */
static bool has_level(const struct bfs_store *store, const struct node *node)
{
    return data_holds(&store->data, node) &&
           !(S_ISDIR(node->mode) && dir_info(node)->role == ROLE_MANAGER);
}

static ssize_t get_stored(const struct bfs_store *store, const struct node *node, const char *name,
                          char *value, size_t size)
{
    if (classify(name) == LEVEL)
        return xattr_give_text(has_level(store, node) ? bfs_level_name(level_of(&store->tree, node))
                                                      : xattr_text(node, XATTR_SPARK_LEVEL),
                               value, size);
    const struct xattr *xattr = xattr_find(node, name);
    return xattr ? xattr_give(xattr->value, xattr->size, value, size) : -ENODATA;
}

ssize_t vfs_getxattr(struct bfs_store *store, vfs_ino ino, const char *name, char *value,
                     size_t size)
{
    enum attribute attribute = classify(name);
    if (attribute == FOREIGN)
        return -ENOTSUP;
    if (attribute >= TYPE) {
        struct bfs_block_info info;
        int error = info_of(store, ino, NULL, &info);
        return error ? error : get_computed(&info, attribute, value, size);
    }
    tree_lock(&store->tree);
    const struct node *node = index_find_subject(&store->index, ino);
    ssize_t result = node ? get_stored(store, node, name, value, size) : -ESTALE;
    tree_unlock(&store->tree);
    return result;
}

static size_t append_name(const char *name, char *list, size_t size, size_t length)
{
    size_t name_size = strlen(name) + 1;
    if (length + name_size <= size)
        memcpy(list + length, name, name_size);
    return length + name_size;
}

static ssize_t list_names(const struct node *node, char *list, size_t size)
{
    size_t length = node->level_is_set ? append_name(XATTR_LEVEL, list, size, 0) : 0;
    for (const struct xattr *xattr = node->xattrs; xattr; xattr = xattr->next)
        if (classify(xattr->name) != FOREIGN)
            length = append_name(xattr->name, list, size, length);
    return size > 0 && length > size ? -ERANGE : (ssize_t)length;
}

ssize_t vfs_listxattr(struct bfs_store *store, vfs_ino ino, char *names, size_t size)
{
    tree_lock(&store->tree);
    const struct node *node = index_find_subject(&store->index, ino);
    ssize_t result = node ? list_names(node, names, size) : -ESTALE;
    tree_unlock(&store->tree);
    return result;
}

/* ---- Changing ---- */

static int check_flags(bool exists, int flags)
{
    if (exists && flags & XATTR_CREATE)
        return -EEXIST;
    return !exists && flags & XATTR_REPLACE ? -ENODATA : 0;
}

static enum bfs_level inherited_level(const struct tree *tree, const struct node *file)
{
    const struct entry *entry = LIST_FIRST(&file->names);
    return entry ? level_of(tree, entry->parent) : file->level;
}

static int set_file_level(struct payload *payload, enum bfs_level level, int flags)
{
    bool is_chosen = level != BFS_LEVEL_INHERIT;
    tree_lock(payload->tree);
    int error = check_flags(payload->node->level_is_set, flags);
    enum bfs_level effective = is_chosen ? level : inherited_level(payload->tree, payload->node);
    tree_unlock(payload->tree);
    return error ? error : payload_set_level(payload, effective, is_chosen);
}

static int set_directory_level(struct tree *tree, vfs_ino ino, enum bfs_level level, int flags)
{
    tree_lock(tree);
    struct node *node = node_find(tree, ino);
    int error = node ? check_flags(node->level_is_set, flags) : -ESTALE;
    if (!error)
        level_set_for_directory(tree, node, level);
    tree_unlock(tree);
    return error;
}

static int set_level(struct bfs_store *store, vfs_ino ino, enum bfs_level level, int flags)
{
    struct payload *payload;
    int error = payload_enter(&store->data, ino, TO_CHANGE, &payload);
    if (error)
        return error == -EISDIR ? set_directory_level(&store->tree, ino, level, flags) : error;
    error = set_file_level(payload, level, flags);
    payload_leave(payload);
    return error;
}

static int store_value(struct bfs_store *store, vfs_ino ino, struct vfs_xattr xattr, int flags)
{
    tree_lock(&store->tree);
    struct node *node;
    int error = node_find_writable(&store->tree, ino, &node);
    if (!error)
        error = check_flags(xattr_find(node, xattr.name), flags);
    if (!error && xattr.value && !index_admits_attributes(&store->index, xattr_growth(node, xattr)))
        error = budget_refuse_attributes(&store->tree.budget, node_path(node).text);
    if (!error)
        error = xattr.value ? xattr_put(&store->tree, node, xattr)
                            : xattr_delete(&store->tree, node, xattr.name);
    if (!error)
        node_changed(&store->tree, node, DIRTY_XATTRS);
    tree_unlock(&store->tree);
    spill_for_budget(&store->data);
    return error;
}

static int refuse(struct bfs_store *store, vfs_ino ino, struct vfs_xattr xattr, const char *reason)
{
    enum {
        SHOWN = 60
    };
    tree_lock(&store->tree);
    const struct node *node = node_find(&store->tree, ino);
    if (node)
        log_line(BFS_LOG_ERROR, "%s: cannot set %s to '%.*s': %s", node_path(node).text, xattr.name,
                 xattr.size < SHOWN ? (int)xattr.size : SHOWN, xattr.value, reason);
    tree_unlock(&store->tree);
    return -EINVAL;
}

static int set_tell_master(struct bfs_store *store, vfs_ino ino, struct vfs_xattr xattr, int flags)
{
    bool tells;
    if (quantity_parse_truth(xattr.value, xattr.size, &tells) < 0)
        return refuse(store, ino, xattr, "it must be true or false");
    xattr.value = tells ? "true" : "false";
    xattr.size = strlen(xattr.value);
    return store_value(store, ino, xattr, flags);
}

int vfs_setxattr(struct bfs_store *store, vfs_ino ino, struct vfs_xattr xattr, int flags)
{
    enum bfs_level level;
    xattr.value = xattr.size > 0 ? xattr.value : "";
    switch (classify(xattr.name)) {
    case ORDINARY:
        return xattr.name[strlen(XATTR_USERS)] ? store_value(store, ino, xattr, flags) : -EINVAL;
    case FOREIGN:
        return -ENOTSUP;
    case UNKNOWN:
        return refuse(store, ino, xattr,
                      "only level, class_tag, tell_master, app, app_name and executor exist");
    case LEVEL:
        if (bfs_level_parse(xattr.value, xattr.size, &level) == 0)
            return set_level(store, ino, level, flags);
        return refuse(store, ino, xattr,
                      "the levels are DISK_ONLY, MEMORY_AND_DISK and MEMORY_ONLY");
    case TELL_MASTER:
        return set_tell_master(store, ino, xattr, flags);
    case CLASS_TAG:
    case APP:
    case APP_NAME:
    case EXECUTOR:
        if (xattr.size <= BFS_CLASS_TAG_MAX && !memchr(xattr.value, '\0', xattr.size))
            return store_value(store, ino, xattr, flags);
        return refuse(store, ino, xattr, "it must be text of at most 1023 bytes");
    default:
        return -EPERM;
    }
}

int vfs_removexattr(struct bfs_store *store, vfs_ino ino, const char *name)
{
    enum attribute attribute = classify(name);
    if (attribute == FOREIGN)
        return -ENOTSUP;
    if (attribute >= TYPE)
        return -EPERM;
    if (attribute == LEVEL)
        return set_level(store, ino, BFS_LEVEL_INHERIT, XATTR_REPLACE);
    return store_value(store, ino, (struct vfs_xattr){.name = name}, XATTR_REPLACE);
}
