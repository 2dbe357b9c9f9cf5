#include "io/copies.h"

#include "base/text.h"
#include "io/scratch.h"

#include <bsd/sys/time.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Its file is named by its number, so nothing that a store says becomes a lasting name here. */
struct copy {
    uint64_t number;
    const char *folder;
    uint64_t size;
    struct timespec modified;
    uint64_t last_use;
    UT_hash_handle hh;
    char url[];
};

static struct copy *copies;
static uint64_t ticks;
static uint64_t total_size;

static struct path file_of(const struct copy *copy)
{
    return path_of("%s/copy-%" PRIu64, copy->folder, copy->number);
}

static void remove_copy(struct copy *copy)
{
    unlink(file_of(copy).text);
    total_size -= copy->size;
    HASH_DEL(copies, copy);
    free(copy);
}

static bool is_current(const struct copy *copy, struct facts facts)
{
    return facts.presence == PRESENCE_FILE && facts.size == copy->size &&
           timespeccmp(&facts.modified, &copy->modified, ==);
}

/* A cleaner of $TMPDIR may have taken the file of a mount that has run for long. */
bool copies_find(const struct url *url, struct path *local)
{
    struct copy *copy;
    HASH_FIND_STR(copies, url->path.text, copy);
    if (!copy || !is_current(copy, catalog_look_up(url)) || access(file_of(copy).text, F_OK) < 0)
        return false;
    copy->last_use = ++ticks;
    if (local)
        *local = file_of(copy);
    return true;
}

int copies_add(const struct url *url, const char *fetched)
{
    struct facts facts = catalog_look_up(url);
    struct copy *copy;
    HASH_FIND_STR(copies, url->path.text, copy);
    if (copy)
        remove_copy(copy);
    size_t size = strlen(url->path.text) + 1;
    if (!(copy = malloc(sizeof *copy + size)))
        return -ENOMEM;
    ticks++;
    *copy = (struct copy){ticks, .size = facts.size, .modified = facts.modified, .last_use = ticks};
    memcpy(copy->url, url->path.text, size);
    int error = scratch_root(&copy->folder);
    if (!error)
        HASH_ADD_KEYPTR(hh, copies, copy->url, size - 1, copy);
    if (!copy->hh.tbl) {
        free(copy);
        return error ? error : -ENOMEM;
    }
    total_size += copy->size;
    return rename(fetched, file_of(copy).text) < 0 ? -errno : 0;
}

void copies_remove_stale(const struct url *url)
{
    for (struct copy *copy = copies, *next; copy; copy = next) {
        struct url own;
        next = copy->hh.next;
        if (!path_contains(url->path.text, copy->url) || url_parse(copy->url, &own))
            continue;
        struct facts facts = catalog_look_up(&own);
        if (facts.presence != PRESENCE_UNKNOWN && !is_current(copy, facts))
            remove_copy(copy);
    }
}

static int compare_uses(const struct copy *a, const struct copy *b)
{
    return ORDER(a->last_use, b->last_use);
}

void copies_trim(uint64_t bytes)
{
    if (total_size > bytes)
        HASH_SORT(copies, compare_uses);
    while (copies && total_size > bytes)
        remove_copy(copies);
}
