#include "store/watch/whereabouts.h"

#include "store/index/access.h"
#include "store/watch/ledger.h"
#include "store/watch/links.h"
#include "store/watch/watched.h"

#include <bsd/string.h>
#include <stdio.h>

static void name_live_folder(const struct watched *watched, const struct node *folder,
                             char path[PATH_MAX])
{
    char below[PATH_MAX];
    if (watched_path_of(watched, folder, below) < 0 ||
        snprintf(path, PATH_MAX, "%s%s", watched->path, below + strlen(".")) >= PATH_MAX)
        path[0] = '\0';
}

static void name_links_folder(const struct watched *watched, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s/" WATCH_KEPT_FOLDER "/%s", watched->path,
                 watched->watch->store_id) >= PATH_MAX)
        path[0] = '\0';
}

void whereabouts_of_manager(struct origin *origin, const struct entry *block,
                            const struct caller *caller, struct inventory_head *head)
{
    const struct watched *watched = ((const struct watch *)origin)->slots[block->node->origin];
    const struct node *folder = dir_info(dir_info(block->parent)->manager)->manager_dir;
    *head = (struct inventory_head){0};
    if (!watched->ledger) /* Its disk is away. */
        return;
    head->device = watched->ledger->device;
    if (folder && may_know_path(folder, caller))
        name_live_folder(watched, folder, head->live);
    if (is_privileged(caller) || caller->uid == geteuid())
        name_links_folder(watched, head->links);
}

void whereabouts_of_block(const struct entry *block, char place[NAME_MAX + 1])
{
    bool is_in_subdir = dir_info(block->parent)->role == ROLE_SUBDIR;
    if (is_kept(block))
        strlcpy(place, link_name_of(block->node->ino).text, NAME_MAX + 1);
    else
        strlcpy(place, is_in_subdir ? entry_of(block->parent)->name : ".", NAME_MAX + 1);
}
