/*
 * The file is a sequence of runs. A run is a key as it is stored, and then the lines of its entries
 * that came next to each other in the scan. A key can have many runs, as Flink's timers do.
 */
#include "fs/state/key_table.h"

#include "base/monotonic.h"
#include "fs/state/node.h"
#include "io/io.h"
#include "io/scratch.h"
#include "state/interface/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    CHECK_WORK_EVERY = 64 * 1024 /* bytes written */
};

struct run {
    XXH128_hash_t name;
    uint64_t offset; /* of its lines in the scratch file */
    uint64_t size;
    uint64_t key_size;
    uint64_t end; /* of its lines in the key's own file; set only in a struct key_lines */
};

static struct run *runs_in(const struct builder *runs)
{
    return (struct run *)(void *)runs->start;
}

static size_t run_count(const struct builder *runs)
{
    return runs->size / sizeof(struct run);
}

int64_t thread_work(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* ---- Building ---- */

struct writer {
    struct key_table *table;
    FILE *file;
    struct key_table_limits limits;
    int64_t started;
    struct builder key; /* of the last run */
    uint32_t group;
    struct builder pending;
};

static void start_run(struct writer *writer, const struct reader *reader, struct bytes key)
{
    writer->group = reader->entry.key_group;
    writer->key.size = 0;
    put_bytes(&writer->key, key.start, key.size);
    put_bytes(&writer->pending, key.start, key.size);
    struct file_name name = key_file_name(reader->state, writer->group, built(&writer->key));
    struct run run = {.name = XXH3_128bits(name.text, strlen(name.text)),
                      .offset = writer->table->file_size + writer->pending.size,
                      .key_size = key.size};
    put_bytes(&writer->table->runs, &run, sizeof run);
}

static int add_row(struct writer *writer, const struct reader *reader)
{
    struct key_table *table = writer->table;
    struct bytes key = reader_entry_key(reader, &reader->entry);
    if (table->runs.size == 0 || writer->group != reader->entry.key_group ||
        !bytes_equal(key, built(&writer->key)))
        start_run(writer, reader, key);
    state_put_line(reader, &writer->pending);
    if (table->runs.has_failed || writer->key.has_failed || writer->pending.has_failed)
        return -ENOMEM;
    struct run *last = &runs_in(&table->runs)[run_count(&table->runs) - 1];
    last->size = table->file_size + writer->pending.size - last->offset;
    return 0;
}

static int flush(struct writer *writer)
{
    struct key_table *table = writer->table;
    size_t size = writer->pending.size;
    table->file_size += size;
    writer->pending.size = 0;
    if (table->file_size > writer->limits.disk || table->runs.capacity > writer->limits.memory)
        return -EFBIG;
    if (size > 0 && fwrite(writer->pending.start, size, 1, writer->file) != 1)
        return scratch_failure(-errno);
    return 0;
}

static int write_rows(struct writer *writer, struct reader *reader)
{
    int result;
    while ((result = reader_next_row(reader)) > 0 && (result = add_row(writer, reader)) == 0) {
        if (writer->pending.size < CHECK_WORK_EVERY)
            continue;
        result = thread_work() - writer->started > writer->limits.work ? -EFBIG : flush(writer);
        if (result < 0)
            break;
    }
    return result < 0 ? result : flush(writer);
}

static int compare_runs(const void *first, const void *second)
{
    const struct run *a = first;
    const struct run *b = second;
    int order = XXH128_cmp(&a->name, &b->name);
    return order ? order : ORDER(a->offset, b->offset);
}

int key_table_build(struct key_table *table, const struct state *state, struct selection groups,
                    struct key_table_limits limits)
{
    struct writer writer = {.table = table, .limits = limits, .started = thread_work()};
    int error = scratch_named_file(&writer.file, &table->path);
    if (error)
        return error;
    groups.fails_early = true;
    struct reader reader = reader_start(state, groups);
    error = write_rows(&writer, &reader);
    reader_end(&reader);
    builder_free(&writer.key);
    builder_free(&writer.pending);
    if (fclose(writer.file) != 0 && !error)
        error = scratch_failure(-errno);
    if (error)
        key_table_free(table);
    else if (table->runs.size > 0)
        qsort(table->runs.start, run_count(&table->runs), sizeof(struct run), compare_runs);
    return error;
}

void key_table_free(struct key_table *table)
{
    if (table->path)
        unlink(table->path);
    free(table->path);
    builder_free(&table->runs);
    *table = (struct key_table){.path = NULL};
}

/* ---- Reading ---- */

/* The index of the first run that does not come before `sought`. */
static size_t lower_bound(const struct builder *runs, const struct run *sought,
                          int (*compare)(const void *a, const void *b))
{
    size_t low = 0;
    for (size_t high = run_count(runs); low < high;) {
        size_t middle = low + ((high - low) / 2);
        if (compare(&runs_in(runs)[middle], sought) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int key_lines_open(struct key_lines *lines, const struct key_table *table, const char *name)
{
    const struct run sought = {.name = XXH3_128bits(name, strlen(name))};
    const struct run *runs = runs_in(&table->runs);
    for (size_t i = lower_bound(&table->runs, &sought, compare_runs);
         i < run_count(&table->runs) && XXH128_isEqual(runs[i].name, sought.name); i++) {
        struct run run = runs[i];
        run.end = lines->size += run.size;
        put_bytes(&lines->runs, &run, sizeof run);
    }
    if (lines->size == 0 || lines->runs.has_failed)
        return lines->size == 0 ? -ENOENT : -ENOMEM;
    return io_open(table->path, &lines->file) == 0 ? 0 : -EIO;
}

void key_lines_close(struct key_lines *lines)
{
    bfs_buffer_free(lines->file);
    builder_free(&lines->runs);
    *lines = (struct key_lines){.file = NULL};
}

static int read_exactly(const struct key_lines *lines, void *bytes, size_t size, uint64_t offset)
{
    return bfs_buffer_read(lines->file, bytes, size, offset) == (ssize_t)size ? 0 : -EIO;
}

int key_lines_key(const struct key_lines *lines, struct builder *key)
{
    const struct run *first = runs_in(&lines->runs);
    key->size = 0;
    if (!builder_grow(key, first->key_size + 1))
        return -ENOMEM;
    key->size = first->key_size;
    return read_exactly(lines, key->start, key->size, first->offset - key->size);
}

static int compare_ends(const void *a, const void *b)
{
    return ORDER(((const struct run *)a)->end, ((const struct run *)b)->end);
}

ssize_t key_lines_read(const struct key_lines *lines, uint8_t *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    for (size_t i = lower_bound(&lines->runs, &(struct run){.end = offset + 1}, compare_ends);
         i < run_count(&lines->runs) && done < size; i++) {
        const struct run *run = &runs_in(&lines->runs)[i];
        uint64_t left = run->end - (offset + done);
        size_t count = MIN(left, size - done);
        if (read_exactly(lines, bytes + done, count, run->offset + run->size - left) < 0)
            return -EIO;
        done += count;
    }
    return (ssize_t)done;
}
