/*
 * What a sound store looks like, as queries for what it must not have. Each rule may rely on those
 * before it, since their remedies have been applied to the draft.
 *
 * Inode 1 is the root, 11 is lost+found, 12 holds the managers, 13 the watched directories, and
 * those below 16 are fixed. In a mode, 61440 is S_IFMT. Level 1 is DISK_ONLY and 3 is MEMORY_ONLY.
 */
#include "block/ino.h"
#include "store/fsck/draft.h"

#include <assert.h>
#include <blockfs/block_info.h>
#include <sys/stat.h>
#include <unistd.h>

static_assert(VFS_LOST_AND_FOUND == 11 && VFS_MANAGERS == 12 && VFS_WATCHED == 13 &&
                  ORIGIN_SLOTS == 256 && VFS_FIRST_FREE == 16 && S_IFMT == 61440 &&
                  BFS_LEVEL_DISK_ONLY == 1 && BFS_LEVEL_MEMORY_ONLY == 3,
              "the numbers in the queries");

static const char tables[] =
    "CREATE TEMP TABLE found(ino, parent, name);"
    "CREATE TEMP TABLE fixed(ino INTEGER PRIMARY KEY, mode, uid, gid, name);"
    "CREATE TEMP VIEW folders AS SELECT * FROM nodes WHERE mode & 61440 = 16384;"
    "CREATE TEMP VIEW regular AS SELECT * FROM nodes WHERE mode & 61440 = 32768 AND watched IS "
    "NULL;"
    "CREATE TEMP VIEW managers AS SELECT ino FROM names JOIN folders USING(ino) WHERE parent = 12;"
    "CREATE TEMP VIEW nameless AS SELECT * FROM nodes WHERE ino NOT IN (SELECT ino FROM names);"
    /* Files that were durable by the last sync, whose rows recovery trusts without a check. */
    "CREATE TEMP VIEW trusted AS SELECT regular.* FROM regular, store, facts"
    " WHERE level != 3 AND exposure = 0 AND ino IN (SELECT ino FROM names)"
    " AND regular.epoch <= iif(store.disk_mount = facts.disk_mount, 4294967294, synced_epoch);"
    "CREATE INDEX children ON names(parent, name)";

#define HAS_BAD_NAME                                                         \
    "(typeof(name) != 'text' OR name IN ('', '.', '..') OR instr(name, '/')" \
    " OR length(CAST(name AS BLOB)) > 255 OR instr(CAST(name AS BLOB), x'00'))"

/* clang-format off */
static const char watched_views[] =
    /* The watched nodes that have nothing wrong with their own names. */
    "CREATE TEMP VIEW well_named AS SELECT n.*, watched, mode & 61440 = 16384 AS is_folder"
    " FROM names AS n JOIN nodes USING(ino) WHERE watched NOT NULL AND NOT " HAS_BAD_NAME
    " AND (manager IS NULL OR manager IN managers)"
    " AND (SELECT count(*) FROM names WHERE ino = n.ino) = 1"
    " AND (SELECT count(*) FROM names WHERE parent = n.parent AND name = n.name) = 1;"
    /* Each slot has one top, from which a single line of folders leads to the watched directory. */
    "CREATE TEMP VIEW marked AS SELECT ino FROM xattrs WHERE name = 'blockfs.watched';"
    "CREATE TEMP VIEW slots AS WITH RECURSIVE line(top, ino, watched) AS ("
    "  SELECT ino, ino, watched FROM well_named WHERE parent = 13 AND is_folder"
    "  UNION SELECT top, n.ino, watched FROM line JOIN well_named AS n USING(watched)"
    "  WHERE parent = line.ino AND is_folder AND line.ino NOT IN marked"
    "  AND (SELECT count(*) FROM names WHERE parent = line.ino) = 1)"
    " SELECT min(top) AS top, watched FROM line WHERE ino IN marked GROUP BY watched;"
    /* The folders of Spark's that a manager claims. The blocks in any other would never show. */
    "CREATE TEMP VIEW claimed AS SELECT CAST(value AS INT) FROM xattrs"
    " WHERE name = 'blockfs.folder' AND ino IN managers;"
    /* The live nodes that can be reached from a top, and the kept blocks. */
    "CREATE TEMP VIEW in_place AS WITH RECURSIVE live(ino, watched, is_folder, is_inside) AS ("
    "  SELECT top, watched, 1, top IN marked FROM slots"
    "  UNION SELECT n.ino, watched, n.is_folder, is_inside OR n.ino IN marked"
    "  FROM live JOIN well_named AS n USING(watched)"
    "  WHERE parent = live.ino AND live.is_folder AND kept_until IS NULL"
    "  AND NOT (is_inside AND n.is_folder AND is_manager_folder(name) AND n.ino NOT IN claimed))"
    " SELECT ino FROM live UNION ALL SELECT ino FROM well_named WHERE kept_until > 0"
    " AND NOT is_folder AND parent IN managers AND watched IN (SELECT watched FROM slots)";
