/* Opening a store: who may, what is refused, and what a killed owner leaves. */
#include "store/disk/database.h"
#include "tests/core/store_fixture.h"

#include <signal.h>
#include <sqlite3.h>
#include <sys/prctl.h>
#include <sys/wait.h>

StoreSuite(store_open);

static const char *catalog_path(void)
{
    return text("%s/catalog.db", the_store_path());
}

static int open_error(const char *path)
{
    struct bfs_store *store = NULL;
    int error = bfs_store_open(path, NULL, &store);

    return error ? error : bfs_store_close(store);
}

static struct block_bytes bytes_of_file(const char *path)
{
    struct bfs_buffer *buffer = NULL;

    assert_result(bfs_buffer_open(path, &buffer), 0);
    struct block_bytes bytes = bytes_of_buffer(buffer);
    bfs_buffer_free(buffer);
    return bytes;
}

static void assert_refused_untouched(int error)
{
    struct block_bytes before = bytes_of_file(catalog_path());

    assert_result(open_error(the_store_path()), error);
    struct block_bytes after = bytes_of_file(catalog_path());
    cr_assert(before.size == after.size && memcmp(before.data, after.data, after.size) == 0);
}

static void set_format(uint32_t version)
{
    sqlite3 *catalog = NULL;
    const char *pragma = text("PRAGMA user_version = %u", version);

    cr_assert_eq(sqlite3_open(catalog_path(), &catalog), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(catalog, pragma, NULL, NULL, NULL), SQLITE_OK);
    cr_assert_eq(sqlite3_close(catalog), SQLITE_OK);
}

Test(store_open, an_empty_folder_becomes_a_store)
{
    must(mkdir(scratch_path("empty"), 0700));
    assert_result(open_error(scratch_path("empty")), 0);
    must(access(scratch_path("empty/catalog.db"), F_OK));
}

Test(store_open, a_folder_of_other_files_is_left_alone)
{
    must(mkdir(scratch_path("home"), 0700));
    write_file(scratch_path("home/notes"), "mine");
    assert_result(open_error(scratch_path("home")), -ENOTEMPTY);
    assert_text(read_file(scratch_path("home/notes")), "mine");
    must(unlink(scratch_path("home/notes")));
    must(rmdir(scratch_path("home")));
}

Test(store_open, a_newer_format_is_refused_untouched)
{
    assert_result(put_bytes(key_of("test_a"), "bytes", 5, NULL), 0);
    close_the_store();
    set_format(present_format.version + 1);
    assert_refused_untouched(-EPROTONOSUPPORT);
    set_format(present_format.version);
    reopen_the_store();
    assert_text(bytes_of_block(key_of("test_a")).data, "bytes");
}

Test(store_open, a_damaged_catalog_is_refused_untouched)
{
    close_the_store();
    int fd = must(open(catalog_path(), O_WRONLY));
    write_text(fd, "This is no longer a database.");
    must(close(fd));
    assert_refused_untouched(-EUCLEAN);
}

/* Stops itself with the store open, or else exits. It cannot assert, for it is not the test. */
static void run_owner(const char *path)
{
    struct bfs_put_options memory_only = {.level = BFS_LEVEL_MEMORY_ONLY};

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && bfs_store_open(path, NULL, &the_store) == 0 &&
        put_bytes(key_of("test_on_disk"), "disk", 4, NULL) == 0 &&
        put_bytes(key_of("rdd_0_0"), "both", 4, NULL) == 0 &&
        put_bytes(key_of("rdd_0_1"), "memory", 6, &memory_only) == 0 &&
        bfs_store_remove(the_store, key_of("test_old")) == 0 && bfs_store_sync(the_store) == 0)
        raise(SIGSTOP);
    _exit(1);
}

Test(store_open, one_process_owns_a_store_and_what_it_synced_survives_its_death)
{
    const char *path = the_store_path();
    int status = 0;

    assert_result(put_bytes(key_of("test_old"), "old", 3, NULL), 0);
    close_the_store();
    pid_t owner = must(fork());
    if (owner == 0)
        run_owner(path);
    must(waitpid(owner, &status, WUNTRACED));
    cr_assert(WIFSTOPPED(status), "the owner failed");
    assert_result(open_error(path), -EBUSY);
    must(kill(owner, SIGKILL));
    must(waitpid(owner, &status, 0));

    reopen_the_store();
    assert_text(bytes_of_block(key_of("test_on_disk")).data, "disk");
    assert_text(bytes_of_block(key_of("rdd_0_0")).data, "both");
    assert_result(get_error(key_of("rdd_0_1")), -ENOENT);
    assert_result(get_error(key_of("test_old")), -ENOENT);
}
