#include "store/tree/life.h"

#include "store/disk/worker.h"
#include "store/tree/entry.h"
#include "store/tree/xattr.h"

#include <stdlib.h>

enum {
    LINGER_MS = 1000,
    TICK_MS = 125
};

struct lingering {
    STAILQ_ENTRY(lingering) by_due;
    struct node *node;
    int64_t due_ms;
};

/*
 * The tick is odd, since zero means "not looked up". It wraps after an hour, which at worst makes a
 * file linger for a second without need.
 */
static uint16_t present_tick(void)
{
    return (uint16_t)((monotonic_ms() / TICK_MS * 2) + 1);
}

void linger_expect_open(struct node *file)
{
    file->found_at = present_tick();
}

void linger_forbid(struct node *file)
{
    file->found_at = 0;
}

bool linger_was_just_found(const struct node *file)
{
    return file->found_at != 0 &&
           (uint16_t)(present_tick() - file->found_at) / 2 * TICK_MS <= LINGER_MS;
}

/* Returns whether the node now lingers, and so has a pin again. */
static bool begin_to_linger(struct tree *tree, struct node *node)
{
    if (!tree->may_linger || !linger_was_just_found(node))
        return false;
    struct lingering *lingering = malloc(sizeof *lingering);
    if (!lingering)
        return false;
    *lingering = (struct lingering){.node = node, .due_ms = monotonic_ms() + LINGER_MS};
    node->found_at = 0;
    node_pin(node);
    if (STAILQ_EMPTY(&tree->lingering))
        tree->hooks.lingering(tree->hooks.context);
    STAILQ_INSERT_TAIL(&tree->lingering, lingering, by_due);
    return true;
}

static void end_life(struct tree *tree, struct node *node)
{
    node_table_remove(&tree->nodes, node);
    xattr_delete_all(tree, node);
    if (S_ISLNK(node->mode))
        budget_count_attributes(&tree->budget, -(int64_t)node->size);
    if (node_is_foreign(node))
        tree->budget.foreign--;
    else if (S_ISREG(node->mode))
        budget_count_payload(&tree->budget, node_takes_disk(node), -(int64_t)node->allocated);
    node_mark_dirty(tree, node, DIRTY_NODE);
    tree->hooks.died(tree->hooks.context, node);
}

static bool needs_no_name(const struct node *node)
{
    return node->ino == VFS_ROOT || node->ino == VFS_MANAGERS || node->ino == VFS_WATCHED;
}

/* A directory pins its parent, so one's end may be that of all above it. */
void node_release(struct tree *tree, struct node *node, uint64_t pins)
{
    assert_locked(tree);
    for (; node; pins = 1) {
        node->pins -= pins;
        if (node->pins > 0 || !LIST_EMPTY(&node->names) || needs_no_name(node) ||
            begin_to_linger(tree, node))
            return;
        end_life(tree, node);
        node = S_ISDIR(node->mode) ? node->directory->parent : NULL;
    }
}

void node_revoke_pins(struct node *node)
{
    node->pins = 1;
}

struct node *node_step(struct tree *tree, struct node *node)
{
    struct node *next = node_after(tree, node);
    if (next)
        node_pin(next);
    node_release(tree, node, 1);
    return next;
}

void node_discard(struct tree *tree, struct node *alias_dir)
{
    node_release(tree, alias_dir->directory->parent, 1);
    node_table_remove(&tree->nodes, alias_dir);
    node_free(alias_dir);
}

static void free_with_names(struct node *node)
{
    struct entry *entry;
    struct entry *next;
    LIST_FOREACH_SAFE(entry, &node->names, of_node, next) {
        entry_free(entry->alias);
        entry_free(entry);
    }
    node_free(node);
}

void node_free_all(struct tree *tree)
{
    for (struct node *node = node_table_next(&tree->nodes, NULL), *next; node; node = next) {
        next = node_table_next(&tree->nodes, node);
        free_with_names(node);
    }
    node_table_free(&tree->nodes);
    slabs_free(&tree->slabs);
}

static int64_t end_lingering_until(struct tree *tree, int64_t until_ms)
{
    struct lingering *first;
    while ((first = STAILQ_FIRST(&tree->lingering)) && first->due_ms <= until_ms) {
        STAILQ_REMOVE_HEAD(&tree->lingering, by_due);
        node_release(tree, first->node, 1);
        free(first);
    }
    return first ? first->due_ms : WORKER_FOREVER;
}

int64_t linger_end_due(struct tree *tree)
{
    return end_lingering_until(tree, monotonic_ms());
}

bool linger_end_all(struct tree *tree)
{
    bool has_any = !STAILQ_EMPTY(&tree->lingering);
    end_lingering_until(tree, WORKER_FOREVER);
    return has_any;
}

void linger_stop(struct tree *tree)
{
    tree->may_linger = false;
    linger_end_all(tree);
}
