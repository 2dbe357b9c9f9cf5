/*
 * Versions 3 to 6, which are Flink 1.11 to 2.2. "n x" is an i32 count and its items.
 *
 *     file       i32 magic, i32 version, i64 checkpoint, n x (i32, blob), n x operator,
 *                [from 4: the checkpoint's properties, as a stream of Java's serialization]
 *     operator   [from 5: utf name, utf uid], id, i32 parallelism, i32 max, stream, n x subtask
 *     subtask    i32 index, unkeyed twice, keyed twice, n x channel twice
 *
 * Of each pair the first is managed by Flink, and the second is raw. The rest is described below.
 */
#include "state/flink/metadata.h"

#include "java/stream.h"
#include "java/utf.h"

#define METADATA_MAGIC 0x4960672d

enum {
    OLDEST_VERSION = 3,
    TRAILER_VERSION = 4,
    NAMED_VERSION = 5,
    NEWEST_VERSION = 6,
    MAX_KEY_GROUPS = 32768
};

enum handle_tag {
    TAG_NONE = 0,
    TAG_INLINE = 1,
    TAG_FILE = 2,
    TAG_KEY_GROUPS = 3,
    TAG_UNKEYED = 4,
    TAG_OLD_ROCKSDB = 5,
    TAG_RELATIVE = 6,
    TAG_CANONICAL = 7,
    TAG_CHANGELOG = 8,
    TAG_CHANGELOG_BYTES = 9,
    TAG_CHANGELOG_FILES = 10,
    TAG_ROCKSDB = 11,
    TAG_KEY_GROUPS_WITH_ID = 12,
    TAG_CHANGELOG_FILES_WITH_ID = 13,
    TAG_CHANGELOG_WITH_ID = 14,
    TAG_PART = 15,
    TAG_EMPTY_PART = 16,
    TAG_MERGED_UNKEYED = 17,
};

struct metadata_parser {
    struct cursor in;
    struct arena *arena;
    int32_t version;
    const char *refusal;
    struct subtask_metadata *subtask; /* that is being read */
};

static void refuse(struct metadata_parser *parser, const char *reason)
{
    if (!parser->in.has_failed)
        parser->refusal = reason;
    cursor_fail(&parser->in);
}

static void refuse_tag(struct metadata_parser *parser)
{
    refuse(parser, "it is damaged, or has a kind of state handle that is newer than this blockfs");
}

/*
 * Reads a count, and allocates an array for that many items. After any failure the count is zero.
 */
static void *take_array(struct metadata_parser *parser, size_t min_stored_size, size_t item_size,
                        size_t *count)
{
    *count = take_count(&parser->in, min_stored_size);
    void *items = arena_array(parser->arena, *count, item_size);
    if (!items)
        *count = cursor_fail(&parser->in);
    return items;
}

static uint64_t take_size(struct cursor *in)
{
    int64_t size = take_i64(in);
    return size >= 0 ? (uint64_t)size : cursor_fail(in);
}

static struct stream_handle take_inline(struct metadata_parser *parser)
{
    take_utf(&parser->in);
    struct bytes contents = take_blob(&parser->in);
    return (struct stream_handle){
        .kind = HANDLE_INLINE, .bytes = contents.start, .size = contents.size};
}

static struct stream_handle take_stream(struct metadata_parser *parser)
{
    struct cursor *in = &parser->in;
    struct stream_handle handle = {.kind = HANDLE_ABSOLUTE};
    switch (take_u8(in)) {
    case TAG_NONE:
    case TAG_EMPTY_PART:
        break;
    case TAG_INLINE:
        return take_inline(parser);
    case TAG_FILE:
        handle.size = take_size(in);
        handle.location = take_name(in, parser->arena);
        return handle;
    case TAG_RELATIVE:
        handle.kind = HANDLE_RELATIVE;
        handle.location = take_name(in, parser->arena);
        handle.size = take_size(in);
        return handle;
    case TAG_PART:
        handle.is_part = true;
        handle.offset = take_size(in);
        handle.size = take_size(in);
        take_i32(in);
        handle.location = take_name(in, parser->arena);
        take_utf(in);
        return handle;
    default:
        refuse_tag(parser);
    }
    return (struct stream_handle){.kind = HANDLE_NONE};
}

