#include "store/tree/entry.h"

#include "base/builder.h"
#include "base/text.h"
#include "store/tree/life.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

/*
 * From its top bit down, a hash has a 1, which keeps it above the small cursors that callers use; a
 * region; and bits that look random. The region is the sub-directory to which Spark by default
 * hashes the name, so that a view can list one of those without searching the others. Merged
 * shuffle files have a region to themselves.
 */
#define HASH_MARK (UINT64_C(1) << (VFS_CURSOR_BITS - 1))
#define REGION_SHIFT (VFS_CURSOR_BITS - 8)
#define MERGED_REGION BFS_SUBDIR_COUNT

/*
 * The bits in which the merged files of different applications differ. They get the larger share:
 * two names with one hash are listed as one, while two suffixes in one group only slow a search.
 */
#define APPLICATION_BITS ((UINT64_C(1) << 36) - 1)

static_assert(sizeof(struct entry) > offsetof(struct entry, name), "an alias has an empty name");
static_assert(BFS_TYPE_COUNT <= 8, "an entry has three bits for its type");

/*
 * Two sub-directories may give aliases of one name. Then a lookup finds the older one's. A live
 * block comes before a kept one.
 */
static int compare_entries(const struct entry *a, const struct entry *b)
{
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    int order = strcmp(entry_name(a), entry_name(b));
    if (order != 0 || !is_alias(a) || !is_alias(b))
        return order;
    if (!a->original->kept_until != !b->original->kept_until)
        return a->original->kept_until ? 1 : -1;
    return ORDER(a->original->parent->ino, b->original->parent->ino);
}

RB_PROTOTYPE(entry_tree, entry, by_hash, compare_entries)
RB_GENERATE(entry_tree, entry, by_hash, compare_entries)

static uint64_t hash_text(const struct tree *tree, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), tree->hash_seed) >> (64 - REGION_SHIFT);
}

static uint64_t region_start(unsigned region)
{
    return HASH_MARK | (uint64_t)region << REGION_SHIFT;
}

/* The "_S_M_R.ext" of shuffleMerged_APP_S_M_R.ext, or NULL for any other name. */
static const char *merged_suffix(const char *name)
{
    static const char prefix[] = "shuffleMerged_";
    if (!starts_with(name, prefix))
        return NULL;
    const char *suffix = name + strlen(name);
    for (int field = 0; field < 3 && suffix; field++)
        suffix = memrchr(name, '_', (size_t)(suffix - name));
    return suffix;
}

/*
 * The name of a chunk does not say which application's merged files it lies in. So files whose
 * names differ in the application alone get neighbouring hashes, and can be found without knowing
 * that.
 */
static uint64_t hash_name(const struct tree *tree, const char *name)
{
    uint64_t hash = hash_text(tree, name);
    const char *suffix = merged_suffix(name);
    if (!suffix)
        return region_start(bfs_block_subdir(name)) | hash;
    return region_start(MERGED_REGION) | (hash_text(tree, suffix) & ~APPLICATION_BITS) |
           (hash & APPLICATION_BITS);
}

struct entry *entry_create(struct tree *tree, struct node *parent, const char *name)
{
    size_t size = strlen(name) + 1;
    struct entry *entry =
        slab_take(&tree->slabs, MAX(sizeof *entry, offsetof(struct entry, name) + size));
    if (!entry)
        return NULL;
    entry->parent = parent;
    entry->hash = hash_name(tree, name);
    memcpy(entry->name, name, size);
    return entry;
}

static void set_parent(struct tree *tree, struct directory *directory, struct node *parent)
{
    struct node *former = directory->parent;
    directory->parent = parent;
    node_pin(parent);
    if (former) {
        tree->level_version++;
        node_release(tree, former, 1);
    }
}

void entry_attach(struct tree *tree, struct entry *entry, struct node *node)
{
    entry->node = node;
    RB_INSERT(entry_tree, &entry->parent->directory->entries, entry);
    entry->parent->directory->name_count++;
    LIST_INSERT_HEAD(&node->names, entry, of_node);
    node->links += !entry->parent->directory->is_hidden;
    tree->budget.names++;
    if (S_ISDIR(node->mode)) {
        entry->parent->links++;
        set_parent(tree, node->directory, entry->parent);
    }
    node_mark_dirty(tree, node, DIRTY_NAMES);
}

