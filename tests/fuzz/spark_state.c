/*
 * The input is a file of a streaming query's checkpoint. It is read as a schema, whose states then
 * decode the input as a key and as a value, and as a file of records, which is replayed.
 */
#include "state/spark/entry.h"
#include "state/spark/records.h"
#include "tests/fuzz/fuzz.h"

#include <blockfs/log.h>
#include <sys/mman.h>
#include <unistd.h>

static void ignore(enum bfs_log_level level, const char *line)
{
    (void)level, (void)line;
}

static void decode(const struct stored_state *state, struct bytes bytes)
{
    struct entry_codec codec = entry_codec_of(state, PROVIDER_ROCKSDB);
    struct row row = {.kind = NULL};
    struct builder room = {.start = NULL};
    require(entry_grouping_key(&codec, bytes, &room).size <= bytes.size);
    builder_free(&room);
    if (entry_decode_key(&codec, bytes, &row))
        require(row.key.start[0] == '{' && row.key.start[row.key.size - 1] == '}');
    for (struct bytes rest = bytes, value; rest.size > 0;) {
        size_t before = rest.size;
        entry_take_value(&codec, &rest, &value);
        require(rest.size + value.size <= before && rest.size < before);
    }
    row_free(&row);
}

static void read_as_schema(const char *path, struct bytes tail)
{
    struct arena arena = {.has_failed = false};
    struct stored_schema *schemas;
    size_t count;
    if (schema_file_read(path, &arena, &schemas, &count) == 0)
        for (size_t i = 0; i < count; i++)
            for (enum state_kind kind = KIND_VALUE; kind <= KIND_INDEX; kind++)
                decode(&(struct stored_state){schemas[i], .kind = kind,
                                              .has_added_column = schemas[i].key->field_count > 1 &&
                                                                  kind == KIND_VALUE},
                       tail);
    arena_free(&arena);
}

static void read_as_records(const char *path)
{
    struct records *changes;
    struct records *entries;
    struct record entry;
    if (record_file_open(path, (struct bytes){NULL, 0}, &changes) < 0 ||
        replay_open(NULL, changes, SIZE_MAX, &entries) < 0)
        return;
    while (records_next(entries, &entry) > 0)
        require(entry.kind == RECORD_PUT);
    records_close(entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[32];
    int fd = memfd_create("input", MFD_CLOEXEC);
    size_t tail_size = size > 0 ? data[size - 1] % size : 0;
    bfs_log_set_handler(ignore);
    require(write(fd, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    read_as_schema(path, (struct bytes){data + size - tail_size, tail_size});
    read_as_records(path);
    close(fd);
    return 0;
}
