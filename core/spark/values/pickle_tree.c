#include "spark/values/pickle_tree.h"

#include <sys/param.h>

/* Chunks double between these sizes, since many pickles hold only a few values. */
enum {
    FIRST_CHUNK = 512,
    LAST_CHUNK = 64 << 10
};

void *pickle_allocate(struct pickle_tree *tree, size_t size)
{
    size = roundup(size, _Alignof(struct py_value));
    if (!pickle_spend(tree, size))
        return NULL;
    if (size > tree->spare_size) {
        tree->chunk_size = MIN(MAX(2 * tree->chunk_size, FIRST_CHUNK), LAST_CHUNK);
        if (size > tree->chunk_size / 4)
            return arena_array(&tree->arena, size, 1);
        uint8_t *chunk = arena_array(&tree->arena, tree->chunk_size, 1);
        if (!chunk)
            return NULL;
        tree->spare = chunk;
        tree->spare_size = tree->chunk_size;
    }
    tree->spare += size;
    tree->spare_size -= size;
    return tree->spare - size;
}

struct py_value py_lookup(struct py_value dict, const char *key)
{
    struct py_items entries = py_items_of(dict);
    for (size_t i = 0; dict.kind == PY_DICT && i < entries.count; i += 2)
        if (py_is_text(entries.at[i], key))
            return entries.at[i + 1];
    return (struct py_value){.kind = PY_ABSENT};
}
