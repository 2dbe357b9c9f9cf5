/*
 * A plan as EXPLAIN FORMATTED prints it, which is how Spark logs it by default. A tree of numbered
 * operators comes first, and then a paragraph for each:
 *
 *     Exchange (2)
 *     +- Scan parquet  (1)
 *
 *     (1) Scan parquet
 *     Output [2]: [id#0L, name#3]
 *     ReadSchema: struct<id:bigint,name:string>
 *
 * A list with its length in front is whole. Those among "Arguments" are cut after 25 items. Nothing
 * is quoted, so a name or a string literal can look like syntax.
 */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

enum {
    PLAN_MAX_DEPTH = 1000
};

/* All text is borrowed from the plan's. */
struct plan_node {
    struct bytes name;       /* such as "Scan parquet" or "SortMergeJoin Inner" */
    struct bytes details;    /* its paragraph; empty if that is missing */
    struct bytes statistics; /* of a query stage that has finished: "sizeInBytes=8.0 B, ..." */
    struct plan_node *child, *sibling;
    struct plan_node *initial; /* of an adaptive plan that has begun to run; or NULL */
    struct plan_node *next;    /* in the text, which also has subqueries and initial plans */
    int64_t number;
    bool is_root; /* of the query, or of a subquery */
};

/* Returns the root, or NULL if this is no such plan. A lack of memory is left in the arena. */
const struct plan_node *plan_parse(struct bytes text, struct arena *arena);

/* Whether the first word of its name is one of `operators`, which have spaces between them. */
bool plan_node_is(const struct plan_node *node, const char *operators);

/* Nodes that come and go as a plan runs, or that only one of its spellings has. */
#define PLAN_WRAPPERS                                                                      \
    "WholeStageCodegen InputAdapter AdaptiveSparkPlan ResultQueryStage ShuffleQueryStage " \
    "BroadcastQueryStage TableCacheQueryStage AQEShuffleRead InMemoryRelation"
/* Below these, the spellings of a plan differ. */
#define PLAN_BORDERS "ReusedExchange Subquery ReusedSubquery SubqueryBroadcast"

/*
 * For a plan that is one tree without paragraphs, as in a cache's name. Moves to the words of the
 * next operator that is no wrapper, past the tree's lines and any "*(1) ".
 */
void plan_seek_operator(struct bytes *name);

/* The rest of its line "LABEL: ", or nothing. */
struct bytes plan_field(const struct plan_node *node, const char *label);

struct plan_list {
    struct bytes *items;
    size_t count;
    size_t cut; /* how many more Spark left out */
};

/* Its line "LABEL [N]: [...]". `items` is NULL if there is none, or it cannot be split for sure. */
struct plan_list plan_list(const struct plan_node *node, const char *label, struct arena *arena);

/* What is between the brackets of such a list, which has `count` items that end with ids. */
struct plan_list plan_split(struct bytes text, size_t count, struct arena *arena);

/* The same for the "[...]" at the start of the text, whose items are separated by ", ". */
struct plan_list plan_bare_list(struct bytes text, struct arena *arena);

/* ---- Pieces of text ---- */

static inline struct bytes text_before(struct bytes text, size_t end)
{
    return (struct bytes){text.start, end};
}

static inline struct bytes text_from(struct bytes text, size_t start)
{
    return start < text.size ? (struct bytes){text.start + start, text.size - start} : bytes_of("");
}

/* Steps over `prefix` if the text starts with it. */
bool text_take(struct bytes *text, const char *prefix);

/* Cuts `suffix` off if the text ends with it. */
bool text_drop(struct bytes *text, const char *suffix);

/* Steps over digits. Returns -1 if there are none, or too many. */
int64_t text_take_number(struct bytes *text);

/* Returns what comes before the first `separator`, or all, and steps over both. */
struct bytes text_take_until(struct bytes *text, const char *separator);

static inline int text_nesting(uint8_t byte)
{
    return (byte == '(' || byte == '[') - (byte == ')' || byte == ']');
}

/* Where `sought` first stands outside all ( ) and [ ]; or the text's size. */
size_t text_find_outside(struct bytes text, const char *sought);

bool text_has(struct bytes text, const char *part);
bool text_is_among(struct bytes word, const char *words);

/* The length of "#12" or "#12L" at the start of the text, with any watermark's delay; or zero. */
size_t attribute_id_size(struct bytes text);

/* Where the id is that the text ends with; or the text's size. */
size_t attribute_name_size(struct bytes text);

/* As attribute_id_size() at an offset, but zero where the word goes on, as "#1st" does. */
size_t inner_id_size(struct bytes text, size_t at);

/* A '#' that starts a word is a literal's or a name's. */
static inline bool id_follows_name(struct bytes text, size_t at)
{
    return at > 0 && text.start[at - 1] != ' ' && text.start[at - 1] != '(';
}

void put_without_ids(struct builder *out, struct bytes text);

/* A name that Spark made from an expression, as in "sum(x#1)#2", loses the ids within it too. */
void put_attribute_name(struct builder *out, struct bytes attribute);

/* Moves the text into the arena, and frees the builder. Gives "" without memory. */
const char *text_keep(struct builder *text, struct arena *arena);
