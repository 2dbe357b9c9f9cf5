#include "store/watch/owners.h"

#include "spark/managers/maker.h"
#include "spark/managers/rules.h"
#include "store/index/owner.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    CENSUS_PAUSE_MS = 2000
};

/* ---- Recording ---- */

static bool has_owner(struct watched *watched, const struct node *manager_dir)
{
    struct process_id owner;
    tree_lock(watched->tree);
    bool is_known = owner_of(manager_dir, &owner);
    tree_unlock(watched->tree);
    return is_known;
}

/*
 * Anyone can start a process that looks like Spark's. So it can own only folders of its own user.
 */
static void record_owner(struct watched *watched, struct node *manager_dir,
                         const struct spark_jvm *jvm)
{
    struct owner owner;
    owner_describe(jvm, &owner);
    tree_lock(watched->tree);
    if (jvm->user == manager_dir->uid)
        owner_record(watched->tree, manager_dir, &owner);
    tree_unlock(watched->tree);
}

static void record_text(struct watched *watched, struct node *manager_dir, const char *name,
                        const char *text, bool may_replace)
{
    tree_lock(watched->tree);
    const char *known = xattr_text(manager_dir, name);
    if ((!known || (may_replace && strcmp(known, text) != 0)) &&
        xattr_put_text(watched->tree, manager_dir, name, text) == 0)
        node_mark_dirty(watched->tree, manager_dir, DIRTY_XATTRS);
    tree_unlock(watched->tree);
}

/* ---- When an event names the process ---- */

static void note_process(struct owner_search *search, struct watched *watched,
                         struct node *manager_dir, pid_t pid)
{
    if (pid != search->writer)
        search->is_writer_sparks = spark_jvm_behind(pid, &search->writer_jvm);
    search->writer = pid;
    if (search->is_writer_sparks)
        record_owner(watched, manager_dir, &search->writer_jvm);
}

/* ---- When none does ---- */

/* Reading /proc is slow, so one census serves a whole pass, unless a manager was made after it. */
static const struct census *census_after(struct owner_search *search, int64_t birth_ms)
{
    int64_t age_ms = monotonic_ms() - search->census_ms;
    int64_t younger_by_ms = birth_ms - search->census.taken_ms;
    /* A birth time in the future is ignored, or each such folder would cause a new census. */
    if (!search->has_census || (younger_by_ms > 0 && younger_by_ms <= age_ms)) {
        search->census_ms = monotonic_ms();
        search->has_census = true;
        census_take(&search->census);
    }
    return &search->census;
}

static bool find_path(struct watched *watched, const struct node *manager_dir, char path[PATH_MAX])
{
    char below[PATH_MAX];
    tree_lock(watched->tree);
    int error = watched_path_of(watched, manager_dir, below);
    tree_unlock(watched->tree);
    if (error)
        return false;
    if (manager_dir == watched->node)
        return snprintf(path, PATH_MAX, "%s", watched->path) < PATH_MAX;
    return snprintf(path, PATH_MAX, "%s/%s", watched->path, below) < PATH_MAX;
}

struct siblings {
    struct tree *tree;
    const struct node *parent;
};

static bool find_siblings_owner(const char *name, struct process_id *owner, void *context)
{
    const struct siblings *siblings = context;
    tree_lock(siblings->tree);
    const struct entry *entry = entry_find(siblings->tree, siblings->parent, name);
    bool is_known = entry && owner_of(entry->node, owner);
    tree_unlock(siblings->tree);
    return is_known;
}

static void search_running(struct owner_search *search, struct watched *watched,
                           struct node *manager_dir, int fd, const char *path)
{
    struct siblings siblings = {watched->tree, manager_dir->directory->parent};
    struct manager_folder folder = {.path = path,
                                    .birth_ms = maker_birth_ms(fd, ""),
                                    .find_owner = find_siblings_owner,
                                    .context = &siblings};
    const struct census *census = census_after(search, folder.birth_ms);
    if (!census->users || fstat(fd, &folder.status) < 0 ||
        (folder.parent = openat(fd, "..", O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return;
    const struct spark_jvm *jvm = maker_by_open_files(census, &folder);
    if (!jvm)
        jvm = maker_by_local_dirs(census, &folder);
    const char *app = maker_app(census, &folder);
    if (app)
        record_text(watched, manager_dir, XATTR_APP, app, true);
    if (jvm)
        record_owner(watched, manager_dir, jvm);
    close(folder.parent);
}

/* Looks for the process that has one of the manager's files open, at most every two seconds. */
static void search_open_files(struct owner_search *search, struct watched *watched,
                              struct node *manager_dir, int fd)
{
    char path[PATH_MAX];
    struct manager_folder folder = {.path = path};
    if (!search->has_census && search->census_ms &&
        monotonic_ms() - search->census_ms < CENSUS_PAUSE_MS)
        return;
    const struct census *census = census_after(search, 0);
    if (!census->users || !find_path(watched, manager_dir, path) ||
        fstatat(fd, "..", &folder.status, 0) < 0)
        return;
    const struct spark_jvm *jvm = maker_by_open_files(census, &folder);
    if (jvm)
        record_owner(watched, manager_dir, jvm);
}

/* ---- What the watcher sees ---- */

void owners_note_manager(struct owner_search *search, struct watched *watched,
                         struct node *manager_dir, int fd, pid_t maker)
{
    char path[PATH_MAX];
    char attribute[NAME_MAX + 1] = "";
    char in_path[NAME_MAX + 1];
    if (has_owner(watched, manager_dir) || !find_path(watched, manager_dir, path))
        return;
    bool is_copy = fgetxattr(fd, XATTR_APP, attribute, NAME_MAX) >= 0 || errno == ERANGE;
    const char *app = app_of_manager(attribute, path, in_path);
    if (app)
        record_text(watched, manager_dir, XATTR_APP, app, false);
    if (maker)
        note_process(search, watched, manager_dir, maker);
    else if (!is_copy)
        search_running(search, watched, manager_dir, fd, path);
}

void owners_note_writer(struct owner_search *search, struct watched *watched,
                        struct node *manager_dir, int subdir, pid_t writer)
{
    if (has_owner(watched, manager_dir))
        return;
    if (writer)
        note_process(search, watched, manager_dir, writer);
    else
        search_open_files(search, watched, manager_dir, subdir);
}

void owners_read_attributes(struct watched *watched, struct node *manager_dir, int fd)
{
    static const char *const names[] = {XATTR_APP, XATTR_APP_NAME, XATTR_EXECUTOR};
    if (has_owner(watched, manager_dir))
        return;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char text[NAME_MAX + 1] = "";
        if (fgetxattr(fd, names[i], text, sizeof text - 1) > 0 && text[0])
            record_text(watched, manager_dir, names[i], text, true);
    }
}

void owners_end_pass(struct owner_search *search)
{
    search->writer = 0;
    search->has_census = false;
    census_clear(&search->census);
}
