/* The table's lock comes before any lock of a view: is_current() is called under it. */
#include "fs/session/table.h"

#include "base/builder.h"
#include "base/streak.h"
#include "fs/session/charge.h"

#include <assert.h>
#include <bsd/string.h>
#include <bsd/sys/queue.h>
#include <bsd/sys/time.h>
#include <bsd/sys/tree.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Rough sizes, for charge.h: of a slot with its node, and of an open file with its handle. */
enum {
    SLOT_BYTES = 1024,
    OPEN_FILE_BYTES = 1024
};

/*
 * The files, or the directories, that are not open, in the order of their last lookup. Left alone,
 * the kernel would cache them until it ran short of memory, so we have it drop the oldest.
 */
struct lru_list {
    TAILQ_HEAD(, view_slot) slots;
    uint64_t bytes;
};

#define MAX_CACHE_BYTES (CHARGE_SHARE_BYTES * 3 / 8)

struct view_slot {
    uint64_t id;
    uint64_t parent;
    ino_t parent_number;
    uint64_t references; /* lookups and open files */
    unsigned files;
    struct view_node *node;
    struct streak streak;    /* of the requests for a directory */
    struct timespec changed; /* its time throughout that */
    struct charge charge;
    struct lru_list *cache; /* the list that it is on, or NULL */
    TAILQ_ENTRY(view_slot) by_age;
    RB_ENTRY(view_slot) by_id;
    RB_ENTRY(view_slot) by_name;
    char name[];
};

struct view_file {
    struct view_slot *slot;
    void *handle;
    struct charge charge;
    bool is_known_stale;
    LIST_ENTRY(view_file) link;
};

struct view_table {
    pthread_mutex_t lock;
    RB_HEAD(id_tree, view_slot) ids;
    RB_HEAD(name_tree, view_slot) names;
    LIST_HEAD(, view_file) files;
    struct lru_list cached_files;
    struct lru_list cached_directories;
    uint64_t last_id;
    bool is_pruning;
    bool is_visiting_stale;
};

static int compare_ids(const struct view_slot *a, const struct view_slot *b)
{
    return ORDER(a->id, b->id);
}

static int compare_names(const struct view_slot *a, const struct view_slot *b)
{
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    int order = strcmp(a->name, b->name);
    return order ? order : memcmp(&a->node->version, &b->node->version, sizeof a->node->version);
}

/* NOLINTBEGIN: generated code */
RB_GENERATE_INTERNAL(id_tree, view_slot, by_id, compare_ids, __attribute__((unused)) static)
RB_GENERATE_INTERNAL(name_tree, view_slot, by_name, compare_names, __attribute__((unused)) static)
/* NOLINTEND */

static struct view_slot *find_locked(struct view_table *table, uint64_t id)
{
    struct view_slot *slot = RB_FIND(id_tree, &table->ids, &(struct view_slot){.id = id});
    assert(slot);
    return slot;
}

static uint64_t bytes_of_slot(const struct view_slot *slot)
{
    return SLOT_BYTES + slot->node->extra_bytes;
}

static void uncache_locked(struct view_slot *slot)
{
    if (!slot->cache)
        return;
    TAILQ_REMOVE(&slot->cache->slots, slot, by_age);
    slot->cache->bytes -= bytes_of_slot(slot);
    slot->cache = NULL;
}

static void note_use_locked(struct view_table *table, struct view_slot *slot)
{
    uncache_locked(slot);
    if (slot->files > 0)
        return;
    slot->cache =
        S_ISDIR(slot->node->stat.st_mode) ? &table->cached_directories : &table->cached_files;
    TAILQ_INSERT_TAIL(&slot->cache->slots, slot, by_age);
    slot->cache->bytes += bytes_of_slot(slot);
}

static void free_slot(struct view_slot *slot)
{
    charge_set(&slot->charge, 0);
    slot->node->view->free(slot->node);
    free(slot);
}

struct view_table *view_table_new(void)
{
    struct view_table *table = malloc(sizeof *table);
    if (!table)
        return NULL;
    *table = (struct view_table){.lock = PTHREAD_MUTEX_INITIALIZER, .last_id = VIEW_ID_BIT};
    TAILQ_INIT(&table->cached_files.slots);
    TAILQ_INIT(&table->cached_directories.slots);
    return table;
}

void view_table_free(struct view_table *table)
{
    if (!table)
        return;
    struct view_file *file;
    struct view_file *next_file;
    LIST_FOREACH_SAFE(file, &table->files, link, next_file)
        view_table_close(table, file);

    struct view_slot *slot;
    struct view_slot *next_slot;
    RB_FOREACH_SAFE(slot, id_tree, &table->ids, next_slot)
        view_table_forget(table, slot->id, slot->references);
    free(table);
}

