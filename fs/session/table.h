/*
 * The computed nodes that the kernel knows, by node id, and the files open on them. Thread-safe.
 *
 * A node id stands for one version of one name, and is never reused, so the kernel cannot mix two
 * versions in its page cache. An inode number stands for the name alone, since cp and tar give up
 * on a file whose number changes between stat and open.
 */
#pragma once

#include "fs/session/view.h"

#define VIEW_ID_BIT (UINT64_C(1) << 62)

static inline bool is_view_id(uint64_t id)
{
    return (id & VIEW_ID_BIT) != 0;
}

struct view_table;
struct view_file;

/* NULL without memory. Freeing closes the files and frees the nodes that are left. */
struct view_table *view_table_new(void);
void view_table_free(struct view_table *table);

/*
 * Enters `node` as `name` in `parent`, which may be a stored directory. The table owns the node
 * from then on, even if it fails with -ENOMEM. This counts one lookup, which view_table_forget()
 * must give back. The node's memory is charged to `user`; see charge.h.
 */
int view_table_add(struct view_table *table, uint64_t parent, const char *name,
                   struct view_node *node, uid_t user, uint64_t *id);
void view_table_forget(struct view_table *table, uint64_t id, uint64_t lookups);

/*
 * The id must be one that has not been forgotten, as is true of every id in a kernel request. The
 * table still owns the node.
 */
struct view_node *view_table_node(struct view_table *table, uint64_t id);
struct stat view_table_stat(struct view_table *table, uint64_t id);

/*
 * A tool seems to walk a directory, file by file, once many requests for its attributes have come
 * in a row, and it has not `changed` meanwhile. A walk goes on into the directories that it enters.
 */
void view_table_note_request(struct view_table *table, uint64_t id, struct timespec changed);
bool view_table_is_walked(struct view_table *table, uint64_t id);

/* The st_ino of `name` in `parent`, whether or not it has been looked up. */
ino_t view_table_inode_number(struct view_table *table, uint64_t parent, const char *name);

/* The st_ino of the node's directory. */
ino_t view_table_parent_number(struct view_table *table, uint64_t id);

/*
 * An open file or directory holds a reference to its node. Opening fails with -ENOMEM or with the
 * view's error. Reading fails with -ESTALE once the file is no longer current.
 */
int view_table_open(struct view_table *table, uint64_t id, struct caller caller,
                    struct view_file **file);
ssize_t view_file_read(struct view_file *file, void *bytes, size_t size, uint64_t offset);
int view_file_send(struct view_file *file, size_t size, uint64_t offset, struct io_sink sink);
int view_file_next(struct view_file *directory, uint64_t cursor, struct caller caller,
                   struct view_entry *entry);
void view_table_close(struct view_table *table, struct view_file *file);

/*
 * Calls `visit`, with no lock held, once for each open file that is no longer current. One thread
 * at a time does so, and also does the work of those that come meanwhile, which return at once.
 */
typedef void view_stale_visitor(uint64_t id, void *context);
void view_table_visit_stale(struct view_table *table, view_stale_visitor *visit, void *context);

struct view_pruner {
    /* Whether the names in this directory must stay for now. The table's lock is held. */
    bool (*is_busy)(uint64_t directory);
    /* Asks the kernel to forget a name. No lock is held. */
    void (*drop)(uint64_t directory, const char *name, void *context);
    void *context;
};

/*
 * If the kernel caches too many names, calls `drop` for those that were looked up longest ago. One
 * thread at a time does so, and any other returns at once.
 */
void view_table_prune(struct view_table *table, const struct view_pruner *pruner);
