/*
 * V.zip is a database without its table files, which lie in SSTs/ beside it. It is put together
 * again in the scratch folder. The zip holds CURRENT, MANIFEST-N, OPTIONS-N, an empty N.log, and
 * `metadata`:
 *
 *     v1
 *     {"sstFiles":[{"localFileName":"000008.sst","dfsSstFileName":"000008-UUID.sst","sizeBytes":N}],
 *      "columnFamilyMapping":{NAME:ID},…}
 */
#include "state/spark/records.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/text.h"
#include "io/scratch.h"
#include "state/interface/rocks.h"
#include "state/spark/files.h"

#include <errno.h>
#include <stdlib.h>
#include <zip.h>

enum {
    MAX_FILES = 1024,
    MAX_METADATA_SIZE = 64 << 20
};

/* RocksDB starts a new MANIFEST at 1 GiB, and the other files are small. */
#define MAX_UNPACKED_SIZE (UINT64_C(2) << 30)

struct database {
    struct records records;
    struct path zip;
    json_t *metadata;
    struct bytes prefix;
    char scratch[PATH_MAX];
    struct rocks *rocks;
    struct rocks_iterator *iterator;
};

/* ---- The zip ---- */

static int refuse_zip(const char *path, zip_error_t *cause)
{
    if (zip_error_code_zip(cause) == ZIP_ER_MEMORY)
        return file_failure(path, -ENOMEM);
    if (zip_error_system_type(cause) == ZIP_ET_SYS && zip_error_code_system(cause) > 0)
        return error_with_errno(-zip_error_code_system(cause), "cannot read %s", path);
    return file_is_damaged(path, zip_error_strerror(cause));
}

static int open_zip(const char *path, zip_t **zip)
{
    struct path local;
    int code = io_fetch(path, &local);
    if (code)
        return file_failure(path, code);
    if ((*zip = zip_open(local.text, ZIP_RDONLY, &code)))
        return 0;
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    int error = refuse_zip(path, &cause);
    zip_error_fini(&cause);
    return error;
}

/* One file of a zip, as it is unpacked. Its reader raises its errors. */
struct member {
    struct chunk_reader reader;
    const char *path; /* of the zip */
    zip_file_t *file;
    uint64_t room; /* for more bytes; the size that the zip states is not relied on */
    uint8_t chunk[64 * 1024];
};

static int unpack_chunk(struct chunk_reader *reader, struct bytes *chunk)
{
    struct member *member = (struct member *)reader;
    zip_int64_t size = zip_fread(member->file, member->chunk, sizeof member->chunk);
    if (size <= 0)
        return size < 0 ? refuse_zip(member->path, zip_file_get_error(member->file)) : 0;
    if ((uint64_t)size > member->room)
        return error_explain(-EFBIG, "%s unpacks to more than the limit", member->path);
    member->room -= (uint64_t)size;
    *chunk = (struct bytes){member->chunk, (size_t)size};
    return cancel_check() < 0 ? -EINTR : 1;
}

static int open_member(struct member *member, zip_t *zip, const char *name)
{
    member->reader = (struct chunk_reader){.next = unpack_chunk};
    if ((member->file = zip_fopen(zip, name, 0)))
        return 0;
    return zip_error_code_zip(zip_get_error(zip)) == ZIP_ER_NOENT
               ? error_explain(-EIO, "%s is damaged: it has no file '%s'", member->path, name)
               : refuse_zip(member->path, zip_get_error(zip));
}

int rocks_zip_metadata(const char *path, json_t **metadata)
{
    zip_t *zip = NULL;
    int error = sums_verify(path);
    if (error || (error = open_zip(path, &zip)))
        return error;
    struct member member = {.path = path, .room = MAX_METADATA_SIZE};
    error = open_member(&member, zip, "metadata");
    if (!error) {
        error = chunks_gather(&member.reader, SIZE_MAX);
        zip_fclose(member.file);
    }
    if (member.reader.joined.has_failed)
        error_with_errno(error, "cannot unpack a zip");
    if (!error)
        error = versioned_json_parse(path, member.reader.ready, metadata);
    builder_free(&member.reader.joined);
    zip_discard(zip);
    return error;
}

static int unpack_file(const char *scratch, zip_t *zip, const char *name, struct member *member)
{
    if (!name || !scratch_name_is_plain(bytes_of(name)))
        return file_is_damaged(member->path, "it holds a name that no RocksDB file has");
    if (strcmp(name, "metadata") == 0 || starts_with(name, "OPTIONS-"))
        return 0;
    int error = open_member(member, zip, name);
    if (error)
        return error;
    error = scratch_copy(scratch, name, &member->reader);
    zip_fclose(member->file);
    return error == -EEXIST ? file_is_damaged(member->path, "it holds a name twice") : error;
}

static int unpack_all(const struct database *database)
{
    zip_t *zip = NULL;
    struct member member = {.path = database->zip.text, .room = MAX_UNPACKED_SIZE};
    int error = open_zip(database->zip.text, &zip);
    if (error)
        return error;
    zip_int64_t count = zip_get_num_entries(zip, 0);
    if (count > MAX_FILES)
        error = error_explain(-EFBIG, "%s holds more files than the limit of %d",
                              database->zip.text, MAX_FILES);
    for (zip_int64_t i = 0; i < count && !error; i++)
        error = unpack_file(database->scratch, zip, zip_get_name(zip, (zip_uint64_t)i, 0), &member);
    zip_discard(zip);
    return error;
}

