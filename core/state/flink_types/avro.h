/*
 * An Avro schema, which the snapshot of Flink's AvroSerializer holds. libavro parses it, and we
 * keep a copy in an arena, with the defaults, aliases and decimals that libavro leaves out.
 */
#pragma once

#include "base/json.h"

#include <avro/basics.h>

/* A record's field, an enum's symbol, a union's branch, or the item of an array or a map. */
struct avro_part {
    struct name name;
    const struct avro_node *node; /* NULL for a symbol */
    bool has_default;
    const char **aliases; /* ends with NULL */
};

/* A record can contain itself. */
struct avro_node {
    avro_type_t kind;      /* never AVRO_LINK */
    const char *name;      /* of the kind, unless the type has its own */
    const char *full_name; /* with any namespace */
    const char **aliases;  /* ends with NULL */
    bool has_default;      /* of an enum */
    bool is_decimal;
    int32_t scale;
    size_t size; /* of a fixed */
    size_t count;
    struct avro_part *parts;
};

struct avro_definition {
    const struct avro_node *root;
    const char *text; /* the same for schemas that differ only in spacing and documentation */
};

/* NULL if the text is no schema, or without memory. */
const struct avro_definition *avro_definition_parse(struct bytes text, struct arena *arena);

/*
 * Whether all that was written with one schema can be read with the other, by Avro's rules of
 * resolution. If not, this appends a phrase that says why.
 */
bool avro_can_read(const struct avro_node *writer, const struct avro_node *reader,
                   struct builder *why);
