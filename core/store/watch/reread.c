#include "store/watch/recheck.h"

#include "spark/managers/maker.h"
#include "store/tree/path.h"
#include "store/tree/xattr.h"
#include "store/watch/links.h"
#include "store/watch/nodes.h"

#include <bsd/string.h>
#include <bsd/sys/time.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* ---- Reading the disk ---- */

/* What the tree says of a node, copied so that the lock can be dropped. */
struct question {
    char folder[PATH_MAX];   /* absolute, or from the watched directory */
    char name[NAME_MAX + 1]; /* of a file in that folder; empty for the folder itself */
    vfs_ino ino;
    ino_t disk_ino;
    struct timespec ctime;
    bool has_link;
};

struct answer {
    struct stat file;
    struct disk_acl acl;
    int64_t birth_ms; /* of a folder; zero if its disk does not tell */
};

static int find_folder(const struct watched *watched, const struct node *folder,
                       char path[PATH_MAX])
{
    if (node_lies_within(folder, watched->node))
        return watched_path_of(watched, folder, path);
    strlcpy(path, watched->path, PATH_MAX);
    for (const struct node *node = watched->node; node != folder; node = node->directory->parent) {
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
    }
    return 0;
}

static int pose(const struct watched *watched, const struct node *node, struct question *question)
{
    const struct entry *entry = LIST_FIRST(&node->names);
    bool is_folder = S_ISDIR(node->mode);
    question->ino = node->ino;
    question->disk_ino = node->disk_ino;
    question->ctime = node->ctime;
    question->has_link = node->link != NULL;
    strlcpy(question->name, is_folder ? "" : entry->name, sizeof question->name);
    return find_folder(watched, is_folder ? node : entry->parent, question->folder);
}

static int open_folder(const struct watched *watched, const char *path)
{
    if (path[0] == '/')
        return untrusted_open_root(path, O_PATH);
    int root = untrusted_open_root(watched->path, O_PATH);
    if (root < 0)
        return root;
    int folder = untrusted_open_directory(root, path);
    close(root);
    return folder;
}

/* Takes over the descriptor, which may be a negative errno. -ESTALE if another file is there. */
static int read_rights(int folder, const char *name, ino_t disk_ino, struct answer *answer)
{
    if (folder < 0)
        return folder;
    int error = untrusted_stat(folder, name, true, &answer->file);
    if (!error && answer->file.st_ino != disk_ino)
        error = -ESTALE;
    if (!error) {
        untrusted_read_acl(folder, name, &answer->file, &answer->acl);
        answer->birth_ms = name[0] ? 0 : maker_birth_ms(folder, "");
    }
    close(folder);
    return error;
}

/*
 * A deleted block is read through its link. If the file has another name too, it was moved to a
 * folder whose rights are unknown, which gives -ESTALE.
 */
static int ask_disk(const struct watched *watched, const struct question *question,
                    struct answer *answer)
{
    int error = read_rights(open_folder(watched, question->folder), question->name,
                            question->disk_ino, answer);
    if (error != -ENOENT || !question->has_link)
        return error;
    error = read_rights(links_open(watched), link_name_of(question->ino).text, question->disk_ino,
                        answer);
    return error || answer->file.st_nlink == 1 ? error : -ESTALE;
}

/* ---- Taking in the answer ---- */

static bool has_rights(const struct node *node, const struct answer *answer)
{
    const struct xattr *acl = xattr_find(node, XATTR_ACL);
    return node->mode == answer->file.st_mode && node->uid == answer->file.st_uid &&
           node->gid == answer->file.st_gid && (acl ? acl->size : 0) == answer->acl.size &&
           (!acl || memcmp(acl->value, answer->acl.bytes, acl->size) == 0);
}

/* The size and the times stay, so that the next scan finds the change too. */
static void take_rights(struct watched *watched, struct node *node, struct answer *answer)
{
    if (has_rights(node, answer))
        return;
    answer->file.st_size = (off_t)node->size;
    answer->file.st_mtim = node->mtime;
    answer->file.st_ctim = node->ctime;
    nodes_update(watched, node, &answer->file, &answer->acl);
}

/*
 * A new folder can get a deleted one's inode number, and its owner must not get access to the old
 * one's blocks. So a change of owner is accepted only if the birth time shows the same folder.
 */
static bool is_the_same(const struct node *node, const struct answer *answer)
{
    int64_t seen_ms = node->ctime.tv_sec * 1000 + node->ctime.tv_nsec / 1000000;
    return nodes_stands_for(node, &answer->file) &&
           (!S_ISDIR(node->mode) || node->uid == answer->file.st_uid ||
            (answer->birth_ms && answer->birth_ms <= seen_ms));
}

/* A deleted folder keeps its last rights, which go on to protect the blocks that are kept. */
static void take_answer(struct watched *watched, struct node *node, int error,
                        struct answer *answer)
{
    if (!error && is_the_same(node, answer)) {
        take_rights(watched, node, answer);
    } else if (!S_ISDIR(node->mode)) {
        nodes_close_to_others(watched, node);
    } else if (error != -ENOENT) {
        nodes_close_to_others(watched, node);
        node_set_access(node, 0, node->uid, node->gid);
    }
}

struct node *reread_find(const struct tree *tree, vfs_ino ino)
{
    struct node *node = node_find(tree, ino);
    return node && !LIST_EMPTY(&node->names) && !watched_is_kept(node) ? node : NULL;
}

/*
 * The answer is dropped if a scan has updated the node meanwhile, as the scan may be more recent.
 */
void reread_rights(struct watched *watched, const struct node *node)
{
    struct question question;
    struct answer answer;
    int error = pose(watched, node, &question);
    tree_unlock(watched->tree);
    if (!error)
        error = ask_disk(watched, &question, &answer);
    tree_lock(watched->tree);
    struct node *now = reread_find(watched->tree, question.ino);
    if (now && timespeccmp(&now->ctime, &question.ctime, ==))
        take_answer(watched, now, error, &answer);
}