/* Returns the slot that already stood for the same version of the name, or else `slot`. */
static struct view_slot *intern_locked(struct view_table *table, struct view_slot *slot)
{
    struct view_slot *known = RB_INSERT(name_tree, &table->names, slot);
    if (known) {
        known->node->stat = slot->node->stat;
        return known;
    }
    slot->id = ++table->last_id;
    RB_INSERT(id_tree, &table->ids, slot);
    return slot;
}

static ino_t number_of(struct view_table *table, uint64_t id)
{
    return is_view_id(id) ? view_table_stat(table, id).st_ino : id;
}

static ino_t number_in(ino_t parent_number, const char *name)
{
    return VIEW_ID_BIT | (XXH3_64bits_withSeed(name, strlen(name), parent_number) % VIEW_ID_BIT);
}

int view_table_add(struct view_table *table, uint64_t parent, const char *name,
                   struct view_node *node, uid_t user, uint64_t *id)
{
    size_t name_size = strlen(name) + 1;
    struct view_slot *slot = malloc(sizeof *slot + name_size);
    if (!slot) {
        node->view->free(node);
        return -ENOMEM;
    }
    *slot = (struct view_slot){.parent = parent,
                               .parent_number = number_of(table, parent),
                               .node = node,
                               .charge.user = user};
    memcpy(slot->name, name, name_size);
    node->stat.st_ino = number_in(slot->parent_number, name);
    if (charge_set(&slot->charge, bytes_of_slot(slot)) < 0) {
        free_slot(slot);
        return -ENOMEM;
    }

    pthread_mutex_lock(&table->lock);
    struct view_slot *interned = intern_locked(table, slot);
    interned->references++;
    note_use_locked(table, interned);
    *id = interned->id;
    pthread_mutex_unlock(&table->lock);
    if (interned != slot)
        free_slot(slot);
    return 0;
}

void view_table_forget(struct view_table *table, uint64_t id, uint64_t lookups)
{
    pthread_mutex_lock(&table->lock);
    struct view_slot *slot = find_locked(table, id);
    assert(slot->references >= lookups);
    slot->references -= lookups;
    bool is_unused = slot->references == 0;
    if (is_unused) {
        uncache_locked(slot);
        RB_REMOVE(id_tree, &table->ids, slot);
        RB_REMOVE(name_tree, &table->names, slot);
    }
    pthread_mutex_unlock(&table->lock);
    if (is_unused)
        free_slot(slot);
}

struct view_node *view_table_node(struct view_table *table, uint64_t id)
{
    pthread_mutex_lock(&table->lock);
    struct view_node *node = find_locked(table, id)->node;
    pthread_mutex_unlock(&table->lock);
    return node;
}

struct stat view_table_stat(struct view_table *table, uint64_t id)
{
    pthread_mutex_lock(&table->lock);
    struct stat stat = find_locked(table, id)->node->stat;
    pthread_mutex_unlock(&table->lock);
    return stat;
}

/* The id may be that of a stored directory, or a forgotten one. */
static bool is_walked_locked(struct view_table *table, uint64_t id)
{
    const struct view_slot *slot = RB_FIND(id_tree, &table->ids, &(struct view_slot){.id = id});
    return slot && streak_is_walk(&slot->streak);
}

void view_table_note_request(struct view_table *table, uint64_t id, struct timespec changed)
{
    pthread_mutex_lock(&table->lock);
    struct view_slot *slot = find_locked(table, id);
    if (streak_has_paused(&slot->streak) && is_walked_locked(table, slot->parent))
        slot->streak = (struct streak){WALK_REQUESTS, monotonic_ms()};
    else if (timespeccmp(&slot->changed, &changed, !=))
        slot->streak.requests = 0;
    slot->changed = changed;
    streak_add(&slot->streak);
    pthread_mutex_unlock(&table->lock);
}

bool view_table_is_walked(struct view_table *table, uint64_t id)
{
    pthread_mutex_lock(&table->lock);
    bool is_walked = is_walked_locked(table, id);
    pthread_mutex_unlock(&table->lock);
    return is_walked;
}

ino_t view_table_inode_number(struct view_table *table, uint64_t parent, const char *name)
{
    return number_in(number_of(table, parent), name);
}

ino_t view_table_parent_number(struct view_table *table, uint64_t id)
{
    pthread_mutex_lock(&table->lock);
    ino_t number = find_locked(table, id)->parent_number;
    pthread_mutex_unlock(&table->lock);
    return number;
}

