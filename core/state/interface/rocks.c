#include "state/interface/rocks.h"

#include "base/arena.h"
#include "io/io.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <rocksdb/c.h>
#include <stdio.h>
#include <stdlib.h>

/* Without the merge operator, a list whose operands are not merged yet cannot be read. */
#define COMMON_OPTIONS                                                                            \
    "merge_operator={id=StringAppendTESTOperator;delimiter=,};skip_stats_update_on_db_open=true;" \
    "skip_checking_sst_file_sizes_on_db_open=true;max_file_opening_threads=1;num_levels=32;"      \
    "table_cache_numshardbits=0;arena_block_size=4096;"

/* clang-format off */
#define FUNCTIONS(F) \
    F(options_create) F(options_destroy) F(get_options_from_string) \
    F(list_column_families) F(list_column_families_destroy) \
    F(open_for_read_only_column_families) F(column_family_handle_destroy) F(close) \
    F(livefiles) F(livefiles_count) F(livefiles_column_family_name) F(livefiles_name) \
    F(livefiles_size) F(livefiles_destroy) \
    F(readoptions_create) F(readoptions_set_fill_cache) F(readoptions_destroy) \
    F(create_iterator_cf) F(iter_seek) F(iter_next) F(iter_valid) F(iter_key) F(iter_value) \
    F(iter_get_error) F(iter_destroy)
/* clang-format on */

#define DECLARE(name) __typeof__(rocksdb_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define RESOLVE(name) is_whole &= (*(void **)&api.name = dlsym(library, "rocksdb_" #name)) != NULL;

static struct {
    FUNCTIONS(DECLARE)
} api;

static char load_error[1024];

enum {
    NEWEST_MAJOR = 14,
    NEWEST_MINOR = 15
};

static char library_name[32];

/* Lazily, since the library calls few of the thousands of functions that it would look up. */
static void *try_library(long major, long minor)
{
    int length = snprintf(library_name, sizeof library_name, "librocksdb.so.%ld", major);
    if (minor >= 0)
        snprintf(library_name + length, sizeof library_name - (size_t)length, ".%ld", minor);
    return dlopen(library_name, RTLD_LAZY | RTLD_LOCAL);
}

/*
 * Engines bring a newer RocksDB than distributions do, and only a release as new can read all that
 * it writes. The C API stays the same, so we take the newest that the loader finds. Distributions
 * name it by its major and minor version, and RocksDB's own build by the major one.
 */
static void *open_newest_library(void)
{
    long built_major = strtol(&ROCKSDB_LIBRARY[strlen("librocksdb.so.")], NULL, 10);
    for (long major = NEWEST_MAJOR; major > built_major; major--) {
        for (long minor = NEWEST_MINOR; minor >= -1; minor--) {
            void *library = try_library(major, minor);
            if (library)
                return library;
        }
    }
    snprintf(library_name, sizeof library_name, "%s", ROCKSDB_LIBRARY);
    return dlopen(library_name, RTLD_LAZY | RTLD_LOCAL);
}

static void load_library(void)
{
    void *library = open_newest_library();
    bool is_whole = library != NULL;
    if (library) {
        FUNCTIONS(RESOLVE)
    }
    if (!is_whole)
        snprintf(load_error, sizeof load_error,
                 "RocksDB's files cannot be read without librocksdb: %s", dlerror());
}

struct rocks {
    struct rocks_owner owner;
    struct path folder; /* with a slash after it */
    struct arena arena;
    rocksdb_options_t *options;
    rocksdb_readoptions_t *read_options;
    rocksdb_t *db;
    size_t count;
    struct rocks_family *families;
    rocksdb_column_family_handle_t **handles;
};

struct rocks_iterator {
    const struct rocks *rocks;
    rocksdb_iterator_t *inner;
    bool is_fresh; /* it stands on an entry that has not been given yet */
};

/*
 * An older RocksDB calls these corruption. Since 8.0 the files of level 0 are ordered by epoch,
 * and no longer by their sequence numbers, which overlap once databases have been merged.
 */
static const char *release_needed(const char *message)
{
    if (strstr(message, "unsupported format_version: 6 "))
        return "table format 6 needs librocksdb 8.6";
    if (strstr(message, "unsupported format_version: 7 "))
        return "table format 7 needs librocksdb 10.4";
    if (strstr(message, "L0 file") && strstr(message, "with seqno") &&
        strstr(library_name, ".so.7"))
        return "tables that were merged from several databases need librocksdb 8.0";
    return NULL;
}