static void keep_opaque(struct metadata_parser *parser, struct stream_handle handle)
{
    if (handle.kind <= HANDLE_INLINE)
        return;
    struct opaque_stream *kept = arena_array(parser->arena, 1, sizeof *kept);
    if (!kept)
        return;
    *kept = (struct opaque_stream){parser->subtask->opaque, handle};
    parser->subtask->opaque = kept;
}

/*
 * i32 0; or i32 1, tag, n x (utf name, u8 mode, n x i64 offset), [merged: utf, utf, bool], stream
 */
static void take_unkeyed(struct metadata_parser *parser, struct unkeyed_handle *unkeyed)
{
    struct cursor *in = &parser->in;
    uint8_t tag = take_i32(in) != 0 ? take_u8(in) : TAG_NONE;
    if (tag == TAG_NONE)
        return;
    if (tag != TAG_UNKEYED && tag != TAG_MERGED_UNKEYED)
        refuse_tag(parser);
    unkeyed->states = take_array(parser, 7, sizeof *unkeyed->states, &unkeyed->count);
    for (size_t i = 0; i < unkeyed->count; i++) {
        struct cursor at_name = *in;
        unkeyed->states[i].name = take_name(in, parser->arena);
        unkeyed->states[i].stored_name = taken_since(&at_name, in);
        uint8_t mode = take_u8(in);
        unkeyed->states[i].mode = mode <= MODE_BROADCAST ? mode : cursor_fail(in);
        unkeyed->states[i].offsets = take_bytes(in, take_count(in, 8) * 8);
    }
    if (tag == TAG_MERGED_UNKEYED) {
        take_utf(in);
        take_utf(in);
        take_bool(in);
    }
    unkeyed->stream = take_stream(parser);
}

static void take_files(struct metadata_parser *parser, struct keyed_handle *keyed)
{
    size_t earlier = keyed->file_count;
    size_t count = take_count(&parser->in, 3);
    struct database_file *files = arena_array(parser->arena, earlier + count, sizeof *files);
    if (!files)
        return;
    if (earlier > 0)
        memcpy(files, keyed->files, earlier * sizeof *files);
    for (size_t i = earlier; i < earlier + count; i++) {
        files[i].name = take_name(&parser->in, parser->arena);
        files[i].handle = take_stream(parser);
        keyed->size += files[i].handle.size;
    }
    keyed->files = files;
    keyed->file_count += count;
}

/* i64, utf, i32 first group, i32 groups, [i64], stream, n x (utf, stream) twice, [utf] */
static void take_rocksdb(struct metadata_parser *parser, bool is_old, struct keyed_handle *keyed)
{
    struct cursor *in = &parser->in;
    take_i64(in);
    take_utf(in);
    keyed->format = KEYED_ROCKSDB;
    keyed->first_group = (uint32_t)take_i32(in);
    keyed->group_count = (uint32_t)take_i32(in);
    take_bytes(in, is_old ? 0 : 8);
    keyed->stream = take_stream(parser);
    take_files(parser, keyed);
    take_files(parser, keyed);
    if (!is_old)
        take_utf(in);
}

/* i32 first group, n x i64 offset, stream, [utf] */
static void take_key_groups(struct metadata_parser *parser, uint8_t tag, struct keyed_handle *keyed)
{
    struct cursor *in = &parser->in;
    keyed->format = tag == TAG_CANONICAL ? KEYED_CANONICAL : KEYED_GROUPS;
    keyed->first_group = (uint32_t)take_i32(in);
    keyed->group_count = (uint32_t)take_count(in, 8);
    keyed->offsets = take_bytes(in, (uint64_t)keyed->group_count * 8);
    keyed->stream = take_stream(parser);
    if (tag == TAG_KEY_GROUPS_WITH_ID)
        take_utf(in);
}

static struct keyed_handle take_plain_keyed(struct metadata_parser *parser, uint8_t tag)
{
    struct keyed_handle keyed = {.format = KEYED_NONE};
    if (tag == TAG_ROCKSDB || tag == TAG_OLD_ROCKSDB)
        take_rocksdb(parser, tag == TAG_OLD_ROCKSDB, &keyed);
    else if (tag == TAG_CANONICAL || tag == TAG_KEY_GROUPS || tag == TAG_KEY_GROUPS_WITH_ID)
        take_key_groups(parser, tag, &keyed);
    else if (tag != TAG_NONE)
        refuse_tag(parser);
    keyed.size += keyed.stream.size;
    return keyed;
}

