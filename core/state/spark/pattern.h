/*
 * A key as someone typed it: a bare value, which may be in any column that was grouped by, a JSON
 * object with some of the key's columns, or an array of them in order. It is compared with the text
 * that a dump gives each key. One thread uses a pattern at a time. Nothing here raises an error.
 */
#pragma once

#include "state/spark/entry.h"

struct key_pattern {
    const struct entry_codec *codec;
    struct bytes text;

    /* Each has the JSON for each column, or nothing. An array is read in both ways. */
    struct builder *wanted; /* all of these must match, if `has_columns` */
    struct builder *bare;   /* or else any one of these */
    size_t column_count;
    bool has_columns;
    bool has_failed;      /* for lack of memory */
    struct builder doubt; /* why a key that is not found may still be there; empty if it cannot */
    struct builder json;  /* of the key that was compared last */
};

/* Both arguments are borrowed. All zeros can be freed too. */
struct key_pattern key_pattern_of(const struct entry_codec *codec, struct bytes text);
void key_pattern_free(struct key_pattern *pattern);

/* A key that cannot be decoded matches its bytes in hex. */
bool key_pattern_matches(struct key_pattern *pattern, struct bytes stored);

/* Whether it is a struct of `start` and `end`. */
bool type_is_window(const struct sql_type *type);

/* Whether the grouping key is one string or integer, which can be encoded and hashed. */
bool key_is_simple(const struct entry_codec *codec);
