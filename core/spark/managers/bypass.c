#include "spark/managers/bypass.h"

#include "base/file_io.h"
#include "spark/managers/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024 /* each read is a request */
};

struct listed_item {
    struct inventory_item facts;
    char name[UINT8_MAX + 1];
    char place[UINT8_MAX + 1];
};

static bool read_text(FILE *inventory, char *text, size_t length)
{
    text[length] = '\0';
    return fread(text, 1, length, inventory) == length;
}

/* Returns 1, 0 at the end, or -EIO. */
static int read_item(FILE *inventory, struct listed_item *item)
{
    size_t count = fread(&item->facts, 1, sizeof item->facts, inventory);
    if (count == 0 && !ferror(inventory))
        return 0;
    bool is_whole = count == sizeof item->facts &&
                    read_text(inventory, item->name, item->facts.name_length) &&
                    read_text(inventory, item->place, item->facts.place_length);
    return is_whole ? 1 : -EIO;
}

static char *append_name(char *end, const char *name)
{
    *end = '/';
    return stpcpy(end + 1, name);
}

/* Returns NULL without memory. */
static struct disk_file *disk_file_of(const struct inventory_head *head,
                                      const struct listed_item *item)
{
    const struct inventory_item *facts = &item->facts;
    const char *folder = facts->is_kept ? head->links : head->live;
    struct disk_file *file = malloc(sizeof *file + strlen(folder) + facts->place_length +
                                    facts->name_length + sizeof "//");
    if (!file)
        return NULL;
    *file = (struct disk_file){head->device, facts->disk_inode, facts->is_kept};
    char *end = stpcpy(file->path, folder);
    if (folder[0])
        end = append_name(end, item->place);
    if (folder[0] && !facts->is_kept)
        append_name(end, item->name);
    return file;
}

static int visit_items(FILE *inventory, const struct list_scope *scope, bypass_visitor *visit,
                       void *context)
{
    struct inventory_head head;
    if (fread(&head, sizeof head, 1, inventory) != 1)
        return -EIO;
    head.live[PATH_MAX - 1] = head.links[PATH_MAX - 1] = '\0';

    struct listed_item item;
    int result;
    while ((result = read_item(inventory, &item)) > 0) {
        struct found_block block = {
            .size = item.facts.size,
            .inode = item.facts.inode,
            .modified = {item.facts.modified_seconds, item.facts.modified_nanoseconds}};
        if (!list_scope_admits(scope, item.name, &block))
            continue;
        block.on_disk = disk_file_of(&head, &item);
        result = block.on_disk ? visit(item.name, block, context) : -ENOMEM;
        if (result < 0)
            break;
    }
    return result;
}

int bypass_list(const char *folder, const struct list_scope *scope, bypass_visitor *visit,
                void *context)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/" INVENTORY_FILE, folder) >= PATH_MAX)
        return -ENAMETOOLONG;
    FILE *inventory = fopen(path, "re");
    if (!inventory)
        return -errno;
    char buffer[READ_BYTES];
    setvbuf(inventory, buffer, _IOFBF, sizeof buffer);
    int error = visit_items(inventory, scope, visit, context);
    fclose(inventory);
    return error;
}

int bypass_open(const struct found_block *block)
{
    const struct disk_file *listed = block->on_disk;
    if (!listed || !listed->path[0])
        return -ENOENT;
    /* Without O_NONBLOCK, a FIFO in the file's place would hang here. */
    int fd = open_without_links(AT_FDCWD, listed->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fd;
    struct stat found;
    if (fstat(fd, &found) == 0 && S_ISREG(found.st_mode) && found.st_dev == listed->device &&
        found.st_ino == listed->inode && found_block_is_unchanged(block, &found))
        return fd;
    close(fd);
    return -ESTALE;
}