/* ---- Its table files ---- */

static const char *plain_name_in(const json_t *table, const char *field)
{
    const json_t *name = json_object_get(table, field);
    struct bytes text = {(const uint8_t *)json_string_value(name), json_string_length(name)};
    return scratch_name_is_plain(text) ? json_string_value(name) : NULL;
}

int rocks_zip_visit_tables(const char *path, const json_t *metadata, table_visitor *visit,
                           void *context)
{
    static const struct {
        const char *list;
        const char *name;
        const char *folder;
    } kinds[] = {{"sstFiles", "dfsSstFileName", "SSTs"}, {"logFiles", "dfsLogFileName", "logs"}};
    int error = 0;
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        const json_t *tables = json_object_get(metadata, kinds[kind].list);
        for (size_t i = 0; i < json_array_size(tables) && !error; i++) {
            const json_t *table = json_array_get(tables, i);
            const char *name = plain_name_in(table, kinds[kind].name);
            if (!name || !plain_name_in(table, "localFileName"))
                return file_is_damaged(path, "it lists a name that no RocksDB file has");
            struct path file =
                path_of("%.*s%s/%s", (int)(basename(path) - path), path, kinds[kind].folder, name);
            error = visit(file.text, table, context);
        }
    }
    return error;
}

bool rocks_zip_is_table(const json_t *table)
{
    return json_object_get(table, "dfsSstFileName") != NULL;
}

static int link_table(const char *path, const json_t *table, void *context)
{
    const struct database *database = context;
    json_int_t size = json_integer_value(json_object_get(table, "sizeBytes"));
    struct io_status file;
    if (!rocks_zip_is_table(table))
        return 0;
    int error = io_stat(path, &file);
    if (!error && file.size != (uint64_t)size)
        return error_explain(-EIO, "%s is damaged: it has %ju bytes, and %s says %lld", path,
                             (uintmax_t)file.size, basename(database->zip.text), size);
    if (!error)
        error = scratch_link(database->scratch, plain_name_in(table, "localFileName"), path);
    if (error == -EEXIST)
        return file_is_damaged(database->zip.text, "it lists a name twice");
    return error == -ENOSPC ? error : file_failure(path, error);
}

static int blame_table(const char *path, const json_t *table, void *context)
{
    const char *cause = context;
    if (!rocks_blames(cause, plain_name_in(table, "localFileName")))
        return 0;
    return error_explain(-EIO, "cannot read %s: %s", path, cause);
}

static int blame_by_checksum(const char *path, const json_t *table, void *context)
{
    (void)table, (void)context;
    return sums_verify(path);
}

/* Some of RocksDB's messages name no table, and then only a checksum can tell which is at fault. */
static int report(const void *context, int error, const char *cause)
{
    const struct database *database = context;
    const char *zip = database->zip.text;
    if (error != -EIO)
        return error_explain(error, "cannot read %s: %s", zip, cause);
    if (rocks_zip_visit_tables(zip, database->metadata, blame_table, (void *)cause) ||
        rocks_zip_visit_tables(zip, database->metadata, blame_by_checksum, NULL))
        return error;
    return error_explain(error, "cannot read %s, or a table that it lists: %s", zip, cause);
}

/* ---- The database ---- */

static int next_entry(struct records *records, struct record *entry)
{
    struct database *database = (struct database *)records;
    entry->kind = RECORD_PUT;
    int result = rocks_step(database->iterator, &entry->key, &entry->value);
    return result > 0 ? bytes_start_with(entry->key, database->prefix) : result;
}

static void close_database(struct records *records)
{
    struct database *database = (struct database *)records;
    rocks_iterator_free(database->iterator);
    rocks_close(database->rocks);
    scratch_discard(database->scratch);
    json_decref(database->metadata);
    free(database);
}

/* Spark's column families are a prefix of the key. To RocksDB there is only the default one. */
static int open_database(struct database *database)
{
    int error = scratch_make(database->scratch);
    if (!error)
        error = unpack_all(database);
    if (!error)
        error =
            rocks_zip_visit_tables(database->zip.text, database->metadata, link_table, database);
    if (!error)
        error = rocks_open(database->scratch, ROCKS_FEW_FILES,
                           (struct rocks_owner){report, database}, &database->rocks);
    if (error)
        return error;
    if (rocks_family_count(database->rocks) != 1)
        return error_explain(-ENOTSUP,
                             "%s has RocksDB's own column families, which no release of "
                             "Spark uses",
                             database->zip.text);
    database->iterator = rocks_iterate(database->rocks, 0);
    if (!database->iterator)
        return file_failure(database->zip.text, -ENOMEM);
    rocks_seek(database->iterator, database->prefix);
    return 0;
}

int rocks_zip_open(const char *path, json_t *metadata, struct bytes prefix,
                   struct records **entries)
{
    struct database *database = malloc(sizeof *database);
    if (!database)
        return file_failure(path, -ENOMEM);
    *database = (struct database){{.next = next_entry, .close = close_database},
                                  path_of("%s", path),
                                  json_incref(metadata),
                                  .prefix = prefix};
    int error = open_database(database);
    if (error)
        close_database(&database->records);
    else
        *entries = &database->records;
    return error;
}