void entry_detach(struct tree *tree, struct entry *entry)
{
    struct node *node = entry->node;
    assert(!entry->alias);
    RB_REMOVE(entry_tree, &entry->parent->directory->entries, entry);
    entry->parent->directory->name_count--;
    LIST_REMOVE(entry, of_node);
    node->links -= !entry->parent->directory->is_hidden;
    tree->budget.names--;
    if (S_ISDIR(node->mode))
        entry->parent->links--;
    node_mark_dirty(tree, node, DIRTY_NAMES);
}

void entry_remove(struct tree *tree, struct entry *entry)
{
    struct node *node = entry->node;
    entry_detach(tree, entry);
    entry_free(entry);
    node_release(tree, node, 0);
}

bool entry_add_alias(struct tree *tree, struct entry *original, struct node *alias_dir)
{
    struct entry *alias = original->alias = slab_take(&tree->slabs, sizeof *alias);
    if (!alias)
        return false;
    alias->parent = alias_dir;
    alias->node = original->node;
    alias->original = original;
    alias->hash = original->hash;
    RB_INSERT(entry_tree, &alias_dir->directory->entries, alias);
    return true;
}

void entry_remove_alias(struct entry *original)
{
    RB_REMOVE(entry_tree, &original->alias->parent->directory->entries, original->alias);
    entry_free(original->alias);
    original->alias = NULL;
}

struct entry *entry_after(const struct node *parent, uint64_t cursor)
{
    struct entry *found = NULL;
    struct entry *entry = RB_ROOT(&parent->directory->entries);
    while (entry) {
        if (entry->hash > cursor) {
            found = entry;
            entry = RB_LEFT(entry, by_hash);
        } else {
            entry = RB_RIGHT(entry, by_hash);
        }
    }
    return found;
}

struct entry *entry_next(const struct node *parent, struct entry *entry)
{
    return entry ? RB_NEXT(entry_tree, NULL, entry) : entry_after(parent, 0);
}

struct entry *entry_next_below(const struct node *top, struct entry *entry)
{
    if (!entry)
        return entry_next(top, NULL);
    struct entry *next = S_ISDIR(entry->node->mode) ? entry_next(entry->node, NULL) : NULL;
    while (!next && !(next = entry_next(entry->parent, entry)) && entry->parent != top)
        entry = entry_of(entry->parent);
    return next;
}

struct entry *entry_after_in_subdir(const struct node *parent, unsigned subdir, uint64_t cursor)
{
    struct entry *entry = entry_after(parent, MAX(cursor, region_start(subdir) - 1));
    if (entry && entry->hash < region_start(subdir + 1))
        return entry;
    entry = entry_after(parent, MAX(cursor, region_start(MERGED_REGION) - 1));
    while (entry && bfs_block_subdir(entry_name(entry)) != subdir)
        entry = entry_next(parent, entry);
    return entry;
}

struct entry *entry_find(const struct tree *tree, const struct node *parent, const char *name)
{
    uint64_t hash = hash_name(tree, name);
    struct entry *entry = entry_after(parent, hash - 1);
    for (; entry && entry->hash == hash; entry = entry_next(parent, entry))
        if (strcmp(entry_name(entry), name) == 0)
            return entry;
    return NULL;
}

struct entry *entry_next_merged(const struct tree *tree, const struct node *parent,
                                const char *name, struct entry *entry)
{
    uint64_t group = hash_name(tree, name) & ~APPLICATION_BITS;
    entry = entry ? entry_next(parent, entry) : entry_after(parent, group - 1);
    for (; entry && (entry->hash & ~APPLICATION_BITS) == group; entry = entry_next(parent, entry)) {
        const char *suffix = merged_suffix(entry_name(entry));
        if (suffix && strcmp(suffix, merged_suffix(name)) == 0)
            return entry;
    }
    return NULL;
}
