#include "store/watch/watched.h"

#include "base/log.h"
#include "store/tree/xattr.h"
#include "store/watch/untrusted.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct watched *watched_next(const struct watch *watch, const struct watched *watched)
{
    unsigned slot = watched ? watched->slot + 1U : 1;
    while (slot < watch->slot_end && !watch->slots[slot])
        slot++;
    return slot < watch->slot_end ? watch->slots[slot] : NULL;
}

int watched_open(const struct watched *watched)
{
    tree_lock(watched->tree);
    bool needs_disk =
        watched_kept(watched)->count > 0 && xattr_find(watched->top, XATTR_MOUNT_POINT);
    tree_unlock(watched->tree);
    int root = untrusted_open_root(watched->path, O_PATH);
    if (root < 0 || !needs_disk || untrusted_is_mount_point(root))
        return root;
    close(root);
    return -ENOMEDIUM;
}

bool watched_should_keep(const struct watched *watched, const char *name)
{
    struct bfs_block_id id;
    return watched->index->keep_seconds > 0 && bfs_block_id_of_file(name, &id) &&
           bfs_block_id_type(&id) != BFS_TYPE_TEMP;
}

void watched_report(struct watched *watched, char problem[PROBLEM_SIZE], const char *format, ...)
{
    char text[PROBLEM_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tree_lock(watched->tree);
    if (strcmp(problem, text) != 0)
        log_line(BFS_LOG_WARNING, "watching %s: %s", watched->path, text);
    strlcpy(problem, text, PROBLEM_SIZE);
    tree_unlock(watched->tree);
}

void watched_clear(struct watched *watched, char problem[PROBLEM_SIZE])
{
    tree_lock(watched->tree);
    problem[0] = '\0';
    tree_unlock(watched->tree);
}

int watched_depth(const struct watched *watched, const struct node *directory)
{
    int depth = 0;
    for (; directory != watched->node; directory = directory->directory->parent)
        depth++;
    return depth;
}

int watched_path_of(const struct watched *watched, const struct node *node, char path[PATH_MAX])
{
    char *start = path + PATH_MAX - 1;
    *start = '\0';
    for (const struct entry *entry; node != watched->node; node = entry->parent) {
        entry = LIST_FIRST(&node->names);
        if (!entry)
            return -ENOENT;
        size_t length = strlen(entry->name);
        if (length + 2 > (size_t)(start - path))
            return -ENAMETOOLONG;
        start = memcpy(start - length, entry->name, length);
        *--start = '/';
    }
    *--start = '.';
    memmove(path, start, strlen(start) + 1);
    return 0;
}
