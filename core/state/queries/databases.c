/*
 * list and dump for RocksDB databases that are no snapshot, such as those of a running job. Nothing
 * says what types they hold, so column families are shown as states, with their entries in hex.
 */
#include "base/error.h"
#include "base/json_tree.h"
#include "base/log.h"
#include "io/scratch.h"
#include "state/interface/engine.h"
#include "state/interface/rocks.h"
#include "state/queries/answers.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

struct database {
    struct database_place place;
    struct rocks *rocks;
    char copy[PATH_MAX]; /* a scratch folder with the files of a remote one */
};

struct visit {
    const struct query *query;
    const struct state_place *place;
    int (*each)(struct visit *visit, const struct database *database);
    bool reads_entries;
    size_t families; /* how many the query has selected so far */
};

/* ---- Finding them ---- */

static int report(const void *path, int error, const char *cause)
{
    return error_explain(error, "cannot read %s: %s", (const char *)path, cause);
}

/*
 * A running job's compaction can delete a file while we open the database, so we try again. The
 * last try holds fewer files open, in case descriptors ran out.
 */
static int open_database(struct database *database)
{
    const char *path = database->place.path;
    struct rocks_owner owner = {report, path};
    struct error_catch ignored = {.visit = NULL};
    int error = -EAGAIN;
    error_catch(&ignored);
    for (int try = 0; try < 2 && error; try++)
        error = rocks_open(path, ROCKS_ALL_FILES, owner, &database->rocks);
    error_release(&ignored);
    return error ? rocks_open(path, ROCKS_FEW_FILES, owner, &database->rocks) : 0;
}

/* The MANIFEST has the tables' sizes, so only a dump needs them. */
static bool is_needed(const struct visit *visit, const char *name)
{
    return strcmp(name, "CURRENT") == 0 || fnmatch("MANIFEST-[0-9]*", name, 0) == 0 ||
           (visit->reads_entries &&
            (fnmatch("[0-9]*.sst", name, 0) == 0 || fnmatch("[0-9]*.log", name, 0) == 0 ||
             fnmatch("[0-9]*.blob", name, 0) == 0));
}

static int copy_database(const struct visit *visit, struct database *database)
{
    const char *path = database->place.path;
    struct builder wanted = {.start = NULL};
    struct io_listing listing;
    int error = io_list(path, &listing);
    for (size_t i = 0; i < listing.count; i++)
        if (is_needed(visit, listing.names[i]))
            io_want(&wanted, path_of("%s/%s", path, listing.names[i]).text);
    io_listing_free(&listing);
    if (!error)
        error = io_prefetch(&wanted);
    for (size_t at = 0; at < wanted.size && !error;) {
        const char *file = (const char *)wanted.start + at;
        error = scratch_link(database->copy, basename(file), file);
        at += strlen(file) + 1;
    }
    builder_free(&wanted);
    return error && error != -ENOSPC ? error_with_errno(error, "cannot read %s", path) : error;
}

static int open_remote_database(const struct visit *visit, struct database *database)
{
    int error = scratch_make(database->copy);
    if (!error)
        error = copy_database(visit, database);
    return error ? error
                 : rocks_open(database->copy,
                              visit->reads_entries ? ROCKS_FEW_FILES : ROCKS_LATE_FILES,
                              (struct rocks_owner){report, database->place.path}, &database->rocks);
}

static int visit_database(struct visit *visit, struct database *database)
{
    const char *wanted = visit->query->operator_name;
    if (wanted && !visit->place->engine->id_matches(database->place.operator_id, bytes_of(wanted)))
        return 0;
    int error = io_is_remote(database->place.path) ? open_remote_database(visit, database)
                                                   : open_database(database);
    if (!error)
        error = visit->each(visit, database);
    rocks_close(database->rocks);
    scratch_discard(database->copy);
    return error;
}

static int visit_children(struct visit *visit, const char *folder)
{
    struct io_listing listing;
    int error = io_list(folder, &listing);
    if (error)
        return error_with_errno(error, "cannot read %s", folder);
    io_listing_sort(&listing);
    for (size_t i = 0; i < listing.count && !error; i++) {
        struct database database = {.rocks = NULL};
        if (visit->place->engine->find_database(path_of("%s/%s", folder, listing.names[i]).text,
                                                &database.place))
            error = visit_database(visit, &database);
    }
    io_listing_free(&listing);
    return error;
}

