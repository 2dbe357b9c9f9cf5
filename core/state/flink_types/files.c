/*
 *     split        utf id, path, i64 offset, i64 length, [i64 time, i64 file size], n x utf host,
 *                  bool, [i64 reader's offset, i64 records after it]
 *     path         bool, then scheme, user, host, i32 port, path, query, fragment
 *     enumerator   magic, version of splits, splits, paths, then a blob for each of those
 *
 * Each part of a path is a bool and, if that is true, a string as StringSerializer writes it. The
 * enumerator's own numbers are all 32 bits and little-endian. Older releases of Flink left out the
 * time and the file's size, under the same version.
 */
#include "state/flink_types/layouts.h"

#define ENUMERATOR_MAGIC 0xdeadbeef

enum {
    VERSION = 1
};

static uint16_t take_var_unit(struct cursor *in)
{
    return (uint16_t)take_var(in);
}

/* Appends it to a JSON string that is open, between `before` and `after`, unless it is null. */
static void take_path_part(struct cursor *in, const char *before, const char *after,
                           struct builder *out)
{
    if (!take_bool(in))
        return;
    size_t units = (size_t)take_var(in) - 1;
    put_string(out, before);
    json_put_unquoted(out, in, units, take_var_unit);
    put_string(out, after);
}

static bool take_path(struct cursor *in, struct builder *out)
{
    if (!take_bool(in))
        return false;
    put_byte(out, '"');
    take_path_part(in, "", ":", out);
    size_t authority = out->size;
    take_path_part(in, "//", "@", out);
    take_path_part(in, out->size == authority ? "//" : "", "", out);
    int32_t port = take_i32(in);
    if (port >= 0) {
        put_byte(out, ':');
        put_decimal(out, port);
    }
    take_path_part(in, "", "", out);
    take_path_part(in, "?", "", out);
    take_path_part(in, "#", "", out);
    put_byte(out, '"');
    return true;
}

/* The hosts are only a hint for scheduling, and are left out. */
static bool take_hosts_and_position(struct cursor *in, struct builder *out)
{
    for (size_t hosts = take_count(in, 2); hosts > 0; hosts--)
        take_utf(in);
    if (take_bool(in)) {
        put_number_field(out, "reader_offset", take_i64(in));
        put_number_field(out, "records_after_offset", take_i64(in));
    }
    put_byte(out, '}');
    return cursor_is_done(in);
}

bool file_split(int32_t version, struct cursor *in, struct builder *out, struct builder *id)
{
    struct bytes name = take_utf(in);
    put_string(out, "{\"id\":");
    if (version != VERSION || !json_put_utf8(out, name))
        return false;
    put_string(out, ",\"path\":");
    struct cursor at_path = *in;
    if (!take_path(in, out))
        return false;
    put_number_field(out, "offset", take_i64(in));
    put_bytes(id, at_path.rest.start, taken_since(&at_path, in).size);
    put_number_field(out, "length", take_i64(in));
    struct cursor at_time = *in;
    size_t size = out->size;
    put_number_field(out, "modification_time", take_i64(in));
    put_number_field(out, "file_size", take_i64(in));
    if (take_hosts_and_position(in, out))
        return true;
    *in = at_time;
    out->size = size;
    return take_hosts_and_position(in, out);
}

static struct bytes take_little_blob(struct cursor *in)
{
    return take_bytes(in, take_little_endian(in, 4));
}

bool file_enumerator(int32_t version, struct cursor *in, struct builder *out, struct builder *id)
{
    if (version != VERSION || take_little_endian(in, 4) != ENUMERATOR_MAGIC)
        return false;
    int32_t split_version = (int32_t)take_little_endian(in, 4);
    uint64_t splits = take_little_endian(in, 4);
    uint64_t paths = take_little_endian(in, 4);
    put_string(out, "{\"pending_splits\":[");
    for (uint64_t i = 0; i < splits; i++) {
        struct cursor split = cursor_over(take_little_blob(in));
        put_string(out, i > 0 ? "," : "");
        if (!file_split(split_version, &split, out, id))
            return false;
    }
    put_string(out, "],\"processed_paths\":[");
    for (uint64_t i = 0; i < paths; i++) {
        put_string(out, i > 0 ? "," : "");
        if (!json_put_utf8(out, take_little_blob(in)) || in->has_failed)
            return false;
    }
    put_string(out, "]}");
    return true;
}