/* clang-format on */

#define FOUND "(SELECT ino FROM found)"
#define WHOLE_NODE "SELECT ino, NULL, NULL "
#define ONE_NAME "SELECT ino, parent, name FROM names "

#define BELOW(tops)                                                                    \
    "(WITH RECURSIVE below(ino) AS (" tops " UNION SELECT names.ino FROM names, below" \
    " WHERE parent = below.ino) SELECT ino FROM below)"

#define DROP_NAMES "DELETE FROM names WHERE (ino, parent, name) IN (SELECT * FROM found);"
#define DROP_NODES                                                                        \
    "DELETE FROM nodes WHERE ino IN " FOUND "; DELETE FROM names WHERE ino IN " FOUND ";" \
    "DELETE FROM xattrs WHERE ino IN " FOUND ";"

/* Moves to lost+found as NAME.INODE, which is how recovery names such files too. */
#define SET_ASIDE                                                                        \
    DROP_NAMES                                                                           \
    "INSERT OR IGNORE INTO names(ino, parent, name) SELECT ino, 11, printf('%.230s.%d'," \
    " replace(coalesce(nullif(name, ''), 'inode'), '/', '_'), ino) FROM found;"

#define TAKE_SIZE                                                                \
    "UPDATE nodes SET size = files.size, allocated = files.allocated FROM files" \
    " WHERE nodes.ino = files.ino AND nodes.ino IN " FOUND ";"

/* Makes a row for a backing file. It has no epoch, so the next mount checks the file again. */
#define ADOPT                                                                                   \
    "DELETE FROM names WHERE ino IN " FOUND ";"                                                 \
    "REPLACE INTO nodes SELECT ino, 32768 + 384, uid, gid, 0, NULL, size, allocated, mtime, 0," \
    " mtime, 0, mtime, 0, 1, 0, NULL, 0, NULL, NULL, NULL FROM files WHERE ino IN " FOUND       \
    ";" SET_ASIDE

#define TO_LOST_AND_FOUND "move it to lost+found"

/*
 * A watched node has no backing file, so there is nothing to set aside. The rule comes early, so
 * that later ones meet only sound nodes. It runs again after a repair, which may have set a node's
 * manager aside.
 */
#define WATCHED_RULE                                                                      \
    {                                                                                     \
        "its place in a watched directory is damaged",                                    \
            "drop the row; a mount finds live blocks again",                              \
            WHOLE_NODE                                                                    \
            "FROM nodes WHERE watched NOT NULL AND ino NOT IN in_place"                   \
            " AND (ino IN (SELECT ino FROM names) OR ino IN (SELECT parent FROM names))", \
            DROP_NODES                                                                    \
    }

