#include "spark/events/shuffle_index.h"

#include "base/builder.h"

#include <stdlib.h>

static int compare_numbers(const void *first, const void *second)
{
    const struct indexed_shuffle *a = first;
    const struct indexed_shuffle *b = second;
    return ORDER(a->number, b->number);
}

struct shuffle_index index_shuffles(struct history *history, size_t field)
{
    struct shuffle_index index = {
        .all = arena_array(&history->arena, history->shuffle_count, sizeof *index.all)};
    if (!index.all)
        return index;
    for (size_t i = 0; i < history->shuffle_count; i++) {
        struct indexed_shuffle entry = {.shuffle = &history->shuffles[i]};
        memcpy(&entry.number, (const char *)entry.shuffle + field, sizeof entry.number);
        if (entry.number >= 0)
            index.all[index.count++] = entry;
    }
    qsort(index.all, index.count, sizeof *index.all, compare_numbers);
    return index;
}

struct shuffle_index shuffles_with(struct shuffle_index index, int64_t number)
{
    struct indexed_shuffle wanted = {.number = number};
    struct indexed_shuffle *first =
        index.count > 0 ? bsearch(&wanted, index.all, index.count, sizeof wanted, compare_numbers)
                        : NULL;
    if (!first)
        return (struct shuffle_index){.count = 0};
    struct indexed_shuffle *end = first + 1;
    while (first > index.all && first[-1].number == number)
        first--;
    while (end < index.all + index.count && end->number == number)
        end++;
    return (struct shuffle_index){first, (size_t)(end - first)};
}

struct logged_shuffle *shuffle_with(struct shuffle_index index, int64_t number)
{
    struct shuffle_index found = shuffles_with(index, number);
    return found.count > 0 ? found.all->shuffle : NULL;
}
