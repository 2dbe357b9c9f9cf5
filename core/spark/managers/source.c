#include "spark/managers/source.h"

#include "base/log.h"
#include "base/process.h"

#include <bsd/sys/time.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

extern const struct source app_source, mount_source, directory_source;

/* The first that recognises an operand gets it. The last gets all others, and is not asked. */
static const struct source *const sources[] = {
    &app_source,
    &mount_source,
    &directory_source,
};

const struct source *source_of(const char *operand)
{
    size_t i = 0;
    while (i + 1 < sizeof sources / sizeof(struct source *) && !sources[i]->recognises(operand))
        i++;
    return sources[i];
}

static bool looks_like_host_and_port(const char *operand)
{
    const char *colon = operand + strcspn(operand, ":/");
    return colon > operand && colon[0] == ':' && isdigit((unsigned char)colon[1]);
}

int source_list(const char *operand, struct block_list *list)
{
    const struct source *source = source_of(operand);
    /* Without the mount table, a mount's views would pass for plain folders. */
    int error = source == &mount_source ? require_proc() : 0;
    if (!error)
        error = source->list(operand, list);
    if (error == -ENOENT && looks_like_host_and_port(operand))
        log_line(BFS_LOG_INFO, "for a running application, write http://%s", operand);
    return error;
}

struct operand_label operand_label(const char *operand)
{
    struct operand_label label;
    const char *at = live_is_url(operand) ? strrchr(operand, '@') : NULL;
    int scheme = at ? (int)(strcspn(operand, "/") + strlen("//")) : 0;
    snprintf(label.text, sizeof label.text, "%.*s%s", scheme, operand, at ? at + 1 : operand);
    return label;
}

void block_list_free(struct block_list *list)
{
    block_list_truncate(list, 0);
    free(list->blocks);
    for (struct manager_dir *dir = list->dirs, *next; dir; dir = next) {
        next = dir->next;
        free(dir->path);
        free(dir->app);
        free(dir);
    }
    listed_apps_free(list->apps);
    *list = (struct block_list){.blocks = NULL};
}

size_t block_list_transfers(const struct block_list *list)
{
    size_t most = 0;
    for (const struct manager_dir *dir = list->dirs; dir; dir = dir->next)
        most = MAX(most, dir->source->transfers);
    return most;
}

uint64_t block_size(const struct found_block *block)
{
    struct stat now;
    bool is_known = block_transfers(block) && block->dir->source->stat(block, &now) == 0;
    return is_known ? (uint64_t)now.st_size : block->size;
}

int block_read_offsets(const struct found_block *block, struct index_offsets *offsets,
                       const char **damage)
{
    struct bfs_buffer *file = NULL;
    *damage = NULL;
    int error = block_open(block, &file);
    if (error == 0)
        error = index_read_all(file, offsets, damage);
    bfs_buffer_free(file);
    return error;
}

int block_estimate_offsets(const struct found_block *index, struct index_offsets *offsets,
                           const char **damage)
{
    if (!block_transfers(index))
        return block_read_offsets(index, offsets, damage);
    *damage = NULL;
    size_t count = index->size / sizeof *offsets->values;
    if (count > offsets->capacity) {
        uint64_t *values = reallocarray(offsets->values, count, sizeof *values);
        if (!values)
            return -ENOMEM;
        *offsets = (struct index_offsets){values, .capacity = count};
    }
    offsets->count = count;
    return (int)index->dir->source->estimate_offsets(index, offsets->values);
}

uint64_t block_stated_size(const struct found_block *index)
{
    struct bfs_buffer *bytes;
    const char *damage;
    uint64_t size;
    if (block_open(index, &bytes) < 0)
        return UINT64_MAX;
    struct index_file file = index_in_buffer(bytes, NULL);
    int error = index_stated_size(&file, &size, &damage);
    bfs_buffer_free(bytes);
    return error ? UINT64_MAX : size;
}

bool found_block_is_unchanged(const struct found_block *block, const struct stat *now)
{
    return (uint64_t)now->st_size == block_size(block) &&
           timespeccmp(&now->st_mtim, &block->modified, ==);
}

int found_block_compare_newest(const struct found_block *a, const struct found_block *b)
{
    if (timespeccmp(&a->modified, &b->modified, ==))
        return strcmp(a->path, b->path);
    return timespeccmp(&a->modified, &b->modified, <) ? 1 : -1;
}

bool is_in_same_dir(const struct found_block *a, const struct found_block *b)
{
    return a && b && a->dir->device == b->dir->device && a->dir->inode == b->dir->inode;
}
