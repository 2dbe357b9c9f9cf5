/* blockfs info: BlockInfo, read from the extended attributes of a mount. */
#include "base/json_tree.h"
#include "spark/managers/mount_root.h"
#include "tools/cli/info_content.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ATTRIBUTE_PREFIX "user.blockfs."

static const struct column columns[] = {
    {"PATH", "path", COLUMN_TEXT, false},
    {"TYPE", "type", COLUMN_TEXT, true},
    {"MANAGER", "manager", COLUMN_TEXT, true},
    {"SIZE", "size", COLUMN_SIZE, true},
    {"CONTENT", "content", COLUMN_TEXT, true},
    {"LEVEL", "level", COLUMN_TEXT, false},
    {"TIER", "tier", COLUMN_TEXT, true},
    {"KEPT_UNTIL", "kept_until", COLUMN_TEXT, true},
    {"READERS", "readers", COLUMN_NUMBER, true},
    {"WRITER", "writer", COLUMN_TEXT, true},
    {"TELL_MASTER", "tell_master", COLUMN_TEXT, true},
    {"CLASS_TAG", "class_tag", COLUMN_TEXT, true},
    {"APP", "app", COLUMN_TEXT, true},
    {"EXECUTOR", "executor", COLUMN_TEXT, true},
    {0},
};

static json_t *as_number(const char *text)
{
    return json_integer(strtoll(text, NULL, 10));
}

static json_t *as_boolean(const char *text)
{
    return json_boolean(strcmp(text, "true") == 0);
}

/* Each is a field of the row, null where the attribute does not exist. */
static const struct attribute {
    const char *name;
    json_t *(*convert)(const char *text);
} attributes[] = {
    {ATTRIBUTE_PREFIX "type", json_text},      {ATTRIBUTE_PREFIX "manager", json_text},
    {ATTRIBUTE_PREFIX "size", as_number},      {ATTRIBUTE_PREFIX "level", json_text},
    {ATTRIBUTE_PREFIX "tier", json_text},      {ATTRIBUTE_PREFIX "readers", as_number},
    {ATTRIBUTE_PREFIX "writer", as_boolean},   {ATTRIBUTE_PREFIX "tell_master", as_boolean},
    {ATTRIBUTE_PREFIX "class_tag", json_text}, {ATTRIBUTE_PREFIX "app", json_text},
    {ATTRIBUTE_PREFIX "executor", json_text},  {ATTRIBUTE_PREFIX "app_name", json_text},
    {ATTRIBUTE_PREFIX "kept", as_boolean},     {ATTRIBUTE_PREFIX "kept_until", json_text},
};

static int add_attribute(json_t *row, const char *path, const struct attribute *attribute)
{
    static char text[XATTR_SIZE_MAX + 1];
    ssize_t length = getxattr(path, attribute->name, text, XATTR_SIZE_MAX);
    if (length < 0 && errno != ENODATA)
        return -errno;
    text[length < 0 ? 0 : length] = '\0';
    json_t *value = length < 0 ? json_null() : attribute->convert(text);
    const char *field = attribute->name + strlen(ATTRIBUTE_PREFIX);
    return json_object_set_new(row, field, value) == 0 ? 0 : -ENOMEM;
}

static bool lacks(const json_t *row, const char *field)
{
    return json_is_null(json_object_get(row, field));
}

static struct content_finder contents;

static int fill_row(json_t *row, char *path)
{
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
        int error = add_attribute(row, path, &attributes[i]);
        if (error < 0)
            return error;
    }
    if (!lacks(row, "type") && lacks(row, "tell_master"))
        json_object_set_new(row, "tell_master", json_true());
    const char *content = lacks(row, "type") ? NULL : content_at(&contents, path);
    json_t *value = content ? json_string(content) : json_null();
    return json_object_set_new(row, "content", value) == 0 ? 0 : -ENOMEM;
}

/* The name is that of the block itself, also where `path` is a symbolic link to it. */
static int read_row(const char *path, json_t **row)
{
    char real_path[PATH_MAX];
    if (!realpath(path, real_path))
        return -errno;
    *row = json_pack("{so so}", "path", json_text(path), "name", json_text(basename(real_path)));
    return *row ? fill_row(*row, real_path) : -ENOMEM;
}

static bool is_directory(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static int describe(struct report *report, const char *path)
{
    struct mount_root root;
    if (cli_find_mount(path, &root) != STATUS_DONE)
        return STATUS_FAILED;
    json_auto_t *row = NULL;
    int error = read_row(path, &row);
    if (error < 0)
        return cli_fail("cannot read the attributes of %s: %s", path, strerror(-error));
    report_add(report, json_incref(row));
    if (lacks(row, "type") && !is_directory(path))
        return cli_fail("%s is an ordinary file, not a block", path);
    return STATUS_DONE;
}

static bool json;

static int run(struct words operands)
{
    struct report report = report_start(columns, json);
    int status = STATUS_DONE;
    for (size_t i = 0; i < operands.count; i++)
        if (describe(&report, operands.all[i]) != STATUS_DONE)
            status = STATUS_FAILED;
    block_scan_free(&contents.scan);
    return report_finish(&report, status);
}

static const struct command_option options[] = {
    {"json", .flag = &json,
     .help = "one object per path: path, name, type, manager, size, level, tier, readers, writer, "
             "tell_master, class_tag, app, executor, app_name, kept, kept_until, content"},
    {0},
};

const struct command info_command = {
    .name = "info",
    .summary = "show the size, storage level and readers of blocks on a mount",
    .usage = "blockfs info [--json] PATH...\n",
    .description =
        "Shows what Spark calls the BlockInfo of each block on a mount: its size, storage\n"
        "level, readers and writer. PATH may also be a range, which is a part of a shuffle\n"
        "file; 'blockfs help cat' lists their names. For a directory, it shows the level of\n"
        "new files below it. A file that is not a block gets a row too, and exit status 1.\n"
        "A watched block has no level, since no file records it. A block that Spark has\n"
        "deleted, and keep= holds, shows when it expires.\n"
        "The values are the extended attributes user.blockfs.*, but for the content, such\n"
        "as \"cached DataFrame\", which is read from a block that has rows, with your rights.\n",
    .example = "blockfs info /mnt/blocks/rdd/rdd_4_2\n",
    .options = options,
    .needs = "the path of a block",
    .least_operands = 1,
    .execute = run,
};
