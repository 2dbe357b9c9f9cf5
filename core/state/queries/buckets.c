/* A packed row is its four parts in order, each after its length as a u64. */
#include "state/queries/buckets.h"

#include "base/error.h"
#include "io/scratch.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    LENGTH_SIZE = 8
};

static void put_part(struct builder *out, const struct builder *json)
{
    put_bytes(out, json->start, json->size);
    put_byte(out, '\n');
}

/* A key can have many timers, which differ only in their time. */
static void put_identity(const struct reader *reader, struct builder *out)
{
    const struct row *row = &reader->row;
    if (reader->state->is_unkeyed) {
        put_bytes(out, reader->entry.key.start, reader->entry.key.size);
        return;
    }
    put_part(out, &row->key);
    put_part(out, &row->namespace);
    put_part(out, &row->item);
    if (row->is_timer)
        put_part(out, &row->value);
    put_hex(out, row->key_bytes);
    if (row->may_be_rounded)
        put_hex(out, reader_entry_key(reader, &reader->entry));
}

/* Appends nothing for a value of inserts alone, as nearly all are. */
static void put_row_kinds(const struct row *row, const char *label, struct builder *out)
{
    static const char *const names[] = {"\"+I\"", "\"-U\"", "\"+U\"", "\"-D\""};
    struct bytes kinds = built(&row->row_kinds);
    size_t inserts = 0;
    while (inserts < kinds.size && kinds.start[inserts] == 0)
        inserts++;
    if (inserts == kinds.size || !row->is_decoded)
        return;
    put_string(out, label);
    for (size_t i = 0; i < kinds.size; i++) {
        put_byte(out, i == 0 ? '[' : ',');
        put_string(out,
                   kinds.start[i] < sizeof names / sizeof *names ? names[kinds.start[i]] : "null");
    }
    put_byte(out, ']');
}

/*
 * The raw bytes are compared only if the value could not be decoded, since two versions of a
 * serializer, such as Kryo, can write the same value differently.
 */
static void put_content(const struct reader *reader, struct builder *out)
{
    const struct row *row = &reader->row;
    put_part(out, &row->value);
    put_row_kinds(row, "", out);
    put_big_endian(out, (uint64_t)row->timestamp, row->has_timestamp ? sizeof row->timestamp : 0);
    if (!row->is_decoded)
        put_bytes(out, row->value_bytes.start, row->value_bytes.size);
    put_bytes(out, row->exact_value.start, row->exact_value.size);
}

static void put_fields(const struct reader *reader, struct builder *out)
{
    reader_put_fields(reader, out);
    put_row_kinds(&reader->row, ",\"row_kinds\":", out);
}

static void put_as_old(const struct reader *reader, struct builder *out)
{
    put_row_kinds(&reader->row, ",\"old_row_kinds\":", out);
    row_put_value(&reader->row, "old_", out);
}

static void pack_row(const struct reader *reader, struct builder *out)
{
    static void (*const parts[])(const struct reader *, struct builder *) = {
        put_identity, put_content, put_fields, put_as_old};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t start = out->size;
        put_big_endian(out, 0, LENGTH_SIZE);
        parts[i](reader, out);
        if (!out->has_failed)
            be64enc(out->start + start, out->size - start - LENGTH_SIZE);
    }
}

static struct diff_row take_packed_row(struct cursor *in)
{
    struct diff_row row;
    row.identity = take_bytes(in, take_unsigned(in, LENGTH_SIZE));
    row.content = take_bytes(in, take_unsigned(in, LENGTH_SIZE));
    row.fields = take_bytes(in, take_unsigned(in, LENGTH_SIZE));
    row.as_old = take_bytes(in, take_unsigned(in, LENGTH_SIZE));
    return row;
}

static int compare_rows(const void *a, const void *b)
{
    return bytes_compare(((const struct diff_row *)a)->identity,
                         ((const struct diff_row *)b)->identity);
}

static int index_rows(struct bucket *bucket)
{
    bucket->index.size = 0;
    for (struct cursor in = cursor_over(built(&bucket->packed)); in.rest.size > 0;) {
        struct diff_row row = take_packed_row(&in);
        put_bytes(&bucket->index, &row, sizeof row);
    }
    if (bucket->packed.has_failed || bucket->index.has_failed)
        return error_with_errno(-ENOMEM, "cannot compare a key group");
    bucket->rows = (const void *)bucket->index.start;
    bucket->count = bucket->index.size / sizeof(struct diff_row);
    if (bucket->count > 0)
        qsort(bucket->index.start, bucket->count, sizeof(struct diff_row), compare_rows);
    return 0;
}

void bucket_free(struct bucket *bucket)
{
    builder_free(&bucket->packed);
    builder_free(&bucket->index);
}

int bucket_load(struct bucket *bucket, const struct state *state, struct selection groups)
{
    struct reader reader = reader_start(state, groups);
    int result = 0;
    bucket->packed.size = 0;
    while (state && (result = reader_next_row(&reader)) > 0)
        pack_row(&reader, &bucket->packed);
    reader_end(&reader);
    return result < 0 ? result : index_rows(bucket);
}

static int open_files(struct bucket_files *on_disk)
{
    int error = 0;
    for (size_t i = 0; i < BUCKET_FILE_COUNT && !error; i++)
        error = scratch_file(&on_disk->files[i]);
    return error;
}

static int write_row(struct bucket_files *on_disk, const struct reader *reader,
                     struct builder *packed)
{
    packed->size = 0;
    pack_row(reader, packed);
    if (packed->has_failed)
        return error_with_errno(-ENOMEM, "cannot compare state %s", reader->state->name.json);
    struct cursor in = cursor_over(built(packed));
    struct bytes identity = take_packed_row(&in).identity;
    FILE *file = on_disk->files[XXH3_64bits(identity.start, identity.size) % BUCKET_FILE_COUNT];
    if (fwrite(packed->start, packed->size, 1, file) != 1)
        return scratch_failure(-errno);
    return 0;
}

int bucket_files_fill(struct bucket_files *on_disk, const struct state *state)
{
    struct builder packed = {.start = NULL};
    struct reader reader = reader_start(state, EVERYTHING);
    int result = open_files(on_disk);
    while (state && result == 0 && (result = reader_next_row(&reader)) > 0)
        result = write_row(on_disk, &reader, &packed);
    reader_end(&reader);
    builder_free(&packed);
    return result;
}

int bucket_load_file(struct bucket *bucket, struct bucket_files *on_disk, uint32_t number)
{
    FILE *file = on_disk->files[number];
    size_t size = (size_t)ftello(file);
    bucket->packed.size = 0;
    if (size > 0 && builder_grow(&bucket->packed, size)) {
        if (fseeko(file, 0, SEEK_SET) < 0 || fread(bucket->packed.start, size, 1, file) != 1)
            return scratch_failure(-errno);
        bucket->packed.size = size;
    }
    return index_rows(bucket);
}

void bucket_files_free(struct bucket_files *on_disk)
{
    for (size_t i = 0; i < BUCKET_FILE_COUNT; i++)
        if (on_disk->files[i])
            fclose(on_disk->files[i]);
}
