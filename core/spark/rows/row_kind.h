/*
 * The kinds of content that a block can have. Whatever shows rows goes through this interface. A
 * new kind is a file that defines a struct row_kind, and a line in the table in row_kind.c.
 */
#pragma once

#include "spark/rows/row_reader.h"
#include "spark/rows/sample.h"
#include "spark/sql/columns.h"
#include "spark/values/pair.h"

/*
 * The schema by which rows are shown, which the user gave or which was guessed. All zeros has no
 * schema yet. Once it has one, threads may share it. To end it, free the arena.
 */
struct row_format {
    struct arena arena;
    const struct sql_type *schema;
    bool is_guessed;
    const struct row_kind *kind; /* that it was fitted to */
    struct known_columns known;  /* borrowed, for a guess; `fit` zeroes it if the rows belie it */
};

/* Takes DDL, or the JSON of `df.schema.json`. Raises -EINVAL or -ENOMEM. */
int row_format_parse(struct row_format *format, struct bytes text);

#define BLOCKS_OF(kind) (UINT32_C(1) << BFS_KIND_##kind)

struct row_kind {
    const char *name;    /* completes "the block is", or for a shuffle "it holds" */
    const char *content; /* for `info`, such as "cached DataFrame"; NULL if it cannot be read */
    uint32_t blocks;     /* a union of BLOCKS_OF(), or zero for a block of any name */

    /* Peeks at the first bytes. Returns 1, 0, or the peek's error. NULL if the name is enough. */
    int (*recognise)(struct row_reader *reader);

    /* The rest is NULL for a kind that is only named. This one works as row_kind_read(). */
    int (*read)(struct row_reader *reader, struct bytes *records, int most);

    /*
     * NULL if the records describe themselves. It checks the format's schema against the sample, or
     * guesses one if it has none. A guess also fits all records of the survey, which may be NULL.
     * Raises -EBADMSG and -ENOMEM.
     */
    int (*fit)(struct row_format *format, const struct row_sample *sample,
               const struct row_survey *survey);

    /* With `fit`: the most memory that a guess takes, so that a mount can charge for it beforehand.
     */
    uint64_t (*guess_cost)(const struct row_sample *sample);

    /*
     * Appends a line of JSON for each row or element of the record. Many threads call it at once.
     * Raises -EBADMSG; leaves a lack of memory in `out`.
     */
    int (*put)(const struct row_format *format, struct builder *out, struct bytes record);

    /*
     * NULL unless an RDD's shuffle can be of this kind. It shows the visitor each pair in a record
     * of a shuffle. Many threads call it at once. Raises -EBADMSG, and only returns -ENOMEM.
     */
    int (*visit_pairs)(struct bytes record, struct pair_visitor *visitor);
};

/* The kind that a block of this name has if its bytes show no more. */
const struct row_kind *row_kind_by_name(enum bfs_block_kind block_kind);

/* Whether any block of this name can have rows that are read. */
bool row_kind_may_be_read(enum bfs_block_kind block_kind);

/* Sets the reader's kind from its block's name and first bytes. Fails as row_reader_peek(). */
int row_kind_recognise(struct row_reader *reader);

/* Whether the kind that the reader has recognised can be read, and is within its reach. */
bool row_kind_is_readable(const struct row_reader *reader);

/*
 * Gives up to `most` records, which last until the next call, and returns their number: zero only
 * at the end. Fails with -EBADMSG and `flaw`, with -EPERM and `secret`, with -ENOMEM, or as `fetch`
 * does. After the last two, it may be called again unless the reader is midway.
 */
int row_kind_read(struct row_reader *reader, struct bytes *records, int most);

/* Calls the `fit` of the sample's kind. A kind without one refuses a schema, with -EBADMSG. */
int row_kind_fit(struct row_format *format, const struct row_sample *sample,
                 const struct row_survey *survey);

/* Appends the record's lines of JSON, or nothing. Raises -EBADMSG, and only returns -ENOMEM. */
int row_kind_put_lines(const struct row_kind *kind, const struct row_format *format,
                       struct builder *out, struct bytes record);
