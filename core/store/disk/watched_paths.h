/* Where a store that is not in use may have kept links, from its catalog alone. */
#pragma once

/* The strings last until it returns. It returns zero or a negative errno. */
typedef int watched_path_visitor(const char *directory, const char *store_id, void *context);

/*
 * Visits each directory that the store watched last, or in which it still has kept blocks. It
 * changes nothing, and holds the store's lock meanwhile: -EBUSY if a daemon has that. A visit that
 * fails does not stop the others. Raises its own errors, and returns the first of all.
 */
int watched_paths_visit(const char *store, watched_path_visitor *visit, void *context);
