/* blockfs status: a mount's .blockfs/status.json, as it is or on one screen. */
#include "base/quantity.h"
#include "base/text.h"
#include "spark/managers/mount_root.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <string.h>
#include <sys/param.h>

/*
 * What watch(1) leaves of 24 lines, less the five on the daemon, and the blank and the heading of
 * the tables of types, managers and shuffles.
 */
#define TABLE_ROWS (22 - 5 - 3 * 2)

static const struct column app_columns[] = {
    {"APP", "folder", COLUMN_TEXT, false},
    {"MANAGERS", "manager_count", COLUMN_NUMBER, false},
    {"BLOCKS", "blocks", COLUMN_NUMBER, false},
    {"MEMORY", "memory_bytes", COLUMN_SIZE, false},
    {"DISK", "disk_bytes", COLUMN_SIZE, false},
    {"KEPT", "kept_bytes", COLUMN_SIZE, true},
    {"ALIVE", "alive", COLUMN_TEXT, true},
    {"NAME", "app_name", COLUMN_TEXT, true},
    {0},
};

static const struct column type_columns[] = {
    {"TYPE", "name", COLUMN_TEXT, false},
    {"BLOCKS", "blocks", COLUMN_NUMBER, false},
    {"MEMORY", "memory_bytes", COLUMN_SIZE, false},
    {"DISK", "disk_bytes", COLUMN_SIZE, false},
    {0},
};

static const struct column manager_columns[] = {
    {"MANAGER", "name", COLUMN_TEXT, false},
    {"BLOCKS", "blocks", COLUMN_NUMBER, false},
    {"MEMORY", "memory_bytes", COLUMN_SIZE, false},
    {"DISK", "disk_bytes", COLUMN_SIZE, false},
    {"KEPT", "kept_bytes", COLUMN_SIZE, true},
    {"ALIVE", "alive", COLUMN_TEXT, true},
    {"EXEC", "executor", COLUMN_TEXT, true},
    {"APP", "app", COLUMN_TEXT, true},
    {0},
};

static const struct column shuffle_columns[] = {
    {"SHUFFLE", "shuffle", COLUMN_NUMBER, false},
    {"BLOCKS", "blocks", COLUMN_NUMBER, false},
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"MANAGER", "manager", COLUMN_TEXT, false},
    {"APP", "app", COLUMN_TEXT, true},
    {0},
};

static json_int_t number(const json_t *object, const char *field)
{
    return json_integer_value(json_object_get(object, field));
}

static struct size_text size(const json_t *object, const char *field)
{
    return size_text((uint64_t)number(object, field));
}

static void put_text(const char *before, const json_t *object, const char *field)
{
    const char *text = json_string_value(json_object_get(object, field));
    if (!text || text[0] == '\0')
        return;
    fputs(before, stdout);
    cli_put_text(text, stdout);
}

static void print_daemon(const json_t *status)
{
    bool passthrough = json_is_true(json_object_get(status, "passthrough"));
    put_text("Store      ", status, "store");
    printf(", %lld blocks", number(status, "blocks"));
    if (number(status, "kept_blocks") > 0)
        printf(", of which %lld (%s) are kept", number(status, "kept_blocks"),
               size(status, "kept_bytes").text);
    put_text("\nDaemon     blockfs ", status, "version");
    printf(", pid %lld, requests served: %lld\n", number(status, "pid"),
           number(status, "requests"));
    printf("Data path  %s", passthrough ? "kernel passthrough" : "plain I/O");
    put_text(": ", status, "data_path_reason");
    putchar('\n');
}

static void print_tiers(const json_t *status)
{
    printf("Memory     %s of %s used, spills to disk: %lld\n", size(status, "memory_used").text,
           size(status, "memory_limit").text, number(status, "spills"));
    printf("Disk       %s", size(status, "disk_used").text);
    if (json_is_integer(json_object_get(status, "disk_limit")))
        printf(" of %s", size(status, "disk_limit").text);
    printf(" used, %s available\n", size(status, "disk_available").text);
}

/* Returns the number of lines that it printed. */
static size_t print_lost_and_found(const json_t *lost)
{
    json_int_t files = number(lost, "files");
    if (files == 0)
        return 0;
    printf("lost+found %lld file%s (%s); 'blockfs gc --lost-and-found' clears it\n", files,
           files == 1 ? "" : "s", size(lost, "bytes").text);
    return 1;
}

/* Returns the number of lines that it printed. */
static size_t print_problem(const char *before, const json_t *watched, const char *field)
{
    if (!json_is_string(json_object_get(watched, field)))
        return 0;
    put_text(before, watched, field);
    putchar('\n');
    return 1;
}