static int visit_all(struct visit *visit)
{
    const char *folder = visit->place->path;
    const struct query *query = visit->query;
    if (query->sides[0].checkpoint != LAST_CHECKPOINT)
        return error_explain(-EINVAL, "%s is no job's folder, so it has no checkpoints for --batch",
                             folder);
    if (query->key || query->ttl_count > 0 || query->top)
        return error_explain(
            -EINVAL, "%s is no snapshot and has no types, which --key, --ttl and --top need",
            folder);
    log_line(BFS_LOG_INFO,
             "%s is no snapshot: it has no types, and a running job shows only flushed data",
             folder);
    struct database database = {.rocks = NULL};
    int error = visit->place->engine->find_database(folder, &database.place)
                    ? visit_database(visit, &database)
                    : visit_children(visit, folder);
    if (!error && visit->families == 0)
        return error_explain(-ENOENT, "%s has no such operator or state", folder);
    return error;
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
        "file_names", visit->query->is_for_table ? json_text(builder_string(&files->text)) : NULL);
    /* clang-format on */
    bool is_whole = json_object_update_new(row, rest) == 0 && !files->text.has_failed;
    visit->query->add_row(is_whole ? json_incref(row) : NULL);
    json_decref(row);
    builder_free(&files->text);
}

static void list_log(struct visit *visit, const struct database *database)
{
    struct file_list files = {.names = json_array()};
    struct io_listing listing;
    struct io_status file;
    io_list(database->place.path, &listing);
    for (size_t i = 0; i < listing.count; i++)
        if (fnmatch("[0-9]*.log", listing.names[i], 0) == 0 &&
            io_stat(path_of("%s/%s", database->place.path, listing.names[i]).text, &file) == 0)
            add_file(&files, listing.names[i], file.size);
    io_listing_free(&listing);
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
    return 0;
}

int databases_list(const struct query *query)
{
    return visit_all(&(struct visit){query, &query->sides[0].place, list_database, false, 0});
}

/* `opening` is the start of each line. */
static int dump_entries(const struct query *query, struct rocks_iterator *iterator,
                        const char *opening)
{
    struct builder lines = {.start = NULL};
    struct bytes key;
    struct bytes value;
    int result = 0;
    int error = 0;
    rocks_seek(iterator, bytes_of(""));
    while (!error && (result = rocks_step(iterator, &key, &value)) > 0) {
        put_byte(&lines, '{');
        put_string(&lines, opening);
        put_string(&lines, ",\"key_hex\":");
        json_put_hex(&lines, key);
        put_string(&lines, ",\"value_hex\":");
        json_put_hex(&lines, value);
        put_string(&lines, "}\n");
        if (lines.size >= FLUSH_SIZE)
            error = query_flush(query, &lines);
    }
    if (result == 0)
        error = query_flush(query, &lines);
    builder_free(&lines);
    return result < 0 ? result : error;
}

static int dump_family(const struct query *query, const struct database *database, size_t index)
{
    json_auto_t *row = row_of(database, rocks_family(database->rocks, index)->name);
    char *opening = json_dumps(row, JSON_COMPACT | JSON_EMBED);
    struct rocks_iterator *iterator = rocks_iterate(database->rocks, index);
    int error = opening && iterator ? dump_entries(query, iterator, opening)
                                    : error_explain(-ENOMEM, "out of memory");
    rocks_iterator_free(iterator);
    free(opening);
    return error;
}

static int dump_database(struct visit *visit, const struct database *database)
{
    int error = 0;
    for (size_t i = 0; i < rocks_family_count(database->rocks) && !error; i++) {
        if (query_has_state(visit->query, bytes_of(rocks_family(database->rocks, i)->name))) {
            error = dump_family(visit->query, database, i);
            visit->families++;
        }
    }
    return error;
}

int databases_dump(const struct query *query)
{
    return visit_all(&(struct visit){query, &query->sides[0].place, dump_database, true, 0});
}
