/* blockfs import: the blocks below a directory go into the type directories of a mount. */
#include "base/interrupt.h"
#include "base/quantity.h"
#include "spark/managers/importer.h"
#include "spark/managers/mount_root.h"
#include "tools/cli/app_options.h"

#include <ctype.h>
#include <string.h>
#include <sys/statvfs.h>

static const char *manager; /* NULL: each block keeps the one it was found in */

/* Returns NULL for a good name. */
static const char *manager_name_problem(const char *name)
{
    struct bfs_block_id id;
    if (name[0] == '\0' || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strchr(name, '/'))
        return "it must be the name of one folder";
    if (strlen(name) > BFS_NAME_MAX)
        return "it is longer than 255 bytes";
    for (const char *next = name; *next; next++)
        if (iscntrl((unsigned char)*next))
            return "it holds a control character";
    return bfs_block_id_of_file(name, &id) ? "it is the name of a block" : NULL;
}

static int read_manager(const char *name, void *value)
{
    const char *problem = manager_name_problem(name);
    *(const char **)value = name;
    return problem ? wrong_usage("'%s' cannot name a manager: %s", name, problem) : CLI_PROCEED;
}

static int find_destination(const char *mount, struct mount_root *root)
{
    struct statvfs filesystem;
    if (source_of(mount)->transfers)
        return wrong_usage("import copies onto a mount, so the URL comes first");
    if (cli_find_mount(mount, root) != STATUS_DONE)
        return STATUS_FAILED;
    if (root->part != PART_WHOLE)
        return cli_fail("%s binds only a part of a mount; import into the root of the whole",
                        mount);
    if (!root->is_given_path)
        return cli_fail("%s is inside a mount; import into its root, %s", mount, root->path);
    if (statvfs(root->path, &filesystem) == 0 && (filesystem.f_flag & ST_RDONLY))
        return cli_fail("%s is mounted read-only", mount);
    return STATUS_DONE;
}

static int summarize(const struct block_list *list, const struct import_tally *tally)
{
    size_t missing = list->count - tally->copied - tally->already_there;
    printf("Imported %zu block%s (%s)", tally->copied, tally->copied == 1 ? "" : "s",
           size_text(tally->bytes_copied).text);
    if (tally->already_there > 0)
        printf("; %zu already there", tally->already_there);
    if (missing > 0)
        printf("; %zu not imported", missing);
    if (list->unreadable > 0)
        printf("; %zu unreadable", list->unreadable);
    if (list->other_files > 0)
        printf("; passed over %zu %s", list->other_files,
               list->other_files == 1 ? "file that is not a block" : "files that are not blocks");
    puts(interrupt_pending() ? "; interrupted" : "");
    return missing > 0 || list->unreadable > 0 ? STATUS_FAILED : STATUS_DONE;
}

/*
 * The walk ends before the first copy, so a directory on the mount itself does not grow under it.
 */
static int import_directory(const char *directory, const char *root)
{
    struct block_list list = {.scope.settings = app_settings};
    struct import_tally tally = {0};
    int error = source_list(directory, &list);
    if (!error) {
        interrupt_defer();
        error = import_blocks(&list, manager, root, &tally);
    }
    int status = error ? STATUS_FAILED : summarize(&list, &tally);
    block_list_free(&list);
    interrupt_deliver();
    return status;
}

static int run(struct words operands)
{
    struct mount_root root;
    int status = find_destination(operands.all[1], &root);
    return status == STATUS_DONE ? import_directory(operands.all[0], root.path) : status;
}

static const struct command_option options[] = {
    {"manager", "NAME", .read = read_manager, .value = &manager,
     .help = "put all blocks under this manager"},
    APP_OPTIONS,
    {0},
};

const struct command import_command = {
    .name = "import",
    .summary = "copy the blocks below a directory onto a mount",
    .usage = "blockfs import DIR MNT [--manager NAME]\n",
    .description =
        "Copies every block below DIR into its type directory on the mount MNT, with its\n"
        "times, permissions and, for root, owner. A block in a blockmgr-* or\n"
        "merge_manager* folder keeps that manager; the rest go to 'default', which is the\n"
        "type directory itself. Symbolic links and lost+found are not copied.\n"
        "\n"
        "Each block appears whole or not at all, and none is ever replaced. One that is\n"
        "already there is skipped, so an import can be run again. One that differs is\n"
        "refused with exit status 1, and so are the other files of its map "
        "output.\n" APP_DESCRIPTION
        "Each executor then becomes a manager. A block that cannot be fetched is named, with\n"
        "exit status 1, and the rest are copied.\n",
    .example = "blockfs import /tmp/spark-local /mnt/blocks --manager nightly-etl\n",
    .options = options,
    .needs = "a directory and a mount point",
    .least_operands = 2,
    .most_operands = 2,
    .execute = run,
};