static void put_losses(const json_t *watched)
{
    const char *before = " (";
    const char *reason;
    json_t *count;
    printf(", %lld missed", number(watched, "missed"));
    json_object_foreach(json_object_get(watched, "missed_by_reason"), reason, count) {
        if (json_integer_value(count) > 0) {
            printf("%s%lld %s", before, json_integer_value(count), reason);
            before = ", ";
        }
    }
    if (number(watched, "missed") > 0)
        putchar(')');
    if (number(watched, "evictions") > 0)
        printf(", %lld evicted", number(watched, "evictions"));
    if (number(watched, "gaps") > 0)
        printf(", %lld gap%s", number(watched, "gaps"), number(watched, "gaps") == 1 ? "" : "s");
}

/* Returns the number of lines that it printed. */
static size_t print_leftovers(const json_t *leftovers)
{
    json_int_t folders = number(leftovers, "folders");
    bool is_measured = json_is_integer(json_object_get(leftovers, "bytes"));
    if (folders == 0)
        return 0;
    printf("           %lld folder%s (%s) from before the mount; see 'blockfs gc --help'\n",
           folders, folders == 1 ? "" : "s",
           is_measured ? size(leftovers, "bytes").text : "measuring");
    return 1;
}

/* Returns the number of lines that it printed. */
static size_t print_watched(const json_t *watched)
{
    const char *events = json_string_value(json_object_get(watched, "events"));
    bool is_watched = json_is_true(json_object_get(watched, "watching"));
    put_text(is_watched ? "Watching   " : "Unwatched  ", watched, "path");
    if (is_watched && events && strcmp(events, "none") != 0)
        put_text(" by ", watched, "events");
    if (json_is_true(json_object_get(watched, "scanned_on_timer")))
        fputs(", scanned on a timer", stdout);
    if (json_is_true(json_object_get(watched, "stalled")))
        fputs(", stalled", stdout);
    printf(", %lld kept (%s)", number(watched, "kept_blocks"), size(watched, "kept_bytes").text);
    put_losses(watched);
    putchar('\n');
    size_t lines = 1 + print_leftovers(json_object_get(watched, "leftovers"));
    lines += print_problem("           problem: ", watched, "problem");
    return lines + print_problem("           not keeping: ", watched, "keep_problem");
}

/* Returns the number of lines that it printed. */
static size_t print_running(const json_t *app)
{
    put_text("Following  ", app, "url");
    put_text(" (", app, "app");
    printf("), %lld fetched (%s)\n", number(app, "fetches"), size(app, "fetched_bytes").text);
    return 1 + print_problem("           problem: ", app, "problem");
}

static size_t count_types(json_t *types)
{
    size_t count = 0;
    const char *name;
    json_t *type;
    json_object_foreach(types, name, type)
        count += number(type, "blocks") > 0;
    return count;
}

static int print_types(json_t *types)
{
    struct report report = report_start(type_columns, false);
    const char *name;
    json_t *type;
    json_object_foreach(types, name, type) {
        if (number(type, "blocks") == 0)
            continue;
        json_object_set_new(type, "name", json_string(name));
        report_add(&report, json_incref(type));
    }
    return report_finish(&report, STATUS_DONE);
}

/* The first group of a UUID tells managers apart, and leaves room for the other columns. */
static void shorten_manager(json_t *row, const char *field)
{
    static const char prefix[] = "blockmgr-";
    enum {
        UUID_LENGTH = 36,
        FIRST_GROUP = 8
    };
    const char *name = json_string_value(json_object_get(row, field));
    if (name && starts_with(name, prefix) && strlen(name) == strlen(prefix) + UUID_LENGTH &&
        name[strlen(prefix) + FIRST_GROUP] == '-')
        json_object_set_new(row, field,
                            json_sprintf("%.*s*", (int)strlen(prefix) + FIRST_GROUP, name));
}

static json_int_t total_bytes(const json_t *manager)
{
    return number(manager, "memory_bytes") + number(manager, "disk_bytes");
}

/* Removes the largest of `managers`, which is not empty, and returns a reference to it. */
static json_t *take_largest(json_t *managers)
{
    size_t largest = 0;
    for (size_t i = 1; i < json_array_size(managers); i++)
        if (total_bytes(json_array_get(managers, i)) >
            total_bytes(json_array_get(managers, largest)))
            largest = i;
    json_t *manager = json_incref(json_array_get(managers, largest));
    json_array_remove(managers, largest);
    return manager;
}

