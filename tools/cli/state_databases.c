/*
 * list and dump for RocksDB databases that are no snapshot, such as those of a running job. Nothing
 * says what types they hold, so column families are shown as states, with their entries in hex.
 */
#include "base/json_text.h"
#include "state/interface/engine.h"
#include "state/interface/rocks.h"
#include "tools/cli/report.h"
#include "tools/cli/state_lines.h"
#include "tools/cli/state_subcommands.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

static const struct column columns[] = {
    {"OPERATOR", "operator_id", COLUMN_TEXT, true},
    {"SUBTASK", "subtask", COLUMN_NUMBER, true},
    {"STATE", "state", COLUMN_TEXT, false},
    {"KIND", "kind", COLUMN_TEXT, false},
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"FILES", "file_names", COLUMN_TEXT, false},
    {0},
};

struct database {
    struct database_place place;
    struct rocks *rocks;
};

struct visit {
    const struct query *query;
    const struct state_place *place;
    int (*each)(struct visit *visit, const struct database *database); /* gives an exit status */
    struct report report;
    size_t families; /* how many the query has selected so far */
};

/* ---- Finding them ---- */

/*
 * A running job's compaction can delete a file while we open the database, so we try again. The
 * last try holds fewer files open, in case descriptors ran out.
 */
static int open_database(struct database *database)
{
    static const enum rocks_files tries[] = {ROCKS_ALL_FILES, ROCKS_ALL_FILES, ROCKS_FEW_FILES};
    struct rocks_error cause;
    for (size_t i = 0; i < sizeof tries / sizeof *tries; i++)
        if (rocks_open(database->place.path, tries[i], &database->rocks, &cause) == 0)
            return STATUS_DONE;
    return cli_fail("cannot read %s: %s", database->place.path, cause.text);
}

static int visit_database(struct visit *visit, struct database *database)
{
    const char *wanted = visit->query->operator_name;
    if (wanted && !visit->place->engine->id_matches(database->place.operator_id, bytes_of(wanted)))
        return STATUS_DONE;
    int status = open_database(database);
    if (status == STATUS_DONE)
        status = visit->each(visit, database);
    rocks_close(database->rocks);
    return status;
}

static int visit_children(struct visit *visit, const char *folder)
{
    struct dirent **names;
    int count = scandir(folder, &names, NULL, versionsort);
    if (count < 0)
        return cli_fail("cannot read %s: %s", folder, strerror(errno));
    int status = STATUS_DONE;
    for (int i = 0; i < count; i++) {
        struct database database = {.rocks = NULL};
        char child[PATH_MAX];
        if (status == STATUS_DONE && names[i]->d_name[0] != '.' &&
            snprintf(child, sizeof child, "%s/%s", folder, names[i]->d_name) < PATH_MAX &&
            visit->place->engine->find_database(child, &database.place))
            status = visit_database(visit, &database);
        free(names[i]);
    }
    free((void *)names);
    return status;
}

static int visit_all(struct visit *visit)
{
    const char *folder = visit->place->path;
    const struct query *query = visit->query;
    if (query->batches[0] != LAST_CHECKPOINT)
        return cli_fail("%s is no job's folder, so it has no checkpoints for --batch", folder);
    if (query->key || query->ttl_count > 0 || query->top)
        return cli_fail("%s is no snapshot and has no types, which --key, --ttl and --top need",
                        folder);
    cli_note("%s is no snapshot: it has no types, and a running job shows only flushed data",
             folder);
    struct database database = {.rocks = NULL};
    int status = visit->place->engine->find_database(folder, &database.place)
                     ? visit_database(visit, &database)
                     : visit_children(visit, folder);
    if (status == STATUS_DONE && visit->families == 0)
        return cli_fail("%s has no such operator or state", folder);
    return status;
}

/* ---- Rows ---- */

static json_t *row_of(const struct database *database, const char *family)
{
    bool has_operator = database->place.operator_id[0] != '\0';
    /* clang-format off */
    return json_pack("{so ss? so so}",
        "database", json_text(database->place.path),
        "operator_id", has_operator ? database->place.operator_id : NULL,
        "subtask", has_operator ? json_integer(database->place.partition) : json_null(),
        "state", json_text(family));
    /* clang-format on */
}

/* Starts with an empty array of names, and zeros for the rest. */
struct file_list {
    json_t *names;
    struct builder text;
    uint64_t bytes;
};

