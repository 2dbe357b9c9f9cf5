#include "store/tree/path.h"

#include "store/tree/entry.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct path_text node_path_of_name(const struct node *parent, const char *name)
{
    struct path_text path;
    char *end = path.text + sizeof path.text - 1;
    char *start = end;
    bool is_absolute = node_is_foreign(parent);
    *end = '\0';
    while (name && strlen(name) < (size_t)(start - path.text)) {
        start -= strlen(name);
        memcpy(start, name, strlen(name)); /* NOLINT(bugprone-not-null-terminated-result) */
        *--start = '/';
        const struct entry *above = entry_of(parent);
        name = above && above->parent->ino != VFS_WATCHED ? above->name : NULL;
        parent = above ? above->parent : NULL;
    }
    start += start < end && !is_absolute;
    memmove(path.text, start, (size_t)(end - start) + 1);
    return path;
}

struct path_text node_path(const struct node *node)
{
    const struct entry *entry = LIST_FIRST(&node->names);
    if (entry)
        return node_path_of_name(entry->parent, entry->name);
    struct path_text path;
    (void)snprintf(path.text, sizeof path.text, "inode %" PRIu64, node->ino);
    return path;
}

bool node_lies_within(const struct node *directory, const struct node *ancestor)
{
    while (directory && directory != ancestor)
        directory = directory->directory->parent;
    return directory != NULL;
}

/* Each directory that is found to lead to the top is marked, so that it is not walked again. */
bool node_lies_in_circle(const struct tree *tree, struct node *directory)
{
    size_t steps = 0;
    for (struct node *up = directory; up && !up->directory->leads_to_top;
         up = up->directory->parent)
        if (++steps > tree->nodes.count)
            return true;
    for (struct node *up = directory; up && steps > 0; up = up->directory->parent, steps--)
        up->directory->leads_to_top = true;
    return false;
}
