#include "spark/managers/manager_dir.h"

#include "base/text.h"
#include "spark/managers/jvm.h"
#include "spark/managers/mount_status.h"

#include <blockfs/block_info.h>
#include <bsd/string.h>
#include <dirent.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#define ANY_TYPE "@(shuffle|rdd|broadcast)"

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void parent_path_of(const char *path, char parent[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    if (slash)
        snprintf(parent, PATH_MAX, "%.*s", (int)(slash - path) + (slash == path), path);
    else
        strlcpy(parent, ".", PATH_MAX);
}

static bool is_on_fuse(const char *path)
{
    struct statfs filesystem;
    return statfs(path, &filesystem) == 0 && filesystem.f_type == FUSE_SUPER_MAGIC;
}

/*
 * On a mount, a manager may be named after its executor. So shuffle/12 is a manager, although it
 * looks like one of Spark's sub-directories.
 */
static bool is_type_directory(const char *folder)
{
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT; type++)
        if (strcmp(last_component(folder), bfs_block_type_name(type)) == 0)
            return is_on_fuse(folder);
    return false;
}

static bool is_manager_folder(const char *folder)
{
    char real[PATH_MAX];
    return realpath(folder, real) && bfs_is_manager_folder(last_component(real));
}

/*
 * Whether every block in `folder` is one that Spark's hash would put there. That is so if Spark had
 * one local directory, and any multiple of 64 sub-directories.
 */
static bool blocks_hash_to(const char *folder)
{
    unsigned long subdir = strtoul(last_component(folder), NULL, 16) % BFS_SUBDIR_COUNT;
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    const struct dirent *entry;
    struct bfs_block_id id;
    while ((entry = readdir(listing)) &&
           (!bfs_block_id_of_file(entry->d_name, &id) || bfs_block_subdir(entry->d_name) == subdir))
        continue;
    closedir(listing);
    return entry == NULL;
}

/*
 * Names such as 20250101 or bad are hex numbers too. So a name of more than two digits counts only
 * if its parent is a manager's directory, or if its blocks hash to it.
 */
bool is_spark_subdir(const char *folder)
{
    const char *name = last_component(folder);
    if (!bfs_is_subdir_name(name))
        return false;
    char parent[PATH_MAX];
    parent_path_of(folder, parent);
    return !is_type_directory(parent) &&
           (strlen(name) == 2 || is_manager_folder(parent) || blocks_hash_to(folder));
}

struct manager_dir *manager_dir_new(const char *path)
{
    struct manager_dir *dir = calloc(1, sizeof *dir);
    if (!dir)
        return NULL;
    struct stat directory;
    if (stat(path, &directory) == 0) {
        dir->device = directory.st_dev;
        dir->inode = directory.st_ino;
    }
    dir->is_on_fuse = is_on_fuse(path);
    char app[MAX(BFS_CLASS_TAG_MAX, NAME_MAX) + 1] = "";
    char real[PATH_MAX];
    bool has_app = getxattr(path, "user.blockfs.app", app, sizeof app - 1) > 0 ||
                   (realpath(path, real) && spark_app_in_path(real, app));
    dir->app = has_app ? strdup(app) : NULL;
    dir->path = strdup(path);
    if (dir->path && has_app == (dir->app != NULL))
        return dir;
    manager_dir_free_all(dir);
    return NULL;
}

void manager_dir_free_all(struct manager_dir *dirs)
{
    while (dirs) {
        struct manager_dir *next = dirs->next;
        free(dirs->path);
        free(dirs->app);
        free(dirs);
        dirs = next;
    }
}

static const json_t *find_manager(const json_t *status, const char *name)
{
    size_t i;
    const json_t *manager;
    json_array_foreach(json_object_get(status, "managers"), i, manager) {
        const char *its_name = json_string_value(json_object_get(manager, "name"));
        if (its_name && strcmp(its_name, name) == 0)
            return manager;
    }
    return NULL;
}

