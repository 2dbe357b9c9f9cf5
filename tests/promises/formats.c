/* Stores that released builds wrote, and the step from one format to the next. */
#include "store/disk/database.h"
#include "tests/promises/trial.h"

#include <blockfs/store.h>

#define STORES FIXTURES_DIR "/stores"

MountTest(formats, each_released_one_opens_whole)
{
    struct mount *mount = mount_new("mnt", "keep=1h");
    for (uint32_t version = 1; version <= present_format.version; version++) {
        mount_stop(mount);
        sh("rm -r mnt.store; cp -r '" STORES "/%u/store' mnt.store", version);
        assert_clean(mount);
        sh("diff -r '" STORES "/%u/store' mnt.store", version);
        mount_start(mount);
        assert_text(sh("'" STORES "/describe' mnt mnt.store"),
                    sh("cat '" STORES "/%u/expected'", version));
    }
}

#define CATALOG "sqlite3 mnt.store/catalog.db "

static int count_levelless(const struct bfs_block_info *info, void *count)
{
    *(int *)count += info->level == BFS_LEVEL_INHERIT;
    return 0;
}

MountTest(formats, the_watched_blocks_of_a_released_one_have_no_level)
{
    struct bfs_store *store;
    int count = 0;
    sh("cp -r '" STORES "/2/store' mnt.store");
    assert_number(bfs_store_open("mnt.store", NULL, &store), 0);
    assert_number(bfs_store_list(store, count_levelless, &count), 0);
    assert_number(bfs_store_close(store), 0);
    assert_number(count, 2);
    assert_text(sh(CATALOG "'select name from blocks where level is null order by 1;"
                           " pragma user_version'"),
                "rdd_2_0\nrdd_2_1\n2");
}

/* Kills the daemon before each call to SQLite in turn, until one that comes after the upgrade. */
MountTest(formats, a_kill_during_the_upgrade_loses_nothing)
{
    struct mount *mount = mount_new("mnt", "keep=1h");
    const char *version = "1";
    unsigned call = 0;
    mount_stop(mount);
    while (strcmp(version, "1") == 0) {
        sh("rm -r mnt.store; cp -r '" STORES "/1/store' mnt.store");
        mount->fault = text("kill sqlite %u", ++call);
        cr_assert_not(mount_try_start(mount));
        assert_contains(mount_log(mount), "fault: struck");
        sh("blockfs fsck mnt.store; rm -rf copy; cp -r mnt.store copy");
        version = sh("sqlite3 copy/catalog.db 'pragma user_version'");
        if (strcmp(version, "1") == 0)
            sh("sqlite3 'file:" STORES "/1/store/catalog.db?immutable=1' .dump > released;"
               "sqlite3 copy/catalog.db .dump | diff - released");
    }
    cr_assert_gt(call, 3, "BEGIN, the step and COMMIT are a call each");
    mount->fault = NULL;
    mount_start(mount);
    assert_text(sh("'" STORES "/describe' mnt mnt.store"), sh("cat '" STORES "/1/expected'"));
    assert_text(sh(CATALOG "-readonly 'select distinct app from blocks where app not null'"),
                "app-1");
}

static int64_t number(sqlite3 *db, const char *query)
{
    int64_t result;
    assert_number(database_number(db, query, &result), 0);
    return result;
}

MountTest(formats, a_migration_happens_whole_or_not_at_all)
{
    sqlite3 *db;
    sh("cp '" STORES "/1/store/catalog.db' .");
    assert_number(sqlite3_open("catalog.db", &db), SQLITE_OK);
    int64_t names = number(db, "SELECT count(*) FROM names");
    const char *steps[] = {"SELECT never_run", "DELETE FROM names WHERE ino > 12", "SELECT broken"};

    assert_number(format_migrate(db, (struct format){steps, 3}), -EUCLEAN);
    assert_number(number(db, "PRAGMA user_version"), 1);
    assert_number(number(db, "SELECT count(*) FROM names"), names);

    steps[2] = "CREATE TABLE added AS SELECT * FROM names";
    assert_number(format_migrate(db, (struct format){steps, 3}), 0);
    assert_number(number(db, "PRAGMA user_version"), 3);
    assert_number(number(db, "SELECT count(*) FROM added"), 10);
    sqlite3_close(db);
}