/* clang-format off */
static const struct rule {
    const char *problem;
    const char *remedy;
    const char *query; /* gives an inode, and the name that is at fault if there is one */
    const char *mend;  /* finds those in the table `found` */
} rules[] = {
    {"the store has lost its counters", "count again",
     "SELECT 0, NULL, NULL FROM facts WHERE NOT has_lost_rows AND (SELECT count(*) != 1 OR NOT"
     " ifnull(synced_epoch BETWEEN 0 AND epoch - 1 AND epoch < 4294967294"
     "  AND settled_ino BETWEEN 16 AND next_ino AND next_ino < max_ino"
     "  AND next_ino > (SELECT ifnull(max(ino), 0) FROM nodes), 0) FROM store)",
     ""},
    {"its row makes no sense", "drop the row",
     WHOLE_NODE "FROM nodes, facts WHERE NOT ifnull(ino BETWEEN 1 AND max_ino - 1"
     " AND mode & 61440 IN (4096, 8192, 16384, 24576, 32768, 40960, 49152)"
     " AND (mode & 61440 != 40960 OR target != '') AND size >= 0 AND allocated >= 0"
     " AND (watched IS NULL OR (typeof(watched) = 'integer' AND watched BETWEEN 1 AND 255"
     "  AND ino >= 16 AND mode & 61440 IN (16384, 32768))), 0)",
     "DELETE FROM nodes WHERE ino IN " FOUND},
    {"it has no such storage level", "make it DISK_ONLY",
     WHOLE_NODE "FROM nodes WHERE NOT ifnull("
     "level IN (1, 2, 3) OR (level = 0 AND NOT level_is_set AND mode & 61440 != 32768), 0)",
     "UPDATE nodes SET level = 1 WHERE ino IN " FOUND},
    {"a fixed directory is missing", "make it again",
     "SELECT ino, 1, name FROM fixed WHERE ino NOT IN (SELECT ino FROM folders) OR name IS NOT"
     " (SELECT group_concat(iif(parent = 1, name, '/')) FROM names WHERE ino = fixed.ino)",
     "DELETE FROM names WHERE ino IN " FOUND ";"
     "INSERT INTO names(ino, parent, name) SELECT * FROM found WHERE name NOT NULL;"
     "REPLACE INTO nodes SELECT ino, mode, uid, gid, 0, NULL, 4096, 4096, unixepoch(), 0,"
     " unixepoch(), 0, unixepoch(), 0, 0, 0, NULL, 0, NULL, NULL, NULL FROM fixed"
     " WHERE ino NOT IN (SELECT ino FROM folders)"},
    {"its backing file has no row", TO_LOST_AND_FOUND,
     "SELECT ino, NULL, ifnull((SELECT name FROM names WHERE ino = files.ino), 'inode')"
     " FROM files, store, facts WHERE ino NOT IN (SELECT ino FROM regular)"
     " AND (ino < settled_ino OR is_at_rest OR has_lost_rows OR should_repair)",
     ADOPT},
    WATCHED_RULE,
    {"a file in " DISK_PAYLOADS "/ is not the store's", TO_LOST_AND_FOUND,
     "SELECT (SELECT max(next_ino, (SELECT ifnull(max(ino), 0) FROM files)) FROM store) + rowid,"
     " NULL, name FROM strays",
     "INSERT INTO files SELECT found.ino, size, allocated, mtime, uid, gid, name"
     " FROM found JOIN strays USING(name);" ADOPT},
    {"it has a name but no row", "drop the name",
     ONE_NAME "WHERE ino NOT IN (SELECT ino FROM nodes)",
     DROP_NAMES},
    {"it has attributes but no row", "drop them",
     "SELECT DISTINCT ino, NULL, NULL FROM xattrs WHERE ino NOT IN (SELECT ino FROM nodes)",
     "DELETE FROM xattrs WHERE ino IN " FOUND},
    {"it has lost its name", TO_LOST_AND_FOUND,
     WHOLE_NODE "FROM nameless, facts WHERE ino >= 16 AND (ino IN (SELECT parent FROM names)"
     " OR (ino IN (SELECT ino FROM files) AND (is_at_rest OR has_lost_rows)))",
     "UPDATE nodes SET level = 1 WHERE level = 3 AND ino IN " FOUND ";" SET_ASIDE},
    {"it lies in no directory that can hold it", TO_LOST_AND_FOUND,
     ONE_NAME "WHERE ino >= 16 AND (parent = 1 OR parent NOT IN (SELECT ino FROM folders)"
     " OR ((parent = 13 OR parent IN (SELECT ino FROM folders WHERE watched NOT NULL))"
     "  AND ino IN (SELECT ino FROM nodes WHERE watched IS NULL))"
     " OR (parent = 12 AND ino NOT IN (SELECT ino FROM folders)))",
     SET_ASIDE},
    {"its manager has no row", TO_LOST_AND_FOUND,
     ONE_NAME "WHERE manager NOT IN (SELECT ino FROM folders)",
     SET_ASIDE},
    {"no file can have this name", TO_LOST_AND_FOUND,
     ONE_NAME "WHERE " HAS_BAD_NAME,
     SET_ASIDE},
    {"a directory has a second name", "drop that name",
     "SELECT ino, parent, name FROM (SELECT *, row_number() OVER (PARTITION BY ino"
     " ORDER BY parent) AS place FROM names WHERE ino IN (SELECT ino FROM folders))"
     " WHERE place > 1",
     DROP_NAMES},
    {"a directory lies in a loop", TO_LOST_AND_FOUND,
     ONE_NAME "WHERE ino IN (SELECT ino FROM folders) AND ino NOT IN " BELOW("VALUES(1), (12), (13)"),
     SET_ASIDE},
    {"its backing file is missing", "drop it",
     WHOLE_NODE "FROM trusted, facts WHERE ino NOT IN (SELECT ino FROM files)"
     " AND (has_reserve OR is_at_rest)",
     DROP_NODES},
    {"a block's backing file has the wrong size", TO_LOST_AND_FOUND,
     ONE_NAME "WHERE type NOT NULL AND ino IN"
     " (SELECT ino FROM trusted JOIN files USING(ino) WHERE trusted.size != files.size)",
     TAKE_SIZE SET_ASIDE},
    {"its backing file has the wrong size", "keep the bytes that are there",
     WHOLE_NODE "FROM trusted JOIN files USING(ino) WHERE trusted.size != files.size",
     TAKE_SIZE},
    {"another file has the same name", TO_LOST_AND_FOUND,
     ONE_NAME "WHERE (parent, name) IN"
     " (SELECT parent, name FROM names GROUP BY 1, 2 HAVING count(*) > 1)",
     SET_ASIDE},
    {0},
};
/* clang-format on */

