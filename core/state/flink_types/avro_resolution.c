/*
 * The rules of "Schema Resolution" in Avro's specification. libavro's resolver knows neither
 * defaults nor aliases, on which most changes to a schema rely.
 *
 * NOLINTBEGIN(misc-no-recursion): each pair of records is followed once.
 */
#include "state/flink_types/avro.h"

struct record_pair {
    const struct avro_node *writer;
    const struct avro_node *reader;
    bool can_read; /* true while the pair is being followed */
};

struct resolution {
    struct builder pairs; /* struct record_pair */
    struct builder *why;
    size_t why_start;
};

static bool can_read(struct resolution *resolution, const struct avro_node *writer,
                     const struct avro_node *reader);

/* A later reason replaces an earlier one. */
static bool refuse(struct resolution *resolution, const char *first, const char *second,
                   const char *third, const char *fourth)
{
    resolution->why->size = resolution->why_start;
    put_string(resolution->why, first);
    put_string(resolution->why, second);
    put_string(resolution->why, third);
    put_string(resolution->why, fourth);
    return false;
}

static bool has_alias(const char *const *aliases, const char *name)
{
    while (aliases && *aliases && strcmp(*aliases, name) != 0)
        aliases++;
    return aliases && *aliases;
}

static const struct avro_part *find_part(const struct avro_node *node,
                                         const struct avro_part *sought)
{
    for (size_t i = 0; i < node->count; i++)
        if (bytes_equal(node->parts[i].name.text, sought->name.text))
            return &node->parts[i];
    for (size_t i = 0; i < node->count; i++)
        if (has_alias(sought->aliases, (const char *)node->parts[i].name.text.start))
            return &node->parts[i];
    return NULL;
}

static bool can_read_fields(struct resolution *resolution, const struct avro_node *writer,
                            const struct avro_node *reader)
{
    for (const struct avro_part *field = reader->parts; field < reader->parts + reader->count;
         field++) {
        const struct avro_part *written = find_part(writer, field);
        if (!written && !field->has_default)
            return refuse(resolution, "Avro field ", field->name.json, " is new",
                          " and has no default");
        if (written && !can_read(resolution, written->node, field->node)) {
            put_string(resolution->why, " in ");
            put_string(resolution->why, field->name.json);
            return false;
        }
    }
    return true;
}

static bool can_read_record(struct resolution *resolution, const struct avro_node *writer,
                            const struct avro_node *reader)
{
    struct record_pair pair;
    size_t place = 0;
    for (; place < resolution->pairs.size; place += sizeof pair) {
        memcpy(&pair, resolution->pairs.start + place, sizeof pair);
        if (pair.writer == writer && pair.reader == reader)
            return pair.can_read;
    }
    pair = (struct record_pair){writer, reader, true};
    put_bytes(&resolution->pairs, &pair, sizeof pair);
    if (resolution->pairs.has_failed)
        return false;
    pair.can_read = can_read_fields(resolution, writer, reader);
    memcpy(resolution->pairs.start + place, &pair, sizeof pair);
    return pair.can_read;
}

static bool can_read_symbols(struct resolution *resolution, const struct avro_node *writer,
                             const struct avro_node *reader)
{
    for (size_t i = 0; i < writer->count && !reader->has_default; i++)
        if (!find_part(reader, &writer->parts[i]))
            return refuse(resolution, "Avro symbol ", writer->parts[i].name.json, " was removed",
                          "");
    return true;
}

static bool is_promoted(avro_type_t from, avro_type_t to)
{
    switch (from) {
    case AVRO_INT32:
        return to == AVRO_INT64 || to == AVRO_FLOAT || to == AVRO_DOUBLE;
    case AVRO_INT64:
        return to == AVRO_FLOAT || to == AVRO_DOUBLE;
    case AVRO_FLOAT:
        return to == AVRO_DOUBLE;
    default:
        return (from == AVRO_STRING && to == AVRO_BYTES) ||
               (from == AVRO_BYTES && to == AVRO_STRING);
    }
}

static bool matches(const struct avro_node *writer, const struct avro_node *reader)
{
    if (writer->kind != reader->kind)
        return is_promoted(writer->kind, reader->kind);
    return writer->size == reader->size &&
           (strcmp(writer->name, reader->name) == 0 || has_alias(reader->aliases, writer->name) ||
            has_alias(reader->aliases, writer->full_name));
}

static bool can_read(struct resolution *resolution, const struct avro_node *writer,
                     const struct avro_node *reader)
{
    if (writer->kind == AVRO_UNION) {
        for (size_t i = 0; i < writer->count; i++)
            if (!can_read(resolution, writer->parts[i].node, reader))
                return false;
        return true;
    }
    if (reader->kind == AVRO_UNION) {
        refuse(resolution, "Avro type ", writer->name, " is not in the new union", "");
        for (size_t i = 0; i < reader->count; i++)
            if (matches(writer, reader->parts[i].node) &&
                can_read(resolution, writer, reader->parts[i].node))
                return true;
        return false;
    }
    if (!matches(writer, reader))
        return refuse(resolution, "Avro type ", writer->name, " cannot be read as ", reader->name);
    if (writer->kind == AVRO_RECORD)
        return can_read_record(resolution, writer, reader);
    if (writer->kind == AVRO_ENUM)
        return can_read_symbols(resolution, writer, reader);
    return writer->count == 0 || can_read(resolution, writer->parts[0].node, reader->parts[0].node);
}

bool avro_can_read(const struct avro_node *writer, const struct avro_node *reader,
                   struct builder *why)
{
    struct resolution resolution = {.why = why, .why_start = why->size};
    bool is_readable = can_read(&resolution, writer, reader);
    if (is_readable)
        why->size = resolution.why_start;
    why->has_failed |= resolution.pairs.has_failed;
    builder_free(&resolution.pairs);
    return is_readable;
}

/* NOLINTEND(misc-no-recursion) */