/* The C API gives only a text, which starts with the kind of failure and ends in strerror(). */
static int error_in(const char *message)
{
    static const int not_of_the_data[] = {EACCES, EPERM, ENFILE, EMFILE, ENOMEM, ENOSPC};
    for (size_t i = 0; i < sizeof not_of_the_data / sizeof *not_of_the_data; i++)
        if (strstr(message, strerrordesc_np(not_of_the_data[i])))
            return -not_of_the_data[i];
    bool is_unknown = strstr(message, "Not implemented: ") ||
                      strstr(message, "Unsupported compression method") ||
                      strstr(message, "unsupported format_version");
    return is_unknown ? -ENOTSUP : -EIO;
}

/* The folder is mostly in $TMPDIR, and gone when the message is read. The owner names the original.
 */
static void shorten_paths(const struct rocks *rocks, char *message)
{
    size_t length = strlen(rocks->folder.text);
    for (char *at = message; length > 2 && (at = strstr(at, rocks->folder.text)); at++) {
        memmove(at + 1, at + length - 1, strlen(at + length - 1) + 1);
        *at = '.';
    }
}

/* If RocksDB has reported an error, raises it and frees its message. */
static int check(const struct rocks *rocks, char *message)
{
    if (!message)
        return 0;
    shorten_paths(rocks, message);
    const char *needed = release_needed(message);
    char advice[256];
    if (needed)
        snprintf(advice, sizeof advice,
                 "%s or later, and the newest here is %s; install one, or add its folder to "
                 "LD_LIBRARY_PATH",
                 needed, library_name);
    int error = rocks->owner.raise(rocks->owner.context, needed ? -ENOTSUP : error_in(message),
                                   needed ? advice : message);
    free(message);
    return error;
}

bool rocks_blames(const char *cause, const char *name)
{
    return strstr(cause, path_of("/%.*s", (int)strcspn(name, ".") + 1, name).text) != NULL;
}

static int make_options(struct rocks *rocks, enum rocks_files files)
{
    static const char *const options[] = {
        [ROCKS_FEW_FILES] = COMMON_OPTIONS "max_open_files=64",
        [ROCKS_ALL_FILES] = COMMON_OPTIONS "max_open_files=-1",
        [ROCKS_LATE_FILES] = COMMON_OPTIONS "max_open_files=64;paranoid_checks=false",
    };
    char *message = NULL;
    rocks->options = api.options_create();
    api.get_options_from_string(rocks->options, options[files], rocks->options, &message);
    rocks->read_options = api.readoptions_create();
    api.readoptions_set_fill_cache(rocks->read_options, false);
    return check(rocks, message);
}

static bool has_family(const struct rocks *rocks, const char *name)
{
    for (size_t i = 0; i < rocks->count; i++)
        if (strcmp(rocks->families[i].name, name) == 0)
            return true;
    return false;
}

static int list_families(struct rocks *rocks, const char *path)
{
    char *message = NULL;
    size_t count = 0;
    char **names = api.list_column_families(rocks->options, path, &count, &message);
    rocks->families = arena_array(&rocks->arena, count, sizeof *rocks->families);
    for (size_t i = 0; i < count && !rocks->arena.has_failed; i++)
        if (!has_family(rocks, names[i]))
            rocks->families[rocks->count++].name =
                arena_copy(&rocks->arena, names[i], strlen(names[i]));
    api.list_column_families_destroy(names, count);
    return check(rocks, message);
}

/*
 * RocksDB's list of column families cuts a name short at a NUL, and the open then fails because no
 * family has the shortened name. This removes that family, so that the others can be opened.
 */
static bool drop_unknown_family(struct rocks *rocks, const char *message)
{
    static const char complaint[] = "Column family not found: ";
    const char *found = message ? strstr(message, complaint) : NULL;
    for (size_t i = 0; found && i < rocks->count; i++) {
        if (strcmp(found + strlen(complaint), rocks->families[i].name) == 0) {
            rocks->families[i] = rocks->families[--rocks->count];
            return true;
        }
    }
    return false;
}

