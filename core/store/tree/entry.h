/*
 * Names in directories. To add or remove one that may be a block's, use index/names.h.
 *
 * A directory is a search tree, sorted by the hash of each name. That one order serves lookups and
 * listings, and a hash makes a cursor for readdir that no other name's coming or going can disturb.
 */
#pragma once

#include "store/tree/node.h"

/*
 * An alias is an entry that shows another entry, its original, in a second directory. It shares the
 * original's name and node, but is not among that node's names, and is never stored.
 */
struct entry {
    /* ---- Written by tree/ ---- */
    RB_ENTRY(entry) by_hash;
    union {
        LIST_ENTRY(entry) of_node;
        TAILQ_ENTRY(entry) by_age; /* for index/, in the alias of a kept block */
    };
    struct node *parent;
    struct node *node;
    union {
        struct entry *alias;    /* or NULL */
        struct entry *original; /* in an alias */
    };
    uint64_t hash : VFS_CURSOR_BITS;

    /* ---- Written by index/ ---- */
    uint8_t type : 3; /* enum bfs_block_type */
    bool is_block : 1;
    bool was_loaded : 1; /* in an alias: its block was kept before this mount */
    union {
        uint32_t kept_until; /* in seconds since 1970; zero unless the block is kept */
        uint32_t subdir;     /* in an alias: the sub-directory in which Spark wrote the block */
    };
    bool is_in_shuffle : 1;      /* for shuffles.c */
    bool is_in_other_subdir : 1; /* this and the next are for groups.c */
    bool is_map_index : 1;

    char name[]; /* empty in an alias; see entry_name() */
};

static inline bool is_alias(const struct entry *entry)
{
    return entry->name[0] == '\0';
}

static inline const char *entry_name(const struct entry *entry)
{
    return is_alias(entry) ? entry->original->name : entry->name;
}

/* The one name of a directory that has not been removed. */
static inline struct entry *entry_of(const struct node *directory)
{
    return LIST_FIRST(&directory->names);
}

/* An entry that is not attached yet, for entry_attach() or entry_free(). NULL if memory is short.
 */
struct entry *entry_create(struct tree *tree, struct node *parent, const char *name);

/* Accepts NULL. */
static inline void entry_free(struct entry *entry)
{
    slab_give(entry);
}

/* Gives `node` the name. It cannot fail, so that a rename can prepare first and then act. */
void entry_attach(struct tree *tree, struct entry *entry, struct node *node);

/* Takes the name away. The caller frees or attaches the entry, and releases the node. */
void entry_detach(struct tree *tree, struct entry *entry);

/* Detaches and frees the entry, and releases its node. */
void entry_remove(struct tree *tree, struct entry *entry);

/* Sets original->alias. False if memory is short. */
bool entry_add_alias(struct tree *tree, struct entry *original, struct node *alias_dir);
void entry_remove_alias(struct entry *original);

struct entry *entry_find(const struct tree *tree, const struct node *parent, const char *name);

/* The first entry with a cursor above `cursor`, or NULL. */
struct entry *entry_after(const struct node *parent, uint64_t cursor);

/* The same, among the names that Spark by default hashes to `subdir`. */
struct entry *entry_after_in_subdir(const struct node *parent, unsigned subdir, uint64_t cursor);

/* Entries in the order of their cursors; NULL gives the first. */
struct entry *entry_next(const struct node *parent, struct entry *entry);

/* The same over all entries at any depth below `top`, each directory's before those in it. */
struct entry *entry_next_below(const struct node *top, struct entry *entry);

/* Like entry_next(), over merged files whose names differ from `name` in the application only. */
struct entry *entry_next_merged(const struct tree *tree, const struct node *parent,
                                const char *name, struct entry *entry);