/*
 * Rebuilds the store's counters if they make no sense. The synced epoch is then zero, so only the
 * files that were synced one by one count as durable.
 */
static const char count_again[] =
    "DELETE FROM store WHERE (SELECT count(*) FROM store) != 1"
    " OR NOT ifnull(synced_epoch BETWEEN 0 AND epoch - 1 AND epoch < 4294967294, 0);"
    "INSERT INTO store SELECT 16, 16, 1 + (SELECT ifnull(max(epoch), 0) FROM nodes"
    " WHERE epoch BETWEEN 0 AND 4000000000), 0, '' WHERE NOT EXISTS(SELECT 1 FROM store);"
    "UPDATE store SET next_ino = max(iif(next_ino BETWEEN 16 AND max_ino - 1, next_ino, 16),"
    " (SELECT ifnull(max(ino), 0) + 1 FROM nodes WHERE ino < max_ino)) FROM facts;"
    "UPDATE store SET settled_ino = 16 WHERE NOT ifnull(settled_ino BETWEEN 16 AND next_ino, 0)";

/* An empty manager whose folder is gone would keep the next scan from giving that name again. */
static const char drop_unused_managers[] =
    "DELETE FROM found; INSERT INTO found " WHOLE_NODE "FROM xattrs WHERE name = 'blockfs.folder'"
    " AND ino IN managers AND CAST(value AS INT) NOT IN (SELECT ino FROM folders)"
    " AND ino NOT IN (SELECT parent FROM names UNION SELECT ifnull(manager, 0) FROM "
    "names);" DROP_NODES;

static const char finishing_touches[] =
    "UPDATE names SET type = NULL, manager = NULL, kept_until = NULL"
    " WHERE type NOT NULL AND ino IN " BELOW("VALUES(11)") " AND parent IN " BELOW(
        "VALUES(11)") ";"
                      "DROP INDEX children";

