/*
 * An entry is one key and value as an engine stores them. A row is one line of a dump. An entry
 * decodes to one row, or to one for each element if it holds a list.
 */
#pragma once

#include "base/builder.h"

/* The bytes are borrowed from the scan that gave the entry. */
struct raw_entry {
    uint32_t key_group;
    struct bytes key; /* without the key group, but with any namespace and map key */
    struct bytes value;
};

/* Starts as all zeros, and is filled again for each row. Each builder holds JSON text. */
struct row {
    uint32_t key_group;
    const char *kind; /* of the state; static, such as "VALUE" */
    bool is_timer;    /* its value is the time, and a key can have many timers */
    struct builder key;
    struct builder namespace; /* such as a window */
    struct builder item;      /* a map's key, or the position in a list */
    struct builder value;
    struct builder collected; /* the values in its buffers of bytes; mostly empty */
    bool has_timestamp;       /* of the last access, in a state with a TTL */
    int64_t timestamp;
    bool is_decoded; /* all of it; a part that is not decoded is null, or {"@hex": …} */

    /*
     * The row stands for one or more elements of a list, which could not be told apart. Each has
     * its own time of last access, and the row's is only that of the first.
     */
    bool is_rest_of_list;

    /* These borrow from the entry, and start at NULL unless they are to be shown in hex. */
    struct bytes value_bytes;
    struct bytes key_bytes;

    /* Spark's JSON drops microseconds, so a diff also compares the key's bytes, and these. */
    bool may_be_rounded;
    struct bytes exact_value;

    /* Not JSON, but a byte for each of Flink's rows in the value: its RowKind. For a diff. */
    struct builder row_kinds;

    size_t bytes_left; /* of the entry, from which further rows will come */
};

/*
 * Appends ,"value":…,"ttl_timestamp":…,"value_hex":… and, if they apply, ,"collected":… and
 * ,"rest_of_list":true with a prefix before each name.
 */
void row_put_value(const struct row *row, const char *prefix, struct builder *out);

bool row_is_out_of_memory(const struct row *row);
void row_free(struct row *row);