/*
 * Returns their size. Both forms start with i32 first group, i32 groups.
 *
 *     in memory   2 x i64, n x (i32 group, blob), utf
 *     in files    n x (i64 offset, stream), i64 size, i64, utf, [utf]
 */
static uint64_t take_changes(struct metadata_parser *parser)
{
    struct cursor *in = &parser->in;
    uint8_t tag = take_u8(in);
    uint64_t size = 0;
    if (tag == TAG_CHANGELOG_BYTES) {
        take_bytes(in, 4 + 4 + 8 + 8);
        for (size_t count = take_count(in, 8); count > 0; count--) {
            take_i32(in);
            size += take_blob(in).size;
        }
    } else if (tag == TAG_CHANGELOG_FILES || tag == TAG_CHANGELOG_FILES_WITH_ID) {
        take_bytes(in, 4 + 4);
        for (size_t count = take_count(in, 9); count > 0; count--) {
            take_i64(in);
            keep_opaque(parser, take_stream(parser));
        }
        size = take_size(in);
        take_i64(in);
    } else {
        refuse_tag(parser);
    }
    take_utf(in);
    if (tag == TAG_CHANGELOG_FILES_WITH_ID)
        take_utf(in);
    return size;
}

/* i32 first group, i32 groups, i64, n x keyed, n x changes since those, i64, [i64], utf */
static struct keyed_handle take_changelog(struct metadata_parser *parser, uint8_t tag)
{
    struct cursor *in = &parser->in;
    struct keyed_handle changelog = {.format = KEYED_CHANGELOG};
    take_bytes(in, 4 + 4 + 8);
    for (size_t count = take_count(in, 1); count > 0 && !in->has_failed; count--) {
        struct keyed_handle base = take_plain_keyed(parser, take_u8(in));
        changelog.size += base.size;
        keep_opaque(parser, base.stream);
        for (size_t i = 0; i < base.file_count; i++)
            keep_opaque(parser, base.files[i].handle);
    }
    for (size_t count = take_count(in, 1); count > 0 && !in->has_failed; count--)
        changelog.size += take_changes(parser);
    take_bytes(in, tag == TAG_CHANGELOG_WITH_ID ? 8 + 8 : 8);
    take_utf(in);
    return changelog;
}

static struct keyed_handle take_keyed(struct metadata_parser *parser, uint32_t groups)
{
    uint8_t tag = take_u8(&parser->in);
    if (tag == TAG_CHANGELOG || tag == TAG_CHANGELOG_WITH_ID)
        return take_changelog(parser, tag);
    struct keyed_handle keyed = take_plain_keyed(parser, tag);
    if (keyed.format != KEYED_NONE &&
        (groups > MAX_KEY_GROUPS || (uint64_t)keyed.first_group + keyed.group_count > groups))
        cursor_fail(&parser->in);
    return keyed;
}

/*
 * [from 6: tag]. Tags 1 and 2: 3 x i32, n x i64, i64 size, stream. Tags 3 and 4: i32, i64 size,
 * stream, blob. Returns the sum of the sizes.
 */
static uint64_t take_channels(struct metadata_parser *parser)
{
    struct cursor *in = &parser->in;
    uint64_t size = 0;
    for (size_t count = take_count(in, 1); count > 0 && !in->has_failed; count--) {
        uint8_t tag = parser->version >= NEWEST_VERSION ? take_u8(in) : 1;
        bool is_merged = tag == 3 || tag == 4;
        if (tag < 1 || tag > 4)
            refuse_tag(parser);
        take_bytes(in, is_merged ? 4 : 12);
        take_bytes(in, is_merged ? 0 : take_count(in, 8) * 8);
        size += take_size(in);
        keep_opaque(parser, take_stream(parser));
        if (is_merged)
            take_blob(in);
    }
    return size;
}

static bool has_same_groups(const struct keyed_handle *keyed, const struct keyed_handle *raw)
{
    return keyed->format == KEYED_NONE || keyed->format == KEYED_CHANGELOG ||
           raw->format == KEYED_NONE ||
           (keyed->first_group == raw->first_group && keyed->group_count == raw->group_count);
}

