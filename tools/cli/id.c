/* blockfs id: what Spark makes of a block's name. */
#include "base/error.h"
#include "base/json_tree.h"
#include "base/text.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <blockfs/block_id.h>
#include <errno.h>
#include <string.h>

#define LINE_LIMIT 4096
#define UNREADABLE "cannot read standard input"
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct column columns[] = {
    {"NAME", "name", COLUMN_TEXT, false},
    {"CLASS", "class", COLUMN_TEXT, false},
    {"CANONICAL", "canonical", COLUMN_TEXT, false},
    {"TYPE", "type", COLUMN_TEXT, false},
    {"SUBDIR", "subdir", COLUMN_TEXT, false},
    {"REJECTED", "error", COLUMN_TEXT, true},
    {0},
};

struct naming {
    struct report report;
    int status;
};

static json_t *subdir_of(const char *name)
{
    return json_sprintf("%02x", bfs_block_subdir(name));
}

static json_t *accepted_row(const char *name, const struct bfs_block_id *id, const char *canonical)
{
    /* clang-format off */
    return json_pack("{so ss so sb sb sb so ss sn}",
                     "name", json_text(name),
                     "class", bfs_block_id_class(id),
                     "canonical", json_text(canonical),
                     "is_rdd", bfs_block_id_is_rdd(id),
                     "is_shuffle", bfs_block_id_is_shuffle(id),
                     "is_broadcast", bfs_block_id_is_broadcast(id),
                     "subdir", subdir_of(name),
                     "type", bfs_block_type_name(bfs_block_id_type(id)),
                     "error");
    /* clang-format on */
}

static const char *rejection_text(const char *name, int error, bool is_stored)
{
    if (is_stored)
        return "Spark writes this name but cannot parse it";
    if (error == -ERANGE)
        return "bad number or UUID";
    if (error == -ENAMETOOLONG)
        return "longer than 255 bytes";
    return strpbrk(name, BLANKS) ? "holds white space" : "not a block's name";
}

static json_t *rejected_row(const char *name, int error)
{
    struct bfs_block_id id;
    bool is_stored = bfs_block_id_of_file(name, &id);
    /* clang-format off */
    return json_pack("{so sn sn sn sn sn so ss? ss}",
                     "name", json_text(name),
                     "class", "canonical", "is_rdd", "is_shuffle", "is_broadcast",
                     "subdir", subdir_of(name),
                     "type", is_stored ? bfs_block_type_name(bfs_block_id_type(&id)) : NULL,
                     "error", rejection_text(name, error, is_stored));
    /* clang-format on */
}

static void describe(struct naming *naming, const char *name)
{
    struct bfs_block_id id;
    char canonical[2 * BFS_NAME_MAX]; /* it may be longer than a lenient spelling */
    int result = bfs_block_id_parse(name, &id);
    if (result == 0)
        result = bfs_block_id_print(&id, canonical, sizeof canonical);
    if (result < 0)
        naming->status = STATUS_FAILED;
    report_add(&naming->report,
               result < 0 ? rejected_row(name, result) : accepted_row(name, &id, canonical));
}

/* Reads up to the next CR or LF. */
static int read_line(char line[static LINE_LIMIT + 1])
{
    size_t length = 0;
    for (int byte; (byte = getchar()) != EOF && byte != '\n' && byte != '\r';) {
        if (byte == '\0')
            return error_explain(-EILSEQ, UNREADABLE
                                 ": it holds a NUL byte; if it is UTF-16, save it as UTF-8");
        if (length == LINE_LIMIT)
            return error_explain(-E2BIG, UNREADABLE
                                 ": a line is longer than 4096 bytes; give one name per line");
        line[length++] = (char)byte;
    }
    line[length] = '\0';
    return ferror(stdin) ? error_with_errno(-errno, UNREADABLE) : 0;
}

/* Any line may start with a byte order mark, since lists of names are joined with cat. */
static const char *without_byte_order_mark(const char *line)
{
    return starts_with(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
}

static void describe_input(struct naming *naming)
{
    char line[LINE_LIMIT + 1] = "";
    while (!feof(stdin) && !ferror(stdout)) {
        if (read_line(line) < 0) {
            naming->status = STATUS_FAILED;
            return;
        }
        const char *name = without_byte_order_mark(line);
        if (name[strspn(name, BLANKS)] != '\0')
            describe(naming, name);
    }
}

static bool json;

static int run(struct words operands)
{
    struct naming naming = {.report = report_start(columns, json), .status = STATUS_DONE};
    if (operands.count == 0)
        describe_input(&naming);
    for (size_t i = 0; i < operands.count; i++)
        describe(&naming, operands.all[i]);
    return report_finish(&naming.report, naming.status);
}

static const struct command_option options[] = {
    {"json", .flag = &json,
     .help = "one object per name: name, class (null if rejected), canonical, is_rdd, is_shuffle, "
             "is_broadcast, subdir, type, error"},
    {0},
};

const struct command id_command = {
    .name = "id",
    .summary = "parse block names as Spark does",
    .usage = "blockfs id [--json] [NAME...]\n",
    .description =
        "Parses each NAME exactly as Spark does. With no NAME, reads one per line from\n"
        "standard input; blank lines are skipped, and spaces are part of a name.\n"
        "TYPE is the block's directory on a mount, and SUBDIR its directory in Spark's\n"
        "default layout of one local directory with 64 sub-directories. A name that Spark\n"
        "rejects gets a row too, and exit status 1.\n",
    .example = "blockfs id rdd_4_2 shuffle_0_7_0.data\n",
    .options = options,
    .execute = run,
};
