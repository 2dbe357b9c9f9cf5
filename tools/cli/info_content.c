#include "tools/cli/info_content.h"

#include "base/error.h"
#include "spark/formats/pieces.h"
#include "spark/rows/block_rows.h"

#include <bsd/string.h>

enum {
    FEW_PATHS = 8
};

static const char *content_in(const struct block_set *set, struct bfs_block_id id)
{
    if (piece_number(&id) >= 0)
        id.text[0] = '\0';
    return block_content((struct row_block){set, id});
}

/* A query lists the block's manager, which is too slow to do for each of thousands of paths. */
static const struct block_set *find_in_manager(struct content_finder *finder,
                                               const struct block_query *query)
{
    struct block_scan *scan = &finder->scan;
    if (strcmp(finder->manager_path, query->manager_path) != 0) {
        strlcpy(finder->manager_path, query->manager_path, sizeof finder->manager_path);
        block_scan_free(scan);
        *scan = (struct block_scan){.list.scope.is_one_manager = true};
        block_scan_run(scan, query->directories, query->directory_count);
    }
    for (const struct block_set *set = scan->sets; set < scan->sets + scan->count; set++)
        for (size_t i = 0; i < set->count; i++)
            if (strcmp(set->files[i].name, query->name) == 0)
                return block_set_duplicate(set) ? NULL : set;
    return NULL;
}

static const char *find_content(struct content_finder *finder, char *path)
{
    struct block_query query = {0};
    if (block_query_take_words(&query, &path, 1) < 0 || !row_kind_may_be_read(query.id.kind))
        return NULL;
    const struct block_set *known =
        ++finder->paths > FEW_PATHS ? find_in_manager(finder, &query) : NULL;
    if (known)
        return content_in(known, query.id);
    struct block_scan scan;
    struct block_set set;
    const char *content =
        block_query_run(&query, &scan, &set) == 0 ? content_in(&set, query.id) : NULL;
    block_scan_free(&scan);
    return content;
}

const char *content_at(struct content_finder *finder, char *path)
{
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    const char *content = find_content(finder, path);
    error_release(&ignored);
    return content;
}
