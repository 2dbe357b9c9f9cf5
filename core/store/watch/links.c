#include "store/watch/links.h"

#include "base/file_io.h"
#include "store/watch/untrusted.h"

#include <bsd/sys/time.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct link_name link_name_of(vfs_ino ino)
{
    struct link_name name;
    snprintf(name.text, sizeof name.text, "%0*" PRIu64, LINK_NAME_LENGTH, ino);
    return name;
}

vfs_ino link_number_of(const char *name)
{
    vfs_ino ino = strtoull(name, NULL, 10);
    return ino < VFS_MAX_INO && strcmp(name, link_name_of(ino).text) == 0 ? ino : 0;
}

/*
 * The folder must be private. Spark's files are 0644, so whoever could enter it could read them
 * all.
 */
static int open_private(int at, const char *name, bool should_make)
{
    int fd = untrusted_open_directory(at, name);
    if (fd == -ENOENT && should_make)
        fd = mkdirat(at, name, S_IRWXU) < 0 && errno != EEXIST ? -errno
                                                               : untrusted_open_directory(at, name);
    if (fd < 0)
        return fd == -ELOOP || fd == -ENOTDIR || fd == -EXDEV ? -EPERM : fd;
    struct stat folder;
    if (fstat(fd, &folder) == 0 && folder.st_uid == geteuid() &&
        !(folder.st_mode & (S_IRWXG | S_IRWXO)))
        return fd;
    close(fd);
    return -EPERM;
}

static int open_links(int root, const char *store_id, bool should_make)
{
    int kept = open_private(root, WATCH_KEPT_FOLDER, should_make);
    if (kept < 0)
        return kept;
    int links = open_private(kept, store_id, false);
    if (links == -ENOENT && should_make) {
        int error = kept_folder_claim(kept, store_id);
        links = error < 0 ? error : open_private(kept, store_id, true);
    }
    close(kept);
    return links;
}

int links_open_below(const struct watched *watched, int root, bool should_make)
{
    return open_links(root, watched->watch->store_id, should_make);
}

int links_claim(const struct watched *watched, int root)
{
    int kept = open_private(root, WATCH_KEPT_FOLDER, false);
    if (kept < 0)
        return kept;
    int result = kept_folder_claim(kept, watched->watch->store_id);
    close(kept);
    return result;
}

static int open_links_in(const char *directory, const char *store_id)
{
    int root = untrusted_open_root(directory, O_PATH);
    if (root < 0)
        return root;
    int links = open_links(root, store_id, false);
    close(root);
    return links;
}

int links_open(const struct watched *watched)
{
    return open_links_in(watched->path, watched->watch->store_id);
}

void links_prune(const struct watched *watched)
{
    int root = untrusted_open_root(watched->path, O_PATH);
    if (root < 0)
        return;
    int kept = open_private(root, WATCH_KEPT_FOLDER, false);
    if (kept >= 0) {
        unlinkat(kept, watched->watch->store_id, AT_REMOVEDIR);
        kept_folder_release(kept, watched->watch->store_id);
        unlinkat(root, WATCH_KEPT_FOLDER, AT_REMOVEDIR);
        close(kept);
    }
    close(root);
}

/* The name may stand for another file by now, so the new link is checked, and not the name. */
int links_add(int links, int directory, const char *name, ino_t disk_ino, vfs_ino ino)
{
    struct link_name link = link_name_of(ino);
    struct stat file;
    if (linkat(directory, name, links, link.text, 0) < 0 && errno != EEXIST)
        return -errno;
    if (untrusted_stat(links, link.text, false, &file) == 0 && S_ISREG(file.st_mode) &&
        file.st_ino == disk_ino)
        return 0;
    unlinkat(links, link.text, 0);
    return -ENOENT;
}

int links_visit(int links, link_visitor *visit, void *context)
{
    DIR *listing = list_directory(untrusted_open_directory(links, "."));
    if (!listing)
        return -errno;
    struct stat file;
    for (const struct dirent *found; (found = readdir(listing));)
        if (link_number_of(found->d_name) &&
            untrusted_stat(links, found->d_name, false, &file) == 0)
            visit(found->d_name, &file, context);
    closedir(listing);
    return 0;
}

static int is_link(const struct dirent *entry)
{
    return link_number_of(entry->d_name) != 0;
}

/* The names sort as their numbers do, and those are given out in order. */
struct amount links_free_oldest(const char *directory, const char *store_id, dev_t device,
                                struct amount wanted)
{
    struct amount freed = {0, 0};
    struct dirent **names = NULL;
    int links = open_links_in(directory, store_id);
    if (links < 0)
        return freed;
    int count = scandirat(links, ".", &names, is_link, alphasort);
    for (int i = 0; i < count; i++) {
        struct stat file;
        const char *name = names[i]->d_name;
        if (!amount_fits(wanted, freed) && untrusted_stat(links, name, false, &file) == 0 &&
            file.st_dev == device && file.st_nlink == 1 && unlinkat(links, name, 0) == 0)
            freed = amount_plus(freed, (struct amount){link_bytes_of(&file), 1});
        free(names[i]);
    }
    free(names);
    close(links);
    return freed;
}

static void add_to_sum(const char *name, const struct stat *file, void *context)
{
    (void)name;
    struct amount *sum = context;
    *sum = amount_plus(*sum, (struct amount){link_bytes_of(file), 1});
}

static struct amount sum_abandoned(int kept, const char *own_id)
{
    struct amount sum = {0, 0};
    DIR *listing = list_directory(untrusted_open_directory(kept, "."));
    for (const struct dirent *found; listing && (found = readdir(listing));) {
        pid_t daemon;
        if (!kept_folder_is_store_id(found->d_name) || strcmp(found->d_name, own_id) == 0 ||
            kept_folder_daemon(kept, found->d_name, &daemon) == PROCESS_ALIVE)
            continue;
        int links = open_private(kept, found->d_name, false);
        if (links >= 0) {
            links_visit(links, add_to_sum, &sum);
            close(links);
        }
    }
    if (listing)
        closedir(listing);
    return sum;
}

void links_measure_abandoned(const struct watched *watched, int root,
                             struct abandoned_links *abandoned)
{
    struct stat folder;
    int kept = open_private(root, WATCH_KEPT_FOLDER, false);
    if (kept < 0) {
        *abandoned = (struct abandoned_links){.amount = {0, 0}};
        return;
    }
    if (fstat(kept, &folder) == 0 && timespeccmp(&folder.st_mtim, &abandoned->as_of, !=))
        *abandoned =
            (struct abandoned_links){sum_abandoned(kept, watched->watch->store_id), folder.st_mtim};
    close(kept);
}