static void take_subtask(struct metadata_parser *parser, uint32_t groups,
                         struct subtask_metadata *subtask)
{
    int32_t index = take_i32(&parser->in);
    if (index < 0) /* a subtask that has finished has no state */
        return;
    subtask->index = (uint32_t)index;
    parser->subtask = subtask;
    take_unkeyed(parser, &subtask->unkeyed);
    take_unkeyed(parser, &subtask->raw_unkeyed);
    subtask->keyed = take_keyed(parser, groups);
    subtask->raw_keyed = take_keyed(parser, groups);
    if (subtask->raw_keyed.format == KEYED_CHANGELOG ||
        !has_same_groups(&subtask->keyed, &subtask->raw_keyed))
        cursor_fail(&parser->in);
    subtask->input_size = take_channels(parser);
    subtask->output_size = take_channels(parser);
}

static void take_operator(struct metadata_parser *parser, struct operator_metadata *op)
{
    struct cursor *in = &parser->in;
    op->name = op->uid = EMPTY_NAME;
    if (parser->version >= NAMED_VERSION) {
        op->name = take_name(in, parser->arena);
        op->uid = take_name(in, parser->arena);
    }
    for (size_t i = 0; i < OPERATOR_ID_SIZE; i++)
        op->id[i] = take_u8(in);
    op->parallelism = (uint32_t)take_i32(in);
    op->max_parallelism = (uint32_t)take_i32(in);
    op->coordinator = take_stream(parser);
    if (bytes_start_with(in->rest, (struct bytes){(const uint8_t *)"\xff\xff\xff\xff", 4})) {
        take_i32(in); /* the whole operator has finished, and has no state */
        return;
    }
    op->subtasks = take_array(parser, 4, sizeof *op->subtasks, &op->subtask_count);
    for (size_t i = 0; i < op->subtask_count && !in->has_failed; i++)
        take_subtask(parser, op->max_parallelism, &op->subtasks[i]);
}

bool keyed_group_range(const struct keyed_handle *keyed, uint32_t group, struct stream_range *range)
{
    struct cursor offsets = cursor_over(keyed->offsets);
    take_bytes(&offsets, (uint64_t)(group - keyed->first_group) * 8);
    range->start = take_unsigned(&offsets, 8);
    range->end = offsets.rest.size > 0 ? take_unsigned(&offsets, 8) : keyed->stream.size;
    return !offsets.has_failed && range->start <= range->end && range->end <= keyed->stream.size;
}

const char *unkeyed_mode_name(enum unkeyed_mode mode)
{
    static const char *const names[] = {"SPLIT", "UNION", "BROADCAST"};
    return names[mode];
}

uint64_t operator_size(const struct operator_metadata *op)
{
    uint64_t size = op->coordinator.size;
    for (size_t i = 0; i < op->subtask_count; i++) {
        const struct subtask_metadata *subtask = &op->subtasks[i];
        size += subtask->keyed.size + subtask->raw_keyed.size + subtask->unkeyed.stream.size +
                subtask->raw_unkeyed.stream.size + subtask->input_size + subtask->output_size;
    }
    return size;
}

const char *metadata_parse(struct bytes bytes, struct arena *arena, struct metadata *metadata)
{
    struct metadata_parser parser = {
        .in = cursor_over(bytes), .arena = arena, .refusal = "it is damaged or cut short"};
    struct cursor *in = &parser.in;
    if (take_i32(in) != METADATA_MAGIC)
        return bytes.size == 0 ? "it is empty, so the checkpoint is unfinished"
                               : "it is not Flink's metadata";
    *metadata = (struct metadata){.version = parser.version = take_i32(in)};
    metadata->is_foreign = metadata->version > NEWEST_VERSION ||
                           (metadata->version < OLDEST_VERSION && metadata->version > 0);
    if (metadata->version > NEWEST_VERSION)
        return "it has a newer format version than this blockfs reads, which is up to 6 (Flink "
               "2.2)";
    if (metadata->version < OLDEST_VERSION && !in->has_failed)
        return "it has a format version from before Flink 1.11";
    take_i64(in);
    for (size_t hooks = take_count(in, 8); hooks > 0; hooks--) {
        take_i32(in);
        take_blob(in);
    }
    metadata->operators =
        take_array(&parser, 29, sizeof *metadata->operators, &metadata->operator_count);
    for (size_t i = 0; i < metadata->operator_count && !in->has_failed; i++)
        take_operator(&parser, &metadata->operators[i]);
    if (in->has_failed)
        return parser.refusal;
    metadata->lacks_trailer = metadata->version >= TRAILER_VERSION && !java_stream_skip(in);
    return NULL;
}
