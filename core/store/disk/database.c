#include "store/disk/database.h"

#include "base/error.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Where SQLite's header keeps the format and the application. */
enum {
    HEADER_SIZE = 100,
    VERSION_OFFSET = 60,
    APPLICATION_OFFSET = 68
};

/* For an operator's shell that holds a write lock. Readers never block us. */
enum {
    BUSY_TIMEOUT_MS = 5000
};

static const char settings[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA journal_size_limit = 16777216;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA temp_store = MEMORY";

static int errno_of(sqlite3 *db, int result)
{
    int cause = sqlite3_system_errno(db);
    switch (result) {
    case SQLITE_FULL:
        return -ENOSPC;
    case SQLITE_NOMEM:
        return -ENOMEM;
    case SQLITE_ERROR: /* our statements are fixed, so a table is missing */
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return -EUCLEAN;
    default:
        return cause == ENOSPC || cause == EDQUOT ? -ENOSPC : -EIO;
    }
}

int database_check(sqlite3 *db, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return 0;
    int error = errno_of(db, result);
    const char *path = db ? sqlite3_db_filename(db, "main") : NULL;
    /* SQLite calls some of the failures on a full disk I/O errors. */
    return error_explain(error, "the catalog %s %s: %s", path ? path : DISK_CATALOG,
                         error == -EUCLEAN ? "is damaged" : "failed",
                         error == -ENOSPC ? "its disk or quota is full" : sqlite3_errmsg(db));
}

int database_run(sqlite3 *db, const char *statements)
{
    return database_check(db, sqlite3_exec(db, statements, NULL, NULL, NULL));
}

int database_prepare(sqlite3 *db, const char *text, sqlite3_stmt **statement)
{
    return database_check(db, sqlite3_prepare_v2(db, text, -1, statement, NULL));
}

int database_number(sqlite3 *db, const char *query, int64_t *number)
{
    sqlite3_stmt *statement = NULL;
    int error = database_prepare(db, query, &statement);
    if (!error)
        error = database_check(db, sqlite3_step(statement));
    *number = error ? 0 : sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return error;
}

/* Merely opening a database can change it, so the header is read by hand first. */
static int check_header(const struct disk *disk)
{
    unsigned char header[HEADER_SIZE] = {0};
    int fd = openat(disk->fd, DISK_CATALOG, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, header, sizeof header);
    int error = size < 0 && errno != ENOENT ? -errno : 0;
    if (fd >= 0)
        close(fd);
    if (error)
        return error_with_errno(error, "cannot read %s/" DISK_CATALOG, disk->path);
    if (be32dec(header + APPLICATION_OFFSET) == FORMAT_APPLICATION_ID)
        return format_check(disk, be32dec(header + VERSION_OFFSET));
    if (disk_holds(disk, DISK_PAYLOADS))
        return error_explain(-EUCLEAN, "the catalog %s/" DISK_CATALOG " is damaged: %s", disk->path,
                             size < 0 ? "it is missing" : "no header");
    if (size > 0)
        return error_explain(-ENOTEMPTY, "%s is not a store: its " DISK_CATALOG " is another's",
                             disk->path);
    return 0;
}

/* The log may hold a newer version than the header, and closing would then copy it over. */
static int bring_up_to_date(const struct disk *disk, sqlite3 *db)
{
    int64_t version;
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int error = database_number(db, "PRAGMA user_version", &version);
    if (!error)
        error = format_check(disk, (uint32_t)version);
    if (error)
        return error;
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return format_migrate(db, present_format);
}

static const sqlite3_io_methods *plain_methods;
static sqlite3_io_methods guarded_methods;

/*
 * SQLite reserves one block of each page of its shared index. Where blocks are smaller than pages,
 * a full disk would then kill the process with SIGBUS. This meets that fault early, as an error.
 */
static int map_and_reserve(sqlite3_file *file, int region, int size, int extend,
                           void volatile **memory)
{
    int result = plain_methods->xShmMap(file, region, size, extend, memory);
    if (result != SQLITE_OK || !*memory ||
        madvise((void *)*memory, (size_t)size, MADV_POPULATE_WRITE) == 0 || errno != EFAULT)
        return result;
    *memory = NULL;
    return SQLITE_FULL;
}

static void guard_shared_index(sqlite3 *db)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    sqlite3_file *file;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    pthread_mutex_lock(&lock);
    if (!plain_methods) {
        plain_methods = file->pMethods;
        guarded_methods = *plain_methods;
        guarded_methods.xShmMap = map_and_reserve;
    }
    if (file->pMethods == plain_methods)
        file->pMethods = &guarded_methods;
    pthread_mutex_unlock(&lock);
}

int database_open(const struct disk *disk, sqlite3 **db)
{
    char *path;
    *db = NULL;
    int error = check_header(disk);
    if (error)
        return error;
    if (asprintf(&path, "%s/" DISK_CATALOG, disk->path) < 0)
        return -ENOMEM;
    int result = sqlite3_open_v2(
        path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    free(path);
    error = database_check(*db, result);
    if (error)
        return error;
    guard_shared_index(*db);
    sqlite3_busy_timeout(*db, BUSY_TIMEOUT_MS);
    error = bring_up_to_date(disk, *db);
    return error ? error : database_run(*db, settings);
}

int database_open_to_read(const struct disk *disk, sqlite3 **db)
{
    char uri[96];
    snprintf(uri, sizeof uri, "file:/proc/self/fd/%d/" DISK_CATALOG "?%s", disk->fd,
             disk_holds(disk, DISK_CATALOG "-wal") ? "vfs=unix-none" : "immutable=1");
    int result = sqlite3_open_v2(uri, db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    if (result != SQLITE_OK)
        return result;
    sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    /* Without a writable schema, SQLite reads nothing of a file that has been cut short. */
    sqlite3_db_config(*db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    return sqlite3_exec(*db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
}