static void list_tables(struct rocks *rocks)
{
    const rocksdb_livefiles_t *files = api.livefiles(rocks->db);
    int count = api.livefiles_count(files);
    struct rocks_table *next = arena_array(&rocks->arena, (size_t)count, sizeof *next);
    for (struct rocks_family *family = rocks->families;
         next && family < rocks->families + rocks->count; family++) {
        family->tables = next;
        for (int i = 0; i < count; i++) {
            if (strcmp(api.livefiles_column_family_name(files, i), family->name) != 0)
                continue;
            const char *name = basename(api.livefiles_name(files, i));
            *next++ = (struct rocks_table){arena_copy(&rocks->arena, name, strlen(name)),
                                           api.livefiles_size(files, i)};
            family->table_count++;
        }
    }
    api.livefiles_destroy(files);
}

/* A lack of memory only shows in the arena. */
static int open_families(struct rocks *rocks, const char *path)
{
    const char **names = arena_array(&rocks->arena, rocks->count, sizeof *names);
    const rocksdb_options_t **options = arena_array(&rocks->arena, rocks->count, sizeof(void *));
    rocks->handles = arena_array(&rocks->arena, rocks->count, sizeof(void *));
    if (rocks->arena.has_failed)
        return 0;
    char *message = NULL;
    do {
        free(message);
        message = NULL;
        for (size_t i = 0; i < rocks->count; i++) {
            names[i] = rocks->families[i].name;
            options[i] = rocks->options;
        }
        rocks->db =
            api.open_for_read_only_column_families(rocks->options, path, (int)rocks->count, names,
                                                   options, rocks->handles, false, &message);
    } while (drop_unknown_family(rocks, message));
    if (!message)
        list_tables(rocks);
    return check(rocks, message);
}

int rocks_open(const char *path, enum rocks_files files, struct rocks_owner owner,
               struct rocks **rocks)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (load_error[0])
        return owner.raise(owner.context, -ENOTSUP, load_error);
    struct rocks *opened = calloc(1, sizeof *opened);
    if (!opened)
        return owner.raise(owner.context, -ENOMEM, "out of memory");
    opened->owner = owner;
    opened->folder = path_of("%s/", path);
    int error = make_options(opened, files);
    if (!error && (error = list_families(opened, path)) == 0)
        error = open_families(opened, path);
    if (!error && opened->arena.has_failed)
        error = owner.raise(owner.context, -ENOMEM, "out of memory");
    if (error)
        rocks_close(opened);
    else
        *rocks = opened;
    return error;
}

void rocks_close(struct rocks *rocks)
{
    if (!rocks)
        return;
    for (size_t i = 0; rocks->db && i < rocks->count; i++)
        api.column_family_handle_destroy(rocks->handles[i]);
    if (rocks->db)
        api.close(rocks->db);
    api.readoptions_destroy(rocks->read_options);
    api.options_destroy(rocks->options);
    arena_free(&rocks->arena);
    free(rocks);
}

size_t rocks_family_count(const struct rocks *rocks)
{
    return rocks->count;
}

const struct rocks_family *rocks_family(const struct rocks *rocks, size_t index)
{
    return &rocks->families[index];
}

struct rocks_iterator *rocks_iterate(struct rocks *rocks, size_t family)
{
    struct rocks_iterator *iterator = malloc(sizeof *iterator);
    if (iterator)
        *iterator = (struct rocks_iterator){
            rocks, api.create_iterator_cf(rocks->db, rocks->read_options, rocks->handles[family]),
            true};
    return iterator;
}

void rocks_iterator_free(struct rocks_iterator *iterator)
{
    if (iterator)
        api.iter_destroy(iterator->inner);
    free(iterator);
}

void rocks_seek(struct rocks_iterator *iterator, struct bytes key)
{
    api.iter_seek(iterator->inner, key.size > 0 ? (const char *)key.start : "", key.size);
    iterator->is_fresh = true;
}

int rocks_step(struct rocks_iterator *iterator, struct bytes *key, struct bytes *value)
{
    if (!iterator->is_fresh)
        api.iter_next(iterator->inner);
    iterator->is_fresh = !api.iter_valid(iterator->inner);
    if (iterator->is_fresh) {
        char *message = NULL;
        api.iter_get_error(iterator->inner, &message);
        return check(iterator->rocks, message);
    }
    key->start = (const uint8_t *)api.iter_key(iterator->inner, &key->size);
    value->start = (const uint8_t *)api.iter_value(iterator->inner, &value->size);
    return 1;
}
