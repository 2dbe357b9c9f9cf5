/* Memory that is freed all at once. All zeros is an empty arena. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena {
    struct allocation *allocations;
    bool has_failed;
};

/* Zeroed, and never NULL for a count of zero. NULL without memory, which `has_failed` remembers. */
void *arena_array(struct arena *arena, size_t count, size_t size);

/* With a NUL after it. */
char *arena_copy(struct arena *arena, const void *bytes, size_t size);

void arena_free(struct arena *arena);