static void add_file(struct file_list *files, const char *name, uint64_t size)
{
    files->text.has_failed |= json_array_append_new(files->names, json_text(name)) < 0;
    put_string(&files->text, files->text.size > 0 ? " " : "");
    put_string(&files->text, name);
    files->bytes += size;
}

static void report_files(struct visit *visit, json_t *row, const char *kind,
                         struct file_list *files)
{
    /* clang-format off */
    json_t *rest = json_pack("{ss sI so so*}",
        "kind", kind,
        "bytes", (json_int_t)files->bytes,
        "files", files->names,
        "file_names", visit->query->json ? NULL : json_text(builder_string(&files->text)));
    /* clang-format on */
    visit->report.out_of_memory |= json_object_update_new(row, rest) < 0 || files->text.has_failed;
    report_add(&visit->report, row);
    builder_free(&files->text);
}

static void list_log(struct visit *visit, const struct database *database)
{
    struct file_list files = {.names = json_array()};
    DIR *listing = opendir(database->place.path);
    struct stat file;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (fnmatch("[0-9]*.log", entry->d_name, 0) == 0 &&
            fstatat(dirfd(listing), entry->d_name, &file, 0) == 0)
            add_file(&files, entry->d_name, (uint64_t)file.st_size);
    if (listing)
        closedir(listing);
    report_files(visit, row_of(database, NULL), "LOG", &files);
}

static int list_database(struct visit *visit, const struct database *database)
{
    for (size_t i = 0; i < rocks_family_count(database->rocks); i++) {
        const struct rocks_family *family = rocks_family(database->rocks, i);
        if (!query_has_state(visit->query, bytes_of(family->name)))
            continue;
        struct file_list files = {.names = json_array()};
        for (size_t j = 0; j < family->table_count; j++)
            add_file(&files, family->tables[j].name, family->tables[j].size);
        report_files(visit, row_of(database, family->name), "FAMILY", &files);
        visit->families++;
    }
    if (!visit->query->state_name)
        list_log(visit, database);
    return STATUS_DONE;
}

int databases_list(const struct query *query, const struct state_place *place)
{
    struct visit visit = {query, place, list_database, report_start(columns, query->json), 0};
    int status = visit_all(&visit);
    return report_finish(&visit.report, status);
}

/* `opening` is the start of each line. */
static int dump_entries(const struct database *database, struct rocks_iterator *iterator,
                        const char *opening)
{
    struct builder lines = {.start = NULL};
    struct rocks_error cause;
    struct bytes key;
    struct bytes value;
    int result;
    rocks_seek(iterator, bytes_of(""));
    while ((result = rocks_step(iterator, &key, &value, &cause)) > 0) {
        put_byte(&lines, '{');
        put_string(&lines, opening);
        put_string(&lines, ",\"key_hex\":");
        json_put_hex(&lines, key);
        put_string(&lines, ",\"value_hex\":");
        json_put_hex(&lines, value);
        put_string(&lines, "}\n");
        if (lines.size >= FLUSH_SIZE && !flush_lines(&lines))
            break;
    }
    bool is_whole = result == 0 && flush_lines(&lines);
    builder_free(&lines);
    if (result < 0)
        return cli_fail("cannot read %s: %s", database->place.path, cause.text);
    return is_whole ? STATUS_DONE : STATUS_FAILED;
}

static int dump_family(const struct database *database, size_t index)
{
    json_auto_t *row = row_of(database, rocks_family(database->rocks, index)->name);
    char *opening = json_dumps(row, JSON_COMPACT | JSON_EMBED);
    struct rocks_iterator *iterator = rocks_iterate(database->rocks, index);
    int status =
        opening && iterator ? dump_entries(database, iterator, opening) : cli_fail("out of memory");
    rocks_iterator_free(iterator);
    free(opening);
    return status;
}

static int dump_database(struct visit *visit, const struct database *database)
{
    int status = STATUS_DONE;
    for (size_t i = 0; i < rocks_family_count(database->rocks) && status == STATUS_DONE; i++) {
        if (query_has_state(visit->query, bytes_of(rocks_family(database->rocks, i)->name))) {
            status = dump_family(database, i);
            visit->families++;
        }
    }
    return status;
}

int databases_dump(const struct query *query, const struct state_place *place)
{
    return visit_all(&(struct visit){.query = query, .place = place, .each = dump_database});
}