/* Directories may lie in a loop, so a path has its last 64 names at most. */
static const char describe_found[] =
    "SELECT ino, ifnull((WITH RECURSIVE up(parent, path, depth) AS ("
    "  SELECT * FROM (SELECT parent, name, 0 FROM names WHERE ino = found.ino"
    "   AND name = iif(found.parent IS NULL, name, found.name) LIMIT 1)"
    "  UNION ALL SELECT names.parent, name || '/' || path, depth + 1 FROM up, names"
    "   WHERE ino = up.parent ORDER BY 3 DESC LIMIT 64)"
    " SELECT path FROM up ORDER BY depth DESC LIMIT 1),"
    " ifnull(nullif(name, 'inode'), iif(ino, 'inode ' || ino, '" DISK_CATALOG "'))) FROM found";

static int report_found(struct draft *draft, const struct rule *rule)
{
    sqlite3_stmt *found = NULL;
    int result = sqlite3_prepare_v2(draft->db, describe_found, -1, &found, NULL);
    while (found && (result = sqlite3_step(found)) == SQLITE_ROW) {
        const char *path = (const char *)sqlite3_column_text(found, 1);
        draft_report(draft, (struct fsck_problem){sqlite3_column_int64(found, 0), path ? path : "",
                                                  rule->problem, rule->remedy});
    }
    int error = database_check(draft->db, result);
    sqlite3_finalize(found);
    return error;
}

static int apply(struct draft *draft, const struct rule *rule)
{
    int error = draft_run(draft, "DELETE FROM found; INSERT INTO found %s", rule->query);
    if (!error)
        error = report_found(draft, rule);
    if (!error)
        error = database_run(draft->db, rule->mend);
    return error ? error : database_run(draft->db, count_again);
}

static void is_manager_folder(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    sqlite3_result_int(call, name && bfs_is_manager_folder(name));
}

static int create_watched_views(sqlite3 *db)
{
    int error = database_check(db, sqlite3_create_function(db, "is_manager_folder", 1, SQLITE_UTF8,
                                                           NULL, is_manager_folder, NULL, NULL));
    return error ? error : database_run(db, watched_views);
}

static int state_facts(struct draft *draft)
{
    char disk_mount[DISK_MOUNT_SIZE];
    mount_id_of(draft->disk.fd, disk_mount);
    int error =
        draft_run(draft,
                  "CREATE TEMP TABLE facts AS SELECT %d AS has_lost_rows, %d AS is_at_rest,"
                  " %d AS has_reserve, %d AS should_repair, %llu AS max_ino,"
                  " nullif(%Q, '') AS disk_mount; %s",
                  draft->has_lost_rows, !draft->fsck->needs_recovery, draft->disk.has_reserve,
                  draft->fsck->should_repair, (unsigned long long)VFS_MAX_INO, disk_mount, tables);
    for (unsigned ino = VFS_ROOT; ino <= VFS_WATCHED && !error; ino++) {
        struct fixed_directory fixed = fixed_directory_of(ino);
        error = draft_run(draft, "INSERT INTO fixed VALUES(%u, %u, %u, %u, %Q)", ino,
                          S_IFDIR | fixed.mode, geteuid(), getegid(), fixed.name);
    }
    return error;
}

/* A store whose first mount was cut short has no tree yet. */
static const char count_traces[] =
    "SELECT (SELECT count(*) FROM nodes) + (SELECT count(*) FROM files) + has_lost_rows"
    " + ((SELECT max(next_ino) FROM store) IS NOT 16) FROM facts";

int rules_apply(struct draft *draft)
{
    int64_t traces = 0;
    int error = state_facts(draft);
    if (!error)
        error = create_watched_views(draft->db);
    if (!error)
        error = database_number(draft->db, count_traces, &traces);
    for (const struct rule *rule = rules; traces > 0 && rule->problem && !error; rule++)
        error = apply(draft, rule);
    if (!error && draft->fsck->problems > 0)
        error = apply(draft, &(struct rule)WATCHED_RULE);
    if (!error)
        error = database_run(draft->db, drop_unused_managers);
    return error ? error : database_run(draft->db, finishing_touches);
}