static bool source_of_manager(const struct mount_root *root, const char *name,
                              char source[PATH_MAX])
{
    json_auto_t *status = mount_status_read(root);
    const json_t *manager = find_manager(status, name);
    const char *folder = json_string_value(json_object_get(manager, "path"));
    if (folder)
        return snprintf(source, PATH_MAX, "%s/%s", root->path, folder) < PATH_MAX;
    if (!manager || json_is_string(json_object_get(manager, "kept_until")))
        return false;
    bool is_default = strcmp(name, BFS_DEFAULT_MANAGER) == 0;
    return snprintf(source, PATH_MAX, "%s/shuffle%s%s", root->path, is_default ? "" : "/",
                    is_default ? "" : name) < PATH_MAX;
}

/*
 * Returns the directory's path below the root of its mount, as a pointer into `real`. Returns NULL
 * unless it is on a mount of a whole blockfs filesystem.
 */
static char *path_on_mount(const char *folder, struct mount_root *root, char real[PATH_MAX])
{
    if (!is_on_fuse(folder) || !realpath(folder, real) || mount_root_find(real, root) < 0 ||
        root->part != PART_WHOLE)
        return NULL;
    return real + strlen(root->path);
}

static bool is_in_rows_view(const char *below)
{
    return fnmatch("/views/rows", below, FNM_LEADING_DIR) == 0 ||
           fnmatch("/views/apps/*/rows", below, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

bool repeats_shuffles(const char *folder)
{
    const char *name = last_component(folder);
    if (strcmp(name, "reducers") != 0 && strcmp(name, "rows") != 0)
        return false;
    char real[PATH_MAX];
    struct mount_root root;
    const char *below = path_on_mount(folder, &root, real);
    return below &&
           (fnmatch("/views/apps/*/reducers", below, FNM_PATHNAME) == 0 || is_in_rows_view(below));
}

bool manager_dir_is_decoded(const struct manager_dir *dir)
{
    char real[PATH_MAX];
    struct mount_root root;
    const char *below = path_on_mount(dir->path, &root, real);
    return below && (starts_with(below, "/views/decoded/") || is_in_rows_view(below));
}

/*
 * Returns the name of the manager whose blocks the directory shows, or NULL. `real` gets the
 * directory's path as far as that name.
 */
static const char *shown_manager(const struct manager_dir *dir, struct mount_root *root,
                                 char real[PATH_MAX])
{
    static const char *const views[] = {"/" ANY_TYPE "/*", "/views/spark/*", "/views/reducers/*",
                                        "/views/apps/*/" ANY_TYPE "/*"};
    const int flags = FNM_PATHNAME | FNM_EXTMATCH;
    char *below = path_on_mount(dir->path, root, real);
    for (size_t i = 0; below && i < sizeof views / sizeof *views; i++) {
        if (fnmatch(views[i], below, flags | FNM_LEADING_DIR) != 0)
            continue;
        while (fnmatch(views[i], below, flags) != 0)
            *strrchr(below, '/') = '\0';
        return last_component(below);
    }
    return NULL;
}

bool manager_dir_source(const struct manager_dir *dir, char source[PATH_MAX])
{
    char real[PATH_MAX];
    struct mount_root root;
    const char *name = shown_manager(dir, &root, real);
    return name && source_of_manager(&root, name, source) && strcmp(source, real) != 0;
}

bool manager_dir_watched_source(const struct manager_dir *dir, char source[PATH_MAX])
{
    char real[PATH_MAX];
    struct mount_root root;
    const char *name = shown_manager(dir, &root, real);
    json_auto_t *status = name ? mount_status_read(&root) : NULL;
    const char *folder =
        status ? json_string_value(json_object_get(find_manager(status, name), "source")) : NULL;
    return folder && strlcpy(source, folder, PATH_MAX) < PATH_MAX;
}
