#include "store/tree/node.h"

/* BFS_LEVEL_INHERIT if that depends on the directories above. */
static enum bfs_level known_level(const struct tree *tree, const struct node *node)
{
    const struct directory *directory = node->directory;
    if (node->level_is_set)
        return node->level;
    if (node->ino == VFS_FIRST_TYPE + BFS_TYPE_RDD ||
        node->ino == VFS_FIRST_TYPE + BFS_TYPE_BROADCAST ||
        node->ino == VFS_FIRST_TYPE + BFS_TYPE_TASKRESULT)
        return BFS_LEVEL_MEMORY_AND_DISK;
    if (!directory->parent)
        return BFS_LEVEL_DISK_ONLY;
    return directory->level_version == tree->level_version ? directory->level : BFS_LEVEL_INHERIT;
}

/* Each directory on the way remembers the answer, or a deep tree would make every create slow. */
enum bfs_level level_of(const struct tree *tree, const struct node *node)
{
    if (!S_ISDIR(node->mode))
        return node->level;
    const struct node *giver = node;
    enum bfs_level level;
    while ((level = known_level(tree, giver)) == BFS_LEVEL_INHERIT)
        giver = giver->directory->parent;
    for (; node != giver; node = node->directory->parent) {
        node->directory->level = level;
        node->directory->level_version = tree->level_version;
    }
    return level;
}

void level_set_for_directory(struct tree *tree, struct node *directory, enum bfs_level level)
{
    directory->level = (uint8_t)level;
    directory->level_is_set = level != BFS_LEVEL_INHERIT;
    tree->level_version++;
    node_changed(tree, directory, DIRTY_NODE);
}

void level_note_choice(struct tree *tree, struct node *file, bool is_chosen)
{
    file->level_is_set = is_chosen;
    node_changed(tree, file, DIRTY_NODE);
}
