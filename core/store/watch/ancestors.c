#include "store/watch/paths.h"

#include "store/watch/nodes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define WANTED (IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DONT_FOLLOW | IN_ONLYDIR)

/* This reads only the directories above the watched one. The scan reads that one itself. */
static void refresh(struct watched *watched, struct node *node, const char *path)
{
    struct stat found;
    struct disk_acl acl;
    int fd = untrusted_open_root(path, O_PATH);
    bool is_found = fd >= 0 && untrusted_stat(fd, "", false, &found) == 0;
    if (is_found)
        untrusted_read_acl(fd, "", &found, &acl);
    if (fd >= 0)
        close(fd);
    tree_lock(watched->tree);
    if (is_found)
        nodes_update(watched, node, &found, &acl);
    else
        nodes_close_to_others(watched, node);
    tree_unlock(watched->tree);
}

int ancestors_refresh(struct watched *watched, int inotify)
{
    int error = 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", watched->path);
    for (struct node *node = watched->node; node != watched->top;) {
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
        node = node->directory->parent;
        if (inotify_add_watch(inotify, path, WANTED) < 0 &&
            (errno == EBADF || errno == ENOSPC || errno == ENOMEM))
            error = -errno;
        refresh(watched, node, path);
    }
    return error;
}

/*
 * It reads one buffer. Any further events keep the descriptor readable, so the next pass gets them.
 */
bool ancestors_have_changed(const struct watched *watched, int inotify)
{
    _Alignas(struct inotify_event) char buffer[16 * 1024];
    bool have_changed = false;
    ssize_t size = read(inotify, buffer, sizeof buffer);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        have_changed |= event->len == 0 || watch_path_has_part(watched->path, event->name);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return have_changed || size > (ssize_t)sizeof buffer / 2;
}