/* For managers or applications. If they do not all fit, the last of the rows says so. */
static int print_largest(const struct column *columns, json_t *all, size_t rows)
{
    struct report report = report_start(columns, false);
    size_t shown = json_array_size(all) > rows ? rows - 1 : json_array_size(all);
    for (; shown > 0; shown--) {
        json_t *row = take_largest(all);
        json_int_t kept = total_bytes(json_object_get(row, "kept"));
        if (kept > 0)
            json_object_set_new(row, "kept_bytes", json_integer(kept));
        size_t managers = json_array_size(json_object_get(row, "managers"));
        json_object_set_new(row, "manager_count", json_integer((json_int_t)managers));
        shorten_manager(row, "name");
        report_add(&report, row);
    }
    int result = report_finish(&report, STATUS_DONE);
    if (json_array_size(all) > 0)
        printf("and %zu more; --json lists them all\n", json_array_size(all));
    return result;
}

static int print_shuffles(json_t *shuffles, size_t rows)
{
    struct report report = report_start(shuffle_columns, false);
    for (size_t i = 0; i < rows; i++) {
        shorten_manager(json_array_get(shuffles, i), "manager");
        report_add(&report, json_incref(json_array_get(shuffles, i)));
    }
    return report_finish(&report, STATUS_DONE);
}

static void separate(bool has_rows)
{
    if (has_rows)
        putchar('\n');
}

/* Returns the number of lines that it printed after the five on the daemon. */
static size_t print_head(const json_t *status)
{
    print_daemon(status);
    print_tiers(status);
    size_t lines = print_lost_and_found(json_object_get(status, "lost_and_found"));
    size_t i;
    const json_t *watched;
    json_array_foreach(json_object_get(status, "watched"), i, watched)
        lines += print_watched(watched);
    const json_t *app;
    json_array_foreach(json_object_get(status, "running"), i, app)
        lines += print_running(app);
    return lines;
}

/* A table that is cut short needs a row for its largest, and one to say so. */
static size_t rows_left_after(size_t used)
{
    return used + 2 < TABLE_ROWS ? TABLE_ROWS - used : 2;
}

static int print_screen(json_t *status)
{
    json_t *apps = json_object_get(status, "apps");
    json_t *types = json_object_get(status, "types");
    json_t *managers = json_object_get(status, "managers");
    json_t *shuffles = json_object_get(status, "shuffles");
    size_t used = print_head(status) + count_types(types);
    size_t app_rows = MIN(json_array_size(apps), MAX(rows_left_after(used + 2) / 2, 3));
    size_t rows_left = rows_left_after(used + (app_rows > 0 ? 2 + app_rows : 0));
    size_t shuffle_rows = MIN(json_array_size(shuffles), rows_left / 2);
    separate(app_rows > 0);
    if (print_largest(app_columns, apps, app_rows) != STATUS_DONE)
        return STATUS_FAILED;
    separate(number(status, "blocks") > 0);
    if (print_types(types) != STATUS_DONE)
        return STATUS_FAILED;
    separate(json_array_size(managers) > 0);
    if (print_largest(manager_columns, managers, MAX(rows_left - shuffle_rows, 2)) != STATUS_DONE)
        return STATUS_FAILED;
    separate(shuffle_rows > 0);
    return print_shuffles(shuffles, shuffle_rows);
}

static bool json;

static int run(struct words operands)
{
    struct mount_root root;
    if (cli_find_mount(operands.all[0], &root) != STATUS_DONE)
        return STATUS_FAILED;
    json_auto_t *status = mount_status_read(&root);
    if (!status)
        return STATUS_FAILED;
    if (!json)
        return print_screen(status);
    struct report report = report_start(manager_columns, true);
    report_add(&report, json_incref(status));
    return report_finish(&report, STATUS_DONE);
}

static const struct command_option options[] = {
    {"json", .flag = &json, .help = "everything, as one object: the file MNT/.blockfs/status.json"},
    {0},
};

const struct command status_command = {
    .name = "status",
    .summary = "show a mount's usage by application, type and manager",
    .usage = "blockfs status [--json] MNT\n",
    .description =
        "Shows which data path a mount uses and why, how each watched directory fares,\n"
        "and the usage by tier, by type and for the largest applications, managers and\n"
        "shuffles. MNT may be any path on the mount, or on a bind mount of its local/.\n",
    .example = "blockfs status /mnt/blocks\n",
    .options = options,
    .needs = "one mount point",
    .least_operands = 1,
    .most_operands = 1,
    .execute = run,
};
