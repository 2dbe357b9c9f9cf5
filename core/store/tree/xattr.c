#include "store/tree/xattr.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* With at most this many attributes, their names fit the 64 KiB that listxattr(2) allows. */
enum {
    MAX_XATTRS = 250,
    MAX_XATTR_BYTES = 256 * 1024
};

const struct xattr *xattr_find(const struct node *node, const char *name)
{
    const struct xattr *xattr = node->xattrs;
    while (xattr && strcmp(xattr->name, name) != 0)
        xattr = xattr->next;
    return xattr;
}

const char *xattr_text(const struct node *node, const char *name)
{
    const struct xattr *xattr = xattr_find(node, name);
    return xattr ? xattr->value : NULL;
}

static struct xattr *create(struct vfs_xattr from)
{
    size_t name_size = strlen(from.name) + 1;
    struct xattr *xattr = calloc(1, sizeof *xattr + name_size + from.size + 1);
    if (!xattr)
        return NULL;
    xattr->size = from.size;
    xattr->value = mempcpy(xattr->name, from.name, name_size);
    if (from.size > 0)
        memcpy(xattr->value, from.value, from.size);
    return xattr;
}

static bool fits(const struct node *node, struct vfs_xattr added)
{
    size_t count = 1;
    size_t bytes = added.size;
    for (const struct xattr *xattr = node->xattrs; xattr; xattr = xattr->next) {
        if (strcmp(xattr->name, added.name) != 0) {
            count++;
            bytes += xattr->size;
        }
    }
    return count <= MAX_XATTRS && bytes <= MAX_XATTR_BYTES;
}

/* The list is sorted, as the catalog's is, so that a remount does not change the order. */
static struct xattr **place_of(struct node *node, const char *name)
{
    struct xattr **link = &node->xattrs;
    while (*link && strcmp((*link)->name, name) < 0)
        link = &(*link)->next;
    return link;
}

static int64_t footprint(const char *name, size_t size)
{
    return (int64_t)(sizeof(struct xattr) + strlen(name) + 1 + size + 1);
}

uint64_t xattr_growth(const struct node *node, struct vfs_xattr xattr)
{
    const struct xattr *former = xattr_find(node, xattr.name);
    int64_t growth =
        footprint(xattr.name, xattr.size) - (former ? footprint(former->name, former->size) : 0);
    return growth > 0 ? (uint64_t)growth : 0;
}

int xattr_delete(struct tree *tree, struct node *node, const char *name)
{
    struct xattr **link = place_of(node, name);
    struct xattr *found = *link;
    if (!found || strcmp(found->name, name) != 0)
        return -ENODATA;
    *link = found->next;
    budget_count_attributes(&tree->budget, -footprint(found->name, found->size));
    free(found);
    return 0;
}

void xattr_delete_all(struct tree *tree, struct node *node)
{
    for (const struct xattr *xattr = node->xattrs; xattr; xattr = xattr->next)
        budget_count_attributes(&tree->budget, -footprint(xattr->name, xattr->size));
    xattr_free_all(node->xattrs);
    node->xattrs = NULL;
}

int xattr_put(struct tree *tree, struct node *node, struct vfs_xattr xattr)
{
    if (!fits(node, xattr))
        return -ENOSPC;
    struct xattr *added = create(xattr);
    if (!added)
        return -ENOMEM;
    xattr_delete(tree, node, xattr.name);
    struct xattr **link = place_of(node, xattr.name);
    added->next = *link;
    *link = added;
    budget_count_attributes(&tree->budget, footprint(added->name, added->size));
    return 0;
}

int xattr_put_text(struct tree *tree, struct node *node, const char *name, const char *text)
{
    return xattr_put(tree, node, (struct vfs_xattr){name, text, strlen(text)});
}

void xattr_free_all(struct xattr *xattrs)
{
    while (xattrs) {
        struct xattr *next = xattrs->next;
        free(xattrs);
        xattrs = next;
    }
}