int view_table_open(struct view_table *table, uint64_t id, struct caller caller,
                    struct view_file **file)
{
    struct view_node *node = view_table_node(table, id);
    struct view_file *opened = calloc(1, sizeof *opened);
    if (!opened)
        return -ENOMEM;
    opened->charge.user = caller.uid;
    int error = charge_set(&opened->charge, OPEN_FILE_BYTES);
    if (error == 0 && node->view->open)
        error = node->view->open(node, caller, &opened->handle);
    if (error < 0) {
        charge_set(&opened->charge, 0);
        free(opened);
        return error;
    }
    pthread_mutex_lock(&table->lock);
    opened->slot = find_locked(table, id);
    opened->slot->references++;
    opened->slot->files++;
    note_use_locked(table, opened->slot);
    LIST_INSERT_HEAD(&table->files, opened, link);
    pthread_mutex_unlock(&table->lock);
    *file = opened;
    return 0;
}

static bool is_stale(const struct view_file *file)
{
    struct view_node *node = file->slot->node;
    return node->view->is_current && !node->view->is_current(node);
}

/* The check comes after the read, because a writer may change the data during the read. */
ssize_t view_file_read(struct view_file *file, void *bytes, size_t size, uint64_t offset)
{
    struct view_node *node = file->slot->node;
    ssize_t count = node->view->read(node, file->handle, bytes, size, offset);
    return is_stale(file) ? -ESTALE : count;
}

int view_file_send(struct view_file *file, size_t size, uint64_t offset, struct io_sink sink)
{
    struct view_node *node = file->slot->node;
    return node->view->send ? node->view->send(node, file->handle, size, offset, sink) : -EAGAIN;
}

int view_file_next(struct view_file *directory, uint64_t cursor, struct caller caller,
                   struct view_entry *entry)
{
    struct view_node *node = directory->slot->node;
    return node->view->next(node, directory->handle, cursor, caller, entry);
}

void view_table_close(struct view_table *table, struct view_file *file)
{
    pthread_mutex_lock(&table->lock);
    LIST_REMOVE(file, link);
    file->slot->files--;
    note_use_locked(table, file->slot);
    pthread_mutex_unlock(&table->lock);

    struct view_node *node = file->slot->node;
    if (node->view->close)
        node->view->close(node, file->handle);
    view_table_forget(table, file->slot->id, 1);
    charge_set(&file->charge, 0);
    free(file);
}

/* Returns the id of an open file that has just become stale and marks it, or returns zero. */
static uint64_t take_stale_locked(struct view_table *table)
{
    struct view_file *file;
    LIST_FOREACH(file, &table->files, link) {
        if (!file->is_known_stale && is_stale(file)) {
            file->is_known_stale = true;
            return file->slot->id;
        }
    }
    return 0;
}

void view_table_visit_stale(struct view_table *table, view_stale_visitor *visit, void *context)
{
    pthread_mutex_lock(&table->lock);
    if (!table->is_visiting_stale) {
        table->is_visiting_stale = true;
        for (uint64_t id; (id = take_stale_locked(table)) != 0;) {
            pthread_mutex_unlock(&table->lock);
            visit(id, context);
            pthread_mutex_lock(&table->lock);
        }
        table->is_visiting_stale = false;
    }
    pthread_mutex_unlock(&table->lock);
}

static bool has_children_locked(struct view_table *table, uint64_t id)
{
    const struct view_slot *slot = RB_ROOT(&table->names);
    while (slot && slot->parent != id)
        slot = slot->parent > id ? RB_LEFT(slot, by_name) : RB_RIGHT(slot, by_name);
    return slot != NULL;
}

/*
 * Picks the next name to drop, or gives NULL. A directory is dropped only after the names in it.
 * That mostly spares a directory that some process is working in.
 */
static struct view_slot *take_surplus_locked(struct view_table *table, struct lru_list *cache,
                                             const struct view_pruner *pruner)
{
    enum {
        MAX_TRIES = 16
    };
    for (int try = 0; try < MAX_TRIES && cache->bytes > MAX_CACHE_BYTES; try++) {
        struct view_slot *slot = TAILQ_FIRST(&cache->slots);
        if (!has_children_locked(table, slot->id) && !pruner->is_busy(slot->parent)) {
            uncache_locked(slot);
            return slot;
        }
        note_use_locked(table, slot);
    }
    return NULL;
}

void view_table_prune(struct view_table *table, const struct view_pruner *pruner)
{
    pthread_mutex_lock(&table->lock);
    if (!table->is_pruning) {
        table->is_pruning = true;
        const struct view_slot *slot;
        while ((slot = take_surplus_locked(table, &table->cached_files, pruner)) ||
               (slot = take_surplus_locked(table, &table->cached_directories, pruner))) {
            uint64_t parent = slot->parent;
            char name[NAME_MAX + 1];
            strlcpy(name, slot->name, sizeof name);
            pthread_mutex_unlock(&table->lock);
            pruner->drop(parent, name, pruner->context);
            pthread_mutex_lock(&table->lock);
        }
        table->is_pruning = false;
    }
    pthread_mutex_unlock(&table->lock);
}
