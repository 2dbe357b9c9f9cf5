#include "fs/session/mount_point.h"

#include "base/log.h"

#include <fcntl.h>
#include <glob.h>
#include <libmount.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MOST_PROCESSES_NAMED 10

struct user_search {
    const char *path;
    struct mounted mounted;
    char file[PATH_MAX]; /* the one that was found last */
};

/* `link` is one of the links in /proc/PID. A bind mount has the same device, but another id. */
static bool leads_into_mount(struct user_search *search, const char *link)
{
    struct statx file;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, 0, &file) != 0 ||
        makedev(file.stx_dev_major, file.stx_dev_minor) != search->mounted.device ||
        ((file.stx_mask & STATX_MNT_ID) && file.stx_mnt_id != (uint64_t)search->mounted.id))
        return false;
    ssize_t length = readlink(link, search->file, sizeof search->file - 1);
    search->file[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

static bool has_link(struct user_search *search, const char *process, const char *names)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s", process, names);
    glob_t links = {0};
    bool is_found = false;
    if (glob(pattern, GLOB_BRACE, NULL, &links) == 0)
        for (size_t i = 0; i < links.gl_pathc && !is_found; i++)
            is_found = leads_into_mount(search, links.gl_pathv[i]);
    globfree(&links);
    return is_found;
}

static FILE *open_in(const char *process, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", process, name);
    return fopen(path, "re");
}

/* Only root may follow the links in map_files, so this reads their paths from `maps`. */
static bool has_mapping(struct user_search *search, const char *process)
{
    char device[32];
    snprintf(device, sizeof device, " %02x:%02x ", major(search->mounted.device),
             minor(search->mounted.device));
    FILE *maps = open_in(process, "maps");
    if (!maps)
        return false;
    bool is_found = false;
    for (char line[2 * PATH_MAX]; !is_found && fgets(line, sizeof line, maps);) {
        const char *file = strchr(line, '/');
        is_found = file && strstr(line, device) && path_contains(search->path, file);
        if (is_found)
            snprintf(search->file, sizeof search->file, "%.*s", (int)strcspn(file, "\n"), file);
    }
    fclose(maps);
    return is_found;
}

/* NULL if the process does not use the mount, or if we may not look at it. */
static const char *use_by(struct user_search *search, const char *process)
{
    if (has_link(search, process, "fd/*"))
        return "has open";
    if (has_link(search, process, "{cwd,root}"))
        return "works in";
    return has_mapping(search, process) ? "has mapped" : NULL;
}

static void name_process(const char *process, const char *use, const char *file)
{
    char name[64] = "";
    FILE *comm = open_in(process, "comm");
    if (comm && fgets(name, sizeof name, comm))
        name[strcspn(name, "\n")] = '\0';
    if (comm)
        fclose(comm);
    log_line(BFS_LOG_INFO, "process %s (%s) %s %s", basename(process), name, use, file);
}

static size_t report_processes(struct user_search *search)
{
    size_t count = 0;
    glob_t processes = {0};
    glob("/proc/[1-9]*", 0, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        const char *use = use_by(search, processes.gl_pathv[i]);
        if (use && ++count <= MOST_PROCESSES_NAMED)
            name_process(processes.gl_pathv[i], use, search->file);
    }
    globfree(&processes);
    if (count > MOST_PROCESSES_NAMED)
        log_line(BFS_LOG_INFO, "%zu processes use it in all", count);
    return count;
}

static size_t report_mounts(const struct user_search *search)
{
    size_t count = 0;
    struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
    struct libmnt_iter *place = mnt_new_iter(MNT_ITER_FORWARD);
    for (struct libmnt_fs *entry; table && place && mnt_table_next_fs(table, place, &entry) == 0;) {
        if (mnt_fs_get_parent_id(entry) == search->mounted.id) {
            log_line(BFS_LOG_INFO, "%s is mounted inside it, on %s", mnt_fs_get_fstype(entry),
                     mnt_fs_get_target(entry));
            count++;
        }
    }
    mnt_free_iter(place);
    mnt_unref_table(table);
    return count;
}

void mount_users_report(const char *path)
{
    struct user_search search = {.path = path};
    if (mount_point_find(path, &search.mounted) < 0)
        return;
    size_t count = report_mounts(&search);
    if (count + report_processes(&search) == 0)
        log_line(BFS_LOG_INFO,
                 "no process that this user can see is using it; another user's may be, or one in "
                 "a container, or a loop device");
}
