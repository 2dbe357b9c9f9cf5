#include "spark/managers/mount_status.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/xattr.h>

#define STATUS_FILE "/.blockfs/status.json"

json_t *mount_status_read(const struct mount_root *root)
{
    struct mount_root whole = *root;
    if (!mount_root_widen(&whole) && whole.part != PART_LOCAL) {
        error_explain(-ENOENT,
                      "%s binds a part of a mount that has no status; bind its root or local/",
                      root->path);
        return NULL;
    }
    char path[sizeof whole.path + sizeof STATUS_FILE];
    snprintf(path, sizeof path, "%s" STATUS_FILE, whole.path);
    json_error_t problem;
    json_t *status = json_load_file(path, 0, &problem);
    if (!status)
        error_explain(-EIO, "cannot read the status of %s: %s", root->path, problem.text);
    return status;
}

bool file_has_flag(const char *path, const char *attribute)
{
    char value[sizeof "false"] = "";
    lgetxattr(path, attribute, value, sizeof value - 1);
    return strcmp(value, "true") == 0;
}
