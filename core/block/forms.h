/*
 * The form of each kind of block name: one table that drives both parsing and printing.
 *
 *     PREFIX [APPLICATION _] NUMBER SEPARATOR NUMBER ... [. EXTENSION] [TEXT]
 *
 * The separator is the last character of the prefix.
 */
#pragma once

#include <blockfs/block_id.h>

#define FORM_COUNT (BFS_KIND_CACHE + 1)
#define FORM_FIELDS_MAX 4

/* A number in a name, by the member of struct bfs_block_id that holds it. */
enum form_field {
    FIELD_END,
    FIELD_RDD,
    FIELD_SPLIT,
    FIELD_SHUFFLE,
    FIELD_MERGE,
    FIELD_MAP,
    FIELD_MAP_INDEX, /* also shuffle.map, but an int in Java */
    FIELD_REDUCER,
    FIELD_END_REDUCER,
    FIELD_CHUNK,
    FIELD_STREAM,
    FIELD_UNIQUE,
    FIELD_NUMBER,
};

/* What the member `text` holds, with its pattern in a name. */
enum form_text {
    TEXT_NONE,
    TEXT_APPLICATION, /* [_A-Za-z0-9]* before the numbers */
    TEXT_ALGORITHM,   /* .checksum(.ADLER32|.CRC32|.CRC32C)? */
    TEXT_FIELD,       /* [_A-Za-z0-9]*, less one leading _ */
    TEXT_UUID,        /* [-A-Fa-f0-9]+ */
    TEXT_WORKER,      /* _[^_]*_[^_]*_[^_]* */
    TEXT_EXECUTOR,    /* _.* */
    TEXT_LINE,        /* .* */
    TEXT_CACHE_KEY,   /* (.*_)?[-A-Za-z0-9]+_[A-Za-z0-9]+ */
};

struct form {
    const char *class_name;
    const char *prefix;
    const char *extension; /* or NULL */
    enum bfs_block_type type;
    enum form_text text;
    enum form_field fields[FORM_FIELDS_MAX + 1];
    bool is_file_only; /* Spark writes it, but BlockId.apply has no pattern for it */
};

/* Indexed by kind. Where two forms match a name, Spark takes the earlier. */
extern const struct form block_forms[FORM_COUNT];

char form_separator(const struct form *form);

int64_t form_field_get(const struct bfs_block_id *id, enum form_field field);

/* Returns false, and stores nothing, if the field's type in Java cannot hold `value`. */
bool form_field_set(struct bfs_block_id *id, enum form_field field, uint64_t value);
