/* Copies the rows of a catalog that may be damaged, and changes nothing in the store. */
#include "base/error.h"
#include "store/disk/database.h"
#include "store/fsck/draft.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define REBUILD "rebuild it from what can be read"

/* Anything else, such as a lack of memory or of rights, must not lead to a repair. */
static bool is_damage(int result)
{
    return result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
           result == SQLITE_IOERR;
}

static void report_damage(struct draft *draft, const char *cause)
{
    char problem[256];
    snprintf(problem, sizeof problem, "the catalog is damaged: %s", cause);
    if (!draft->has_lost_rows)
        draft_report(draft, (struct fsck_problem){0, DISK_CATALOG, problem, REBUILD});
    draft->has_lost_rows = true;
}

static int tolerate_damage(struct draft *draft, sqlite3 *damaged, int result)
{
    if (!is_damage(result))
        return database_check(damaged, result);
    report_damage(draft, sqlite3_errmsg(damaged));
    return 0;
}

struct header {
    uint32_t application;
    uint32_t version;
};

static int read_header(sqlite3 *damaged, struct header *header)
{
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(
        damaged, "SELECT * FROM pragma_application_id, pragma_user_version", -1, &query, NULL);
    if (result == SQLITE_OK && (result = sqlite3_step(query)) == SQLITE_ROW)
        *header = (struct header){(uint32_t)sqlite3_column_int(query, 0),
                                  (uint32_t)sqlite3_column_int(query, 1)};
    sqlite3_finalize(query);
    return result;
}

/* A row of SQLite's integrity check may start with a heading on a line of its own. */
static int note_finding(void *draft, int count, char **values, char **columns)
{
    (void)count;
    (void)columns;
    const char *finding = values[0] ? values[0] : "ok";
    const char *last_line = strrchr(finding, '\n');
    if (strcmp(finding, "ok") != 0)
        report_damage(draft, last_line ? last_line + 1 : finding);
    return 0;
}

/* A row that does not fit the table is a sign of damage, and is left out. */
static int copy_row(struct draft *draft, sqlite3_stmt *select, sqlite3_stmt *insert)
{
    for (int i = 0; i < sqlite3_column_count(select); i++)
        sqlite3_bind_value(insert, i + 1, sqlite3_column_value(select, i));
    int result = sqlite3_step(insert);
    int error = result == SQLITE_MISMATCH ? 0 : database_check(draft->db, result);
    sqlite3_reset(insert);
    return error;
}

static int copy_rows(struct draft *draft, sqlite3 *damaged, const char *query, sqlite3_stmt *insert)
{
    sqlite3_stmt *select = NULL;
    int error = 0;
    int result = sqlite3_prepare_v2(damaged, query, -1, &select, NULL);
    if (select && sqlite3_column_count(select) != sqlite3_bind_parameter_count(insert))
        report_damage(draft, "a table has the wrong columns");
    else if (select)
        while (!error && (result = sqlite3_step(select)) == SQLITE_ROW)
            error = copy_row(draft, select, insert);
    if (!error)
        error = tolerate_damage(draft, damaged, result);
    sqlite3_finalize(select);
    return error;
}

/* A scan ends at a bad page, so the rows behind that are read from the other end. */
static int copy_table(struct draft *draft, sqlite3 *damaged, const char *table,
                      const char *insertion)
{
    char query[96];
    sqlite3_stmt *insert = NULL;
    int error = database_prepare(draft->db, insertion, &insert);
    snprintf(query, sizeof query, "SELECT * FROM %s", table);
    if (!error)
        error = copy_rows(draft, damaged, query, insert);
    snprintf(query, sizeof query, "SELECT * FROM %s ORDER BY ino DESC", table);
    if (!error && draft->has_lost_rows && strcmp(table, "store") != 0)
        error = copy_rows(draft, damaged, query, insert);
    sqlite3_finalize(insert);
    return error;
}

static int copy_tables(struct draft *draft, sqlite3 *damaged)
{
    static const char each_table[] =
        "SELECT t.name, 'INSERT OR IGNORE INTO ' || t.name || ' VALUES(' || group_concat('?') || "
        "')'"
        " FROM sqlite_schema AS t, pragma_table_info(t.name) WHERE t.type = 'table' GROUP BY 1";
    sqlite3_stmt *tables = NULL;
    int error = database_run(draft->db, "BEGIN");
    if (!error)
        error = database_prepare(draft->db, each_table, &tables);
    int result = SQLITE_OK;
    while (!error && (result = sqlite3_step(tables)) == SQLITE_ROW)
        error = copy_table(draft, damaged, (const char *)sqlite3_column_text(tables, 0),
                           (const char *)sqlite3_column_text(tables, 1));
    if (!error)
        error = database_check(draft->db, result);
    sqlite3_finalize(tables);
    return error ? error : database_run(draft->db, "COMMIT");
}

static int make_tables(struct draft *draft, uint32_t version)
{
    int error = format_migrate(draft->db, (struct format){present_format.steps, version});
    return error ? error : database_run(draft->db, "DELETE FROM store");
}

static int copy_catalog(struct draft *draft, sqlite3 *damaged, struct header header)
{
    bool is_ours = header.application == FORMAT_APPLICATION_ID && header.version > 0;
    if (!is_ours && !disk_holds(&draft->disk, DISK_PAYLOADS))
        return error_explain(-ENOENT, "%s is not a store: its " DISK_CATALOG " is another's",
                             draft->disk.path);
    if (!is_ours)
        report_damage(draft, "no header");
    int error = is_ours ? format_check(&draft->disk, header.version) : 0;
    if (!error)
        error = make_tables(draft, is_ours ? header.version : present_format.version);
    if (!error)
        error = tolerate_damage(
            draft, damaged,
            sqlite3_exec(damaged, "PRAGMA integrity_check(1)", note_finding, draft, NULL));
    if (!error)
        error = copy_tables(draft, damaged);
    if (!error)
        error = format_migrate(draft->db, present_format);
    return error ? error : blocks_view_renew(draft->db);
}

int salvage_catalog(struct draft *draft)
{
    if (!disk_holds(&draft->disk, DISK_CATALOG)) {
        report_damage(draft, "it is missing");
        return make_tables(draft, present_format.version);
    }
    sqlite3 *damaged = NULL;
    struct header header = {0, 0};
    int result = database_open_to_read(&draft->disk, &damaged);
    if (result == SQLITE_OK)
        result = read_header(damaged, &header);
    int error = is_damage(result) ? 0 : database_check(damaged, result);
    if (!error)
        error = copy_catalog(draft, damaged, header);
    sqlite3_close(damaged);
    return error;
}
