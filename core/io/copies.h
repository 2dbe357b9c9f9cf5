/* The copies of remote files in the scratch folder, by URL. The caller holds one lock. */
#pragma once

#include "io/catalog.h"

/* Finds the copy of a file as the catalog knows it. It counts as a use. `local` may be NULL. */
bool copies_find(const struct url *url, struct path *local);

/* Moves a fetched file among the copies, as the one that the catalog knows. Fails as rename(2). */
int copies_add(const struct url *url, const char *fetched);

/* Removes those at and below `url` that the catalog knows to be gone or changed. */
void copies_remove_stale(const struct url *url);

/* Removes those used longest ago, until at most `bytes` are left. */
void copies_trim(uint64_t bytes);
