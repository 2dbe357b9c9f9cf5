#include "fs/state/access.h"

#include "fs/session/path_access.h"
#include "state/interface/engine.h"

#include <errno.h>
#include <unistd.h>

/* The daemon's own user can read whatever the daemon can. */
static bool is_trusted(struct caller caller)
{
    return caller.uid == 0 || caller.uid == geteuid();
}

int access_to_job(const struct state_place *job, unsigned wanted, struct caller caller)
{
    if (is_trusted(caller))
        return 0;
    if (io_is_remote(job->path))
        return -EACCES;
    struct path folder = job_listed_folder(job);
    return path_access_check(&(struct path_access){.caller = caller}, folder.text, wanted);
}

static int check_file(const char *path, void *access)
{
    return path_access_check(access, path, R_OK);
}

static int check_files(const struct state_node *node, struct selection groups, struct caller caller)
{
    if (is_trusted(caller))
        return 0;
    if (io_is_remote(node->snapshot->place))
        return -EACCES;
    struct file_visitor visitor = {check_file, &(struct path_access){.caller = caller}};
    const struct state_engine *engine = node->snapshot->engine;
    int error = engine->visit_snapshot(node->snapshot, visitor);
    if (!error && node->op && engine->visit_operator)
        error = engine->visit_operator(node->op, visitor);
    size_t count =
        node->op && node->state && !node->state->is_unkeyed ? node->op->partition_count : 0;
    for (size_t i = 0; i < count && !error; i++) {
        struct selection part = selection_within(groups, groups_of(&node->op->partitions[i]));
        if (part.first_group < part.end_group)
            error = engine->visit_partition(node->op, i, visitor);
    }
    /* If a file is missing or damaged, there is no telling who could have read it. */
    return error ? state_node_result(node, -EACCES) : 0;
}

int access_to_names(const struct state_node *node, struct caller caller)
{
    return check_files(node, (struct selection){.end_group = 0}, caller);
}

int access_to_entries(const struct state_node *node, struct caller caller)
{
    return check_files(node, node->selection, caller);
}
