#include "spark/managers/wanted.h"

#include "base/choices.h"
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* The number of the block's shuffle or RDD, or -1 if it is not of a type that is wished. */
static int32_t number_of(const struct block_list *list, size_t index)
{
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(list->blocks[index].name, &id) ||
        !(list->scope.wish.types & 1U << bfs_block_id_type(&id)))
        return -1;
    return id.kind == BFS_KIND_RDD ? id.rdd.id : id.shuffle.id;
}

static int compare_numbers(const void *first, const void *second)
{
    return ORDER(*(const int32_t *)first, *(const int32_t *)second);
}

static int name_others(const struct block_list *list, int64_t wanted)
{
    int32_t *numbers = calloc(list->count + 1, sizeof *numbers);
    if (!numbers)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t i = 0; i < list->count; i++)
        numbers[i] = number_of(list, i);
    qsort(numbers, list->count, sizeof *numbers, compare_numbers);
    struct choices others = {.count = 0};
    for (size_t i = 0; i < list->count; i++)
        if (numbers[i] >= 0 && numbers[i] != wanted)
            choices_add_number(&others, numbers[i]);
    free(numbers);
    if (others.count == 0)
        return 0;
    bool is_rdd = list->scope.wish.types == 1U << BFS_TYPE_RDD;
    return error_explain(-ENOENT, "found no %s %" PRId64 "%s; " CHOICES_FORMAT,
                         is_rdd ? "partition of RDD" : "shuffle", wanted,
                         is_rdd && !list->apps ? ", as when Spark holds it in memory" : "",
                         CHOICES_ARGUMENTS(&others));
}

int block_scan_require_wish(const struct block_scan *scan, char *const directories[], size_t count)
{
    int64_t wanted = scan->list.scope.wish.id;
    if (wanted == LIVE_ALL || scan->list.unreadable > 0)
        return 0;
    for (size_t i = 0; i < scan->list.count; i++)
        if (number_of(&scan->list, i) == wanted)
            return 0;
    if (!scan->list.apps)
        return name_others(&scan->list, wanted);
    struct block_scan all = {.list.scope = scan->list.scope};
    all.list.scope.wish.id = LIVE_ALL;
    all.list.scope.end_reducer = 0;
    int error = block_scan_run(&all, directories, count);
    if (!error)
        error = name_others(&all.list, wanted);
    block_scan_free(&all);
    return error;
}
